package jsondoc

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/muster/muster"
)

// A file is JSON text, and the way from its offsets to what the user typed.
type file struct {
	data     []byte
	position func(offset int) (line, column int)
}

// A Value is one well-formed value in a file. The zero Value is absent.
type Value struct {
	file       *file
	start, end int
	path       string
}

func (v Value) raw() []byte {
	if v.file == nil {
		return []byte("null")
	}
	return v.file.data[v.start:v.end]
}

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.raw()[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.raw()[0] == '[' }

// Line returns the line on which v starts. It reads the file up to there.
func (v Value) Line() int {
	line, _ := v.file.position(v.start)
	return line
}

// IsNull reports whether v is null or absent.
func (v Value) IsNull() bool { return v.raw()[0] == 'n' }

// IsEmpty reports whether v is absent, null, "", [] or {}.
func (v Value) IsEmpty() bool {
	raw := v.raw()
	return v.IsNull() || string(raw) == `""` || (v.IsObject() || v.IsArray()) && skipSpace(raw, 1) == len(raw)-1
}

// Path returns the way to v from the top of its document.
func (v Value) Path() string { return v.path }

// Children yields an object's members under their keys, or an array's items
// under "". It scans v once.
func (v Value) Children() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() && !v.IsArray() {
			return
		}
		data := v.file.data
		for i, at := 0, skipSpace(data, v.start+1); at < v.end-1; i++ {
			var key Text
			step := "[" + strconv.Itoa(i) + "]"
			if v.IsObject() {
				end := skipValue(data, at)
				_ = key.UnmarshalJSON(data[at:end]) // It is a well-formed string.
				step, at = string(key), skipSpace(data, skipSpace(data, end)+1)
			}
			child := Value{v.file, at, skipValue(data, at), Join(v.path, step)}
			if !yield(string(key), child) {
				return
			}
			at = skipSpace(data, skipSpace(data, child.end)+1) // Past the comma, or the closing bracket.
		}
	}
}

// Items returns an array's items.
func (v Value) Items() []Value {
	var items []Value
	if v.IsArray() {
		for _, item := range v.Children() {
			items = append(items, item)
		}
	}
	return items
}

// Get returns the value reached by the keys, as written, or the zero Value.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		v = v.Members()[key]
	}
	return v
}

// Members returns an object's members under their keys as written, which
// decoding into a struct cannot give, as it ignores case.
func (v Value) Members() map[string]Value {
	members := map[string]Value{}
	if v.IsObject() {
		for key, child := range v.Children() {
			members[key] = child
		}
	}
	return members
}

// Join returns the path that leads along path and then along rest.
func Join(path, rest string) string {
	if path == "" || rest == "" || rest[0] == '[' {
		return path + rest
	}
	return path + "." + rest
}

// Errorf returns a fault of the field at path under v, placed at as much of the
// path as the file has.
func (v Value) Errorf(path, format string, args ...any) error {
	return v.place(path, muster.FieldError{Reason: fmt.Sprintf(format, args...)})
}

// Wrap restates err as a fault of the field at path under v. Of a FieldError it
// keeps all but the place, which is not one in this file.
func (v Value) Wrap(path string, err error) error {
	if e, ok := errors.AsType[*muster.FieldError](err); ok {
		return v.place(path, *e)
	}
	return v.place(path, muster.FieldError{Reason: err.Error(), Err: err})
}

func (v Value) place(path string, e muster.FieldError) error {
	e.Path = Join(v.path, path)
	for deeper := true; deeper; {
		deeper = false
		for _, child := range v.Children() {
			if len(child.path) > len(v.path) && leadsTo(child.path, e.Path) {
				v, deeper = child, true
				break
			}
		}
	}
	e.Line, e.Column = v.file.position(v.start)
	return &e
}

func leadsTo(prefix, path string) bool {
	n := len(prefix)
	return n <= len(path) && strings.EqualFold(prefix, path[:n]) && (n == len(path) || path[n] == '.' || path[n] == '[')
}
