package rollout_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster"
	"github.com/muster/muster/nodefilter/rollout"
	"github.com/muster/muster/spec"
)

// A world is the truth about a simulated cluster. Its etcd lacks the real one's
// strict checks, so nothing but the planner keeps it safe.
type world struct {
	services []string // of "etcd", "api" and "app"
	machines []*machine
	members  []*peer
	lastID   int
	goal     goal
	policy   spec.Policy
}

// A goal is the version that each thing should have. A reboot is one too.
type goal struct{ etcd, api, app, kernel, agent, boot, label int }

type role int

const (
	retired role = iota // not desired
	worker              // runs app
	control             // runs etcd, api and app
)

type process struct {
	running bool
	version int
}

type machine struct {
	id, zone    string
	role        role
	gpu, canary bool
	frozen      bool

	dead, vanished bool // vanished is dead without a status
	cutOff         bool // works, and cannot be reached by the operator
	notReady       bool
	registered     bool
	underWay       []rollout.Step // begun, and not ended

	etcd, api, app             process
	apiSick                    bool
	data                       int // the ID of the member whose data is on disk
	kernel, agent, boot, label int
}

type peer struct {
	id                        int
	on                        *machine
	learner, started, lagging bool
}

func (m *machine) process(name string) (p *process, wanted bool) {
	switch name {
	case "etcd":
		return &m.etcd, m.role == control
	case "api":
		return &m.api, m.role == control
	}
	return &m.app, m.role != retired
}

func (g goal) of(service string) int {
	switch service {
	case "etcd":
		return g.etcd
	case "api":
		return g.api
	}
	return g.app
}

func (w *world) machine(id string) *machine {
	return w.machines[slices.IndexFunc(w.machines, func(m *machine) bool { return m.id == id })]
}

func (w *world) peerOn(m *machine) *peer {
	if i := slices.IndexFunc(w.members, func(p *peer) bool { return p.on == m }); i >= 0 {
		return w.members[i]
	}
	return nil
}

func (w *world) count(is func(*machine) bool) (n int) {
	for _, m := range w.machines {
		if is(m) {
			n++
		}
	}
	return n
}

func (p *peer) alive() bool { return !p.on.dead && p.on.etcd.running && p.on.data == p.id }

// votes returns how many voters there are, and for how many of them is holds.
func (w *world) votes(is func(*peer) bool) (voters, yes int) {
	for _, p := range w.members {
		if !p.learner {
			voters++
			if is(p) {
				yes++
			}
		}
	}
	return voters, yes
}

func (w *world) writable() bool {
	voters, live := w.votes(func(p *peer) bool { return p.alive() && !p.lagging })
	return 2*live > voters
}

func (w *world) inSync(p *peer) bool { return p != nil && p.alive() && !p.lagging && w.writable() }

func (w *world) apiWorks(m *machine) bool {
	return !m.dead && m.api.running && !m.apiSick && w.writable()
}

func (w *world) available(m *machine) bool {
	if m.dead || m.cutOff || m.notReady || m.underWay != nil || !m.app.running {
		return false
	}
	return m.role != control || w.apiWorks(m) && w.inSync(w.peerOn(m))
}

var versions = func() (all [64]string) {
	for i := range all {
		all[i] = fmt.Sprint("v", i)
	}
	return all
}()

func version(n int) string    { return versions[n] }
func instant(n int) time.Time { return time.Unix(int64(1e9+n), 0) }

// observe returns what an operator would see. An etcd that takes no writes lists
// its members only if listAlways.
func (w *world) observe(listAlways bool) rollout.Input {
	policy := w.policy
	in := rollout.Input{
		Desired: &spec.DesiredCluster{Rules: spec.Rules{Owned: spec.Owned{Services: w.services}}, Nodes: make([]spec.Desired, 0, len(w.machines))},
		Current: &spec.CurrentCluster{Etcd: &spec.Etcd{Healthy: w.writable()}, Nodes: make([]spec.Current, 0, len(w.machines))},
		Policy:  &policy,
	}
	software, labels := spec.Software{spec.Kernel: {Version: version(w.goal.kernel)}}, map[string]string{"l": version(w.goal.label)}
	desiredServices := [...]map[string]spec.Service{worker: {}, control: {}}
	for _, name := range w.services {
		desiredServices[control][name] = spec.Service{Image: version(w.goal.of(name))}
		if name == "app" {
			desiredServices[worker][name] = desiredServices[control][name]
		}
	}
	for _, m := range w.machines {
		address := "at-" + m.id
		if m.role != retired {
			in.Desired.Nodes = append(in.Desired.Nodes, spec.Desired{
				ID: m.id, Address: address, ControlPlane: m.role == control, ChangesAllowed: !m.frozen,
				Commit: version(w.goal.agent), RebootRequested: instant(w.goal.boot),
				Software: software, Labels: labels, Services: desiredServices[m.role],
			})
		}
		if m.zone != "" {
			in.Nodes = append(in.Nodes, &muster.Node{ID: m.id, Datacenter: m.zone, Meta: map[string]string{
				"gpu": fmt.Sprint(m.gpu), "canary": fmt.Sprint(m.canary),
			}})
		}
		if !m.vanished || m.role == retired {
			in.Current.Nodes = append(in.Current.Nodes, w.status(m, address))
		}
	}
	if listAlways || in.Current.Etcd.Healthy {
		for _, p := range w.members {
			member := spec.Member{Address: "at-" + p.on.id, ID: fmt.Sprint(p.id), Learner: p.learner, InSync: w.inSync(p)}
			if p.started {
				member.Name = "member"
			}
			in.Current.Etcd.Members = append(in.Current.Etcd.Members, member)
		}
	}
	return in
}

func (w *world) status(m *machine, address string) spec.Current {
	c := spec.Current{ID: m.id, Address: address, Unreachable: m.dead || m.cutOff, Updating: m.underWay != nil}
	if c.Registration = (&spec.Registration{Missing: !m.registered}); m.registered {
		c.Registration.Labels = map[string]string{"l": version(m.label)}
	}
	if c.Unreachable {
		return c
	}
	c.Ready, c.Commit, c.Booted = !m.notReady, version(m.agent), instant(m.boot)
	c.Software = spec.Software{spec.Kernel: {Version: version(m.kernel)}}
	c.Services = map[string]spec.ServiceStatus{}
	for _, name := range w.services {
		p, _ := m.process(name)
		c.Services[name] = spec.ServiceStatus{
			Running: p.running, Healthy: name == "api" && w.apiWorks(m), HasData: name == "etcd" && m.data != 0,
			Service: spec.Service{Image: version(p.version)},
		}
	}
	return c
}

// apply carries a step out, or lets it fail as it would in life. The error is for
// data that the step destroys, which no fault since the plan can excuse.
func (w *world) apply(s rollout.Step) error {
	if s.Member != nil {
		w.changeMembers(s)
		return nil
	}
	m := w.machine(s.Node)
	p, _ := m.process(s.Service)
	member := w.peerOn(m)
	switch {
	case s.Action == rollout.Relabel:
		m.label = w.goal.label
		return nil
	case s.Action == rollout.Deregister:
		m.registered = false
		return nil
	case m.dead || m.cutOff:
		return nil
	}
	switch s.Action {
	case rollout.UpdateAgent:
		m.agent = w.goal.agent
	case rollout.Update:
		m.kernel = w.goal.kernel
	case rollout.Reboot:
		m.boot = w.goal.boot
		m.stopAll()
	case rollout.Start, rollout.Restart:
		if s.Service != "etcd" || m.data != 0 {
			*p = process{true, w.goal.of(s.Service)}
		}
		if s.Service == "etcd" && member != nil {
			member.lagging = true
		}
	case rollout.Stop:
		p.running = false
	case rollout.Bootstrap:
		if w.count(func(m *machine) bool { return m.data != 0 }) > 0 {
			return fmt.Errorf("%v: bootstraps over existing data", s)
		}
		w.lastID++
		w.members = []*peer{{id: w.lastID, on: m, started: true}}
		m.data, m.etcd = w.lastID, process{true, w.goal.etcd}
	case rollout.Join:
		if member != nil && !member.started && m.data == 0 {
			m.data, m.etcd, member.lagging = member.id, process{true, w.goal.etcd}, true
		}
	case rollout.Wipe:
		if member != nil && m.data == member.id {
			return fmt.Errorf("%v: wipes a member", s)
		}
		m.data, m.etcd.running = 0, false
	default:
		return fmt.Errorf("%v: not a step to take", s)
	}
	return nil
}

func (m *machine) stopAll() { m.etcd.running, m.api.running, m.app.running = false, false, false }

func (w *world) changeMembers(s rollout.Step) {
	if !w.writable() {
		return
	}
	on := w.machine(s.Member.Address[len("at-"):])
	switch p := w.peerOn(on); {
	case s.Action == rollout.AddLearner && p == nil:
		w.lastID++
		w.members = append(w.members, &peer{id: w.lastID, on: on, learner: s.Member.Learner})
	case p == nil || fmt.Sprint(p.id) != s.Member.ID:
	case s.Action == rollout.Promote:
		p.learner = p.learner && !w.inSync(p)
	case s.Action == rollout.RemoveMember:
		w.members = slices.DeleteFunc(w.members, func(q *peer) bool { return q == p })
	}
}

// settle lets time pass: steps end, members catch up, and nodes register.
func (w *world) settle(happens func() bool) error {
	for _, m := range w.machines {
		if m.underWay != nil && happens() {
			for _, s := range m.underWay {
				if err := w.apply(s); err != nil {
					return err
				}
			}
			m.underWay = nil
		}
		m.registered = m.registered || m.role != retired && m.app.running && happens()
	}
	voters, alive := w.votes((*peer).alive)
	for _, p := range w.members {
		if p.alive() && 2*alive > voters && happens() {
			p.started, p.lagging = true, false
		}
	}
	return nil
}

// behind reports whether m differs from the goal, membership aside.
func (w *world) behind(m *machine) bool {
	if m.role == retired {
		return m.registered
	}
	for _, name := range w.services {
		if p, wanted := m.process(name); p.running != wanted || wanted && p.version != w.goal.of(name) {
			return true
		}
	}
	return m.dead || m.cutOff || m.kernel != w.goal.kernel || m.agent != w.goal.agent || m.boot != w.goal.boot ||
		m.label != w.goal.label || m.role == worker && m.data != 0
}

func (w *world) asDesired() bool {
	return w.count(func(m *machine) bool {
		p := w.peerOn(m)
		return w.behind(m) || (p != nil) != (m.role == control) || p != nil && (p.learner || !w.inSync(p))
	}) == 0
}

func (w *world) String() string {
	policy, _ := json.Marshal(w.policy)
	s := fmt.Sprintf("goal %+v\npolicy %s\n", w.goal, policy)
	for _, m := range w.machines {
		s += fmt.Sprintf("%+v\n", *m)
	}
	for _, p := range w.members {
		s += fmt.Sprintf("member %d on %s: learner %t, started %t, lagging %t\n", p.id, p.on.id, p.learner, p.started, p.lagging)
	}
	return s
}
