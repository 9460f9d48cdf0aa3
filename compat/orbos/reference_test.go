package orbos_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/compat/orbos"
	"github.com/muster/muster/spec"
)

func shapes() map[string]orbos.Shape {
	return map[string]orbos.Shape{"older": orbos.Flat, "head": orbos.Zoned}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

type referenceCase struct {
	ID, Op, Shape, Note   string
	A, B, Upstream, Right json.RawMessage
	ForceKernel           bool  `json:"force_kernel"`
	RangeAware            *bool `json:"range_aware"`
}

func TestReferenceCases(t *testing.T) {
	ran := 0
	for line := range bytes.Lines(readFile(t, "cases.jsonl")) {
		var c referenceCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		before := ran
		for name, shape := range shapes() {
			if c.Shape == name || c.Shape == "both" {
				ran++
				t.Run(c.ID+"/"+name, func(t *testing.T) { c.check(t, shape) })
			}
		}
		if ran == before {
			t.Errorf("%s has the unknown shape %q", c.ID, c.Shape)
		}
	}
	if ran == 0 {
		t.Fatal("no cases")
	}
}

// check sends each input through the readers, as the part of a node's entry.
func (c referenceCase) check(t *testing.T, shape orbos.Shape) {
	sign := map[orbos.Shape]string{orbos.Zoned: `"networking": null,`}[shape]
	const header = `{"kind": "` + orbos.Kind + `", "version": "v0", `
	desired := func(format string, part json.RawMessage) spec.Desired {
		got, gotShape, err := orbos.ReadDesired(strings.NewReader(header + `"spec": {"nodeagents": {"n": {` + sign + fmt.Sprintf(format, part) + "}}}}"))
		if err != nil || gotShape != shape {
			t.Fatalf("reading %s: shape %q, %v", part, gotShape, err)
		}
		return got.Nodes[0]
	}
	software := func(part json.RawMessage) spec.Software { return desired(`"software": %s`, part).Software }
	firewall := func(part json.RawMessage) spec.Firewall { return desired(`"firewall": %s`, part).Firewall }

	answer := c.Upstream
	if c.Right != nil {
		answer = c.Right
	}
	var want, got any = string(answer) == "true", nil
	switch c.Op {
	case "package_equal":
		const nginx = `"software": {"nginx": %s}`
		a, b := desired(nginx, c.A), desired(nginx, c.B)
		got = a.Software[spec.Nginx].Equal(b.Software[spec.Nginx])
		if drift := spec.Diff(&a, &spec.Current{Software: b.Software}, nil); len(a.Software) > 0 && drift.Converged() != got {
			t.Errorf("Equal is %t, but Diff gives %v", got, drift)
		}
	case "software_merge":
		merged := software(c.A).Merge(software(c.B))
		if shape == orbos.Zoned {
			merged, _ = orbos.MergeSoftware(software(c.A), software(c.B), c.ForceKernel)
		}
		want, got = exactSoftware(software(answer)), exactSoftware(merged)
	case "firewall_merge":
		want, got = map[string]spec.Zone(firewall(answer)), map[string]spec.Zone(firewall(c.A).Merge(firewall(c.B)))
	case "firewall_contains":
		got = firewall(c.A).Contains(firewall(c.B))
	case "firewall_is_contained_in":
		report, _, err := orbos.ReadCurrent(strings.NewReader(header + `"current": {"n": {` + sign + `"open": ` + string(c.B) + "}}}"))
		if err != nil {
			t.Fatal(err)
		}
		got = firewall(c.A).ContainedIn(report.Nodes[0].Firewall)
		covered := want
		if c.RangeAware != nil {
			covered = *c.RangeAware
		}
		if firewall(c.A).CoveredBy(report.Nodes[0].Firewall) != covered {
			t.Errorf("%s: CoveredBy is not %t", c.Note, covered)
		}
	default:
		t.Fatalf("unknown op %q", c.Op)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", c.Note, diff)
	}
}

// exactSoftware sheds the Equal methods, which forgive blanks.
func exactSoftware(s spec.Software) map[string]string {
	out := map[string]string{}
	for name, p := range s {
		out[name] = fmt.Sprintf("%q %q", p.Version, p.Config)
	}
	return out
}

type findings struct {
	CommitMatches bool     `json:"commit_matches"`
	RebootPending bool     `json:"reboot_pending"`
	Software      []string `json:"software_drift_right"`
	Contained     bool     `json:"firewall_is_contained_in"`
	ToOpen        []string `json:"ports_to_open"`
	ToClose       []string `json:"ports_to_close"`
}

func TestReferenceDrift(t *testing.T) {
	for dir, shape := range shapes() {
		var recorded map[string]findings
		if err := json.Unmarshal(readFile(t, dir+"/drift.json"), &recorded); err != nil || len(recorded) == 0 {
			t.Fatalf("%s: no cases: %v", dir, err)
		}
		want, got := readCluster(t, dir, shape)
		found := map[string]findings{}
		for i, drift := range spec.DiffCluster(want, got) {
			f := findings{CommitMatches: !drift.OtherCommit, RebootPending: drift.Reboot}
			report := got.Nodes[slices.IndexFunc(got.Nodes, func(c spec.Current) bool { return c.ID == drift.ID })]
			f.Contained = !drift.Reboot && want.Nodes[i].Firewall.ContainedIn(report.Firewall)
			for _, c := range drift.Changes {
				port := c.Old.Text + c.New.Text
				if shape == orbos.Zoned {
					port = c.Name + ":" + port
				}
				switch {
				case c.Kind.Part() == spec.PartSoftware:
					f.Software = slices.Compact(append(f.Software, c.Name))
				case c.Kind == spec.ZonePort && c.Op == spec.Add:
					f.ToOpen = append(f.ToOpen, port)
				case c.Kind == spec.ZonePort:
					f.ToClose = append(f.ToClose, port)
				default:
					t.Errorf("%s/%s: unrecorded change %v", dir, drift.ID, c)
				}
			}
			if drift.Reboot != (len(drift.Unknown) > 0) {
				t.Errorf("%s/%s: unknown: %v; only a node that is to reboot goes unexamined", dir, drift.ID, drift.Unknown)
			}
			found[drift.ID] = f
		}
		if diff := cmp.Diff(recorded, found, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", dir, diff)
		}
	}
}

func readCluster(t *testing.T, dir string, shape orbos.Shape) (*spec.DesiredCluster, *spec.CurrentCluster) {
	t.Helper()
	want, wantShape, errWant := orbos.ReadDesired(bytes.NewReader(readFile(t, dir+"/node-agents-desired.yml")))
	got, gotShape, errGot := orbos.ReadCurrent(bytes.NewReader(readFile(t, dir+"/node-agents-current.yml")))
	if errWant != nil || errGot != nil || wantShape != shape || gotShape != shape || len(want.Nodes) == 0 {
		t.Fatalf("%s: %q, %v; %q, %v", dir, wantShape, errWant, gotShape, errGot)
	}
	return want, got
}

// The older YAML library folds lines and indents lists in its own way, so only
// the zoned files can come back as the same bytes.
func TestReferenceFilesAreWrittenBack(t *testing.T) {
	for dir, shape := range shapes() {
		want, got := readCluster(t, dir, shape)
		var desired, current bytes.Buffer
		if errWant, errGot := orbos.WriteDesired(&desired, want, shape), orbos.WriteCurrent(&current, got, shape); errWant != nil || errGot != nil {
			t.Fatal(errWant, errGot)
		}
		for name, written := range map[string][]byte{"desired": desired.Bytes(), "current": current.Bytes()} {
			original := readFile(t, dir+"/node-agents-"+name+".yml")
			var a, b any = string(original), string(written)
			if shape == orbos.Flat {
				a, b = nil, nil
				if errA, errB := yaml.Unmarshal(original, &a), yaml.Unmarshal(written, &b); errA != nil || errB != nil {
					t.Fatal(errA, errB)
				}
			}
			if diff := cmp.Diff(a, b); diff != "" {
				t.Errorf("%s/%s (-ORBOS +ours):\n%s", dir, name, diff)
			}
		}
	}
}
