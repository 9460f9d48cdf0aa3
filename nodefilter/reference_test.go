package nodefilter_test

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/kube"
	"github.com/muster/muster/nodefilter"
	"github.com/muster/muster/nodefilter/rollout"
	"github.com/muster/muster/spec"
)

func newFilter(t testing.TB, desired *spec.DesiredCluster, current *spec.CurrentCluster) *nodefilter.Filter {
	t.Helper()
	f, err := nodefilter.New(desired, current)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func driftIDs(drifts []nodefilter.ServiceDrift) []string {
	var ids []string
	for _, d := range drifts {
		ids = append(ids, d.ID)
	}
	return ids
}

// answer asks f each of CKE's queries, and gives the answers in CKE's terms.
func (c *ckeCase) answer(f *nodefilter.Filter) ckeAnswers {
	addresses := func(ids ...string) (out []string) {
		for _, id := range ids {
			n, _ := f.Node(id)
			out = append(out, n.Desired.Address)
		}
		slices.Sort(out)
		return out
	}
	members := func(all []nodefilter.Member) (out []string) {
		for _, m := range all {
			out = append(out, m.Address)
		}
		return out
	}

	a := ckeAnswers{Stopped: map[string][]string{}, Outdated: map[string][]string{}}
	a.ControlPlane = addresses(f.ControlPlane()...)
	for _, name := range []string{kube.Rivers, kube.Kubelet, kube.Proxy, kube.EtcdRivers, kube.APIServer, kube.ControllerManager, kube.Scheduler} {
		a.Stopped[name] = addresses(f.Stopped(name)...)
		a.Outdated[name] = addresses(driftIDs(f.Outdated(name))...)
	}
	a.Blocked = addresses(driftIDs(f.Blocked(kube.Kubelet))...)
	a.Etcd.Bootstrapped, a.Etcd.IsGood = f.EtcdBootstrapped(), f.EtcdGood()
	a.Etcd.Stopped, a.Etcd.Unstarted = addresses(f.EtcdStopped()...), addresses(f.EtcdUnstarted()...)
	a.Etcd.New, a.Etcd.Outdated = addresses(f.EtcdNew()...), addresses(driftIDs(f.EtcdOutdated())...)
	a.Etcd.NonClusterInSync, a.Etcd.NonClusterOutOfSync = members(f.EtcdNonCluster(true)), members(f.EtcdNonCluster(false))
	a.Etcd.NonControlPlaneInSync = members(f.EtcdNonControlPlane(true))
	a.Etcd.NonControlPlaneOutOfSync = members(f.EtcdNonControlPlane(false))
	a.StoppedRegistered = addresses(f.StoppedRegistered(kube.Kubelet)...)
	a.NonClusterNodes = f.Strangers()
	for _, fix := range f.Corrections() {
		r := fix.Registration
		a.OutdatedAttrs = append(a.OutdatedAttrs, kubeNode{fix.ID, r.Labels, r.Annotations, r.Taints})
	}
	var order []string
	for _, n := range c.Desired {
		order = append(order, n.name())
	}
	if id, ok := f.PickHealthy(kube.APIServer, order...); ok {
		a.HealthyAPIServer = addresses(id)[0]
	}
	return a.pruned()
}

func (a ckeAnswers) pruned() ckeAnswers {
	for _, lists := range []map[string][]string{a.Stopped, a.Outdated} {
		maps.DeleteFunc(lists, func(_ string, list []string) bool { return len(list) == 0 })
	}
	return a
}

// right returns CKE's answers, with the field that each of the case's quirks
// names worked out anew from the case's input.
func (c *ckeCase) right() ckeAnswers {
	a := c.Answers
	if a.Outdated = maps.Clone(a.Outdated); a.Outdated == nil {
		a.Outdated = map[string][]string{}
	}
	with := func(list []string, item string) []string {
		return slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(list), item))))
	}
	if c.has("apiserver-fallback") {
		a.HealthyAPIServer = ""
	}
	if c.has("new-without-member-list") {
		a.Etcd.New = nil
	}
	if c.has("data-off-control-plane") {
		a.Etcd.Bootstrapped = true
	}
	for _, n := range c.Desired {
		if _, ok := c.kubeNode(n.Address); ok && n.name() != n.Address && c.has("registered-by-address") {
			a.NonClusterNodes = with(a.NonClusterNodes, n.Address)
		}
		for name, want := range n.Services {
			got := c.Current.Nodes[n.Address][name]
			switch {
			case !got.Running:
			case name == kube.Kubelet && runtime(want) != runtime(got.Service):
				a.Blocked = with(a.Blocked, n.Address) // CKE calls it up to date.
			case !c.has("bind-options-ignored"):
			case slices.Equal(want.Builtin.Binds, got.Builtin.Binds) && slices.Equal(want.Extra.Binds, got.Extra.Binds):
			case name == kube.Etcd:
				a.Etcd.Outdated = with(a.Etcd.Outdated, n.Address)
			default:
				a.Outdated[name] = with(a.Outdated[name], n.Address)
			}
		}
	}
	if c.has("taint-key-only", "never-converges") {
		a.OutdatedAttrs = c.rightAttrs()
	}
	return a
}

func runtime(s spec.Service) (settings [2]string) {
	for _, arg := range s.Builtin.Args {
		for i, prefix := range []string{"--container-runtime=", "--container-runtime-endpoint="} {
			if strings.HasPrefix(arg, prefix) {
				settings[i] = arg
			}
		}
	}
	return settings
}

// rightAttrs is CKE's correction, with taints told apart by key and effect.
func (c *ckeCase) rightAttrs() []kubeNode {
	owned := func(key string) bool {
		return strings.HasPrefix(key, "cke.cybozu.com/") || strings.Contains(key, ".cke.cybozu.com/")
	}
	correct := func(want, got map[string]string) map[string]string {
		out := map[string]string{}
		maps.Copy(out, got)
		maps.DeleteFunc(out, func(key, _ string) bool { return owned(key) })
		maps.Copy(out, want)
		return out
	}
	var all []kubeNode
	for _, n := range c.Desired {
		got, ok := c.kubeNode(n.name())
		fixed := kubeNode{got.Name, correct(n.Labels, got.Labels), correct(n.Annotations, got.Annotations), slices.Clone(n.Taints)}
		for _, t := range got.Taints {
			desired := slices.ContainsFunc(n.Taints, func(w muster.Taint) bool { return w.Key == t.Key && w.Effect == t.Effect })
			replaced := countKey(n.Taints, t.Key) == 1 && countKey(got.Taints, t.Key) == 1
			if !owned(t.Key) && !desired && !replaced {
				fixed.Taints = append(fixed.Taints, t)
			}
		}
		anyOrder := cmpopts.SortSlices(func(a, b muster.Taint) bool { return a.String() < b.String() })
		if ok && !cmp.Equal(got, fixed, cmpopts.EquateEmpty(), anyOrder) {
			all = append(all, fixed)
		}
	}
	slices.SortFunc(all, func(a, b kubeNode) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func countKey(taints []muster.Taint, key string) int {
	return len(slices.DeleteFunc(slices.Clone(taints), func(t muster.Taint) bool { return t.Key != key }))
}

func TestReferenceCKE(t *testing.T) {
	for _, c := range readCases(t) {
		desired, current := c.clusters()
		if diff := cmp.Diff(c.right(), c.answer(newFilter(t, desired, current)), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s, with quirks %q (-right +ours):\n%s", c.ID, c.Quirks, diff)
		}
	}
}

func TestReferenceCorrectionsConverge(t *testing.T) {
	for _, c := range readCases(t) {
		desired, current := c.clusters()
		for _, fix := range newFilter(t, desired, current).Corrections() {
			current.Nodes[slices.IndexFunc(current.Nodes, func(n spec.Current) bool { return n.ID == fix.ID })].Registration = fix.Registration
		}
		if left := newFilter(t, desired, current).Corrections(); left != nil {
			t.Errorf("%s: corrected, and still drifted: %v", c.ID, left)
		}
	}
}

func shuffle[T any](rng *rand.Rand, list []T) {
	rng.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

func TestReferenceOrderAndInputs(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	untouched := readCases(t)
	for i, c := range readCases(t) {
		ask := func(desired *spec.DesiredCluster, current *spec.CurrentCluster) []any {
			f := newFilter(t, desired, current)
			plan, err := rollout.Next(rollout.Input{Desired: desired, Current: current, Policy: kube.CKEPolicy()})
			if err != nil {
				t.Fatal(err)
			}
			picked, _ := f.PickHealthy(kube.APIServer)
			return append(everyQuery(f), c.answer(f), picked, plan)
		}
		desired, current := c.clusters()
		want := ask(desired, current)
		if d, c := untouched[i].clusters(); !reflect.DeepEqual(d, desired) || !reflect.DeepEqual(c, current) {
			t.Errorf("%s: the input was modified", untouched[i].ID)
		}
		shuffle(rng, desired.Nodes)
		shuffle(rng, current.Nodes)
		shuffle(rng, current.Etcd.Members)
		if got := ask(desired, current); !reflect.DeepEqual(want, got) {
			t.Errorf("%s: another order changed the answers:\n%s", c.ID, cmp.Diff(want, got))
		}
	}
}

// The planner is not bound to CKE's step, but must not repeat its mistakes.
func TestReferencePlans(t *testing.T) {
	for _, c := range readCases(t) {
		desired, current := c.clusters()
		plan, err := rollout.Next(rollout.Input{Desired: desired, Current: current, Policy: kube.CKEPolicy()})
		if err != nil {
			t.Fatal(err)
		}
		f := newFilter(t, desired, current)
		steps := map[rollout.Action]int{}
		var removals []string
		for _, s := range plan.Steps {
			if s.Service == kube.Etcd {
				steps[s.Action]++
			}
			if s.Action == rollout.RemoveMember {
				removals = append(removals, s.Node)
			}
			if s.Action == rollout.Restart && s.Service == kube.Etcd && s.Disruptive && (!f.EtcdGood() || len(f.EtcdMembers()) < 3) {
				t.Errorf("%s: %v, with no voter to spare", c.ID, s)
			}
		}
		for _, h := range plan.Held {
			if h.Step.Action == rollout.RemoveMember {
				removals = append(removals, h.Step.Node)
			}
		}
		if steps[rollout.RemoveMember]+steps[rollout.AddLearner]+steps[rollout.Promote]+steps[rollout.Restart] > 1 {
			t.Errorf("%s: several changes to etcd at once: %v", c.ID, plan.Steps)
		}
		if steps[rollout.Bootstrap] > 0 && c.right().Etcd.Bootstrapped {
			t.Errorf("%s: bootstraps over existing data", c.ID)
		}
		for _, id := range f.EtcdLostData() {
			if n, _ := f.Node(id); !slices.Contains(removals, id) && c.has("lost-data-stuck") {
				t.Errorf("%s: %s at %s lost its data, and is not to be replaced", c.ID, id, n.Desired.Address)
			}
		}
	}
}
