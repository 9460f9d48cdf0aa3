package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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
		// While etcd takes writes, a vote that is only missed during another
		// member's update is a precaution and no repair.
		precaution := r.etcd.healthy && r.etcd.updating != ""
		starts := slices.ContainsFunc(w.services, func(s Step) bool { return s.Action == Start && (s.Service != etcd || !precaution) })
		if !o.holds() && !n.ailing && !starts {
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
	clear(r.changed)
	clear(r.neededBy)
	for _, step := range w.services {
		if r.planService(n, step, all) {
			r.changed[step.Service] = true
		} else if step.Action == Stop {
			for _, need := range r.policy.Services[step.Service].Needs {
				r.neededBy[need] = step.Service
			}
		}
	}
	if len(w.labels) > 0 {
		r.planLabels(n)
	}
}

func unexamined(n *node) obstacle {
	if c := n.Current.Registration; c != nil && c.Missing && slices.Equal(n.work.unknown, []string{string(spec.PartRegistration)}) {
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
		if !o.holds() {
			o = r.serviceRoom(n, name)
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
