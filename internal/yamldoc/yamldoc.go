// Package yamldoc parses a YAML stream into trees that are safe to walk.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/text"
)

const (
	// MaxValues is how many keys and values a file may hold. Each takes some
	// hundreds of bytes in a tree, however few it takes in the file.
	MaxValues = 16_000_000
	// MaxAliased is how many values the aliases of a stream may stand for.
	MaxAliased = 2_000_000
	// MaxAliasedBytes is how much text they may stand for.
	MaxAliasedBytes = 256 << 20
)

// Parse returns the top value of each document in data, leaving out documents
// that are empty or null. A walk that follows every alias of the result ends,
// within the limits above and text.MaxDepth.
func Parse(data []byte) ([]*yaml.Node, error) {
	if err := CheckValues(CountValues(data)); err != nil {
		return nil, err
	}
	var docs []*yaml.Node
	m := meter{anchors: map[*yaml.Node]extent{}}
	dec := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, syntaxError(data, err)
		}
		for _, top := range doc.Content {
			if _, err := m.measure(top, 0); err != nil {
				return nil, err
			}
			if top.ShortTag() != "!!null" {
				docs = append(docs, top)
			}
		}
	}
}

// CheckValues refuses a file of n keys and values if that is over the limit.
func CheckValues(n int) error {
	if n <= MaxValues {
		return nil
	}
	return &muster.FieldError{Reason: fmt.Sprintf("the file has more than the limit of %d keys and values", MaxValues), Err: muster.ErrLimit}
}

// CountValues estimates the keys and values in data from the marks that introduce
// them, since the library cannot be stopped while it builds a tree. Marks inside
// text count too.
func CountValues(data []byte) (n int) {
	for i, c := range data {
		switch {
		case c == ',', c == '[', c == '{':
			n += 2
		case c != ':' && c != '?' && c != '-', i+1 < len(data) && data[i+1] > ' ':
		case c == '-':
			n++
		default:
			n += 2
		}
	}
	return n
}

// An extent is the size of a value with its aliases expanded.
type extent struct{ values, bytes, height int }

type meter struct {
	anchors map[*yaml.Node]extent
	aliased extent
}

func (m *meter) measure(n *yaml.Node, depth int) (extent, error) {
	e := extent{values: 1, bytes: len(n.Value), height: 1}
	if n.Kind == yaml.AliasNode {
		var closed bool
		if e, closed = m.anchors[n.Alias]; !closed {
			return e, &muster.FieldError{Line: n.Line, Reason: "the alias *" + n.Value + " is inside its own anchor"}
		}
		m.aliased.values += e.values
		m.aliased.bytes += e.bytes
		if m.aliased.values > MaxAliased || m.aliased.bytes > MaxAliasedBytes {
			reason := fmt.Sprintf("aliases expand past the limit of %d values or %d MiB", MaxAliased, MaxAliasedBytes>>20)
			return e, &muster.FieldError{Line: n.Line, Reason: reason, Err: muster.ErrLimit}
		}
	}
	if depth+e.height > text.MaxDepth {
		return e, text.TooDeep(n.Line, 0)
	}
	for _, child := range n.Content {
		c, err := m.measure(child, depth+1)
		if err != nil {
			return e, err
		}
		e.values += c.values
		e.bytes += c.bytes
		e.height = max(e.height, c.height+1)
	}
	if n.Anchor != "" {
		m.anchors[n] = e
	}
	return e, nil
}
