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

	"github.com/muster/muster/internal/show"
	"github.com/muster/muster/internal/text"
)

// The sizes of the largest files that the readers take.
const (
	MaxNodesBytes = 1 << 30
	MaxJobsBytes  = 256 << 20
)

// An Error is a fault at one place in a file.
type Error struct {
	// Line and Column count from 1. They are 0 for a fault of the whole file.
	Line, Column int
	// Path leads to the faulty field, as in "items[2].spec.taints[0].effect".
	Path string
	// Reason says what is wrong and, where it can, what to do.
	Reason string
}

func (e *Error) Error() string {
	s := e.Reason
	if e.Path != "" {
		s = show.Safe(e.Path) + ": " + s
	}
	if e.Line > 0 {
		s = fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, s)
	}
	return s
}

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
	dec := json.NewDecoder(bytes.NewReader(data))
	for {
		start := skipSpace(data, int(dec.InputOffset()))
		if start == len(data) {
			break
		}
		values, err := f.next(dec, data[start] == '[')
		if err != nil {
			return nil, f.syntaxError(start)
		}
		for _, v := range values {
			if v.IsObject() {
				objects = append(objects, v)
			} else if v.raw()[0] != 'n' {
				return nil, v.Errorf("", "found %s, want an object", describe(v.raw()))
			}
		}
	}
	if len(objects) == 0 && !bytes.ContainsRune(data, '[') {
		return nil, &Error{Reason: "the file is empty"}
	}
	return objects, nil
}

// next returns the next value at the top of f, or its items if it is an array.
// Taking those one at a time spares the decoder a copy of the whole file.
func (f *file) next(dec *json.Decoder, array bool) ([]Value, error) {
	if !array {
		v, err := f.take(dec, 0)
		return []Value{v}, err
	}
	if _, err := dec.Token(); err != nil {
		return nil, err
	}
	var items []Value
	for dec.More() {
		v, err := f.take(dec, 0)
		if err != nil {
			return nil, err
		}
		v.path = "[" + strconv.Itoa(len(items)) + "]"
		items = append(items, v)
	}
	_, err := dec.Token()
	return items, err
}

// take returns the next value of dec, which reads f from the offset base.
func (f *file) take(dec *json.Decoder, base int) (Value, error) {
	var size length
	err := dec.Decode(&size)
	end := base + int(dec.InputOffset())
	return Value{file: f, start: end - int(size), end: end}, err
}

// A length takes any JSON value, and keeps only its size.
type length int

func (l *length) UnmarshalJSON(data []byte) error {
	*l = length(len(data))
	return nil
}

// syntaxError explains the malformed top value at start. It scans that again,
// since a decoder's offsets are off once it has been asked for tokens.
func (f *file) syntaxError(start int) error {
	err := json.NewDecoder(bytes.NewReader(f.data[start:])).Decode(new(length))
	offset, reason := len(bytes.TrimRight(f.data, space)), "the file ends in the middle of a value: it is truncated"
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset, reason = start+int(syntax.Offset)-1, "not valid JSON: "+syntax.Error()
	} else if !errors.Is(err, io.ErrUnexpectedEOF) {
		offset, reason = start, "not valid JSON"
	}
	line, column := f.position(offset)
	return &Error{Line: line, Column: column, Reason: reason}
}

const space = " \t\r\n"

func skipSpace(data []byte, offset int) int {
	return len(data) - len(bytes.TrimLeft(data[offset:], space))
}

// Looks reports whether data starts as a JSON object or array does.
func Looks(data []byte) bool {
	i := skipSpace(data, 0)
	return i < len(data) && (data[i] == '{' || data[i] == '[')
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

// Children yields an object's members under their keys, or an array's items
// under "". It scans v once.
func (v Value) Children() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() && !v.IsArray() {
			return
		}
		// The value is well formed, so the decoder has no errors to give.
		dec := json.NewDecoder(bytes.NewReader(v.raw()))
		_, _ = dec.Token()
		for i := 0; dec.More(); i++ {
			key, step := "", "["+strconv.Itoa(i)+"]"
			if v.IsObject() {
				token, _ := dec.Token()
				key, _ = token.(string)
				step = key
			}
			child, err := v.file.take(dec, v.start)
			child.path = Join(v.path, step)
			if err != nil || !yield(key, child) {
				return
			}
		}
	}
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

// Errorf returns an *Error about the field at path under v, placed at as much of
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
	return &Error{Line: line, Column: column, Path: path, Reason: fmt.Sprintf(format, args...)}
}

func leadsTo(prefix, path string) bool {
	n := len(prefix)
	return n <= len(path) && strings.EqualFold(prefix, path[:n]) && (n == len(path) || path[n] == '.' || path[n] == '[')
}
