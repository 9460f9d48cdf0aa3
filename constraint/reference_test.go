package constraint_test

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/nomad"
	"github.com/muster/muster/constraint"
	"github.com/muster/muster/nodeclass"
)

// recordedCases reads a file of JSON values, one after another.
func recordedCases[T any](t *testing.T, path string) []T {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []T
	for dec := json.NewDecoder(bytes.NewReader(data)); dec.More(); {
		cases = append(cases, *new(T))
		if err := dec.Decode(&cases[len(cases)-1]); err != nil {
			t.Fatal(err)
		}
	}
	if len(cases) == 0 {
		t.Fatalf("%s has no cases", path)
	}
	return cases
}

func recordedNodes(t *testing.T, data []byte) []*muster.Node {
	t.Helper()
	nodes, err := nomad.ReadNodes(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return nodes
}

func recordedFleet(t *testing.T) []*muster.Node {
	t.Helper()
	return recordedNodes(t, recordedCases[json.RawMessage](t, "../compat/nomad/testdata/fleet.json")[0])
}

func TestReferenceOperators(t *testing.T) {
	type row struct {
		Left, Right  *string
		Op           constraint.Operator
		Match, Valid bool
	}
	for _, r := range recordedCases[row](t, "testdata/operators.jsonl") {
		n := &muster.Node{Attributes: map[string]string{}}
		c := constraint.Constraint{Left: "${attr.left}", Op: r.Op, Right: "${attr.right}"}
		if r.Left != nil {
			n.Attributes["left"] = *r.Left
		}
		check := func(c constraint.Constraint, mustCompile bool) {
			t.Helper()
			p, err := constraint.Compile(c)
			switch {
			case strings.HasPrefix(string(r.Op), "distinct_"):
				if err == nil {
					t.Errorf("%v compiles", c)
				}
			case err != nil && mustCompile:
				t.Errorf("%v: %v", c, err)
			case err == nil && (p.Match(n) != r.Match || p.Check(n).Fits != r.Match):
				t.Errorf("%v on %q: want %t", c, n.Attributes, r.Match)
			}
		}
		if r.Right == nil {
			check(c, r.Valid)
			continue
		}
		// Either side may be a literal or an attribute, to the same effect.
		n.Attributes["right"] = *r.Right
		check(constraint.Constraint{Left: c.Left, Op: r.Op, Right: *r.Right}, r.Valid)
		check(c, false)
		if r.Left != nil {
			check(constraint.Constraint{Left: *r.Left, Op: r.Op, Right: c.Right}, false)
			check(constraint.Constraint{Left: *r.Left, Op: r.Op, Right: *r.Right}, false)
		}
	}
}

type recordedConstraint struct{ LTarget, Operand, RTarget string }

type recordedRequest struct {
	Constraints []recordedConstraint
	Devices     []struct {
		Name        string
		Count       int
		Constraints []recordedConstraint
	}
	Drivers []string
	Matches []string
}

func asConstraints(recorded []recordedConstraint) []constraint.Constraint {
	var cs []constraint.Constraint
	for _, c := range recorded {
		cs = append(cs, constraint.Constraint{Left: c.LTarget, Op: constraint.Operator(c.Operand), Right: c.RTarget})
	}
	return cs
}

func (r recordedRequest) exprs() []constraint.Expr {
	var all []constraint.Expr
	for _, c := range asConstraints(r.Constraints) {
		all = append(all, c)
	}
	for _, d := range r.Devices {
		all = append(all, constraint.Device{Name: d.Name, Count: d.Count, Where: asConstraints(d.Constraints), OneModel: true})
	}
	for _, name := range r.Drivers {
		all = append(all, constraint.Driver(name))
	}
	return all
}

var (
	nodeTarget   = regexp.MustCompile(`^\$\{((attr|meta)\..*|node\.(unique\.id|unique\.name|datacenter|class|pool))\}$`)
	deviceTarget = regexp.MustCompile(`^\$\{device\.(attr\..*|vendor|type|model|ids)\}$`)
	lacksBraces  = regexp.MustCompile(`^(attr|meta|node)\.`)
)

// mistaken reports whether Nomad accepts something here that we refuse.
func (r recordedRequest) mistaken() bool {
	anyOf := func(cs []recordedConstraint, target *regexp.Regexp) bool {
		unknown := func(side string) bool { return strings.HasPrefix(side, "${") && !target.MatchString(side) }
		return slices.ContainsFunc(cs, func(c recordedConstraint) bool {
			return strings.HasPrefix(c.Operand, "distinct_") || unknown(c.LTarget) || unknown(c.RTarget) ||
				lacksBraces.MatchString(c.LTarget)
		})
	}
	for _, d := range r.Devices {
		if anyOf(d.Constraints, deviceTarget) {
			return true
		}
	}
	return anyOf(r.Constraints, nodeTarget)
}

// checkMatches holds Match, Check and the index to the recorded names.
func checkMatches(t *testing.T, p *constraint.Program, nodes []*muster.Node, snap *constraint.Snapshot, want []string) {
	t.Helper()
	var got []string
	selected := snap.Select(p)
	for i, n := range nodes {
		matches := p.Match(n)
		if matches {
			got = append(got, n.Name)
		}
		if selected.Contains(n.ID) != matches || i%16 == 0 && p.Check(n).Fits != matches {
			t.Errorf("%v on %s: Match says %t, and Select or Check does not", p, n.Name, matches)
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("%v matches %q, want %q", p, got, want)
	}
}

func snapshotOfRecorded(t *testing.T, nodes []*muster.Node) *constraint.Snapshot {
	t.Helper()
	ix := constraint.NewIndex()
	for _, n := range nodes {
		if err := ix.Put(n); err != nil {
			t.Fatal(err)
		}
	}
	return ix.Snapshot()
}

func TestReferenceQueries(t *testing.T) {
	type query struct {
		recordedRequest
		Escaped []int
		Valid   bool
	}
	fleet := recordedFleet(t)
	snap := snapshotOfRecorded(t, fleet)
	for _, q := range recordedCases[query](t, "testdata/queries.jsonl") {
		cs := asConstraints(q.Constraints)
		var escaped []constraint.Constraint
		for _, i := range q.Escaped {
			escaped = append(escaped, cs[i])
		}
		if got := constraint.Escaped(cs); !slices.Equal(got, escaped) {
			t.Errorf("Escaped(%v) = %v, want %v", cs, got, escaped)
		}
		all := constraint.And(q.exprs())
		p, err := constraint.Compile(all...)
		if refuse := !q.Valid || q.mistaken(); refuse != (err != nil) {
			t.Errorf("%v: got error %v, want one: %t", all, err, refuse)
		}
		if err != nil {
			continue
		}
		checkMatches(t, p, fleet, snap, q.Matches)
		if want := len(escaped) > 0 || len(q.Devices) > 0; p.Escapes() != want {
			t.Errorf("%v: Escapes is not %t", p, want)
		}
		again, err := constraint.Parse(all.String())
		if diff := cmp.Diff(constraint.Expr(all), again, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%v does not read back: %v\n%s", all, err, diff)
		}
	}
}

func TestReferenceClassHoles(t *testing.T) {
	type hole struct {
		recordedRequest
		Name  string
		Nodes json.RawMessage
	}
	holes := recordedCases[[]hole](t, "testdata/class-holes.json")[0]
	if len(holes) == 0 {
		t.Fatal("no cases")
	}
	for _, h := range holes {
		t.Run(h.Name, func(t *testing.T) {
			p, err := constraint.Compile(h.exprs()...)
			if err != nil {
				t.Fatal(err)
			}
			nodes := recordedNodes(t, h.Nodes)
			for range 2 {
				checkMatches(t, p, nodes, snapshotOfRecorded(t, nodes), h.Matches)
				slices.Reverse(nodes)
			}
			if !p.Escapes() && nodeclass.Of(nodes[0]) == nodeclass.Of(nodes[1]) {
				t.Errorf("%v tells nodes of one class apart, and does not escape", p)
			}
		})
	}
}
