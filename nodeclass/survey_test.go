package nodeclass_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/muster/muster"
	"github.com/muster/muster/constraint"
	"github.com/muster/muster/nodeclass"
)

func TestReferenceIdenticalNodesSplitOnSignals(t *testing.T) {
	nodes := readNodes(t, readFile(t, "../compat/nomad/testdata/nomad-nodes-identical.json"))
	report := nodeclass.Survey(nodes)
	want := []nodeclass.Split{{Key: "attr.os.signals", Values: len(report.Classes), Without: 1, WithoutSoFar: 1, Reordered: true}}
	if diff := cmp.Diff(want, report.Splits); diff != "" {
		t.Errorf("splits (-want +got):\n%s", diff)
	}
}

func TestSurveyNamesKeysThatHideEachOther(t *testing.T) {
	var nodes []*muster.Node
	for i := range 1000 {
		nodes = append(nodes, &muster.Node{ID: strconv.Itoa(i), Attributes: stringMap{
			"kind":              []string{"small", "large"}[i%2],
			"agent.address":     fmt.Sprintf("10.0.%d.%d", i/250, i%250),
			"memory.totalbytes": strconv.Itoa(8<<30 + i%7*4096),
			"kernel.name":       "linux",
		}})
	}
	want := []nodeclass.Split{
		{Key: "attr.agent.address", Values: 1000, Without: 14, WithoutSoFar: 14},
		{Key: "attr.memory.totalbytes", Values: 7, Without: 1000, WithoutSoFar: 2},
		{Key: "attr.kind", Values: 2, Without: 1000, WithoutSoFar: 1},
	}
	if diff := cmp.Diff(want, nodeclass.Survey(nodes).Splits); diff != "" {
		t.Errorf("splits (-want +got):\n%s", diff)
	}

	// Taking the report's advice leaves two classes, and memory can still be asked for.
	exact, matches := constraint.MustCompile("attr.unique.memory.totalbytes = "+strconv.Itoa(8<<30)), 0
	for _, n := range nodes {
		for _, key := range []string{"agent.address", "memory.totalbytes"} {
			n.Attributes[nodeclass.Unique(key)] = n.Attributes[key]
			delete(n.Attributes, key)
		}
		if exact.Match(n) {
			matches++
		}
	}
	if classes := len(nodeclass.Survey(nodes).Classes); classes != 2 || matches != 143 || !exact.Escapes() {
		t.Errorf("%d classes and %d exact matches, want 2 and 143 from a program that escapes", classes, matches)
	}
}

// classesWithout is the plain twin of Survey's counts: it removes the keys and
// classes the nodes again.
func classesWithout(nodes []*muster.Node, splits []nodeclass.Split) int {
	ids := map[nodeclass.ID]bool{}
	for _, n := range nodes {
		n = n.Clone()
		for _, s := range splits {
			switch space, key, _ := strings.Cut(s.Key, "."); space {
			case "attr":
				delete(n.Attributes, key)
			case "meta":
				delete(n.Meta, key)
			default:
				n.Pool = ""
			}
		}
		ids[nodeclass.Of(n)] = true
	}
	return len(ids)
}

func TestSurveyEqualsRemovingTheKeys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SliceOfN(anyNode(), 1, 30).Draw(t, "nodes")
		for _, n := range nodes {
			n.Devices = nil
		}
		splits := nodeclass.Survey(nodes).Splits
		for i, s := range splits {
			if alone, soFar := classesWithout(nodes, splits[i:i+1]), classesWithout(nodes, splits[:i+1]); s.Without != alone || s.WithoutSoFar != soFar {
				t.Fatalf("%+v, want %d without it and %d so far", s, alone, soFar)
			}
		}
		if left := classesWithout(nodes, splits); left != 1 {
			t.Fatalf("%d classes are left without all of %+v", left, splits)
		}
	})
}

func TestSurveyAndDiffAgreeWithOf(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SliceOfN(anyNode(), 0, 12).Draw(t, "nodes")
		for _, a := range nodes {
			for _, b := range nodes {
				if diffs := nodeclass.Diff(a, b); (len(diffs) == 0) != (nodeclass.Of(a) == nodeclass.Of(b)) {
					t.Fatalf("Diff gives %v for the classes %s and %s", diffs, nodeclass.Of(a), nodeclass.Of(b))
				}
			}
		}
		report := nodeclass.Survey(nodes)
		if !slices.IsSortedFunc(report.Classes, func(a, b nodeclass.Class) int { return len(b.Nodes) - len(a.Nodes) }) {
			t.Fatalf("not the largest first: %v", report.Classes)
		}
		if diff := cmp.Diff(report, nodeclass.Survey(rapid.Permutation(nodes).Draw(t, "order")), cmp.Comparer(func(a, b nodeclass.ID) bool { return a == b })); diff != "" {
			t.Fatalf("the order of the nodes matters:\n%s", diff)
		}
	})
}

func TestDifferenceText(t *testing.T) {
	t4 := func(memory muster.Value) muster.Device {
		return muster.Device{Vendor: "nvidia", Type: "gpu", Model: "T4", Attributes: map[string]muster.Value{"memory": memory}}
	}
	a := &muster.Node{Meta: stringMap{"note": "\x1b[2J", "tags": "a,b", "pad": "x "}, Devices: []muster.Device{t4(muster.IntValue(16, "GiB"))}}
	b := &muster.Node{Pool: "gpu", Meta: stringMap{"tags": "b,a", "pad": "x"}, Devices: slices.Repeat([]muster.Device{t4(muster.FloatValue(16, "GiB"))}, 2)}
	var got []string
	for _, d := range nodeclass.Diff(a, b) {
		got = append(got, d.String())
	}
	want := []string{
		`device("nvidia/gpu/T4")#2: (not set) against present`,
		`device("nvidia/gpu/T4")#2.memory: (not set) against 16.0 GiB`,
		`device("nvidia/gpu/T4").memory: 16 GiB against 16.0 GiB`,
		`meta.note: \x1b[2J against (not set)`,
		`meta.pad: "x " against x`,
		`meta.tags: the same items in another order`,
		`node.pool: "" against gpu`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestReportJSONIsStable(t *testing.T) {
	a, b := &muster.Node{ID: "a", Meta: stringMap{"k": "x,y"}}, &muster.Node{ID: "b", Meta: stringMap{"k": "y,x"}}
	report := nodeclass.Survey([]*muster.Node{a, a, b})
	got, err := json.Marshal([]any{report, nodeclass.Survey(nil), nodeclass.Diff(a, b), nodeclass.Diff(a, nil), nodeclass.Diff(nil, a)})
	want := fmt.Sprintf(`[{"nodes":3,"classes":[{"id":"%s","nodes":["a","a"]},{"id":"%s","nodes":["b"]}],`, nodeclass.Of(a), nodeclass.Of(b)) +
		`"splits":[{"key":"meta.k","values":2,"without":1,"without_so_far":1,"reordered":true}]},{"nodes":0,"classes":[],"splits":[]},` +
		`[{"key":"meta.k","a":"x,y","b":"y,x","reordered":true}],[{"key":"meta.k","a":"x,y","b":"","absent_b":true}],[{"key":"meta.k","a":"","b":"x,y","absent_a":true}]]`
	if err != nil || string(got) != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}
