package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/nodefilter"
	"github.com/muster/muster/spec"
)

// Input is all that a plan depends on. A nil field is taken for its zero value.
type Input struct {
	Desired *spec.DesiredCluster
	Current *spec.CurrentCluster
	Policy  *spec.Policy
	// Nodes are the facts that the policy's constraints and domains read, tied to
	// the desired nodes by ID. If there are none, each node has its ID as ID and
	// name, and its labels as meta: the registered ones, or else the desired.
	Nodes []*muster.Node
}

// Next returns the steps that are safe now, and what is held back. It fails only
// on input that is not valid, with [*muster.FieldError] values that say where. A
// cluster that cannot proceed gives a Plan without steps.
//
// Next is a pure function, and safe for concurrent use. The order of the input's
// lists does not change its answer. Beyond sorting the nodes it takes linear
// time, and allocates only for those that have drifted or are unavailable.
func Next(in Input) (Plan, error) {
	r, err := newRound(in)
	if err != nil {
		return Plan{}, err
	}
	for i := range r.nodes {
		r.survey(&r.nodes[i])
	}
	r.surveyStrangers()
	r.planEtcd()
	for _, controlPlane := range []bool{true, false} {
		for i := range r.nodes {
			if n := &r.nodes[i]; n.Desired.ControlPlane == controlPlane {
				r.planNode(n)
			}
		}
	}
	r.planStrangers()
	r.holdUndermined()
	r.plan.Warnings = r.policy.misspelt(r.services)

	slices.SortStableFunc(r.plan.Steps, func(a, b Step) int { return strings.Compare(a.Node, b.Node) })
	slices.SortStableFunc(r.plan.Held, func(a, b Hold) int { return strings.Compare(a.Step.Node, b.Step.Node) })
	slices.SortFunc(r.plan.Unavailable, func(a, b Unavailable) int { return strings.Compare(a.Node, b.Node) })
	return r.plan, nil
}

// A round is the working state of one call of Next.
type round struct {
	filter *nodefilter.Filter
	rules  *spec.Rules
	policy policy
	nodes  []node         // the desired ones, by ID
	given  []*muster.Node // the caller's, by ID

	services map[string]*service
	canaries canaries
	etcd     quorum
	budgets

	plan Plan

	// Of the node being planned: the services that have a step so far, and those
	// that a service needs whose stop is held.
	changed  map[string]bool
	neededBy map[string]string

	labelled muster.Node // reused by facts, so that a converged node allocates nothing
}

func newRound(in Input) (*round, error) {
	desired, current := cmp.Or(in.Desired, &spec.DesiredCluster{}), cmp.Or(in.Current, &spec.CurrentCluster{})
	filter, err := nodefilter.New(desired, current)
	if err != nil {
		return nil, err
	}
	r := &round{filter: filter, rules: &desired.Rules, services: map[string]*service{}, etcd: newQuorum(filter, current.Etcd)}
	if r.policy, err = compilePolicy(in.Policy); err != nil {
		return nil, fmt.Errorf("policy: %w", err)
	}
	if r.given, err = sortNodes(in.Nodes); err != nil {
		return nil, err
	}

	r.nodes = make([]node, 0, len(desired.Nodes))
	for n := range filter.Nodes() {
		r.nodes = append(r.nodes, node{Node: n, given: r.find(n.ID)})
		if n.Wants(etcd) {
			r.etcd.wanted++
		}
	}
	r.changed, r.neededBy = map[string]bool{}, map[string]string{}
	r.limit = r.policy.maxUnavailable(len(r.nodes))
	r.kept = make([]kept, len(r.policy.Keep))
	for range r.policy.Domains {
		r.domains = append(r.domains, domains{of: map[string]ledger{}})
	}
	return r, nil
}

func sortNodes(nodes []*muster.Node) ([]*muster.Node, error) {
	if i := slices.Index(nodes, nil); i >= 0 {
		return nil, &muster.FieldError{Path: fmt.Sprintf("Nodes[%d]", i), Reason: "is nil"}
	}
	nodes = slices.Clone(nodes)
	slices.SortFunc(nodes, func(a, b *muster.Node) int { return strings.Compare(a.ID, b.ID) })
	for i := 1; i < len(nodes); i++ {
		if nodes[i].ID == nodes[i-1].ID {
			return nil, &muster.FieldError{Path: "Nodes", Reason: fmt.Sprintf("has the ID %q twice", nodes[i].ID)}
		}
	}
	return nodes, nil
}

// find returns the caller's Node of that ID, or nil.
func (r *round) find(id string) *muster.Node {
	if at, ok := slices.BinarySearchFunc(r.given, id, func(n *muster.Node, id string) int { return strings.Compare(n.ID, id) }); ok {
		return r.given[at]
	}
	return nil
}

// facts returns what constraints read of n, or nil if the caller's Nodes leave
// it out. The result is good until the next call.
func (r *round) facts(n *node) *muster.Node {
	if len(r.given) > 0 {
		return n.given
	}
	if r.labelled.ID != n.ID {
		if r.labelled.Meta == nil {
			r.labelled.Meta = map[string]string{}
		}
		r.labelled.ID, r.labelled.Name = n.ID, n.ID
		clear(r.labelled.Meta)
		if n.Desired != nil {
			maps.Copy(r.labelled.Meta, n.Desired.Labels)
		}
		if registration := n.registration(); registration != nil {
			maps.Copy(r.labelled.Meta, registration.Labels)
		}
	}
	return &r.labelled
}

// everyNode yields the desired nodes, and then the others that have a status.
func (r *round) everyNode(yield func(nodefilter.Node) bool) {
	for n := range r.filter.Nodes() {
		if !yield(n) {
			return
		}
	}
	r.filter.Undesired()(yield)
}

func (r *round) hold(step Step, o obstacle) {
	r.plan.Held = append(r.plan.Held, Hold{Step: step, Cause: o.cause, Reason: o.reason})
}

// try takes step, or holds it if o is an obstacle, and reports whether it took it.
func (r *round) try(step Step, o obstacle) bool {
	if o.holds() {
		r.hold(step, o)
		return false
	}
	r.plan.Steps = append(r.plan.Steps, step)
	return true
}
