package kube_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/kube"
	"github.com/muster/muster/constraint"
)

func sample(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func readNodes(t *testing.T, file string) map[string]*muster.Node {
	t.Helper()
	nodes, err := kube.ReadNodes(strings.NewReader(file))
	if err != nil || len(nodes) == 0 {
		t.Fatalf("read %d nodes: %v", len(nodes), err)
	}
	byID := map[string]*muster.Node{}
	for _, n := range nodes {
		byID[n.ID] = n
	}
	return byID
}

func readWorkloads(t *testing.T, file string) map[string]constraint.Requirements {
	t.Helper()
	workloads, err := kube.ReadRequirements(strings.NewReader(file), kube.Options{})
	if err != nil || len(workloads) == 0 {
		t.Fatalf("read %d workloads: %v", len(workloads), err)
	}
	byName := map[string]constraint.Requirements{}
	for _, w := range workloads {
		byName[w.Job] = w
	}
	return byName
}

func wantFileError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*muster.FieldError](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v\nwant a muster.FieldError with %q", err, want)
	}
}

func holds(t *testing.T, n *muster.Node, all ...constraint.Expr) bool {
	t.Helper()
	program, err := constraint.Compile(all...)
	if err != nil {
		t.Fatal(err)
	}
	return program.Match(n)
}

// eachLine calls f with each case of a file of JSON Lines.
func eachLine[Case any](t *testing.T, name string, f func(Case)) {
	t.Helper()
	cases := 0
	for dec := json.NewDecoder(strings.NewReader(sample(t, name))); dec.More(); cases++ {
		var c Case
		if err := dec.Decode(&c); err != nil {
			t.Fatal(err)
		}
		f(c)
	}
	if cases == 0 {
		t.Fatal("the file has no cases")
	}
}

func TestReferenceMatches(t *testing.T) {
	type recorded struct {
		Workload, Node string
		Affinity       bool
		Untolerated    []string
		Soft           []string `json:"untolerated_soft"`
		Preferred      int      `json:"preferred_sum"`
	}
	nodes, workloads := readNodes(t, sample(t, "nodes.json")), readWorkloads(t, sample(t, "workloads.yaml"))
	eachLine(t, "matches.jsonl", func(want recorded) {
		n, w := nodes[want.Node], workloads[want.Workload]
		if n == nil || w.Job == "" {
			t.Fatalf("%s or %s was not read", want.Node, want.Workload)
		}
		got := recorded{Workload: w.Job, Node: n.Name, Untolerated: []string{}, Soft: []string{}}
		// The recorded answers leave resources out.
		w.Constraints = slices.DeleteFunc(slices.Clone(w.Constraints), func(e constraint.Expr) bool {
			_, isResource := e.(constraint.Resource)
			return isResource
		})
		got.Affinity = holds(t, n, w.Constraints...)
		for _, taint := range n.Taints {
			switch {
			case slices.ContainsFunc(w.Tolerations, func(tol constraint.Toleration) bool { return tol.Covers(taint) }):
			case taint.Effect == muster.PreferNoSchedule:
				got.Soft = append(got.Soft, taint.String())
			default:
				got.Untolerated = append(got.Untolerated, taint.String())
			}
		}
		for _, a := range w.Affinities {
			if holds(t, n, a.Expr) {
				got.Preferred += a.Weight
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if fits := want.Affinity && len(want.Untolerated) == 0; !n.Readiness.Cordoned && holds(t, n, w.Exprs()...) != fits {
			t.Errorf("%s on %s: the whole does not give %t", w.Job, n.ID, fits)
		}
	})
}

func TestReferenceValidation(t *testing.T) {
	eachLine(t, "validation.jsonl", func(c struct {
		Name     string
		Spec     json.RawMessage
		Accepted bool
	}) {
		_, err := kube.ReadRequirements(bytes.NewReader(fmt.Appendf(nil, `{"kind": "Pod", "spec": %s}`, c.Spec)), kube.Options{})
		if (err == nil) != c.Accepted {
			t.Errorf("%s: the error is %v, but accepted is %t", c.Name, err, c.Accepted)
		}
		if e, ok := errors.AsType[*muster.FieldError](err); err != nil && (!ok || !strings.HasPrefix(e.Path, "spec.")) {
			t.Errorf("%s: the error %v names no field", c.Name, err)
		}
	})
}

func TestReferenceNodeFilesAgree(t *testing.T) {
	want := readNodes(t, sample(t, "nodes.json"))
	for _, name := range []string{"nodes.yaml", "nodelist-raw.json"} {
		if diff := cmp.Diff(want, readNodes(t, sample(t, name))); diff != "" {
			t.Errorf("%s (-nodes.json +it):\n%s", name, diff)
		}
	}
	for id, n := range readNodes(t, sample(t, "node.json")) {
		if diff := cmp.Diff(want[id], n); diff != "" {
			t.Errorf("node.json (-nodes.json +it):\n%s", diff)
		}
	}
	if nodes, err := kube.ReadNodes(strings.NewReader(sample(t, "nodes-empty.json"))); len(nodes) != 0 || err != nil {
		t.Errorf("an empty list gives %v, %v", nodes, err)
	}
	_, err := kube.ReadNodes(strings.NewReader(sample(t, "nodelist-raw-page1.json")))
	wantFileError(t, err, "metadata.continue: this is one page of a longer list")
}

func TestReferenceWorkloadFilesAgree(t *testing.T) {
	want := readWorkloads(t, sample(t, "workloads.yaml"))
	if diff := cmp.Diff(want, readWorkloads(t, sample(t, "pods.json")+sample(t, "deployments.json"))); diff != "" {
		t.Errorf("(-YAML +JSON):\n%s", diff)
	}
	for name, w := range readWorkloads(t, sample(t, "pod.json")) {
		if diff := cmp.Diff(want[name], w); diff != "" {
			t.Errorf("pod.json (-workloads.yaml +it):\n%s", diff)
		}
	}
}
