package rollout_test

import (
	"fmt"
	"log"

	"github.com/muster/muster"
	"github.com/muster/muster/nodefilter/rollout"
	"github.com/muster/muster/spec"
)

// outdated returns nodes that are ready, and should replace one service.
func outdated(service string, ids ...string) (*spec.DesiredCluster, *spec.CurrentCluster) {
	desired, current := &spec.DesiredCluster{}, &spec.CurrentCluster{}
	for _, id := range ids {
		desired.Nodes = append(desired.Nodes, spec.Desired{
			ID: id, ChangesAllowed: true, Services: map[string]spec.Service{service: {Image: service + ":2"}},
		})
		current.Nodes = append(current.Nodes, spec.Current{
			ID: id, Ready: true, Services: map[string]spec.ServiceStatus{
				service: {Running: true, Service: spec.Service{Image: service + ":1"}},
			},
		})
	}
	return desired, current
}

// Two nodes may be out at once, but never the last two with a GPU.
func ExampleNext() {
	desired, current := outdated("agent", "gpu1", "gpu2", "web1", "web2")
	gpu := map[string]string{"gpu": "true"}
	nodes := []*muster.Node{{ID: "gpu1", Meta: gpu}, {ID: "gpu2", Meta: gpu}, {ID: "web1"}, {ID: "web2"}}

	policy := &spec.Policy{
		MaxUnavailable: new(2),
		Keep:           []spec.Keep{{AtLeast: 1, Where: "meta.gpu = true"}},
	}
	plan, err := rollout.Next(rollout.Input{Desired: desired, Current: current, Policy: policy, Nodes: nodes})
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range plan.Steps {
		fmt.Println("now: ", step)
	}
	for _, hold := range plan.Held {
		fmt.Println("held:", hold)
	}
	// Output:
	// now:  restart agent on gpu1: services.agent.image differs
	// now:  restart agent on web1: services.agent.image differs
	// held: restart agent on gpu2: 1 must stay up where meta.gpu = true, and only 0 of 2 would
	// held: restart agent on web2: the budget of 2 unavailable is used by gpu1, web1
}

// An operator's loop: observe, plan, take the steps. Here a step only edits the
// status.
func Example() {
	desired, current := outdated("web", "n1", "n2", "n3", "n4")
	policy := &spec.Policy{MaxUnavailable: new(2), Canary: "node.unique.id = n3"}
	observe := func() *spec.CurrentCluster { return current }
	take := func(step rollout.Step) {
		for i, n := range current.Nodes {
			if n.ID == step.Node {
				current.Nodes[i] = *spec.Apply(&n, step.Changes)
			}
		}
	}

	for round := 1; ; round++ {
		plan, err := rollout.Next(rollout.Input{Desired: desired, Current: observe(), Policy: policy})
		if err != nil {
			log.Fatal(err)
		}
		if plan.Converged() {
			break
		}
		for _, step := range plan.Steps {
			fmt.Println(round, step.Action, step.Node)
			take(step)
		}
	}
	// Output:
	// 1 restart n3
	// 2 restart n1
	// 2 restart n2
	// 3 restart n4
}

// A dead member of etcd goes before its replacement comes.
func ExampleNext_etcd() {
	desired, current := &spec.DesiredCluster{}, &spec.CurrentCluster{}
	for _, id := range []string{"q1", "q2", "q4"} {
		desired.Nodes = append(desired.Nodes, spec.Desired{
			ID: id, Address: id + ".example", ControlPlane: true, ChangesAllowed: true,
			Services: map[string]spec.Service{"etcd": {}},
		})
		current.Nodes = append(current.Nodes, spec.Current{
			ID: id, Ready: true,
			Services: map[string]spec.ServiceStatus{"etcd": {Running: id != "q4", HasData: id != "q4"}},
		})
	}
	current.Etcd = &spec.Etcd{Healthy: true, Members: []spec.Member{
		{Address: "q1.example", Name: "q1", InSync: true},
		{Address: "q2.example", Name: "q2", InSync: true},
		{Address: "q3.example", Name: "q3"},
	}}

	plan, err := rollout.Next(rollout.Input{Desired: desired, Current: current})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Steps)
	fmt.Println(plan.Held)
	// Output:
	// [remove-member q3.example: it is not wanted, and is out of sync]
	// [add-learner q4: etcd takes one change at a time, and remove-member q3.example comes first]
}
