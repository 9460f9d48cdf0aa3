package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/muster/muster/spec"
)

const (
	diffDesired = "../../docs/samples/desired.yaml"
	diffCurrent = "../../docs/samples/current.yaml"
	diffORBOS   = "../../compat/orbos/testdata/"
)

func TestDiff(t *testing.T) {
	both := func(desired, current string) string {
		return "kind: Desired\nversion: 1\nnodes: [" + desired + "]\n---\nkind: Current\nversion: 1\nnodes: [" + current + "]\n"
	}
	for _, tt := range []struct {
		name, stdin string
		args        []string
		status      status
		want        string
	}{
		{"no drift", "", []string{"--node", "web-1", diffDesired, diffCurrent}, statusYes, "Nodes: 1 as desired, 0 drifted, 0 unknown.\n"},
		{"drift", "", []string{diffDesired, diffCurrent}, statusNo, "Changes: 2 to add, 4 to update, 2 to remove.\n"},
		{"a secret by flag", "", []string{"--secret", "*.conf", diffDesired, diffCurrent}, statusNo, "nginx.conf: (secret)\n  next: "},
		{"no report is not converged", both("{id: a, commit: c}", ""), []string{"-"}, statusNo,
			"a\n  ? the node has no report\n\nNodes: 0 as desired, 0 drifted, 1 unknown.\n"},
		{"not registered", both("{id: a, labels: {k: v}}", "{id: a, registration: {missing: true}}"), []string{"-"}, statusNo,
			"? registration: the node is not registered\n"},
		{"control characters", both(`{id: "a\nb", software: {p: {config: {f: "\e[2J\nx"}}}}`, `{id: "a\nb", software: {}}`), []string{"-"}, statusNo,
			"a\\nb\n  + software.p.config.f: (2 lines)\n      @@ -0,0 +1,2 @@\n      +\\x1b[2J\n"},
		{"ORBOS, flat", "", []string{diffORBOS + "older/node-agents-desired.yml", diffORBOS + "older/node-agents-current.yml"}, statusNo,
			"+ firewall.default.ports: "},
		{"ORBOS, zoned", "", []string{diffORBOS + "head/node-agents-desired.yml", diffORBOS + "head/node-agents-current.yml"}, statusNo,
			"! commit: "},
		{"no files", "", nil, statusError, "give a file of desired state"},
		{"half of one file", "", []string{diffDesired}, statusError, "it must hold the current state too"},
		{"swapped", "", []string{diffCurrent, diffDesired}, statusError, `current.yaml: line 2, column 7: the file is of kind "Current", want "Desired"`},
		{"empty", "", []string{"-"}, statusError, "standard input: the file is empty"},
		{"a misspelt node", "", []string{"--node", "wbe-1", diffDesired, diffCurrent}, statusError, `did you mean "web-1"?`},
		{"an unknown node", "", []string{"--node", "zzzzzzzzzz", diffDesired, diffCurrent}, statusError, `no desired node has the ID "zzzzzzzzzz"`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := runMuster(t, tt.stdin, append([]string{"diff"}, tt.args...)...)
			shown, silent := got.stdout, got.stderr
			if tt.status == statusError {
				shown, silent = silent, shown
			}
			if got.status != tt.status || !strings.Contains(shown, tt.want) || silent != "" {
				t.Errorf("got %+v\nwant status %d and %q", got, tt.status, tt.want)
			}
		})
	}
}

func TestDiffJSON(t *testing.T) {
	current, err := os.ReadFile(diffCurrent)
	if err != nil {
		t.Fatal(err)
	}
	got := runMuster(t, string(current), "diff", "--json", diffDesired, "-")
	var out struct {
		Converged bool
		Nodes     []nodeDiff
	}
	if err := json.Unmarshal([]byte(got.stdout), &out); err != nil || got.status != statusNo || out.Converged || len(out.Nodes) != 4 {
		t.Fatalf("got %+v, %v", got, err)
	}
	if n := out.Nodes[0]; n.ID != "store-1" || n.Next != spec.DoWait || n.Changes[0].New.Text != "registry.example/store:3.6" || !out.Nodes[2].Converged {
		t.Errorf("got %+v", out)
	}
	if strings.Contains(got.stdout, "invented-") || !strings.Contains(got.stdout, `"diff": "@@ -1,5 +1,5 @@`) {
		t.Errorf("want no secret, and a line diff, in:\n%s", got.stdout)
	}
}
