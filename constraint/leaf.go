package constraint

import (
	"slices"
	"strconv"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/glob"
)

// reads says what a leaf depends on.
type reads uint8

const (
	readsNothing   reads = iota // Two literals: test gives one answer for any value.
	readsKey                    // The key a: see test.
	readsTwoKeys                // The keys a and b: see testPair.
	readsDrivers                // Node.Drivers, or else the key a: see testDrivers.
	readsTaints                 // Node.Taints alone, through match.
	readsDevices                // Node.Devices alone, through match.
	readsReadiness              // Node.Readiness alone, through match.
	readsExtended               // Node.Resources.Extended alone, through match.
)

// A leafID is comparable, and equal only for leaves that always agree.
type leafID struct {
	reads reads
	op    opcode
	// flipped means that the literal is the left side and the key the right.
	flipped bool
	a, b    key
	// text is the literal side, or all that a leaf without one asks for.
	text string
}

// A leaf is one compiled test. It is a pure function of what it reads.
type leaf struct {
	leafID

	// values holds, sorted, what an equality or an In accepts, and what an
	// inequality refuses. For a single value it points into one.
	values []string
	one    [1]string

	number   number                  // The literal of an ordering.
	accept   func(value string) bool // Any other test of a present value.
	part     func(*muster.Node) bool // The test of a part of the node.
	patterns *patternCache           // For a pattern that comes from the node.
	devices  *deviceRequests
}

// lookup reports whether l, which reads one key, is a plain set lookup: it
// holds exactly if the key is present with one of values or, when negated,
// exactly if that is not so. The values are sorted, distinct and read-only.
func (l *leaf) lookup() (values []string, negated, ok bool) {
	switch {
	case l.reads != readsKey:
	case l.op == opEqual || l.op == opIn:
		return l.values, false, true
	case l.op == opNotEqual && l.text != "": // Against "", an absent key counts as equal.
		return l.values, true, true
	}
	return nil, false, false
}

// test judges the value of the key a. An absent key's value must be "".
func (l *leaf) test(value string, present bool) bool {
	if l.reads == readsNothing {
		return l.accept("")
	}
	switch l.op {
	case opEqual:
		return present && value == l.text
	case opNotEqual:
		return value != l.text
	case opIsSet:
		return present
	case opIsNotSet:
		return !present
	}
	switch {
	case !present:
		return false
	case l.flipped:
		return l.compare(l.text, value)
	case l.op.isOrdering():
		return ordered(l.op, parseNumber(value), l.number, value, l.text)
	case l.op == opIn:
		_, found := slices.BinarySearch(l.values, value)
		return found
	case l.op == opTruthy:
		on, err := strconv.ParseBool(value)
		return on && err == nil
	}
	return l.accept(value)
}

// testPair judges the values of the keys a and b. An absent key's value must be "".
func (l *leaf) testPair(a string, aPresent bool, b string, bPresent bool) bool {
	if l.op == opNotEqual {
		return a != b
	}
	return aPresent && bPresent && l.compare(a, b)
}

// compare applies the operator to two present values, with nothing prepared.
func (l *leaf) compare(left, right string) bool {
	switch l.op {
	case opEqual:
		return left == right
	case opRegexp:
		return l.patterns.match(right, left)
	case opGlob:
		return glob.Match(right, left)
	case opSetContains, opSetContainsAny:
		return newItemSet(right, l.op).match(left)
	}
	return ordered(l.op, parseNumber(left), parseNumber(right), left, right)
}

// testDrivers judges a node's table of drivers. If the driver is not listed
// there, the verdict is that of test on the key a.
func (l *leaf) testDrivers(drivers map[string]muster.Driver) (usable, listed bool) {
	d, listed := drivers[l.text]
	return d.Detected && d.Healthy, listed
}

// match judges n, of which it touches only what l.reads names.
func (l *leaf) match(n *muster.Node) bool {
	switch l.reads {
	case readsNothing:
		return l.accept("")
	case readsKey:
		return l.test(l.a.read(n))
	case readsTwoKeys:
		a, aPresent := l.a.read(n)
		b, bPresent := l.b.read(n)
		return l.testPair(a, aPresent, b, bPresent)
	case readsDrivers:
		if usable, listed := l.testDrivers(n.Drivers); listed {
			return usable
		}
		return l.test(l.a.read(n))
	}
	return l.part(n)
}

// escapes reports whether l may tell nodes of one class apart.
func (l *leaf) escapes() bool { return l.reads > readsTwoKeys || l.a.escapes() || l.b.escapes() }
