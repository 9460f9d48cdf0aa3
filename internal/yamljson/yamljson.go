// Package yamljson presents a YAML stream as JSON values, so that one decoder
// serves both notations and its errors still point into the YAML.
package yamljson

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/jsondoc"
	"github.com/muster/muster/internal/yamldoc"
)

// MaxBytes is the size of the largest YAML, whose tree takes many times as much.
const MaxBytes = 256 << 20

// Parse returns the objects in data, as jsondoc.Parse does. Every scalar but
// null becomes a string, as typed: decode with jsondoc's Text, Int and Bool.
func Parse(data []byte) ([]jsondoc.Value, error) {
	if len(data) > MaxBytes {
		return nil, &muster.FieldError{
			Reason: fmt.Sprintf("the YAML is larger than the limit of %d MiB; export JSON instead", MaxBytes>>20),
			Err:    muster.ErrLimit,
		}
	}
	docs, err := yamldoc.Parse(data)
	if err != nil {
		return nil, err
	}
	var w writer
	for _, doc := range docs {
		if err := w.value(doc); err != nil {
			return nil, err
		}
		w.json = append(w.json, '\n')
	}
	return jsondoc.ParseTranslated(w.json, w.position)
}

type writer struct {
	json   []byte
	places []place // of each value, in order
}

type place struct{ offset, line, column int }

func (w *writer) position(offset int) (line, column int) {
	i, _ := slices.BinarySearchFunc(w.places, offset, func(p place, offset int) int { return cmp.Compare(p.offset, offset) })
	p := w.places[min(i, len(w.places)-1)]
	return p.line, p.column
}

func (w *writer) value(n *yaml.Node) error {
	n = resolve(n)
	w.places = append(w.places, place{len(w.json), n.Line, n.Column})
	switch {
	case n.Kind == yaml.MappingNode:
		w.json = append(w.json, '{')
		if err := w.members(n, map[string]bool{}); err != nil {
			return err
		}
		w.close('}')
	case n.Kind == yaml.SequenceNode:
		w.json = append(w.json, '[')
		for _, item := range n.Content {
			if err := w.value(item); err != nil {
				return err
			}
			w.json = append(w.json, ',')
		}
		w.close(']')
	case n.ShortTag() == "!!null":
		w.json = append(w.json, "null"...)
	default:
		w.text(n.Value)
	}
	return nil
}

// members writes those members of the mapping n that are not yet written: its
// own, and then the ones that it merges with "<<".
func (w *writer) members(n *yaml.Node, written map[string]bool) error {
	var merged []*yaml.Node
	own := make(map[string]int, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		switch {
		case key.Kind != yaml.ScalarNode:
			return errorAt(pair[0], "a key must be text; if this is a template, render it first")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
			continue
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
			continue
		case own[key.Value] != 0:
			return errorAt(pair[0], fmt.Sprintf("the key %q is already set at line %d; if a new document starts here, put --- before it", key.Value, own[key.Value]))
		}
		own[key.Value] = pair[0].Line
		if written[key.Value] {
			continue
		}
		written[key.Value] = true
		w.text(key.Value)
		w.json = append(w.json, ':')
		if err := w.value(value); err != nil {
			return err
		}
		w.json = append(w.json, ',')
	}
	for _, m := range merged {
		if resolve(m).Kind != yaml.MappingNode {
			return errorAt(m, "<< can merge only mappings")
		}
		if err := w.members(resolve(m), written); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) text(s string) {
	quoted, _ := json.Marshal(s) // A string always encodes.
	w.json = append(w.json, quoted...)
}

// close ends an object or an array, in place of the comma after its last value.
func (w *writer) close(bracket byte) {
	if last := len(w.json) - 1; w.json[last] == ',' {
		w.json = w.json[:last]
	}
	w.json = append(w.json, bracket)
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func errorAt(n *yaml.Node, reason string) error {
	return &muster.FieldError{Line: n.Line, Column: n.Column, Reason: reason}
}
