package rollout_test

import (
	"fmt"
	"log"

	"github.com/muster/muster/nodefilter"
	"github.com/muster/muster/nodefilter/rollout"
	"github.com/muster/muster/spec"
)

// release copies the part that a step names from a node's goal to the spec that
// its agent follows. Steps on etcd and on registrations stay with the operator.
func release(step rollout.Step, goal, released *spec.Desired) {
	switch step.Action {
	case rollout.UpdateAgent:
		released.Commit = goal.Commit
	case rollout.Reboot:
		released.RebootRequested = goal.RebootRequested
	case rollout.Update:
		released.Interfaces, released.Firewall, released.Software = goal.Interfaces, goal.Firewall, goal.Software
	case rollout.Start, rollout.Restart:
		if step.Service != nodefilter.Etcd {
			released.Services[step.Service] = goal.Services[step.Service]
		}
	case rollout.Stop:
		delete(released.Services, step.Service)
	default:
	}
}

// Agents that follow spec.Next make every change that they see. So the operator
// keeps the goal to itself, and releases it step by step.
func Example_agents() {
	goal, current := outdated("web", "n1", "n2", "n3")
	policy := &spec.Policy{MaxUnavailable: new(2)}
	released := make([]spec.Desired, len(goal.Nodes))
	for i := range released {
		released[i] = spec.Desired{ChangesAllowed: true, Services: map[string]spec.Service{"web": {Image: "web:1"}}}
	}

	for round := 1; ; round++ {
		plan, err := rollout.Next(rollout.Input{Desired: goal, Current: current, Policy: policy})
		if err != nil {
			log.Fatal(err)
		}
		if plan.Converged() {
			break
		}
		var ready []string
		for i := range current.Nodes {
			report := &current.Nodes[i]
			for _, step := range plan.Steps {
				if step.Node == report.ID {
					release(step, &goal.Nodes[i], &released[i])
				}
			}

			// The agent's pass. Apply stands in for the host.
			next := spec.Next(&released[i], report, nil)
			*report = *spec.Apply(report, next.Changes)
			if report.Ready = next.Ready; report.Ready {
				ready = append(ready, report.ID)
			}

			// The node is updating until its agent has nothing left to do.
			report.Updating = next.Action != spec.DoNothing
		}
		fmt.Println(round, "ready:", ready)
	}
	// Output:
	// 1 ready: [n3]
	// 2 ready: [n3]
	// 3 ready: [n1 n2 n3]
	// 4 ready: [n1 n2]
	// 5 ready: [n1 n2]
	// 6 ready: [n1 n2 n3]
}
