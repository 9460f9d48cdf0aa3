package constraint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/glob"
)

// The limits of one Program.
const (
	maxDepth        = 100     // Levels of And, Or and Not.
	maxItems        = 100_000 // Exprs, values of an In, and tolerations.
	maxOperandBytes = 1 << 20 // All targets and literals together.
	maxErrors       = 20      // Faults reported.
)

// Compile checks the Exprs and returns the Program that wants all of them. It
// keeps none of their slices. With no Exprs, the Program matches every node.
//
// Compile refuses what could never be meant: an unknown operator, an unknown or
// unclosed target, a bad pattern or range, and a literal left side such as
// "meta.rack" that looks like a target. It also refuses distinct_hosts and
// distinct_property, which belong to package place. The error joins a
// [*muster.FieldError] for each fault.
func Compile(all ...Expr) (*Program, error) {
	var c compiler
	p := c.root(all)
	if len(c.errs) > 0 {
		return nil, joinErrors(c.errs)
	}
	return p, nil
}

// MustCompile parses and compiles text, and panics if that fails. It is for
// expressions written in the source.
func MustCompile(text string) *Program {
	_, p, err := parse(text)
	if err != nil {
		panic("constraint.MustCompile: " + err.Error())
	}
	return p
}

func joinErrors(faults []*compileError) error {
	errs := make([]error, len(faults))
	for i, f := range faults {
		errs[i] = &f.FieldError
	}
	return errors.Join(errs...)
}

// A compiler builds one Program. A fault's path is put together as the calls
// return, so that a sound Expr pays nothing for paths.
type compiler struct {
	program *Program
	spare   []leaf // Leaves are allocated in batches.
	devices *deviceRequests

	items       int // Counts the items that have a place in the text.
	size, bytes int
	patternSize int
	errs        []*compileError
	stopped     bool
}

func (c *compiler) fail(path string, err error) {
	if c.stopped {
		return
	}
	e := newCompileError(path, err)
	e.item = c.items
	c.errs = append(c.errs, e)
	c.stopped = e.Err != nil || len(c.errs) == maxErrors
}

// under puts the faults found since mark under a field or an index.
func (c *compiler) under(mark int, field string, index int) {
	for _, e := range c.errs[mark:] {
		switch {
		case e.Err != nil && e.Path == "": // A limit on the whole has no place.
		case index >= 0:
			e.Path = fmt.Sprintf("%s[%d]%s", field, index, e.Path)
		default:
			e.Path = field + e.Path
		}
	}
}

// spend counts one more part with the given bytes of text against the limits.
func (c *compiler) spend(bytes int) bool {
	c.size++
	c.bytes += bytes
	if c.size > maxItems {
		c.fail("", fmt.Errorf("%w: more than %d tests and values", muster.ErrLimit, maxItems))
	} else if c.bytes > maxOperandBytes {
		c.fail("", fmt.Errorf("%w: more than %d bytes of targets and values", muster.ErrLimit, maxOperandBytes))
	}
	return !c.stopped
}

// item is spend for a part that has a place in the text.
func (c *compiler) item(bytes int) bool {
	c.items++
	return c.spend(bytes)
}

func (c *compiler) newLeaf() *leaf {
	if len(c.spare) == 0 {
		c.spare = make([]leaf, 4)
	}
	l := &c.spare[0]
	c.spare = c.spare[1:]
	return l
}

func (c *compiler) root(all []Expr) *Program {
	n := len(all)
	if n == 1 {
		if and, ok := all[0].(And); ok {
			n = len(and)
		}
	}
	n = min(n, maxItems)
	c.program = &Program{tests: make([]term, 0, n)}
	c.spare = make([]leaf, min(n, 32))
	c.conjuncts(all, 0)
	if c.devices != nil && len(c.errs) == 0 && !c.stopped {
		c.finishDevices()
	}
	return c.program
}

// conjuncts adds all to the program's tests.
func (c *compiler) conjuncts(all []Expr, depth int) {
	for i := 0; i < len(all) && !c.stopped; i++ {
		mark := len(c.errs)
		e := concrete(all[i])
		switch kind := e.(type) {
		case And:
			if c.descend(depth) {
				c.conjuncts(kind, depth+1)
			}
		case Device:
			c.device(kind)
		default:
			c.program.tests = append(c.program.tests, c.term(e, depth))
		}
		c.under(mark, "", i)
	}
}

func (c *compiler) descend(depth int) bool {
	if depth >= maxDepth {
		c.fail("", fmt.Errorf("%w: and, or and not are nested more than %d deep", muster.ErrLimit, maxDepth))
	}
	return c.spend(0)
}

// term compiles e, which is concrete. After a fault its result is of no use.
func (c *compiler) term(e Expr, depth int) term {
	t := term{expr: e}
	switch e := e.(type) {
	case nil:
		c.fail("", errors.New("the Expr is nil"))
	case And:
		kids, exprs := c.members(e, depth)
		return term{kind: termAnd, kids: kids, expr: And(exprs)}
	case Or:
		kids, exprs := c.members(e, depth)
		return term{kind: termOr, kids: kids, expr: Or(exprs)}
	case Not:
		if c.descend(depth) {
			mark := len(c.errs)
			kid := c.term(concrete(e.Expr), depth+1)
			c.under(mark, ".expr", -1)
			return term{kind: termNot, kids: []term{kid}, expr: Not{kid.expr}}
		}
	case In:
		return c.in(e)
	case Constraint:
		t.leaf = c.newLeaf()
		if left, right, op, ok := c.sides(e, false); ok {
			c.comparison(t.leaf, left, op, right)
		}
	case Ready:
		c.item(0)
		t.leaf = c.partLeaf(readsReadiness, e.String(), e.holds)
	case Tolerations:
		list := slices.Clone(e)
		c.tolerations(list)
		if !c.stopped {
			t.expr, t.leaf = list, c.partLeaf(readsTaints, list.String(), list.holds)
		}
	case Driver:
		t.leaf = c.driver(e)
	case Resource:
		t.leaf = c.resource(e)
	case Device:
		c.item(0)
		c.fail("", errors.New(`a device request cannot stand under "or" or "not", as all requests share `+
			`the node's devices; join it with "and"`))
		c.items += len(e.Where)
	}
	if t.leaf != nil && t.leaf.escapes() {
		c.program.escapes = true
	}
	return t
}

func (c *compiler) members(all []Expr, depth int) ([]term, []Expr) {
	if !c.descend(depth) {
		return nil, nil
	}
	n := min(len(all), maxItems)
	kids, exprs := make([]term, 0, n), make([]Expr, 0, n)
	for i := 0; i < len(all) && !c.stopped; i++ {
		mark := len(c.errs)
		kid := c.term(concrete(all[i]), depth+1)
		c.under(mark, "", i)
		kids, exprs = append(kids, kid), append(exprs, kid.expr)
	}
	return kids, exprs
}

// sides checks the parts of a constraint on a node or on a device.
func (c *compiler) sides(e Constraint, inDevice bool) (left, right key, op opcode, ok bool) {
	if !c.item(len(e.Left) + len(e.Right)) {
		return left, right, op, false
	}
	mark := len(c.errs)
	op = e.Op.code()
	left, err := parseLeft(e.Left, inDevice)
	if err != nil && e.Op != "distinct_hosts" {
		c.fail(".left", err)
	}
	if op == opUnknown {
		c.fail(".op", unknownOperator(e.Op))
	}
	right, err = parseSide(e.Right, inDevice)
	switch {
	case op.isUnary() && e.Right != "":
		c.fail(".right", fmt.Errorf("%s takes no right side; remove %s", e.Op, quoted(e.Right)))
	case err != nil:
		c.fail(".right", err)
	case op.takesRange() && right.space != spaceLiteral:
		c.fail(".right", fmt.Errorf(`the range of %s cannot come from a target; write it out, as in ">= 2"`, e.Op))
	}
	return left, right, op, len(c.errs) == mark
}

// comparison makes l the test of left against right.
func (c *compiler) comparison(l *leaf, left key, op opcode, right key) {
	l.op = op
	switch {
	case right.space == spaceLiteral:
		l.reads, l.a, l.text = readsKey, left, right.name
		c.prepare(l)
	case left.space == spaceLiteral:
		l.reads, l.a, l.text = readsKey, right, left.name
		l.flipped = op != opEqual && op != opNotEqual
	default:
		l.reads, l.a, l.b = readsTwoKeys, left, right
	}
	if op == opRegexp && right.space != spaceLiteral {
		l.patterns = new(patternCache)
	}
	if l.reads == readsKey && (op == opEqual || op == opNotEqual) {
		l.one[0] = l.text
		l.values = l.one[:]
	}
	if l.a.space == spaceLiteral && len(c.errs) == 0 {
		l.becomeConstant(l.test(left.name, true))
	}
}

func (l *leaf) becomeConstant(verdict bool) {
	l.leafID = leafID{reads: readsNothing, text: fmt.Sprint(verdict)}
	l.values, l.accept = nil, func(string) bool { return verdict }
}

// prepare does once the work that l's literal right side would cost each value.
func (c *compiler) prepare(l *leaf) {
	var err error
	switch l.op {
	case opLess, opLessOrEqual, opGreater, opGreaterOrEqual:
		l.number = parseNumber(l.text)
	case opRegexp:
		l.accept, err = compilePattern(l.text, &c.patternSize)
	case opGlob:
		l.accept = func(value string) bool { return glob.Match(l.text, value) }
	case opSetContains, opSetContainsAny:
		l.accept = newItemSet(l.text, l.op).match
	case opVersion, opSemver:
		l.accept, err = compileVersionRange(l.text, l.op == opSemver)
	case opRelease:
		l.accept, err = compileReleaseRange(l.text)
	case opQuantity:
		l.accept, err = compileQuantityRange(l.text)
	case opInteger:
		l.accept, err = compileIntegerRange(l.text)
	}
	if err != nil {
		c.fail(".right", err)
	}
}

// in compiles to one set lookup, with an equality beside it for each target.
func (c *compiler) in(e In) term {
	c.item(len(e.Left))
	left, err := parseLeft(e.Left, false)
	if err != nil {
		c.fail(".left", err)
	}
	set := c.newLeaf()
	set.leafID = leafID{reads: readsKey, op: opIn, a: left}
	set.values = make([]string, 0, min(len(e.Values), maxItems))
	var others []term
	for i, value := range e.Values {
		if !c.item(len(value)) {
			return term{}
		}
		switch right, err := parseSide(value, false); {
		case err != nil:
			c.fail(fmt.Sprintf(".values[%d]", i), err)
		case right.space == spaceLiteral:
			set.values = append(set.values, value)
		default:
			l := c.newLeaf()
			c.comparison(l, left, opEqual, right)
			others = append(others, term{leaf: l, expr: Constraint{e.Left, Equal, value}})
			c.program.escapes = c.program.escapes || right.escapes()
		}
	}
	c.program.escapes = c.program.escapes || left.escapes()
	t := term{leaf: set, expr: In{e.Left, slices.Clone(set.values)}}
	slices.Sort(set.values)
	set.values = slices.Compact(set.values)
	set.text = joinValues(set.values)
	if left.space == spaceLiteral {
		set.becomeConstant(set.test(left.name, true))
	}
	if len(others) == 0 {
		return t
	}
	if len(others) < len(e.Values) {
		others = append(others, t)
	}
	return term{kind: termOr, kids: others, expr: In{e.Left, slices.Clone(e.Values)}}
}

// joinValues gives each list a text of its own.
func joinValues(values []string) string {
	var b strings.Builder
	size := 0
	for _, v := range values {
		size += len(v) + 3
	}
	b.Grow(size)
	for _, v := range values {
		b.Write([]byte{byte(len(v)), byte(len(v) >> 8), byte(len(v) >> 16)})
		b.WriteString(v)
	}
	return b.String()
}

func (c *compiler) partLeaf(part reads, text string, holds func(*muster.Node) bool) *leaf {
	l := c.newLeaf()
	l.reads, l.text, l.part = part, text, holds
	return l
}

func (c *compiler) driver(name Driver) *leaf {
	c.item(len(name))
	if name == "" {
		c.fail("", errors.New("the driver has no name"))
	}
	l := c.newLeaf()
	l.leafID = leafID{reads: readsDrivers, op: opTruthy, a: key{spaceAttr, "driver." + string(name)}, text: string(name)}
	return l
}

func (c *compiler) resource(r Resource) *leaf {
	c.item(len(r.Name))
	if r.Name == "" {
		c.fail(".name", errors.New("the resource has no name"))
	}
	if r.Amount < 0 {
		c.fail(".amount", fmt.Errorf("%d is negative", r.Amount))
	}
	return c.partLeaf(readsExtended, r.String(), r.holds)
}

func (r Resource) holds(n *muster.Node) bool { return max(n.Resources.Extended[r.Name], 0) >= r.Amount }

func (r Ready) holds(n *muster.Node) bool {
	is := &n.Readiness
	return (r.AllowDown || !is.Down) && (r.AllowCordoned || !is.Cordoned) && (r.AllowDraining || !is.Draining)
}
