package rollout_test

import (
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/nodefilter/rollout"
)

// judge checks a plan against the truth at the moment of planning. It goes by
// what each action does, not by what the plan says of it, and shares no code with
// the planner.
func (w *world) judge(plan rollout.Plan) error {
	for _, h := range plan.Held {
		if h.Reason == "" || h.Cause == "" {
			return fmt.Errorf("%v: held without a reason", h)
		}
	}
	for _, s := range plan.Steps {
		if s.Reason == "" {
			return fmt.Errorf("%v: has no reason", s)
		}
		if s.Node != "" && w.machine(s.Node).frozen && w.machine(s.Node).role != retired {
			return fmt.Errorf("%v: the node allows no change", s)
		}
	}
	return errors.Join(w.judgeQuorum(plan.Steps), w.judgeBudgets(plan.Steps), w.judgeOrder(plan.Steps))
}

// stops reports whether s interrupts the service, or any if that is "".
func stops(s rollout.Step, service string) bool {
	switch s.Action {
	case rollout.Reboot, rollout.Update:
		return true
	case rollout.Restart, rollout.Stop:
		return service == "" || s.Service == service
	case rollout.Wipe:
		return service == "etcd"
	}
	return false
}

// judgeQuorum tries every subset of the steps that touch etcd, as any of them may
// be under way at once.
func (w *world) judgeQuorum(all []rollout.Step) error {
	var steps []rollout.Step
	changes := 0
	for _, s := range all {
		if s.Member != nil {
			steps, changes = append(steps, s), changes+1
		} else if stops(s, "etcd") {
			if p := w.peerOn(w.machine(s.Node)); p != nil && p.alive() {
				steps = append(steps, s)
			}
		}
	}
	dependable := func(p *peer) bool { return p.alive() && !p.lagging && p.on.underWay == nil }
	voters, live := w.votes(dependable)
	switch {
	case changes > 1:
		return fmt.Errorf("%v: several changes of membership", steps)
	case len(steps) > 0 && 2*live <= voters:
		return fmt.Errorf("%v: touches etcd without a quorum", steps)
	}
	consented := w.policy.AllowEtcdOutage && voters <= 2 && changes == 0 && w.count(func(m *machine) bool { return m.role == control }) <= 2
	for subset := 1; subset < 1<<min(len(steps), 10) && !consented; subset++ {
		n, up, gone := voters, live, map[*peer]bool{}
		for i, s := range steps {
			if subset>>i&1 == 0 {
				continue
			}
			id := s.Node
			if s.Member != nil {
				id = s.Member.Address[len("at-"):]
			}
			switch p := w.peerOn(w.machine(id)); {
			case s.Action == rollout.AddLearner && !s.Member.Learner:
				n++
			case s.Action == rollout.Promote:
				if n++; dependable(p) {
					up++
				}
			case p != nil && !p.learner:
				if s.Action == rollout.RemoveMember {
					n--
				}
				if dependable(p) && !gone[p] {
					up, gone[p] = up-1, true
				}
			}
		}
		if 2*up <= n {
			return fmt.Errorf("%v: loses the quorum, with %d of %d", steps, up, n)
		}
	}
	return nil
}

// hurts reports whether s takes work from a node that has some to lose.
func (w *world) hurts(s rollout.Step) bool {
	if !stops(s, "") {
		return false
	}
	m := w.machine(s.Node)
	repair := s.Action == rollout.Restart &&
		(s.Service == "api" && !w.apiWorks(m) || s.Service == "etcd" && !w.inSync(w.peerOn(m)))
	return !m.notReady && !repair
}

func (w *world) judgeBudgets(steps []rollout.Step) error {
	taken := func(m *machine, service string) bool {
		return slices.ContainsFunc(steps, func(s rollout.Step) bool { return s.Node == m.id && stops(s, service) && w.hurts(s) })
	}
	out := func(m *machine) bool { return m.role != retired && (!w.available(m) || taken(m, "")) }
	for _, s := range steps {
		if !w.hurts(s) {
			continue
		}
		m := w.machine(s.Node)
		if n := w.count(out); n > *w.policy.MaxUnavailable {
			return fmt.Errorf("%v: breaks the budget, with %d unavailable", s, n)
		}
		for _, d := range w.policy.Domains {
			if n := w.count(func(o *machine) bool { return o.zone == m.zone && out(o) }); n > d.MaxUnavailable {
				return fmt.Errorf("%v: breaks the zone's budget, with %d unavailable", s, n)
			}
		}
		for _, k := range w.policy.Keep {
			if n := w.count(func(o *machine) bool { return o.gpu && o.role != retired && !out(o) }); m.gpu && n < k.AtLeast {
				return fmt.Errorf("%v: keeps only %d GPU nodes", s, n)
			}
		}
		apiOut := func(o *machine) bool {
			return o.role == control && (!w.apiWorks(o) || o.underWay != nil || taken(o, "api"))
		}
		limit := w.policy.Services["api"].MaxUnavailable
		if limit != nil && m.role == control && stops(s, "api") && w.apiWorks(m) && w.count(apiOut) > *limit {
			return fmt.Errorf("%v: breaks the service's budget", s)
		}
	}
	return nil
}

func (w *world) judgeOrder(steps []rollout.Step) error {
	if w.policy.Services == nil {
		return nil
	}
	for _, s := range steps {
		if s.Action == rollout.Start && s.Service == "api" && !w.writable() {
			return fmt.Errorf("%v: lacks what it needs", s)
		}
		if !w.hurts(s) {
			continue
		}
		oldAPI := func(m *machine) bool { return m.role == control && m.api.running && m.api.version != w.goal.api }
		if s.Action == rollout.Restart && s.Service == "app" && w.count(oldAPI) > 0 {
			return fmt.Errorf("%v: goes ahead of the API", s)
		}
		pendingCanary := func(m *machine) bool {
			p, wanted := m.process(s.Service)
			switch {
			case !m.canary || m.role == retired || s.Action == rollout.Stop:
				return false
			case s.Action == rollout.Restart:
				return wanted && (p.version != w.goal.of(s.Service) || !w.available(m))
			}
			return m.kernel != w.goal.kernel || m.boot != w.goal.boot || !w.available(m)
		}
		if w.policy.Canary != "" && !w.machine(s.Node).canary && w.count(pendingCanary) > 0 {
			return fmt.Errorf("%v: goes ahead of a canary", s)
		}
	}
	return nil
}

// excuses returns the causes for which the world truly cannot converge.
func (w *world) excuses(listAlways bool) (causes []rollout.Cause) {
	desired := func(is func(*machine) bool) int {
		return w.count(func(m *machine) bool { return m.role != retired && is(m) })
	}
	voters, savable := w.votes(func(p *peer) bool {
		return p.alive() || p.on.role != retired && !p.on.dead && !p.on.cutOff && !p.on.frozen &&
			(p.on.data == p.id || listAlways && p.on.role == control && !p.started && p.on.data == 0)
	})
	anyData := w.count(func(m *machine) bool { return m.data != 0 }) > 0
	if (anyData || listAlways && voters > 0) && 2*savable <= voters {
		causes = append(causes, rollout.Quorum)
	}
	if !w.policy.AllowEtcdOutage && desired(func(m *machine) bool { return m.role == control }) <= 2 {
		causes = append(causes, rollout.Consent)
	}
	if desired(func(m *machine) bool { return m.frozen }) > 0 {
		causes = append(causes, rollout.NotAllowed)
	}
	if desired(func(m *machine) bool { return m.dead || m.cutOff }) > 0 || !anyData && w.count(func(m *machine) bool { return m.dead }) > 0 {
		causes = append(causes, rollout.Unknown)
	}
	for _, k := range w.policy.Keep {
		if desired(func(m *machine) bool { return m.gpu }) <= k.AtLeast {
			causes = append(causes, rollout.Keep)
		}
	}
	if w.policy.Canary != "" && desired(func(m *machine) bool { return m.canary }) == 0 {
		causes = append(causes, rollout.Canary)
	}
	return causes
}

// A planner is rollout.Next, or a broken copy.
type planner func(rollout.Input) (rollout.Plan, error)

// round makes a plan and judges it.
func (w *world) round(next planner, listAlways bool) (rollout.Plan, error) {
	plan, err := next(w.observe(listAlways))
	if err != nil {
		return plan, err
	}
	return plan, w.judge(plan)
}

// converge follows plans, without faults, until they have no steps. It returns
// why the world stopped short of its goal, which the plan must name and the truth
// bear out, or "" if it got there.
func (w *world) converge(next planner, listAlways bool) (rollout.Cause, error) {
	for range 300 {
		if err := w.settle(func() bool { return true }); err != nil {
			return "", err
		}
		plan, err := w.round(next, listAlways)
		if err != nil {
			return "", err
		}
		for _, s := range plan.Steps {
			if err := w.apply(s); err != nil {
				return "", err
			}
		}
		if len(plan.Steps) > 0 {
			continue
		}
		if plan.Converged() != w.asDesired() {
			return "", fmt.Errorf("the plan is wrong about convergence: %v", plan.Held)
		} else if plan.Converged() {
			return "", nil
		}
		for _, cause := range w.excuses(listAlways) {
			if slices.ContainsFunc(plan.Held, func(h rollout.Hold) bool { return h.Cause == cause }) {
				return cause, nil
			}
		}
		return "", fmt.Errorf("stuck without cause: %q", plan.Held)
	}
	plan, _ := next(w.observe(listAlways))
	return "", fmt.Errorf("does not converge: %q", plan.Steps)
}
