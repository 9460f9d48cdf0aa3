package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/nodefilter"
	"github.com/muster/muster/spec"
)

// planService takes or holds one step on a service, and reports whether it took
// it. all holds every step on the node.
func (r *round) planService(n *node, step Step, all obstacle) bool {
	name := step.Service
	switch step.Action {
	case Wipe:
		return r.try(step, all)
	case Stop:
		step.Disruptive = true
		if o := cmp.Or(all, r.stillNeeded(name)); o.holds() {
			return r.try(step, o)
		}
		if !r.disrupt(n, step, false) {
			return false
		}
		r.service(name).reliedOn = step.title()
		return true
	case Restart:
		if name == etcd && r.etcd.members != nil && r.etcd.byNode[n.ID] == nil {
			return false // It is not a member, and is wiped instead.
		}
		step.Disruptive = r.up(n, name)
		o := cmp.Or(blocked(step.Changes), all, r.unmet(n, name))
		switch {
		case o.holds():
			return r.try(step, o)
		case step.Disruptive:
			if o := r.awaited(name); o.holds() {
				return r.try(step, o)
			}
			if !r.disrupt(n, step, name == etcd, name) {
				return false
			}
			for _, need := range r.policy.Services[name].Needs {
				if need != etcd && remote(n.Node, need) {
					r.service(need).reliedOn = step.title()
				}
			}
			return true
		case name == etcd:
			taken := r.try(step, r.etcd.spare(n, r.policy.AllowEtcdOutage))
			if taken {
				r.etcd.take(n)
			}
			return taken
		}
		return r.try(step, obstacle{})
	}
	return r.try(step, cmp.Or(all, r.unmet(n, name)))
}

// unmet returns the first thing that a service needs on n and does not have.
func (r *round) unmet(n *node, name string) obstacle {
	for _, need := range r.policy.Services[name].Needs {
		switch {
		case remote(n.Node, need):
			if o := r.gone(need); o.holds() {
				return o
			}
		case !r.up(n, need):
			return obstacle{Dependency, fmt.Sprintf("it needs %s, which is not up on this node", need)}
		case r.changed[need]:
			return obstacle{Dependency, fmt.Sprintf("it needs %s, which is restarted first", need)}
		}
	}
	return obstacle{}
}

// remote reports whether a need of a service on n is met by the cluster, and not
// by n itself.
func remote(n nodefilter.Node, need string) bool { return need == etcd || !n.Wants(need) }

// gone says why the cluster does not meet a need, by the steps so far.
func (r *round) gone(need string) obstacle {
	if need != etcd {
		if s := r.service(need); s.wanted > 0 && s.remaining() == 0 {
			return obstacle{Dependency, fmt.Sprintf("it needs %s, which is or will be down on %s", need, s.down)}
		}
		return obstacle{}
	}
	switch q := &r.etcd; {
	case !q.healthy && (q.observed || q.wanted > 0):
		return obstacle{Dependency, "it needs etcd, which is not known to be healthy"}
	case q.outage:
		return obstacle{Dependency, "it needs etcd, which stops while " + q.disrupted + " is down"}
	}
	return obstacle{}
}

// holdUndermined takes back the steps whose need a later step of this round takes
// away. They give way, and not the later step, as a service that never starts
// must not keep what it needs from being mended.
func (r *round) holdUndermined() {
	r.plan.Steps = slices.DeleteFunc(r.plan.Steps, func(step Step) bool {
		if !slices.Contains([]Action{Start, Restart, Bootstrap, Join}, step.Action) {
			return false
		}
		n, _ := r.filter.Node(step.Node)
		for _, need := range r.policy.Services[step.Service].Needs {
			if o := r.gone(need); o.holds() && remote(n, need) {
				r.hold(step, o)
				return true
			}
		}
		return false
	})
}

// awaited returns the first service whose rollout must end before that of name.
func (r *round) awaited(name string) obstacle {
	for _, before := range r.policy.Services[name].After {
		if behind := r.service(before).behind; behind.count > 0 {
			return obstacle{Dependency, fmt.Sprintf("it comes after %s, which is not yet up and up to date on %s", before, behind)}
		}
	}
	return obstacle{}
}

// stillNeeded says why an unwanted service must run on for now, if that is so.
func (r *round) stillNeeded(name string) obstacle {
	if name == etcd {
		return obstacle{Quorum, "no node lists etcd, and its last members are never stopped"}
	}
	if s := r.service(name); s.wanted > 0 && s.remaining() == 0 {
		return obstacle{Dependency, "it must first be up on a node that wants it"}
	}
	if other, ok := r.neededBy[name]; ok {
		return obstacle{Dependency, other + " needs it, and must be stopped first"}
	}
	return obstacle{}
}

func blocked(changes []spec.Change) obstacle {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c spec.Change) bool { return !c.Blocked })
	if len(changes) == 0 {
		return obstacle{}
	}
	return obstacle{Unchangeable, differ(changes) + " in a setting that a restart cannot change"}
}
