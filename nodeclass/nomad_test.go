package nodeclass_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/nomad"
	"github.com/muster/muster/nodeclass"
)

func readFile(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func readNodes(tb testing.TB, data []byte) []*muster.Node {
	tb.Helper()
	nodes, err := nomad.ReadNodes(bytes.NewReader(data))
	if err != nil || len(nodes) == 0 {
		tb.Fatalf("read %d nodes: %v", len(nodes), err)
	}
	return nodes
}

func TestReferenceNomadIDs(t *testing.T) {
	cases := 0
	for dec := json.NewDecoder(bytes.NewReader(readFile(t, "testdata/classes.jsonl"))); dec.More(); cases++ {
		var c struct {
			Node   json.RawMessage `json:"node"`
			Before string          `json:"class_1_5"`
			After  string          `json:"class_1_6"`
		}
		if err := dec.Decode(&c); err != nil {
			t.Fatal(err)
		}
		read := readNodes(t, c.Node)[0]
		stored, err := json.Marshal(read)
		if err != nil {
			t.Fatal(err)
		}
		var restored muster.Node
		if err := json.Unmarshal(stored, &restored); err != nil {
			t.Fatal(err)
		}
		for _, n := range []*muster.Node{read, &restored} {
			if got := nodeclass.NomadIDBeforePools(n); got != c.Before {
				t.Errorf("NomadIDBeforePools(%s) = %s, want %s", n.ID, got, c.Before)
			}
			if got := nodeclass.NomadID(n); got != c.After {
				t.Errorf("NomadID(%s) = %s, want %s", n.ID, got, c.After)
			}
		}
	}
	if cases == 0 {
		t.Fatal("the file has no cases")
	}
}

func TestNomadIDTellsNoResourcesFromAny(t *testing.T) {
	none := nodeclass.NomadID(nil)
	for _, tt := range []struct {
		name      string
		resources muster.Resources
		wantNone  bool
	}{
		{"zero", muster.Resources{}, true},
		{"empty lists", muster.Resources{Networks: []muster.Network{}, Reserved: muster.Reserved{Cores: []int{}}}, true},
		{"reported", muster.Resources{Reported: true}, false},
		{"a figure", muster.Resources{Cores: 2}, false},
		{"a nested figure", muster.Resources{Reserved: muster.Reserved{Cores: []int{0}}}, false},
	} {
		if got := nodeclass.NomadID(&muster.Node{Resources: tt.resources}) == none; got != tt.wantNone {
			t.Errorf("%s: counts as no resources = %t, want %t", tt.name, got, tt.wantNone)
		}
	}
	if nodeclass.NomadIDBeforePools(nil) != nodeclass.NomadIDBeforePools(&muster.Node{Pool: "gpu"}) {
		t.Error("the pool changed an ID from before pools")
	}
}
