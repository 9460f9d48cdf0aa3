package specdoc

import (
	"reflect"
	"strings"
)

// A field is a struct's field, and what its json tag says.
type field struct {
	name                string
	index               []int
	omitEmpty, omitZero bool
}

// A layouts remembers the fields of each struct type for one file.
type layouts map[reflect.Type][]field

// of returns the tagged fields of t in order, those of embedded structs included.
func (l layouts) of(t reflect.Type) []field {
	fields, ok := l[t]
	if ok {
		return fields
	}
	for _, f := range reflect.VisibleFields(t) {
		if name, option, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields = append(fields, field{name, f.Index, option == "omitempty", option == "omitzero"})
		}
	}
	l[t] = fields
	return fields
}

func (f field) omits(v reflect.Value) bool {
	if f.omitEmpty && (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) {
		return v.Len() == 0
	}
	return (f.omitEmpty || f.omitZero) && v.IsZero()
}
