package compat

import (
	"math/rand/v2"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A generator draws from few words, so that tests often hold, and favours those
// on which Kubernetes and Nomad disagree.
type generator struct{ *rand.Rand }

var (
	keys      = []string{"zone", "Zone", "example.com/generation", "unique.slot", "node.kubernetes.io/unschedulable"}
	values    = []string{"", "a", "A", "meta.zone", "0", "5", "05", "7", "4.5", "1e1", "v9", "9223372036854775807", "9223372036854775808"}
	integers  = []string{"0", "5", "7", "9223372036854775807"}
	names     = []string{"a", "b", "c.example.com"}
	effects   = []v1.TaintEffect{v1.TaintEffectNoSchedule, v1.TaintEffectPreferNoSchedule, v1.TaintEffectNoExecute}
	extended  = []v1.ResourceName{"nvidia.com/gpu", "hugepages-2Mi"}
	amounts   = []string{"0", "1", "2", "3", "1k", "1Ki", "2e3"}
	malformed = []string{"-1", "+1", "x y", "${meta.zone}"}
)

func one[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func some[T any](g generator, most int, next func() T) []T {
	var list []T
	for range g.IntN(most + 1) {
		list = append(list, next())
	}
	return list
}

func (g generator) node() *v1.Node {
	n := &v1.Node{
		TypeMeta:   metav1.TypeMeta{Kind: "Node", APIVersion: "v1"},
		ObjectMeta: metav1.ObjectMeta{Name: one(g, names...), Labels: map[string]string{}},
		Spec:       v1.NodeSpec{Unschedulable: g.IntN(8) == 0},
		Status: v1.NodeStatus{
			Allocatable: g.resources(),
			Conditions:  []v1.NodeCondition{{Type: v1.NodeReady, Status: one(g, v1.ConditionTrue, v1.ConditionFalse)}},
		},
	}
	for _, key := range keys {
		if g.IntN(4) > 0 {
			n.Labels[key] = one(g, values...)
		}
		for _, effect := range effects {
			if g.IntN(14) == 0 {
				n.Spec.Taints = append(n.Spec.Taints, v1.Taint{Key: key, Value: one(g, values...), Effect: effect})
			}
		}
	}
	return n
}

func (g generator) resources() v1.ResourceList {
	list := v1.ResourceList{}
	for _, name := range extended {
		if g.IntN(2) == 0 {
			list[name] = resource.MustParse(one(g, amounts...))
		}
	}
	return list
}

func (g generator) pod() *v1.Pod {
	affinity := &v1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: some(g, 3, func() v1.PreferredSchedulingTerm {
			return v1.PreferredSchedulingTerm{Weight: 1 + g.Int32N(100), Preference: g.term()}
		}),
	}
	if g.IntN(5) > 0 {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &v1.NodeSelector{NodeSelectorTerms: append(some(g, 3, g.term), g.term())}
	}
	spec := v1.PodSpec{Affinity: &v1.Affinity{NodeAffinity: affinity}, Tolerations: some(g, 6, g.toleration)}
	if g.IntN(8) == 0 {
		spec.NodeSelector = map[string]string{one(g, keys...): one(g, values...)}
	}
	if g.IntN(4) == 0 {
		spec.Containers, spec.InitContainers = some(g, 2, g.container), some(g, 3, g.container)
		for i := range spec.InitContainers {
			spec.InitContainers[i].RestartPolicy = one(g, nil, new(v1.ContainerRestartPolicyAlways))
		}
		spec.Overhead = one(g, nil, g.resources())
	}
	return &v1.Pod{TypeMeta: metav1.TypeMeta{Kind: "Pod", APIVersion: "v1"}, Spec: spec}
}

func (g generator) container() v1.Container {
	list := g.resources()
	return v1.Container{Resources: v1.ResourceRequirements{Requests: list, Limits: list}}
}

func (g generator) term() v1.NodeSelectorTerm {
	term := v1.NodeSelectorTerm{MatchExpressions: some(g, 2, g.labelTest)}
	if g.IntN(4) == 0 {
		term.MatchFields = []v1.NodeSelectorRequirement{{
			Key: "metadata.name", Operator: one(g, v1.NodeSelectorOpIn, v1.NodeSelectorOpNotIn), Values: []string{one(g, names...)},
		}}
	}
	return term
}

func (g generator) labelTest() v1.NodeSelectorRequirement {
	r := v1.NodeSelectorRequirement{
		Key:      one(g, keys...),
		Operator: one[v1.NodeSelectorOperator](g, "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"),
	}
	value := func() string { return one(g, values...) }
	switch r.Operator {
	case "In", "NotIn":
		r.Values = append(some(g, 5, value), value())
	case "Gt", "Lt":
		r.Values = []string{one(g, one(g, integers...), one(g, integers...), value())}
	}
	switch g.IntN(100) {
	case 0:
		r.Values = some(g, 2, func() string { return one(g, value(), one(g, malformed...)) })
	case 1:
		r.Key = one(g, "", "a/b/c", "Example.com/a", "-a", "a}")
	case 2:
		r.Operator = "in"
	}
	return r
}

func (g generator) toleration() v1.Toleration {
	t := v1.Toleration{
		Key:      one(g, keys...),
		Operator: one[v1.TolerationOperator](g, "", "Equal", "Exists", "Exists", "Gt", "Lt"),
		Effect:   one(g, "", one(g, effects...)),
	}
	switch t.Operator {
	case "Exists":
		t.Key = one(g, t.Key, t.Key, t.Key, "")
	case "Gt", "Lt":
		t.Value = one(g, "-1", one(g, integers...))
	default:
		t.Value = one(g, values...)
	}
	return t
}
