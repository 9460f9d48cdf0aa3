package specdoc

import (
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster"
)

// Follow returns what n stands for, if it is an alias.
func Follow(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether n is absent or null.
func IsNull(n *yaml.Node) bool {
	n = Follow(n)
	return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null"
}

// Entries yields the keys and values of a mapping, with aliases followed: its
// own, then those that << brings in and nothing before has. Anything but a
// mapping has none. A << that cannot be merged is yielded as it is.
func Entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) { entries(Follow(n), nil, yield) }
}

func entries(n *yaml.Node, hidden map[string]bool, yield func(key, value *yaml.Node) bool) bool {
	if n == nil || n.Kind != yaml.MappingNode {
		return true
	}
	var merged []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := Follow(n.Content[i]), Follow(n.Content[i+1])
		if sources, ok := mergeSources(key, value); ok {
			merged = append(merged, sources...)
		} else if !hidden[key.Value] && !yield(key, value) {
			return false
		}
	}
	if hidden == nil {
		if len(merged) == 0 {
			return true
		}
		hidden = map[string]bool{}
	}
	for i := 0; i < len(n.Content); i += 2 {
		if key := Follow(n.Content[i]); key.Tag != "!!merge" {
			hidden[key.Value] = true
		}
	}
	for _, source := range merged {
		if !entries(Follow(source), hidden, yield) {
			return false
		}
	}
	return true
}

func mergeSources(key, value *yaml.Node) ([]*yaml.Node, bool) {
	if key.Tag != "!!merge" {
		return nil, false
	}
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	for _, source := range sources {
		if Follow(source).Kind != yaml.MappingNode {
			return nil, false
		}
	}
	return sources, true
}

// Get returns the value that a mapping has for a key, or nil.
func Get(n *yaml.Node, name string) *yaml.Node {
	for key, value := range Entries(n) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

// Text returns the single value that a mapping has for a key, or "".
func Text(n *yaml.Node, name string) string {
	if value := Get(n, name); !IsNull(value) {
		return value.Value
	}
	return ""
}

// scalarText returns a single value as it was typed, so that 1.10 stays 1.10.
func scalarText(n *yaml.Node) (string, error) {
	switch {
	case n.Tag == "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
		if err != nil {
			return "", errors.New("is marked !!binary and is not base64")
		}
		return string(data), nil
	case !strings.HasPrefix(n.Tag, "!!"):
		return "", fmt.Errorf("YAML reads %q as a tag; put text that starts with ! in quotes", n.Tag)
	}
	return n.Value, nil
}

// maxFaults is how many faults one error lists.
const maxFaults = 20

// Locate gives each muster.FieldError that err joins the line of its path in doc.
func Locate(doc *yaml.Node, err error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return err
	}
	faults := joined.Unwrap()
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		if e, ok := errors.AsType[*muster.FieldError](fault); ok {
			n := Find(doc, e.Path)
			e.Line, e.Column = n.Line, n.Column
		}
	}
	return join(faults, len(faults))
}

func join(faults []error, total int) error {
	if total > maxFaults {
		faults = append(faults[:maxFaults:maxFaults], fmt.Errorf("and %d more", total-maxFaults))
	}
	return errors.Join(faults...)
}

// Find returns the value at a path such as "nodes[2].id", or the nearest that
// exists on the way to it.
func Find(n *yaml.Node, path string) *yaml.Node {
	n, _ = find(n, "."+path)
	return n
}

// find also returns how much of path is left. Keys may hold dots, so it tries
// each that fits.
func find(n *yaml.Node, path string) (*yaml.Node, int) {
	n = Follow(n)
	if index, rest, ok := strings.Cut(path, "]"); ok && n.Kind == yaml.SequenceNode {
		if i, err := strconv.Atoi(strings.TrimPrefix(index, "[")); err == nil && i >= 0 && i < len(n.Content) {
			return find(n.Content[i], rest)
		}
	}
	best, least := n, len(path)
	for key, value := range Entries(n) {
		if rest, ok := strings.CutPrefix(path, "."+key.Value); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			if found, left := find(value, rest); left < least {
				best, least = found, left
			}
		}
	}
	return best, least
}
