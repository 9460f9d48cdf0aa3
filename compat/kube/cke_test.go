package kube_test

import (
	"fmt"
	"log"
	"testing"

	"github.com/muster/muster/compat/kube"
	"github.com/muster/muster/nodefilter/rollout"
	"github.com/muster/muster/spec"
)

func TestCKERules(t *testing.T) {
	builtin := func(arg string) spec.Service { return spec.Service{Builtin: spec.Params{Args: []string{arg}}} }
	extra := func(arg string) spec.Service { return spec.Service{Extra: spec.Params{Args: []string{arg}}} }
	rules := kube.CKERules()
	for _, tt := range []struct {
		service string
		running spec.Service
		want    string
	}{
		{kube.Etcd, builtin("--initial-cluster-state=new"), "same"},
		{kube.Etcd, extra("--initial-cluster-token=x"), "same"},
		{kube.Etcd, extra("--initial-election-tick-advance=false"), "outdated"},
		{kube.APIServer, builtin("--initial-x=1"), "outdated"},
		{kube.Kubelet, builtin("--register-with-taints=a=:NoSchedule"), "same"},
		{kube.Kubelet, extra("--register-with-taints=a=:NoSchedule"), "outdated"},
		{kube.Kubelet, builtin("--container-runtime=remote"), "blocked"},
		{kube.Kubelet, builtin("--container-runtime-endpoint=/run/a"), "blocked"},
		{kube.Kubelet, spec.Service{Config: map[string]string{"cgroupDriver": "systemd"}}, "blocked"},
	} {
		got := "same"
		for _, c := range rules.DiffService(tt.service, spec.Service{}, tt.running) {
			if got = "outdated"; c.Blocked {
				got = "blocked"
			}
		}
		if got != tt.want {
			t.Errorf("%s with %+v is %s, want %s", tt.service, tt.running, got, tt.want)
		}
	}
}

// No kubelet is updated ahead of the API servers.
func ExampleCKEPolicy() {
	old := spec.ServiceStatus{Running: true, Healthy: true, Service: spec.Service{Image: "k8s:1.30"}}
	desired := &spec.DesiredCluster{Rules: kube.CKERules(), Nodes: []spec.Desired{{
		ID: "cp1", ControlPlane: true, ChangesAllowed: true,
		Services: map[string]spec.Service{kube.APIServer: {Image: "k8s:1.31"}, kube.Kubelet: {Image: "k8s:1.31"}},
	}}}
	current := &spec.CurrentCluster{Nodes: []spec.Current{{
		ID: "cp1", Ready: true, Registration: &spec.Registration{},
		Services: map[string]spec.ServiceStatus{kube.APIServer: old, kube.Kubelet: old},
	}}}

	plan, err := rollout.Next(rollout.Input{Desired: desired, Current: current, Policy: kube.CKEPolicy()})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Steps)
	fmt.Println(plan.Held)
	// Output:
	// [restart apiserver on cp1: services.apiserver.image differs]
	// [restart kubelet on cp1: it needs apiserver, which is restarted first]
}
