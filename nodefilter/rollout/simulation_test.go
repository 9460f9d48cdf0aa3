package rollout_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/nodefilter/rollout"
	"github.com/muster/muster/spec"
)

var simulations = flag.Int("simulations", 300, "how many seeded simulations to run")

func servicePolicies() map[string]spec.ServicePolicy {
	return map[string]spec.ServicePolicy{
		"api": {Needs: []string{"etcd"}, CheckHealth: true, MaxUnavailable: new(1)},
		"app": {Needs: []string{"api"}, After: []string{"api"}},
	}
}

type simulation struct {
	*world
	rng *rand.Rand
}

func (s simulation) chance(percent int) bool { return s.rng.IntN(100) < percent }

func newSimulation(seed uint64) simulation {
	s := simulation{&world{services: []string{"etcd", "api", "app"}}, rand.New(rand.NewPCG(seed, 0))}
	s.policy = spec.Policy{MaxUnavailable: new(max(1, s.rng.IntN(5))), AllowEtcdOutage: s.chance(60), Services: servicePolicies()}
	if s.chance(50) {
		s.policy.Domains = []spec.DomainBudget{{Target: "node.datacenter", MaxUnavailable: 1 + s.rng.IntN(2)}}
	}
	if s.chance(40) {
		s.policy.Keep = []spec.Keep{{AtLeast: 1 + s.rng.IntN(2), Where: "meta.gpu = true"}}
	}
	if s.chance(40) {
		s.policy.Canary = "meta.canary = true"
	}
	for i := range 5 + s.rng.IntN(6) {
		s.machines = append(s.machines, &machine{
			id: fmt.Sprint("n", i), zone: fmt.Sprint("z", s.rng.IntN(3)), role: worker,
			gpu: s.chance(50), canary: s.chance(25), frozen: s.chance(1),
		})
	}
	s.chooseControlPlane()
	if s.chance(80) { // The rest start from nothing.
		for _, m := range s.machines {
			m.app.running, m.registered = true, true
			if m.role == control {
				s.lastID++
				s.members = append(s.members, &peer{id: s.lastID, on: m, started: true})
				m.data, m.etcd.running, m.api.running = s.lastID, true, true
			}
		}
	}
	s.changeGoal()
	return s
}

func (s simulation) chooseControlPlane() {
	size := []int{1, 2, 3, 3, 3, 4, 5, 5}[s.rng.IntN(8)]
	for i, at := range s.rng.Perm(len(s.machines)) {
		if m := s.machines[at]; i < size {
			m.role = control
		} else if m.role == control {
			m.role = worker
		}
	}
}

func (s simulation) changeGoal() {
	g := &s.goal
	for _, v := range []*int{&g.etcd, &g.api, &g.app, &g.kernel, &g.agent, &g.boot, &g.label} {
		if s.chance(25) {
			*v++
		}
	}
	m := s.machines[s.rng.IntN(len(s.machines))]
	switch others := s.count(func(o *machine) bool { return o.role == control && o != m }); {
	case s.chance(20):
		s.chooseControlPlane()
	case s.chance(30) && others > 0:
		m.role = role(s.rng.IntN(3))
	}
}

func (s simulation) fault() {
	m := s.machines[s.rng.IntN(len(s.machines))]
	switch s.rng.IntN(12) {
	case 0, 1:
		m.dead, m.vanished, m.underWay = true, s.chance(30), nil
		m.stopAll()
	case 2:
		m.cutOff = true
	case 3:
		m.notReady = true
	case 4:
		m.etcd.running = false
	case 5:
		m.etcd.running, m.data = false, 0
	case 6:
		m.app.running = false
	case 7:
		m.apiSick = true
	case 8:
		if p := s.peerOn(m); p != nil {
			p.lagging = true
		}
	default:
		m.heal()
	}
}

func (m *machine) heal() {
	m.dead, m.vanished, m.cutOff, m.notReady, m.apiSick = false, false, false, false, false
}

// execute takes some of the steps, with the nodes in any order. Steps fail, take
// several rounds or meet a fault, and the operator may crash after any.
func (s simulation) execute(steps []rollout.Step) error {
	order := map[string]int{}
	for _, step := range steps {
		order[step.Node] = s.rng.Int()
	}
	slices.SortStableFunc(steps, func(a, b rollout.Step) int { return order[a.Node] - order[b.Node] })
	for _, step := range steps {
		if s.chance(3) {
			s.fault()
		}
		switch {
		case s.chance(8):
			return nil
		case s.chance(10):
		case step.Member == nil && (s.machine(step.Node).underWay != nil || s.chance(30)):
			m := s.machine(step.Node)
			if !m.dead {
				m.underWay = append(m.underWay, step)
			}
		default:
			if err := s.apply(step); err != nil {
				return err
			}
		}
	}
	return nil
}

// simulate runs one cluster through a time of faults, and then one of calm.
func simulate(seed uint64, next planner) (rollout.Cause, error) {
	s := newSimulation(seed)
	cause, err := s.run(next)
	if err != nil {
		return "", fmt.Errorf("seed %d: %w\n%v", seed, err, s.world)
	}
	return cause, nil
}

func (s simulation) run(next planner) (rollout.Cause, error) {
	listAlways, faults := s.chance(50), s.rng.IntN(50)
	for range 30 {
		if s.chance(faults) {
			s.fault()
		}
		if m := s.machines[s.rng.IntN(len(s.machines))]; s.chance(60) {
			m.heal()
		}
		if s.chance(5) {
			s.changeGoal()
		}
		plan, err := s.round(next, listAlways)
		if err == nil {
			err = s.execute(plan.Steps)
		}
		if err == nil {
			err = s.settle(func() bool { return s.chance(70) })
		}
		if err != nil {
			return "", err
		}
	}
	for _, m := range s.machines {
		if !m.dead || s.chance(85) {
			m.heal()
		}
	}
	return s.converge(next, listAlways)
}

func TestSimulations(t *testing.T) {
	t.Parallel()
	ends := map[rollout.Cause]int{}
	for seed := range uint64(*simulations) {
		cause, err := simulate(seed, rollout.Next)
		if err != nil {
			t.Fatal(err)
		}
		ends[cause]++
	}
	converged := ends[""]
	delete(ends, "")
	t.Logf("%d converged; the rest stopped for a true cause: %v", converged, ends)
	if converged < *simulations/2 {
		t.Errorf("only %d of %d converged, so the faults are too harsh to show much", converged, *simulations)
	}
}

// misled is the planner, given a falsified input.
func misled(falsify func(*rollout.Input)) planner {
	return func(in rollout.Input) (rollout.Plan, error) {
		falsify(&in)
		return rollout.Next(in)
	}
}

// edited is the planner, with its plan changed.
func edited(edit func(*rollout.Plan)) planner {
	return func(in rollout.Input) (rollout.Plan, error) {
		plan, err := rollout.Next(in)
		edit(&plan)
		return plan, err
	}
}

// heedless is the planner, taking the steps of one kind that it should hold.
func heedless(action rollout.Action, cause rollout.Cause) planner {
	return edited(func(p *rollout.Plan) {
		for _, h := range p.Held {
			if h.Step.Action == action && h.Cause == cause {
				p.Steps = append(p.Steps, h.Step)
			}
		}
	})
}

func eachStatus(edit func(*spec.Current)) planner {
	return misled(func(in *rollout.Input) {
		for i := range in.Current.Nodes {
			edit(&in.Current.Nodes[i])
		}
	})
}

func eachStep(edit func(*rollout.Step)) planner {
	return edited(func(p *rollout.Plan) {
		for i := range p.Steps {
			edit(&p.Steps[i])
		}
	})
}

func TestSimulatorCatchesBrokenPlanners(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name   string
		broken planner
		want   string
	}{
		{"has a budget one too large", misled(func(in *rollout.Input) { in.Policy.MaxUnavailable = new(*in.Policy.MaxUnavailable + 1) }), "breaks the budget"},
		{"ignores zones", misled(func(in *rollout.Input) { in.Policy.Domains = nil }), "breaks the zone's budget"},
		{"ignores keep", misled(func(in *rollout.Input) { in.Policy.Keep = nil }), "GPU nodes"},
		{"ignores canaries", misled(func(in *rollout.Input) { in.Policy.Canary = "" }), "ahead of a canary"},
		{"assumes consent", misled(func(in *rollout.Input) { in.Policy.AllowEtcdOutage = true }), "loses the quorum"},
		{"overlooks updates under way", eachStatus(func(c *spec.Current) { c.Updating = false }), "breaks the budget"},
		{"restarts API servers together", heedless(rollout.Restart, rollout.Budget), "breaks the service's budget"},
		{"ignores the order of services", heedless(rollout.Restart, rollout.Dependency), "ahead of the API"},
		{"starts services early", heedless(rollout.Start, rollout.Dependency), "lacks what it needs"},
		{"reboots with a voter down", heedless(rollout.Reboot, rollout.Quorum), "quorum"},
		{"removes several members", heedless(rollout.RemoveMember, rollout.InProgress), "several changes"},
		{"bootstraps on a guess", heedless(rollout.Bootstrap, rollout.Unknown), "over existing data"},
		{"adds voters", eachStep(func(s *rollout.Step) {
			if s.Action == rollout.AddLearner {
				s.Member.Learner = false
			}
		}), "loses the quorum"},
		{"wipes in place of starting", eachStep(func(s *rollout.Step) {
			if s.Action == rollout.Start && s.Service == "etcd" {
				s.Action = rollout.Wipe
			}
		}), "wipes a member"},
		{"never promotes", edited(func(p *rollout.Plan) {
			p.Steps = slices.DeleteFunc(p.Steps, func(s rollout.Step) bool { return s.Action == rollout.Promote })
		}), "stuck without cause"},
		{"does not say why", edited(func(p *rollout.Plan) { p.Held = nil }), "wrong about convergence"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(2000) {
				if _, err := simulate(seed, tt.broken); err != nil && strings.Contains(err.Error(), tt.want) {
					return
				}
			}
			t.Errorf("no simulation failed with %q", tt.want)
		})
	}
}
