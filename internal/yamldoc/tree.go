package yamldoc

import (
	"iter"

	"go.yaml.in/yaml/v3"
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
