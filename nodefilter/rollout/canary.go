package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/spec"
)

// canaries holds what the canaries are not through with, apart from services.
// Each kind of change has a gate of its own: with a single one, a worker chosen
// as a canary and a control plane that must be updated before it would wait for
// each other.
type canaries struct {
	found                  bool
	unavailable            obstacle
	agent, machine, labels obstacle
}

func (r *round) surveyCanary(n *node, unavailable string) {
	if r.policy.canary == nil {
		return
	}
	facts := r.facts(n)
	n.canary = facts != nil && r.policy.canary.Match(facts)
	// A canary that a change has killed may have lost its Node too.
	if lost := facts == nil && n.state != available; !n.canary && !lost {
		return
	}
	c := &r.canaries
	c.found = c.found || n.canary
	shut := func(gate *obstacle, when bool, state string) {
		switch {
		case !when || gate.holds():
		case n.canary:
			*gate = obstacle{Canary, fmt.Sprintf("the canary %s %s", n.ID, state)}
		default:
			*gate = obstacle{Canary, fmt.Sprintf("%s %s, and may be a canary, as no Node describes it", n.ID, state)}
		}
	}
	if n.state != available {
		shut(&c.unavailable, true, unavailable)
		for name := range n.Desired.Services {
			shut(&r.service(name).canary, true, unavailable)
		}
	}
	if w := n.work; w != nil && n.canary {
		const first, unknown = "goes first", "is not fully known"
		shut(&c.agent, w.agent, first)
		shut(&c.agent, slices.Contains(w.unknown, string(spec.PartCommit)), unknown)
		shut(&c.machine, w.reboot || len(w.machine) > 0, first)
		shut(&c.machine, len(w.unknown) > 0, unknown)
		shut(&c.labels, evicts(n), first)
		shut(&c.labels, slices.Contains(w.unknown, string(spec.PartRegistration)), unknown)
		for _, step := range w.services {
			shut(&r.service(step.Service).canary, true, first)
		}
	}
}

// awaitCanaries returns what keeps a disruptive step on n behind the canaries.
// A node that is down does not wait: it has nothing to lose, and may hold the
// budget that the canaries need.
func (r *round) awaitCanaries(n *node, step Step) obstacle {
	c := &r.canaries
	if r.policy.canary == nil || n.canary || !n.Current.Ready && !n.Current.Unreachable {
		return obstacle{}
	}
	if !c.found {
		return obstacle{Canary, "no node satisfies the canary constraint " + r.policy.Canary}
	}
	switch step.Action {
	case Restart:
		return r.service(step.Service).canary
	case Stop:
		return cmp.Or(r.service(step.Service).canary, c.unavailable)
	case UpdateAgent:
		return cmp.Or(c.agent, c.unavailable)
	case Relabel:
		return cmp.Or(c.labels, c.unavailable)
	}
	return cmp.Or(c.machine, c.unavailable)
}
