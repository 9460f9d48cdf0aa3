package rollout

import (
	"fmt"
	"slices"

	"github.com/muster/muster"
)

func (r *round) planLabels(n *node) {
	step := Step{
		Action: Relabel, Node: n.ID, Reason: differ(n.work.labels), Changes: n.work.labels,
		Registration: r.rules.CorrectRegistration(n.Desired, n.registration()), Disruptive: evicts(n),
	}
	// The record is the orchestrator's, so the machine need not answer.
	switch {
	case !n.Desired.ChangesAllowed:
		r.hold(step, notAllowed)
	case step.Disruptive && n.Current.Updating:
		r.hold(step, absent(n))
	case step.Disruptive:
		r.disrupt(n, step, false)
	default:
		r.try(step, obstacle{})
	}
}

// evicts reports whether correcting n's taints would drive its work away.
func evicts(n *node) bool {
	if len(n.work.labels) == 0 {
		return false
	}
	has := map[muster.Taint]bool{}
	for _, t := range n.registration().Taints {
		has[t] = true
	}
	return slices.ContainsFunc(n.Desired.Taints, func(t muster.Taint) bool { return t.Effect == muster.NoExecute && !has[t] })
}

// surveyStrangers charges the budgets for the nodes that are on their way out.
func (r *round) surveyStrangers() {
	for stranger := range r.filter.Undesired() {
		if n := (&node{Node: stranger, state: impaired}); n.Current.Updating && n.registration() != nil {
			n.given = r.find(n.ID)
			r.count(n)
			r.plan.Unavailable = append(r.plan.Unavailable, Unavailable{n.ID, "is being updated"})
		}
	}
}

// planStrangers deregisters the nodes that are not desired. One that is ready
// may have work on it, so it takes its turn under the budgets.
func (r *round) planStrangers() {
	var misnamed map[string]string // by address, the nodes that are not registered by ID
	for stranger := range r.filter.Undesired() {
		n := &node{Node: stranger, given: r.find(stranger.ID), state: available}
		if n.registration() == nil {
			continue
		}
		if misnamed == nil {
			misnamed = r.unregistered()
		}
		step := Step{Action: Deregister, Node: n.ID, Reason: "it is not a desired node", Disruptive: n.Current.Ready}
		needed := r.etcd.needsRecord(stranger)
		switch id, ok := misnamed[n.ID]; {
		case len(r.nodes) == 0:
			r.hold(step, obstacle{Unknown, "no node at all is desired, which is taken for a mistake"})
		case ok:
			r.hold(step, obstacle{Dependency, fmt.Sprintf("it is the address of %s, which must register under its ID first", id)})
		case n.Current.Updating:
			r.hold(step, absent(n))
		case needed.holds():
			r.hold(step, needed)
		case step.Disruptive:
			// The node is in no count so far. It enters them as available, and
			// whether it leaves or not, nothing else may count on it.
			r.count(n)
			if r.try(step, r.room(n)) {
				r.charge(n)
			}
			r.unkeep(n)
		default:
			r.try(step, obstacle{})
		}
	}
}

func (r *round) unregistered() map[string]string {
	ids := map[string]string{}
	for i := range r.nodes {
		if n := &r.nodes[i]; n.registration() == nil && n.Desired.Address != "" {
			ids[n.Desired.Address] = n.ID
		}
	}
	return ids
}
