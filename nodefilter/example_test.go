package nodefilter_test

import (
	"fmt"
	"log"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/kube"
	"github.com/muster/muster/nodefilter"
	"github.com/muster/muster/spec"
)

func ExampleNew() {
	kubelet := map[string]spec.Service{kube.Kubelet: {Image: "kubelet:1.31"}}
	desired := &spec.DesiredCluster{Rules: kube.CKERules(), Nodes: []spec.Desired{
		{ID: "n1", Services: kubelet},
		{ID: "n2", Services: kubelet},
		{ID: "n3", Services: kubelet},
	}}
	current := &spec.CurrentCluster{Nodes: []spec.Current{
		{ID: "n1", Services: map[string]spec.ServiceStatus{
			kube.Kubelet: {Running: true, Service: spec.Service{Image: "kubelet:1.30"}},
		}},
		{ID: "n2", Services: map[string]spec.ServiceStatus{}},
	}}

	f, err := nodefilter.New(desired, current)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("outdated:", f.Outdated(kube.Kubelet))
	fmt.Println("stopped: ", f.Stopped(kube.Kubelet))
	fmt.Println("unknown: ", f.Unknown(kube.Kubelet))
	// Output:
	// outdated: [{n1 [~ services.kubelet.image: "kubelet:1.30" -> "kubelet:1.31"]}]
	// stopped:  [n2]
	// unknown:  [n3]
}

// What is owned and not desired goes; what belongs to others stays.
func ExampleFilter_Corrections() {
	desired := &spec.DesiredCluster{
		Rules: spec.Rules{Owned: spec.Owned{Keys: spec.Patterns{"ops.example/*"}}},
		Nodes: []spec.Desired{{ID: "n1", Taints: []muster.Taint{{Key: "gpu", Effect: muster.NoSchedule}}}},
	}
	current := &spec.CurrentCluster{Nodes: []spec.Current{{ID: "n1", Registration: &spec.Registration{
		Labels: map[string]string{"ops.example/old": "1", "kubernetes.io/os": "linux"},
	}}}}

	f, err := nodefilter.New(desired, current)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range f.Corrections() {
		fmt.Println(c.ID, c.Changes)
		fmt.Println(c.Registration.Labels, c.Registration.Taints)
	}
	// Output:
	// n1 [- labels.ops.example/old: "1" + taints.gpu:NoSchedule]
	// map[kubernetes.io/os:linux] [gpu:NoSchedule]
}

func ExampleFilter_EtcdMembers() {
	desired := &spec.DesiredCluster{Nodes: []spec.Desired{
		{ID: "cp1", Address: "10.0.0.1", ControlPlane: true},
		{ID: "cp2", Address: "10.0.0.2", ControlPlane: true},
	}}
	current := &spec.CurrentCluster{Etcd: &spec.Etcd{Healthy: true, Members: []spec.Member{
		{Address: "10.0.0.1", Name: "etcd-0", InSync: true},
		{Address: "10.0.0.9", Name: "etcd-9", InSync: true},
	}}}

	f, err := nodefilter.New(desired, current)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("first:", f.EtcdMembers()[0].Node)
	fmt.Println("new:", f.EtcdNew())
	fmt.Println("stranger:", f.EtcdNonCluster(true)[0].Address)
	// Output:
	// first: cp1
	// new: [cp2]
	// stranger: 10.0.0.9
}
