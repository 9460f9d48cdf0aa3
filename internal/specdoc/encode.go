package specdoc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/yamldoc"
)

// WriteYAML writes the struct v, with its maps sorted by key. Nothing is written
// unless all of it can be read back.
func WriteYAML(w io.Writer, v any) error {
	out, _, err := encode(v, appendYAML)
	return write(w, out, cmp.Or(err, yamldoc.CheckValues(yamldoc.CountValues(out))))
}

// WriteJSON is WriteYAML for indented JSON.
func WriteJSON(w io.Writer, v any) error {
	out, values, err := encode(v, appendJSON)
	return write(w, out, cmp.Or(err, yamldoc.CheckValues(values)))
}

// encode returns v's text, and the number of its keys and values.
func encode(v any, notation func(out []byte, n *yaml.Node, newline string) []byte) (out []byte, values int, err error) {
	e := encoder{layouts: layouts{}}
	tree := e.value(reflect.ValueOf(v))
	return append(notation(nil, tree, "\n"), '\n'), count(tree), e.err
}

func count(n *yaml.Node) int {
	values := 1
	for _, child := range n.Content {
		values += count(child)
	}
	return values
}

func write(w io.Writer, out []byte, err error) error {
	switch {
	case err != nil:
		return err
	case len(out) > MaxBytes:
		return &muster.FieldError{Reason: fmt.Sprintf("the file would be larger than the limit of %d MiB", MaxBytes>>20), Err: muster.ErrLimit}
	case w == nil:
		return errors.New("the writer is nil")
	}
	_, err = w.Write(out)
	return err
}

type encoder struct {
	layouts layouts
	err     error
}

func scalar(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}

func (e *encoder) value(v reflect.Value) *yaml.Node {
	switch v.Kind() {
	case reflect.Pointer:
		return e.value(v.Elem())
	case reflect.String:
		return scalar("!!str", v.String())
	case reflect.Bool:
		return scalar("!!bool", strconv.FormatBool(v.Bool()))
	case reflect.Int:
		return scalar("!!int", strconv.FormatInt(v.Int(), 10))
	case reflect.Slice:
		n := &yaml.Node{Kind: yaml.SequenceNode}
		for i := range v.Len() {
			n.Content = append(n.Content, e.value(v.Index(i)))
		}
		return n
	case reflect.Map:
		n, keys := &yaml.Node{Kind: yaml.MappingNode}, v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		for _, key := range keys {
			n.Content = append(n.Content, e.value(key), e.value(v.MapIndex(key)))
		}
		return n
	}
	if v.Type() == reflect.TypeFor[time.Time]() {
		return e.time(v.Interface().(time.Time))
	}
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range e.layouts.of(v.Type()) {
		if value := v.FieldByIndex(f.index); !f.omits(value) {
			n.Content = append(n.Content, scalar("!!str", f.name), e.value(value))
		}
	}
	return n
}

func (e *encoder) time(t time.Time) *yaml.Node {
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC() // The format would drop the seconds of the offset.
	}
	s, err := t.MarshalText()
	if err != nil {
		e.err = fmt.Errorf("cannot write the time %v: %w", t, err)
	}
	return scalar("!!timestamp", string(s))
}
