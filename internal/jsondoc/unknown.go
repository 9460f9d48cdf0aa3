package jsondoc

import (
	"cmp"
	"iter"
	"reflect"
	"strings"
	"sync"
)

// An Unknown is a member that no field of a struct is named for.
type Unknown struct {
	Value
	Key string
	// Known are the keys of the struct. The slice is shared.
	Known []string
}

// Unknowns yields the members, at any depth under v, whose keys are not spelled
// as any field's in t. A struct with no keys stands for any object, and maps are
// not searched.
func (v Value) Unknowns(t reflect.Type) iter.Seq[Unknown] {
	return func(yield func(Unknown) bool) { v.unknowns(t, yield) }
}

func (v Value) unknowns(t reflect.Type, yield func(Unknown) bool) bool {
	switch {
	case t.Kind() == reflect.Pointer:
		return v.unknowns(t.Elem(), yield)
	case t.Kind() == reflect.Slice && v.IsArray():
		for _, item := range v.Children() {
			if !item.unknowns(t.Elem(), yield) {
				return false
			}
		}
	case t.Kind() == reflect.Struct && v.IsObject():
		l := layoutOf(t)
		for key, member := range v.Children() {
			if field, ok := l.types[key]; ok {
				if !member.unknowns(field, yield) {
					return false
				}
			} else if len(l.keys) > 0 && !yield(Unknown{member, key, l.keys}) {
				return false
			}
		}
	}
	return true
}

// A layout is the keys of a struct, in order, and their types.
type layout struct {
	keys  []string
	types map[string]reflect.Type
}

// layouts caches a *layout for each reflect.Type.
var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	if l, ok := layouts.Load(t); ok {
		return l.(*layout)
	}
	l := &layout{types: map[string]reflect.Type{}}
	for _, field := range reflect.VisibleFields(t) {
		if field.IsExported() && !field.Anonymous {
			tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			key := cmp.Or(tag, field.Name)
			l.keys, l.types[key] = append(l.keys, key), field.Type
		}
	}
	layouts.Store(t, l)
	return l
}
