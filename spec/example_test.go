package spec_test

import (
	"fmt"

	"github.com/muster/muster/spec"
)

func ExampleDiff() {
	want := &spec.Desired{
		ID:       "worker-1",
		Software: spec.Software{spec.Kubelet: {Version: "v1.30.2"}},
		Firewall: spec.Firewall{"public": {Rules: map[string]spec.Port{"https": "443/tcp"}}},
		Labels:   map[string]string{"rack": "r1"},
	}
	got := &spec.Current{
		ID:       "worker-1",
		Software: spec.Software{spec.Kubelet: {Version: "v1.29.6"}, spec.Nginx: {Version: "1.26"}},
		Firewall: spec.OpenFirewall{"public": {Ports: []spec.Port{"8080/tcp"}}},
	}
	drift := spec.Diff(want, got, nil)
	for _, change := range drift.Changes {
		fmt.Println(change)
	}
	fmt.Println("unknown:", drift.Unknown)
	// Output:
	// + firewall.public.ports: "443/tcp"
	// - firewall.public.ports: "8080/tcp"
	// ~ software.kubelet.version: "v1.29.6" -> "v1.30.2"
	// unknown: [registration]
}

// An agent observes, asks, publishes its readiness and acts, again and again.
// Here Apply stands in for the host.
func ExampleNext() {
	want := &spec.Desired{ChangesAllowed: true, Software: spec.Software{spec.Swap: {Version: "disabled"}}}
	got := &spec.Current{Ready: true, Software: spec.Software{spec.Swap: {Version: "enabled"}}}
	for range 3 {
		next := spec.Next(want, got, nil)
		got.Ready = next.Ready
		got = spec.Apply(got, next.Changes)
		fmt.Printf("ready=%t %v\n", got.Ready, next)
	}
	// Output:
	// ready=false wait: the node has drifted, and must first stop being ready
	// ready=false change: the node has drifted
	// ready=true nothing: the node has no drift
}

func ExampleMerge() {
	everyNode := &spec.Desired{Software: spec.Software{
		spec.Kubelet: {Version: "v1.29.6"},
		spec.Sysctl:  {Config: map[string]string{"net.ipv4.ip_forward": "1"}},
	}}
	canary := &spec.Desired{ID: "worker-1", Software: spec.Software{
		spec.Kubelet: {Version: "v1.30.2"},
		spec.Sysctl:  {Config: map[string]string{"vm.swappiness": "10"}},
	}}
	node := spec.Merge(everyNode, canary)
	fmt.Println(node.Software[spec.Kubelet].Version, node.Software[spec.Sysctl].Config)
	// Output: v1.30.2 map[net.ipv4.ip_forward:1 vm.swappiness:10]
}

func ExampleDiffCluster() {
	software := spec.Software{spec.Swap: {Version: "disabled"}}
	want := &spec.DesiredCluster{Nodes: []spec.Desired{{ID: "b", Software: software}, {ID: "a", Software: software}}}
	got := &spec.CurrentCluster{Nodes: []spec.Current{{ID: "a", Software: software}}}
	for _, drift := range spec.DiffCluster(want, got) {
		fmt.Println(drift.ID, drift.Converged(), drift.Unknown)
	}
	// Output:
	// a true []
	// b false [software]
}

func ExampleRules_DiffService() {
	rules := &spec.Rules{
		Secrets: spec.Patterns{"*.env.*"},
		Services: map[string]spec.ServiceRules{
			"etcd": {Builtin: spec.ArgRules{Ignore: spec.Patterns{"--initial-*"}}},
		},
	}
	want := spec.Service{Image: "etcd:3.6", Extra: spec.Params{Env: map[string]string{"TOKEN": "new"}}}
	got := spec.Service{Image: "etcd:3.5", Builtin: spec.Params{Args: []string{"--initial-cluster-state=new"}}}
	for _, change := range rules.DiffService("etcd", want, got) {
		fmt.Println(change)
	}
	// Output:
	// ~ services.etcd.image: "etcd:3.5" -> "etcd:3.6"
	// + services.etcd.extra.env.TOKEN: (secret)
}

func ExampleChange_LineDiff() {
	nginx := func(conf string) spec.Software {
		return spec.Software{spec.Nginx: {Config: map[string]string{"nginx.conf": conf}}}
	}
	want := &spec.Desired{Software: nginx("server {\n  deny all;\n}")}
	got := &spec.Current{Software: nginx("server {\n  #deny all;\n}\n")}
	change := spec.Diff(want, got, nil).Changes[0]
	fmt.Println(change)
	fmt.Print(change.LineDiff())
	// Output:
	// ~ software.nginx.config.nginx.conf: (3 lines) -> (3 lines)
	// @@ -1,3 +1,3 @@
	//  server {
	// -  #deny all;
	// +  deny all;
	//  }
}

func ExampleFirewall() {
	want := spec.Firewall{"public": {Rules: map[string]spec.Port{"app": "30080/tcp", "https": "443/tcp", "http": "80/tcp"}}}
	open := spec.OpenFirewall{"public": {Ports: []spec.Port{"80/tcp", "443/tcp", "30000-32767/tcp"}}}
	fmt.Println(want.Ports())
	fmt.Println(want["public"].Ports()[0], "is the lowest")
	fmt.Println("as entries:", want.ContainedIn(open))
	fmt.Println("as numbers:", want.CoveredBy(open))
	// Output:
	// 80/tcp 443/tcp 30080/tcp
	// 80/tcp is the lowest
	// as entries: false
	// as numbers: true
}

func ExampleDesiredStore() {
	var store spec.DesiredStore
	fmt.Println(store.Set(&spec.Desired{ID: "worker-1", ChangesAllowed: true}))
	fmt.Println(store.Set(&spec.Desired{}))
	node, ok := store.Get("worker-1")
	fmt.Println(node.ChangesAllowed, ok)
	// Output:
	// <nil>
	// id: is empty; every node needs an ID
	// true true
}
