package jsondoc

import (
	"bytes"
	"slices"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/text"
)

// maxRecords bounds the objects that stand in lists or at the top. Each may be
// three bytes in the file and hundreds in memory.
const maxRecords = 10_000_000

// A checker finds what well-formed JSON may not have here: too many levels or
// records, and a key twice in one object, of which decoding would lose one.
type checker struct {
	*file
	records int
	keys    []span // of the objects that are open
	opened  []int  // for each open object, where its keys start; -1 for an array
}

type span struct{ start, end int }

func (c *checker) check(top Value) error {
	var last span // the latest string
	for i := top.start; i < top.end; i++ {
		switch c.data[i] {
		case '"':
			last = span{i + 1, closingQuote(c.data, i)}
			i = last.end
		case ':':
			c.keys = append(c.keys, last)
		case '{', '[':
			if err := c.open(i); err != nil {
				return err
			}
		case '}', ']':
			if err := c.close(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *checker) open(offset int) error {
	depth := len(c.opened)
	if depth == text.MaxDepth {
		return text.TooDeep(c.position(offset))
	}
	if c.data[offset] == '[' {
		c.opened = append(c.opened, -1)
		return nil
	}
	if depth == 0 || c.opened[depth-1] < 0 {
		if c.records++; c.records > maxRecords {
			return c.errorAt(offset, muster.ErrLimit, "the lists hold more than the limit of %d objects", maxRecords)
		}
	}
	c.opened = append(c.opened, len(c.keys))
	return nil
}

func (c *checker) close() error {
	first := c.opened[len(c.opened)-1]
	if c.opened = c.opened[:len(c.opened)-1]; first < 0 {
		return nil
	}
	keys := c.keys[first:]
	c.keys = c.keys[:first]
	compare := func(a, b span) int { return bytes.Compare(c.data[a.start:a.end], c.data[b.start:b.end]) }
	slices.SortFunc(keys, compare)
	for i := 1; i < len(keys); i++ {
		if a, b := keys[i-1], keys[i]; compare(a, b) == 0 {
			line, _ := c.position(min(a.start, b.start))
			return c.errorAt(max(a.start, b.start)-1, nil, "the key %.100q is already set at line %d", c.data[a.start:a.end], line)
		}
	}
	return nil
}
