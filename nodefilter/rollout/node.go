package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/spec"
)

var (
	notAllowed  = obstacle{NotAllowed, "the node does not allow changes"}
	agentFirst  = obstacle{Dependency, "the node's agent must be updated first"}
	rebootFirst = obstacle{InProgress, "the node reboots first"}
)

// absent says why the node is in no state to be judged, if that is so.
func absent(n *node) obstacle {
	switch c := n.Current; {
	case c == nil:
		return obstacle{Unknown, "the node has no status"}
	case c.Unreachable:
		return obstacle{Unknown, "the node is unreachable"}
	case c.Updating:
		return obstacle{InProgress, "the node is being updated"}
	}
	return obstacle{}
}

// untouchable says why nothing may be done on the node, if that is so.
func (r *round) untouchable(n *node) obstacle {
	if o := absent(n); o.holds() {
		return o
	}
	if !n.Desired.ChangesAllowed {
		return notAllowed
	}
	return obstacle{}
}

// planNode takes or holds each piece of n's work.
func (r *round) planNode(n *node) {
	if o := absent(n); o.holds() {
		r.hold(Step{Action: Wait, Node: n.ID}, o)
	} else if n.work != nil && len(n.work.unknown) > 0 {
		r.hold(Step{Action: Wait, Node: n.ID}, unexamined(n))
	}
	w := n.work
	if w == nil {
		return
	}

	// all, once set, holds everything that follows on the machine.
	all := r.untouchable(n)
	if w.agent {
		step := Step{Action: UpdateAgent, Node: n.ID, Reason: fmt.Sprintf("the agent is at commit %s, not %s", n.Current.Commit, n.Desired.Commit)}
		o := all
		// Repairs wait for the agent, and the canaries may wait for those repairs.
		starts := slices.ContainsFunc(w.services, func(s Step) bool { return s.Action == Start })
		if !o.holds() && n.state == available && !starts {
			o = r.awaitCanaries(n, step)
		}
		if r.try(step, o); !all.holds() {
			all = agentFirst
		}
	}
	if w.reboot {
		step := Step{Action: Reboot, Node: n.ID, Reason: "a reboot was requested at " + n.Desired.RebootRequested.UTC().Format(time.RFC3339)}
		if r.disruptNode(n, step, all) {
			all = rebootFirst
		}
	}
	if len(w.machine) > 0 {
		r.disruptNode(n, Step{Action: Update, Node: n.ID, Reason: differ(w.machine), Changes: w.machine}, all)
	}
	r.order(w.services)
	for _, step := range w.services {
		if r.planService(n, step, all) {
			w.taken = append(w.taken, step.Service)
		}
	}
	if len(w.labels) > 0 {
		r.planLabels(n)
	}
}

func unexamined(n *node) obstacle {
	if c := n.Current.Registration; c != nil && c.Missing && slices.Equal(n.work.unknown, []string{"registration"}) {
		return obstacle{Dependency, "the node is not registered, so it cannot be labelled"}
	}
	return obstacle{Unknown, "the node has not reported its " + strings.Join(n.work.unknown, ", ")}
}

// disruptNode tries a step that takes every service of n down.
func (r *round) disruptNode(n *node, step Step, o obstacle) bool {
	step.Disruptive = true
	if o.holds() {
		return r.try(step, o)
	}
	names := slices.Sorted(maps.Keys(n.Desired.Services))
	if !r.disrupt(n, step, true, names...) {
		return false
	}
	n.work.whole = true
	return true
}

// disrupt takes a step that puts n and the given services out of work, if every
// limit has room for that, and charges it to them.
func (r *round) disrupt(n *node, step Step, stopsEtcd bool, services ...string) bool {
	step.Disruptive = true
	if n.work.whole {
		services = nil // They are charged already.
	}
	var o obstacle
	if stopsEtcd {
		o = r.etcd.spare(n, r.policy.AllowEtcdOutage)
	}
	if !o.holds() {
		o = r.awaitCanaries(n, step)
	}
	for _, name := range services {
		s := r.service(name)
		if limit := s.policy.MaxUnavailable; !o.holds() && limit > 0 && s.down.count >= limit && r.up(n, name) {
			o = obstacle{Budget, fmt.Sprintf("the budget of %d unavailable for %s is used by %s", limit, name, s.down)}
		}
	}
	if !o.holds() {
		o = r.room(n)
	}
	if !r.try(step, o) {
		return false
	}
	r.spend(n)
	if stopsEtcd {
		r.etcd.take(n)
	}
	for _, name := range services {
		if r.up(n, name) {
			r.service(name).down.add(n.ID)
		}
	}
	return true
}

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

// planStrangers deregisters the nodes that are not desired. One that is ready
// may have work on it, so it takes its turn under the budgets.
func (r *round) planStrangers() {
	var misnamed map[string]string // by address, the nodes that are not registered by ID
	for stranger := range r.filter.Undesired() {
		n := &node{Node: stranger, given: r.find(stranger.ID), state: down}
		if n.registration() == nil {
			continue
		}
		if misnamed == nil {
			misnamed = r.unregistered()
		}
		step := Step{Action: Deregister, Node: n.ID, Reason: "it is not a desired node", Disruptive: n.Current.Ready}
		switch id, ok := misnamed[n.ID]; {
		case len(r.nodes) == 0:
			r.hold(step, obstacle{Unknown, "no node at all is desired, which is taken for a mistake"})
		case ok:
			r.hold(step, obstacle{Dependency, fmt.Sprintf("it is the address of %s, which must register under its ID first", id)})
		case step.Disruptive:
			// The node is in no count so far: it enters them as available, and leaves.
			n.state = available
			r.count(n)
			if r.try(step, r.room(n)) {
				r.spend(n)
			}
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

func blocked(changes []spec.Change) obstacle {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c spec.Change) bool { return !c.Blocked })
	if len(changes) == 0 {
		return obstacle{}
	}
	return obstacle{Unchangeable, differ(changes) + " in a setting that a restart cannot change"}
}
