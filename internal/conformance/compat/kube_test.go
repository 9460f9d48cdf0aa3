package compat

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/kube"
	"github.com/muster/muster/constraint"
)

var seed = flag.Uint64("seed", 1, "seed of the generated pods and nodes")

// An answer is all that is asked about one pod on one node.
type answer struct {
	Selected, Tolerated, Schedulable, HasResources, Fits bool
	Preference                                           int64
}

func TestSameAnswersAsKubernetes(t *testing.T) {
	const combinations, nodesPerPod = 100_000, 10
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	theirNodes, ourNodes := make([]*v1.Node, 3000), make([]*muster.Node, 3000)
	for i := range theirNodes {
		theirNodes[i] = g.node()
		read, err := kube.ReadNodes(bytes.NewReader(encode(t, theirNodes[i])))
		if err != nil {
			t.Fatal(err)
		}
		ourNodes[i] = read[0]
	}
	compared, refused, yes := 0, 0, map[string]int{}
	for compared < combinations {
		pod := g.pod()
		file := encode(t, pod)
		read, err := kube.ReadRequirements(bytes.NewReader(file), kube.Options{NumericTolerations: true})
		// What Kubernetes cannot evaluate is refused or reported, and nothing else is.
		flagged := err != nil || slices.ContainsFunc(read[0].Unjudged, func(u constraint.Unjudged) bool {
			return strings.Contains(u.Path, "nodeAffinity")
		})
		if fault := theirFault(pod); flagged != (fault != nil) {
			t.Fatalf("%s\nKubernetes finds %v, and muster %v %v", file, fault, err, read)
		}
		if err != nil {
			refused++
			continue
		}
		ours := ourJudge(t, read[0])
		for range nodesPerPod {
			i := g.IntN(len(theirNodes))
			got, want := ours(ourNodes[i]), theirAnswer(pod, theirNodes[i])
			if got != want {
				t.Fatalf("%s\non %s\n got %+v\nwant %+v", file, encode(t, theirNodes[i]), got, want)
			}
			compared++
			for part, holds := range map[string]bool{
				"selected": want.Selected, "tolerated": want.Tolerated, "schedulable": want.Schedulable,
				"resources": want.HasResources, "fits": want.Fits, "preferred": want.Preference > 0,
			} {
				if yes[part] += 0; holds {
					yes[part]++
				}
			}
		}
	}
	t.Logf("%d combinations agree, of which %v; %d malformed pods were refused", compared, yes, refused)
	for part, n := range yes {
		if n < combinations/25 || n > combinations-combinations/25 {
			t.Errorf("the generator is lopsided: %s holds in %d cases", part, n)
		}
	}
}

func encode(t *testing.T, v any) []byte {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func ourJudge(t *testing.T, r constraint.Requirements) func(*muster.Node) answer {
	compile := func(all ...constraint.Expr) *constraint.Program {
		p, err := constraint.Compile(all...)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	var selectors, resources []constraint.Expr
	for _, e := range r.Constraints {
		if _, ok := e.(constraint.Resource); ok {
			resources = append(resources, e)
		} else {
			selectors = append(selectors, e)
		}
	}
	var preferences []*constraint.Program
	for _, a := range r.Affinities {
		preferences = append(preferences, compile(a.Expr))
	}
	selected, tolerated, schedulable := compile(selectors...), compile(r.Tolerations), compile(r.Ready)
	hasResources, whole := compile(resources...), compile(r.Exprs()...)
	return func(n *muster.Node) answer {
		a := answer{selected.Match(n), tolerated.Match(n), schedulable.Match(n), hasResources.Match(n), whole.Match(n), 0}
		for i, p := range preferences {
			if p.Match(n) {
				a.Preference += int64(r.Affinities[i].Weight)
			}
		}
		return a
	}
}

func theirFault(pod *v1.Pod) error {
	affinity := pod.Spec.Affinity.NodeAffinity
	_, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		_, requiredErr := nodeaffinity.NewNodeSelector(required)
		err = errors.Join(err, requiredErr)
	}
	return err
}

// theirAnswer calls Kubernetes' helpers as the scheduler's filters do.
func theirAnswer(pod *v1.Pod, n *v1.Node) answer {
	var silent klog.Logger
	a := answer{HasResources: true}
	a.Selected, _ = nodeaffinity.GetRequiredNodeAffinity(pod).Match(n) // An error comes with false.
	_, repelled := corev1.FindMatchingUntoleratedTaint(silent, n.Spec.Taints, pod.Spec.Tolerations,
		func(t *v1.Taint) bool { return t.Effect != v1.TaintEffectPreferNoSchedule }, true)
	a.Tolerated = !repelled
	a.Schedulable = !n.Spec.Unschedulable || corev1.TolerationsTolerateTaint(silent, pod.Spec.Tolerations,
		&v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}, true)
	for name, amount := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
		a.HasResources = a.HasResources && amount.Cmp(n.Status.Allocatable[name]) <= 0
	}
	a.Fits = a.Selected && a.Tolerated && a.Schedulable && a.HasResources
	if terms, err := nodeaffinity.NewPreferredSchedulingTerms(pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution); err == nil {
		a.Preference = terms.Score(n)
	}
	return a
}
