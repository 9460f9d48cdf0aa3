// Package jsondoc decodes the values of a JSON file so that every fault, of
// syntax, type or meaning, can name its line, column and path.
package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/text"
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

// Parse returns the objects of a file that holds one, an array of them, or
// several of either, one after another. Nulls are left out.
func Parse(data []byte) ([]Value, error) {
	return ParseTranslated(data, func(offset int) (int, int) { return text.Position(data, offset) })
}

// ParseTranslated is Parse for JSON that was made from another notation.
// The function position leads from an offset in data to the original.
func ParseTranslated(data []byte, position func(offset int) (line, column int)) ([]Value, error) {
	f := &file{data, position}
	var objects []Value
	sawArray := false
	for start := skipSpace(data, 0); start < len(data); {
		top := Value{file: f, start: start, end: skipValue(data, start)}
		if !json.Valid(top.raw()) {
			return nil, f.syntaxError(start)
		}
		values := []Value{top}
		if top.IsArray() {
			values, sawArray = top.Items(), true
		}
		for _, v := range values {
			if v.IsObject() {
				objects = append(objects, v)
			} else if !v.IsNull() {
				return nil, v.mismatch("an object")
			}
		}
		start = skipSpace(data, top.end)
	}
	if len(objects) == 0 && !sawArray {
		return nil, &muster.FieldError{Reason: "the file is empty"}
	}
	return objects, nil
}

// syntaxError explains the malformed top value at start.
func (f *file) syntaxError(start int) error {
	err := json.NewDecoder(bytes.NewReader(f.data[start:])).Decode(new(json.RawMessage))
	offset, reason := len(bytes.TrimRight(f.data, space)), "the file ends in the middle of a value: it is truncated"
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset, reason = start+int(syntax.Offset)-1, "not valid JSON: "+syntax.Error()
	} else if !errors.Is(err, io.ErrUnexpectedEOF) {
		offset, reason = start, "not valid JSON"
	}
	line, column := f.position(offset)
	return &muster.FieldError{Line: line, Column: column, Reason: reason}
}

const space = " \t\r\n"

func skipSpace(data []byte, offset int) int {
	return len(data) - len(bytes.TrimLeft(data[offset:], space))
}

// skipValue returns the end of the value at start, if that is well formed, and
// else some later offset. The json package finds and decodes values, but cannot
// say where they lie.
func skipValue(data []byte, start int) int {
	if c := data[start]; c != '{' && c != '[' && c != '"' {
		if n := bytes.IndexAny(data[start+1:], space+",]}"); n >= 0 {
			return start + 1 + n
		}
		return len(data)
	}
	for i, depth := start, 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 {
			return min(i+1, len(data))
		}
	}
	return len(data)
}

// Looks reports whether data is meant as JSON: it starts with an object, an
// array, or a comment as people add to one, for Parse to point at.
func Looks(data []byte) bool {
	i := skipSpace(data, 0)
	return i < len(data) && (data[i] == '{' || data[i] == '[' || data[i] == '/')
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

// Errorf returns a *muster.FieldError about the field at path under v, placed at as much of
// the path as the file has.
func (v Value) Errorf(path, format string, args ...any) error {
	path = Join(v.path, path)
	at := v
	for deeper := true; deeper; {
		deeper = false
		for _, child := range at.Children() {
			if len(child.path) > len(at.path) && leadsTo(child.path, path) {
				at, deeper = child, true
				break
			}
		}
	}
	line, column := v.file.position(at.start)
	return &muster.FieldError{Line: line, Column: column, Path: path, Reason: fmt.Sprintf(format, args...)}
}

func leadsTo(prefix, path string) bool {
	n := len(prefix)
	return n <= len(path) && strings.EqualFold(prefix, path[:n]) && (n == len(path) || path[n] == '.' || path[n] == '[')
}
