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

// maxBytes is the size of the largest YAML, whose tree takes many times as much.
const maxBytes = 256 << 20

// Parse returns the objects in data, as jsondoc.Parse does. Every scalar but
// null becomes a string, as typed: decode with jsondoc's Text, Int and Bool.
func Parse(data []byte) ([]jsondoc.Value, error) {
	if len(data) > maxBytes || yamldoc.CountValues(data) > yamldoc.MaxValues {
		return nil, &muster.FieldError{
			Reason: fmt.Sprintf("the YAML is larger than the limit of %d MiB or %d keys and values; export JSON instead",
				maxBytes>>20, yamldoc.MaxValues),
			Err: muster.ErrLimit,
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
	n = yamldoc.Follow(n)
	w.places = append(w.places, place{len(w.json), n.Line, n.Column})
	switch {
	case n.Kind == yaml.MappingNode:
		w.json = append(w.json, '{')
		if err := w.members(n); err != nil {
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

// members writes the members of the mapping n, and those that it merges with "<<".
func (w *writer) members(n *yaml.Node) error {
	lines := make(map[string]int, len(n.Content)/2)
	for key, value := range yamldoc.Entries(n) {
		switch {
		case key.Kind != yaml.ScalarNode:
			return errorAt(key, "a key must be text; if this is a template, render it first")
		case key.Tag == "!!merge":
			return errorAt(value, "<< can merge only mappings")
		case lines[key.Value] != 0:
			return errorAt(key, fmt.Sprintf("the key %.100q is already set at line %d; if a new document starts here, put --- before it",
				key.Value, lines[key.Value]))
		}
		lines[key.Value] = key.Line
		w.text(key.Value)
		w.json = append(w.json, ':')
		if err := w.value(value); err != nil {
			return err
		}
		w.json = append(w.json, ',')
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

func errorAt(n *yaml.Node, reason string) error {
	return &muster.FieldError{Line: n.Line, Column: n.Column, Reason: reason}
}
