package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/nodefilter"
	"github.com/muster/muster/spec"
)

// A state is how much a node has to lose by being disrupted.
type state uint8

const (
	available state = iota
	impaired        // counts as unavailable, and may still do work
	down            // says that it does none
	taken           // is disrupted by a step so far
)

// A node is a desired node, and what this round found out about it.
type node struct {
	nodefilter.Node
	given  *muster.Node
	work   *work // nil if there is none
	state  state
	canary bool
	ailing bool // a service that it should run is known not to be up
}

// registration returns n's record in the orchestrator, if it is known to have one.
func (n *node) registration() *spec.Registration {
	if c := n.Current; c != nil && c.Registration != nil && !c.Registration.Missing {
		return c.Registration
	}
	return nil
}

// work is what separates one node from its spec.
type work struct {
	agent, reboot bool
	unknown       []string // parts that are desired and were not examined
	machine       []spec.Change
	services      []Step // starts, restarts and stops
	labels        []spec.Change

	// whole is set once a step takes the whole node down.
	whole bool
}

func (n *node) todo() *work {
	if n.work == nil {
		n.work = &work{}
	}
	return n.work
}

// A service is the state of one service across the cluster.
type service struct {
	policy spec.ServicePolicy
	wanted int
	down   ledger   // where it is not up, or will not be by the steps so far
	behind ledger   // where it is not up, or is not as desired
	canary obstacle // set if a canary is not through with it
	// reliedOn names a step, on a node that does not list the service, that needs
	// it up.
	reliedOn string
}

// remaining is on how many nodes s is up, and stays up by the steps so far.
func (s *service) remaining() int { return s.wanted - s.down.count }

func (r *round) service(name string) *service {
	s := r.services[name]
	if s == nil {
		s = &service{policy: r.policy.Services[name]}
		r.services[name] = s
	}
	return s
}

// up reports whether a service that n should run is known to work there.
func (r *round) up(n *node, name string) bool {
	status, _ := n.Service(name)
	return r.works(n, name, &status, r.service(name))
}

func (r *round) works(n *node, name string, status *spec.ServiceStatus, s *service) bool {
	if !status.Running || n.Current.Updating {
		return false
	}
	if name == etcd {
		m := r.etcd.byNode[n.ID]
		return m != nil && m.sound() || r.etcd.members == nil && (r.etcd.healthy || !r.etcd.observed)
	}
	return status.Healthy || !s.policy.CheckHealth
}

// survey finds n's work and state, and enters it into every count.
func (r *round) survey(n *node) {
	notUp := r.surveyServices(n)
	_, examined := n.Service("")
	n.ailing = examined && notUp != ""
	r.surveyMachine(n)
	if registration := n.registration(); registration != nil {
		if changes := r.rules.DiffRegistration(n.Desired, registration); len(changes) > 0 {
			n.todo().labels = changes
		}
	} else if d := n.Desired; len(d.Labels)+len(d.Annotations)+len(d.Taints) > 0 ||
		len(r.rules.Owned.Keys) > 0 && n.Current != nil && n.Current.Registration == nil {
		n.todo().unknown = append(n.todo().unknown, string(spec.PartRegistration))
	}

	var reason string
	if n.state, reason = classify(n, notUp); n.state != available {
		r.plan.Unavailable = append(r.plan.Unavailable, Unavailable{n.ID, reason})
	}
	r.count(n)
	r.surveyCanary(n, reason)
}

func classify(n *node, notUp string) (state, string) {
	switch c := n.Current; {
	case c == nil:
		return impaired, "has no status"
	case c.Unreachable:
		return impaired, "is unreachable"
	case c.Updating:
		return impaired, "is being updated"
	case !c.Ready:
		return down, "is not ready"
	case notUp != "":
		return impaired, "does not have " + notUp + " up"
	case n.given != nil && !n.given.Readiness.Ready():
		return impaired, "is down, cordoned or draining"
	}
	return available, ""
}

// surveyServices returns the first service, by name, that is not up on n.
func (r *round) surveyServices(n *node) (notUp string) {
	_, known := n.Service("")
	if !known && len(n.Desired.Services)+len(r.rules.Owned.Services) > 0 {
		n.todo().unknown = append(n.todo().unknown, string(spec.PartServices))
	}
	listed := 0 // of the services in the status
	for name, want := range n.Desired.Services {
		var status spec.ServiceStatus
		if known {
			var ok bool
			if status, ok = n.Current.Services[name]; ok {
				listed++
			}
		}
		s := r.service(name)
		up := r.works(n, name, &status, s)
		if s.wanted++; !up {
			s.down.add(n.ID)
			if notUp == "" || name < notUp {
				notUp = name
			}
		}
		var changes []spec.Change
		if status.Running {
			changes = r.rules.DiffService(name, want, status.Service)
		}
		if !up || len(changes) > 0 {
			s.behind.add(n.ID)
		}
		switch {
		case len(changes) > 0:
			r.assign(n, Step{Action: Restart, Node: n.ID, Service: name, Reason: differ(changes), Changes: changes})
		case known && !status.Running && name != etcd:
			r.assign(n, Step{Action: Start, Node: n.ID, Service: name, Reason: "it is stopped"})
		}
	}
	if known && listed < len(n.Current.Services) {
		for name, status := range n.Current.Services {
			if status.Running && (name != etcd || r.etcd.wanted == 0) && !n.Wants(name) && r.rules.Owned.Services.Match(name) {
				r.assign(n, Step{Action: Stop, Node: n.ID, Service: name, Reason: "it is not wanted here"})
			}
		}
	}
	return notUp
}

func (r *round) assign(n *node, step Step) { n.todo().services = append(n.todo().services, step) }

// surveyMachine compares all but services and registration, which have rules of
// their own here.
func (r *round) surveyMachine(n *node) {
	if n.Current == nil || n.Current.Unreachable {
		return
	}
	d := n.Desired
	machine := spec.Desired{Commit: d.Commit, RebootRequested: d.RebootRequested, Software: d.Software, Firewall: d.Firewall, Interfaces: d.Interfaces}
	rules := *r.rules
	rules.Owned.Services, rules.Owned.Keys = nil, nil
	drift := spec.Diff(&machine, n.Current, &rules)
	for _, part := range drift.Unknown {
		n.todo().unknown = append(n.todo().unknown, string(part))
	}
	if drift.OtherCommit || drift.Reboot || len(drift.Changes) > 0 {
		w := n.todo()
		w.agent, w.reboot, w.machine = drift.OtherCommit, drift.Reboot, drift.Changes
	}
}

// differ names the places of the first few changes. It leaves values out, as
// they may be long or secret.
func differ(changes []spec.Change) string {
	var paths ledger
	last := ""
	for _, c := range changes {
		if path := c.Path(); path != last {
			paths.add(path)
			last = path
		}
	}
	if paths.count == 1 {
		return fmt.Sprintf("%s differs", paths)
	}
	return fmt.Sprintf("%s differ", paths)
}

// order sorts a node's steps on services so that each comes after what it waits
// for, and stops come last, the other way round.
func (r *round) order(steps []Step) {
	rank := func(s Step) int {
		if s.Action == Stop || s.Action == Wipe {
			return 2*len(r.policy.depth) + 1 - r.policy.depth[s.Service]
		}
		return r.policy.depth[s.Service]
	}
	slices.SortFunc(steps, func(a, b Step) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.Service, b.Service), cmp.Compare(a.Action, b.Action))
	})
}
