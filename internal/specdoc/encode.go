package specdoc

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// WriteYAML writes v, with its maps sorted by key. Nothing is written unless
// all of it can be encoded.
func WriteYAML(w io.Writer, v any) error {
	e := encoder{layouts: layouts{}}
	tree := e.value(reflect.ValueOf(v))
	if e.err != nil {
		return e.err
	}
	style(tree)
	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := cmp.Or(enc.Encode(tree), enc.Close()); err != nil {
		return err
	}
	_, err := w.Write(out.Bytes())
	return err
}

// WriteJSON is WriteYAML for indented JSON.
func WriteJSON(w io.Writer, v any) error {
	e := encoder{layouts: layouts{}}
	tree := e.value(reflect.ValueOf(v))
	if e.err != nil {
		return e.err
	}
	_, err := w.Write(append(appendJSON(nil, tree, "\n"), '\n'))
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

// style chooses for each text a form that reads back the same. Left alone, the
// YAML library writes a block for any text with a line break, though one that
// starts with a blank line or a tab is then changed, or cannot be parsed.
func style(n *yaml.Node) {
	for i, child := range n.Content {
		style(child)
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; isKey && child.Style == yaml.LiteralStyle {
			child.Style = yaml.DoubleQuotedStyle
		}
	}
	switch s := n.Value; {
	case n.Tag != "!!str":
	case !utf8.ValidString(s):
		n.Tag, n.Value = "!!binary", base64.StdEncoding.EncodeToString([]byte(s))
	case strings.ContainsFunc(s, unprintable) || otherwiseTyped(s) || strings.IndexAny(s, " \t\n") == 0:
		n.Style = yaml.DoubleQuotedStyle
	case strings.Contains(s, "\n"):
		n.Style = yaml.LiteralStyle
	}
}

func unprintable(r rune) bool { return r != '\n' && r != '\t' && !strconv.IsPrint(r) }

// otherwiseTyped finds the texts that the library leaves bare, but that YAML 1.1
// takes for a merge, a truth value or a number in base 60.
func otherwiseTyped(s string) bool {
	if len(s) <= 3 && slices.Contains([]string{"<<", "=", "y", "n", "yes", "no", "on", "off"}, strings.ToLower(s)) {
		return true
	}
	return strings.Contains(s, ":") && strings.Count(s, ".") < 2 && strings.Trim(s, "+-0123456789_:.") == ""
}
