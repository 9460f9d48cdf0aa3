// Package jsondoc decodes the values of a JSON file so that every fault, of
// syntax, type or meaning, can name its line, column and path.
package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/text"
)

// Looks reports whether data is meant as JSON: it starts with an object, an
// array, or a comment as people add to one, for Parse to point at. YAML in braces
// shows itself by a first key without quotes.
func Looks(data []byte) bool {
	data = bytes.TrimLeft(data, space)
	if len(data) == 0 || strings.IndexByte("{[/", data[0]) < 0 {
		return false
	}
	inside, braced := bytes.CutPrefix(bytes.TrimLeft(data, space+"["), []byte("{"))
	first, _ := utf8.DecodeRune(bytes.TrimLeft(inside, space))
	return !braced || first != '#' && !unicode.IsLetter(first)
}

// Parse returns the objects of a file that holds one, an array of them, or
// several of either, one after another. Nulls are left out.
func Parse(data []byte) ([]Value, error) { return typed(data).objects() }

// ParseTranslated is Parse for JSON that was made from another notation.
// The function position leads from an offset in data to the original.
func ParseTranslated(data []byte, position func(offset int) (line, column int)) ([]Value, error) {
	return (&file{data, position}).objects()
}

// Split calls use with the start and the end of each top value, once that is
// known to be well formed. It stops at the first error.
func Split(data []byte, use func(start, end int) error) error { return typed(data).split(use) }

func typed(data []byte) *file {
	return &file{data, func(offset int) (int, int) { return text.Position(data, offset) }}
}

func (f *file) split(use func(start, end int) error) error {
	const mark = "\ufeff" // Files that were joined have their byte-order marks inside.
	for start := 0; ; {
		if start = len(f.data) - len(bytes.TrimLeft(f.data[start:], space+mark)); start == len(f.data) {
			return nil
		}
		end := skipValue(f.data, start)
		if !json.Valid(f.data[start:end]) {
			return f.syntaxError(start)
		}
		if err := use(start, end); err != nil {
			return err
		}
		start = end
	}
}

func (f *file) objects() ([]Value, error) {
	var objects []Value
	take := func(v Value) error {
		if v.IsObject() {
			objects = append(objects, v)
		} else if !v.IsNull() {
			return v.mismatch("an object")
		}
		return nil
	}
	c, sawArray := checker{file: f}, false
	err := f.split(func(start, end int) error {
		top := Value{file: f, start: start, end: end}
		if err := c.check(top); err != nil {
			return err
		}
		if !top.IsArray() {
			return take(top)
		}
		sawArray = true
		for _, item := range top.Children() {
			if err := take(item); err != nil {
				return err
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(objects) == 0 && !sawArray:
		return nil, &muster.FieldError{Reason: "the file is empty"}
	}
	return objects, nil
}

// syntaxError explains the malformed top value at start.
func (f *file) syntaxError(start int) error {
	err := json.NewDecoder(bytes.NewReader(f.data[start:])).Decode(new(json.RawMessage))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return f.errorAt(len(bytes.TrimRight(f.data, space)), nil, "the file ends in the middle of a value: it is truncated")
	}
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return f.errorAt(start, nil, "not valid JSON")
	}
	offset, complaint := start+int(syntax.Offset)-1, syntax.Error()
	if strings.HasSuffix(complaint, "exceeded max depth") {
		return text.TooDeep(f.position(offset))
	}
	if r, size := utf8.DecodeRune(f.data[offset:]); size > 1 { // The library names only its first byte.
		complaint = strings.Replace(complaint, fmt.Sprintf("%q", rune(f.data[offset])), fmt.Sprintf("%q", r), 1)
	}
	return f.errorAt(offset, nil, "not valid JSON: %s", complaint)
}

func (f *file) errorAt(offset int, cause error, format string, args ...any) error {
	line, column := f.position(offset)
	return &muster.FieldError{Line: line, Column: column, Reason: fmt.Sprintf(format, args...), Err: cause}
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
			i = closingQuote(data, i)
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

// closingQuote returns where the string that opens at i closes.
func closingQuote(data []byte, i int) int {
	for i++; i < len(data) && data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}
