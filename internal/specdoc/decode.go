package specdoc

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/internal/show"
	"github.com/muster/muster/internal/yamldoc"
)

// Decode fills the zero value that into points to, and reports every key that
// it has no field for, or that comes twice, and every value of the wrong type.
// A null leaves a zero value, and an empty mapping or list an empty one.
func Decode(n *yaml.Node, into any) error {
	d := decoder{layouts: layouts{}}
	d.value(yamldoc.Follow(n), reflect.ValueOf(into).Elem())
	return join(d.faults, d.total)
}

type decoder struct {
	layouts layouts
	path    []step
	faults  []error
	total   int
}

// A step is a key, or else an index in a list.
type step struct {
	key   *yaml.Node
	index int
}

// fail takes the reason as a function, since past maxFaults they are only counted.
func (d *decoder) fail(n *yaml.Node, reason func() string) {
	if d.total++; d.total > maxFaults {
		return
	}
	var path strings.Builder
	for _, s := range d.path {
		if s.key != nil {
			path.WriteString("." + s.key.Value)
		} else {
			fmt.Fprintf(&path, "[%d]", s.index)
		}
	}
	d.faults = append(d.faults, ErrorAt(n, strings.TrimPrefix(path.String(), "."), "%s", reason()))
}

func (d *decoder) mismatch(n *yaml.Node, want string) {
	d.fail(n, func() string { return "found " + Describe(n) + ", want " + want })
}

// Describe names a value in a message.
func Describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	}
	return fmt.Sprintf("%.60q", n.Value)
}

func (d *decoder) child(s step, n *yaml.Node, v reflect.Value) {
	d.path = append(d.path, s)
	d.value(n, v)
	d.path = d.path[:len(d.path)-1]
}

func (d *decoder) value(n *yaml.Node, v reflect.Value) {
	switch kind := v.Kind(); {
	case yamldoc.IsNull(n):
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem())
	case kind == reflect.Slice:
		d.list(n, v)
	case kind != reflect.Map && kind != reflect.Struct || v.Type() == reflect.TypeFor[time.Time]():
		d.scalar(n, v)
	case n.Kind != yaml.MappingNode:
		d.mismatch(n, "keys and values")
	case kind == reflect.Map:
		d.table(n, v)
	default:
		d.record(n, v)
	}
}

func (d *decoder) list(n *yaml.Node, v reflect.Value) {
	if n.Kind != yaml.SequenceNode {
		d.mismatch(n, "a list")
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		if yamldoc.IsNull(item) {
			d.fail(item, func() string { return `has an entry with no value; remove it, or write "" for empty text` })
		}
		d.child(step{index: i}, yamldoc.Follow(item), v.Index(i))
	}
}

func (d *decoder) table(n *yaml.Node, v reflect.Value) {
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Content)/2))
	name, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for key, value := range yamldoc.Entries(n) {
		if key.Tag == "!!merge" {
			d.mismatch(value, "keys and values to merge")
			continue
		}
		d.scalar(key, name)
		elem.SetZero()
		d.child(step{key: key}, value, elem)
		before := v.Len()
		if v.SetMapIndex(name, elem); v.Len() == before {
			d.duplicate(n, key)
		}
	}
}

func (d *decoder) record(n *yaml.Node, v reflect.Value) {
	fields := d.layouts.of(v.Type())
	var seen uint64
	for key, value := range yamldoc.Entries(n) {
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == key.Value })
		switch {
		case i < 0:
			d.fail(key, func() string { return unknownKey(key, fields) })
		case seen&(1<<i) != 0:
			d.duplicate(n, key)
		default:
			seen |= 1 << i
			d.child(step{key: key}, value, v.FieldByIndex(fields[i].index))
		}
	}
}

func (d *decoder) duplicate(n, key *yaml.Node) {
	d.fail(key, func() string {
		first := key
		for k := range yamldoc.Entries(n) {
			if k.Value == key.Value {
				first = k
				break
			}
		}
		return fmt.Sprintf("%s is a duplicate: line %d has that key too", Describe(key), first.Line)
	})
}

func unknownKey(key *yaml.Node, fields []field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	if near, ok := show.Nearest(key.Value, names); ok {
		return fmt.Sprintf("unknown key %s; did you mean %q?", Describe(key), near)
	}
	return fmt.Sprintf("unknown key %s; the keys here are %s", Describe(key), strings.Join(names, ", "))
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value) {
	s, err := scalarText(n)
	if err != nil {
		d.fail(n, err.Error)
		return
	}
	ok, want := n.Kind == yaml.ScalarNode, "text; put it in quotes if it holds a colon or brackets"
	switch v.Kind() {
	case reflect.String:
		v.SetString(s)
	case reflect.Bool:
		word := strings.ToLower(s)
		v.SetBool(word == "true" || word == "yes" || word == "on")
		ok, want = v.Bool() || word == "false" || word == "no" || word == "off", "true or false"
	case reflect.Int:
		i, err := strconv.Atoi(s)
		v.SetInt(int64(i))
		ok, want = err == nil, "a whole number"
	default:
		t, err := parseTime(s)
		v.Set(reflect.ValueOf(t))
		ok, want = err == nil, "a time with its zone, such as 2024-05-01T15:04:05Z"
	}
	if !ok {
		d.mismatch(n, want)
	}
}

// parseTime takes RFC 3339, also with a space for the T as YAML libraries write
// it, and with an offset as date +%z writes it. It never guesses a zone, nor uses
// that of this machine.
func parseTime(s string) (time.Time, error) {
	s = strings.Replace(strings.ToUpper(s), " ", "T", 1)
	t, err := time.ParseInLocation(time.RFC3339, s, time.UTC)
	if err != nil {
		t, err = time.ParseInLocation("2006-01-02T15:04:05Z0700", s, time.UTC)
	}
	if err == nil {
		_, err = t.MarshalText() // An offset of 24 hours parses, and cannot be written.
	}
	return t, err
}
