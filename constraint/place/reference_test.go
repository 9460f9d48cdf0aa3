package place_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/muster/muster/compat/nomad"
	"github.com/muster/muster/constraint"
	"github.com/muster/muster/constraint/place"
)

type recordedCase struct {
	Name, Kind, Group string
	Nodes             json.RawMessage
	Job               map[string]any
	Allocs            []struct{ Node, Namespace, JobID, TaskGroup, State string }
	Feasible          []string
	Scores            map[string]float64
}

// requirements reads the case's group. The recorded answers ignore everything
// that a node alone decides, so that is left out.
func (c recordedCase) requirements(t *testing.T) constraint.Requirements {
	t.Helper()
	for _, group := range c.Job["TaskGroups"].([]any) {
		tasks, _ := group.(map[string]any)["Tasks"].([]any)
		for _, task := range tasks {
			task.(map[string]any)["Driver"] = "exec"
		}
	}
	job, err := json.Marshal(c.Job)
	if err != nil {
		t.Fatal(err)
	}
	groups, err := nomad.ReadRequirements(bytes.NewReader(job), nomad.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := groups[slices.IndexFunc(groups, func(r constraint.Requirements) bool { return r.Group == c.Group })]
	r.Constraints, r.Datacenters, r.Pool = nil, nil, ""
	r.Ready = constraint.Ready{AllowDown: true, AllowCordoned: true, AllowDraining: true}
	return r
}

func (c recordedCase) run(t *testing.T) {
	nodes, err := nomad.ReadNodes(bytes.NewReader(c.Nodes))
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range nodes {
		n.ID = n.Name
	}
	r := c.requirements(t)
	p := newPlanner(t, nodes, r, place.Options{})
	for _, a := range c.Allocs {
		job := a.Namespace + "/" + a.JobID
		if a.Namespace == c.Job["Namespace"] && a.JobID == c.Job["ID"] {
			job = r.Job
		}
		placed := place.Placement{Node: a.Node, Job: job, Group: a.TaskGroup, Leaving: a.State == "draining"}
		if a.State != "finished" {
			p.Add(placed)
		}
		if a.State == "stopping" {
			p.Remove(placed)
		}
	}
	if c.Scores == nil {
		if got := p.Feasible().Sorted(); !slices.Equal(got, c.Feasible) {
			t.Errorf("feasible: %q, want %q", got, c.Feasible)
		}
		return
	}
	for node, want := range c.Scores {
		score, ok := p.Score(node)
		got := map[string]float64{"affinity": score.Affinity, "spread": score.Spread}[c.Kind]
		if !ok || !(math.Abs(got-want) <= 1e-9) {
			t.Errorf("%s: %s is %v, want %v", node, c.Kind, got, want)
		}
	}
}

func TestReferencePlacement(t *testing.T) {
	data, err := os.ReadFile("testdata/placement.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	if !dec.More() {
		t.Fatal("no cases")
	}
	for dec.More() {
		var c recordedCase
		if err := dec.Decode(&c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Kind+"/"+c.Name, c.run)
	}
}
