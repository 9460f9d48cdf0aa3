package constraint

import (
	"slices"

	"github.com/muster/muster"
)

// A Program is a compiled conjunction of Exprs. It is immutable, tied to no
// index, and safe for concurrent use.
//
// The zero Program has no tests and matches every node. A nil one matches none.
type Program struct {
	// tests must all hold. They are Compile's arguments in order, with Ands
	// flattened and all device requests merged in the place of the first.
	tests   []term
	escapes bool
}

// A term is a node of the compiled tree.
type term struct {
	kind termKind
	leaf *leaf  // For termLeaf.
	kids []term // For termAnd and termOr, which may have none; termNot has one.
	expr Expr   // What it was compiled from. It shares no slice with the caller.
}

type termKind uint8

const (
	termLeaf termKind = iota
	termAnd
	termOr
	termNot
)

// Match reports whether n passes every test. It does no I/O, and allocates
// nothing for the common operators. A nil node matches nothing.
func (p *Program) Match(n *muster.Node) bool {
	if p == nil || n == nil {
		return false
	}
	for i := range p.tests {
		if !p.tests[i].match(n) {
			return false
		}
	}
	return true
}

func (t *term) match(n *muster.Node) bool {
	switch t.kind {
	case termLeaf:
		return t.leaf.match(n)
	case termNot:
		return !t.kids[0].match(n)
	}
	decisive := t.kind == termOr
	for i := range t.kids {
		if t.kids[i].match(n) == decisive {
			return decisive
		}
	}
	return !decisive
}

// Escapes reports whether p reads something outside a node's class: its ID or
// name, a "unique." key, devices, drivers, taints, readiness or resources. If it
// does not, all the nodes of one class get one verdict.
func (p *Program) Escapes() bool { return p != nil && p.escapes }

// String returns the tests in the text form, joined by "and".
func (p *Program) String() string {
	if p == nil {
		return Or{}.String()
	}
	if len(p.tests) == 1 {
		return p.tests[0].expr.String()
	}
	all := make(And, len(p.tests))
	for i := range p.tests {
		all[i] = p.tests[i].expr
	}
	return all.String()
}

// Tests returns a copy of each of p's tests, in the order of a [Report]'s
// verdicts. All device requests are one test, an [And] if there are several.
// Compiling them gives a Program like p.
func (p *Program) Tests() []Expr {
	if p == nil {
		return []Expr{Or{}}
	}
	tests := make([]Expr, len(p.tests))
	for i := range p.tests {
		tests[i] = cloneExpr(p.tests[i].expr)
	}
	return tests
}

// cloneExpr copies an Expr that has been compiled.
func cloneExpr(e Expr) Expr {
	switch e := e.(type) {
	case And:
		return And(cloneExprs(e))
	case Or:
		return Or(cloneExprs(e))
	case Not:
		return Not{cloneExpr(e.Expr)}
	case In:
		return In{e.Left, slices.Clone(e.Values)}
	case Tolerations:
		return slices.Clone(e)
	case Device:
		e.Where = slices.Clone(e.Where)
		return e
	}
	return e
}

func cloneExprs(all []Expr) []Expr {
	clones := make([]Expr, len(all))
	for i, e := range all {
		clones[i] = cloneExpr(e)
	}
	return clones
}
