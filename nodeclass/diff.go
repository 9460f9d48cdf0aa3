package nodeclass

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/show"
)

// A Difference is one key on which two nodes' classes disagree.
type Difference struct {
	// Key is written as a constraint's target is: "node.pool", "attr.cpu.arch" or
	// "meta.rack". A device is `device("nvidia/gpu/T4")`, and one of its
	// attributes `device("nvidia/gpu/T4").memory`. Further entries of one model
	// have "#2" and so on after the parenthesis.
	Key string `json:"key"`
	// A and B are the values of the first and the second node.
	A string `json:"a"`
	B string `json:"b"`
	// AbsentA and AbsentB say that the node lacks the key.
	AbsentA bool `json:"absent_a,omitempty"`
	AbsentB bool `json:"absent_b,omitempty"`
	// Reordered says that the values are one comma-separated list in two orders.
	Reordered bool `json:"reordered,omitempty"`
}

// String returns the difference as one line that is safe for a terminal.
func (d Difference) String() string {
	if d.Reordered {
		return show.Safe(d.Key) + ": the same items in another order"
	}
	side := func(value string, absent bool) string {
		switch {
		case absent:
			return "(not set)"
		case value == "" || value != strings.TrimSpace(value):
			return fmt.Sprintf("%q", value)
		}
		return value
	}
	return show.Safe(fmt.Sprintf("%s: %s against %s", d.Key, side(d.A, d.AbsentA), side(d.B, d.AbsentB)))
}

// Diff says why a and b are of different classes, in the order of the keys. It
// returns nothing if they are of one class.
func Diff(a, b *muster.Node) []Difference {
	var diffs []Difference
	unseen := maps.Collect(facts(b))
	for key, valueA := range facts(a) {
		valueB, present := unseen[key]
		delete(unseen, key)
		if !present || valueA != valueB {
			diffs = append(diffs, Difference{
				Key: key.String(), A: valueA, B: valueB,
				AbsentB: !present, Reordered: present && sameItems(valueA, valueB),
			})
		}
	}
	for key, valueB := range unseen {
		diffs = append(diffs, Difference{Key: key.String(), B: valueB, AbsentA: true})
	}
	slices.SortFunc(diffs, func(a, b Difference) int { return strings.Compare(a.Key, b.Key) })
	return diffs
}
