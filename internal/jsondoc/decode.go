package jsondoc

import (
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/show"
)

// Decode stores v in the value that into points to, as json.Unmarshal does. An
// absent or null Value leaves a struct as it is.
func (v Value) Decode(into any) error {
	raw := v.raw()
	err := json.Unmarshal(raw, into)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && err == error(wrong) { //nolint:errorlint // A wrapped one has its offset in other text.
		return v.at(int(wrong.Offset)).mismatch(wanted(wrong.Type))
	}
	if wrong, ok := errors.AsType[*mismatchError](err); ok {
		// The decoder passes on parts of raw, so their capacity tells their place.
		return v.at(cap(raw) - cap(wrong.raw) + 1).mismatch(wrong.want)
	}
	if e, ok := errors.AsType[*muster.FieldError](err); ok {
		return v.Wrap(e.Path, e)
	}
	return v.Wrap("", err)
}

// at returns the innermost value under v that has begun by offset.
func (v Value) at(offset int) Value {
	for _, child := range v.Children() {
		if child.start < v.start+offset && v.start+offset <= child.end {
			return child.at(v.start + offset - child.start)
		}
	}
	return v
}

func (v Value) mismatch(want string) error {
	return v.Errorf("", "found %s, want %s", show.Safe(describe(v.raw())), want)
}

func describe(raw []byte) string {
	const most = 40
	switch {
	case raw[0] == '{':
		return "an object"
	case raw[0] == '[':
		return "a list"
	case len(raw) > most:
		return strings.ToValidUTF8(string(raw[:most]), "") + "…"
	}
	return string(raw)
}

func wanted(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "text in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number that fits " + t.Kind().String()
	}
}

// Mismatch is the error by which an UnmarshalJSON method refuses its argument,
// so that Decode can say where that stands.
func Mismatch(raw []byte, want string) error { return &mismatchError{raw, want} }

type mismatchError struct {
	raw  []byte
	want string
}

func (e *mismatchError) Error() string { return "want " + e.want }

// A Text is a string that may be typed without quotes: 1.10 is "1.10" and true
// is "true". Null is empty.
type Text string

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '{', '[':
		return Mismatch(raw, "text")
	case 'n':
	case '"':
		if *t = Text(raw[1 : len(raw)-1]); strings.Contains(string(*t), `\`) {
			return json.Unmarshal(raw, (*string)(t))
		}
	default:
		*t = Text(raw)
	}
	return nil
}

// Strings returns m with plain strings for values. It keeps nil.
func Strings(m map[string]Text) map[string]string {
	if m == nil {
		return nil
	}
	plain := make(map[string]string, len(m))
	for key, value := range m {
		plain[key] = string(value)
	}
	return plain
}

// An Int is an integer that may be typed in quotes. Null is 0.
type Int int64

// UnmarshalJSON implements [json.Unmarshaler].
func (i *Int) UnmarshalJSON(raw []byte) error {
	n, err := strconv.ParseInt(strings.Trim(string(raw), `"`), 10, 64)
	if err != nil && raw[0] != 'n' {
		return Mismatch(raw, "a whole number")
	}
	*i = Int(n)
	return nil
}

// A Bool is a boolean that may be typed in quotes, in any of the ways that
// Kubernetes' YAML allows. Null is false.
type Bool bool

// UnmarshalJSON implements [json.Unmarshaler].
func (b *Bool) UnmarshalJSON(raw []byte) error {
	switch strings.ToLower(strings.Trim(string(raw), `"`)) {
	case "true", "yes", "on", "y":
		*b = true
	case "false", "no", "off", "n", "null":
		*b = false
	default:
		return Mismatch(raw, "true or false")
	}
	return nil
}
