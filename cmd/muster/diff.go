package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/muster/muster/compat/orbos"
	"github.com/muster/muster/internal/show"
	"github.com/muster/muster/spec"
	"github.com/muster/muster/spec/specfile"
)

func diffCommand() command {
	return command{
		name:    "diff",
		usage:   "[flags] DESIRED [CURRENT]",
		summary: "Show how nodes differ from their specs, and what each agent would do next",
		examples: `
  muster diff docs/samples/desired.yaml docs/samples/current.yaml
  muster diff --node web-1 --secret '*.env.*' desired.yaml current.yaml
  muster diff node-agents-desired.yml node-agents-current.yml    # ORBOS's files
  cat desired.json current.json | muster diff --json -           # one stream with both

The exit status is 0 if every node is known to be as desired, and otherwise 1.`,
		setup: func(flags *pflag.FlagSet) action {
			var d differ
			flags.StringArrayVar(&d.nodes, "node", nil, "compare only the node with this `ID`; may be repeated")
			flags.StringArrayVar(&d.secrets, "secret", nil,
				"hide the values of changes whose path, text or argument matches this `PATTERN`; may be repeated")
			flags.BoolVar(&d.json, "json", false, "print JSON")
			return d.run
		},
	}
}

type differ struct {
	nodes, secrets []string
	json           bool
}

// A nodeDiff is one node's part of the output.
type nodeDiff struct {
	spec.Drift
	Converged bool        `json:"converged"`
	Next      spec.Action `json:"next"`
	Reason    string      `json:"reason"`
}

func (d *differ) run(_ context.Context, con *console, args []string) (status, error) {
	want, got, err := readDiffFiles(con, args)
	if err != nil {
		return statusError, err
	}
	want.Rules.Secrets = append(want.Rules.Secrets, d.secrets...)
	if want.Nodes, err = d.chosen(want.Nodes); err != nil {
		return statusError, err
	}
	specs, reports := map[string]*spec.Desired{}, map[string]*spec.Current{}
	for i := range want.Nodes {
		specs[want.Nodes[i].ID] = &want.Nodes[i]
	}
	for i := range got.Nodes {
		reports[got.Nodes[i].ID] = &got.Nodes[i]
	}

	st, diffs := statusYes, []nodeDiff{}
	for _, drift := range spec.DiffCluster(want, got) {
		next := spec.Next(specs[drift.ID], reports[drift.ID], &want.Rules)
		diffs = append(diffs, nodeDiff{drift, drift.Converged(), next.Action, next.Reason})
		if !drift.Converged() {
			st = statusNo
		}
	}
	if d.json {
		return st, con.printJSON(struct {
			Converged bool       `json:"converged"`
			Nodes     []nodeDiff `json:"nodes"`
		}{st == statusYes, diffs})
	}
	for _, n := range diffs {
		if !n.Converged {
			printNodeDiff(con, n, specs[n.ID], reports[n.ID])
		}
	}
	printDiffSummary(con, diffs)
	return st, nil
}

func (d *differ) chosen(nodes []spec.Desired) ([]spec.Desired, error) {
	if len(d.nodes) == 0 {
		return nodes, nil
	}
	ids := make([]string, len(nodes))
	for i := range nodes {
		ids[i] = nodes[i].ID
	}
	for _, id := range d.nodes {
		if slices.Contains(ids, id) {
			continue
		}
		if near, ok := show.Nearest(id, ids); ok {
			return nil, fmt.Errorf("no desired node has the ID %q; did you mean %q?", id, near)
		}
		return nil, fmt.Errorf("no desired node has the ID %q", id)
	}
	return slices.DeleteFunc(nodes, func(n spec.Desired) bool { return !slices.Contains(d.nodes, n.ID) }), nil
}

func readDiffFiles(con *console, args []string) (want *spec.DesiredCluster, got *spec.CurrentCluster, err error) {
	switch len(args) {
	case 1:
		got, err = readFile(con, args[0], func(r io.Reader) (*spec.CurrentCluster, error) {
			var again bytes.Buffer
			if want, err = readDesiredOrORBOS(io.TeeReader(r, &again)); err != nil {
				return nil, err
			}
			if got, err = readCurrentOrORBOS(&again); err != nil {
				return nil, fmt.Errorf("%w\nas the only file, it must hold the current state too", err)
			}
			return got, nil
		})
	case 2:
		if want, err = readFile(con, args[0], readDesiredOrORBOS); err == nil {
			got, err = readFile(con, args[1], readCurrentOrORBOS)
		}
	default:
		err = errors.New("give a file of desired state and a file of current state; see muster diff --help")
	}
	return want, got, err
}

func readDesiredOrORBOS(r io.Reader) (*spec.DesiredCluster, error) {
	return oursOrORBOS(r, specfile.ReadDesired, orbos.ReadDesired)
}

func readCurrentOrORBOS(r io.Reader) (*spec.CurrentCluster, error) {
	return oursOrORBOS(r, specfile.ReadCurrent, orbos.ReadCurrent)
}

func oursOrORBOS[T any](r io.Reader, ours func(io.Reader) (*T, error), theirs func(io.Reader) (*T, orbos.Shape, error)) (*T, error) {
	var again bytes.Buffer
	v, err := ours(io.TeeReader(r, &again))
	if wrong, ok := errors.AsType[*specfile.KindError](err); ok && wrong.Kind == orbos.Kind {
		v, _, err = theirs(&again)
	}
	return v, err
}

func printNodeDiff(con *console, n nodeDiff, want *spec.Desired, got *spec.Current) {
	con.printf("%s\n", show.Safe(n.ID))
	if got == nil {
		con.printf("  ? the node has no report\n\n")
		return
	}
	if n.OtherCommit {
		con.printf("  ! commit: %q -> %q\n", got.Commit, want.Commit)
	}
	if n.Reboot {
		const layout = "2006-01-02 15:04:05 UTC"
		con.printf("  ! reboot: requested %s, last booted %s\n",
			want.RebootRequested.UTC().Format(layout), got.Booted.UTC().Format(layout))
	}
	for _, c := range n.Changes {
		con.printf("  %s\n", c)
		for line := range strings.Lines(c.LineDiff()) {
			if c.Kind == spec.PackageConfig {
				// These blanks mean nothing, so they need no escape to be seen.
				line = strings.TrimRight(strings.ReplaceAll(line, "\t", "    "), " \r\n")
			}
			con.printf("      %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
	for _, part := range n.Unknown {
		if part == spec.PartRegistration && got.Registration != nil {
			con.printf("  ? %s: the node is not registered\n", part)
		} else {
			con.printf("  ? %s: unknown\n", part)
		}
	}
	con.printf("  next: %s (%s)\n\n", n.Next, n.Reason)
}

func printDiffSummary(con *console, diffs []nodeDiff) {
	var converged, drifted int
	ops := map[spec.Op]int{}
	for _, n := range diffs {
		if n.Converged {
			converged++
		} else if n.OtherCommit || n.Reboot || len(n.Changes) > 0 {
			drifted++
		}
		for _, c := range n.Changes {
			ops[c.Op]++
		}
	}
	con.printf("Nodes: %d as desired, %d drifted, %d unknown.\n", converged, drifted, len(diffs)-converged-drifted)
	if len(ops) > 0 {
		con.printf("Changes: %d to add, %d to update, %d to remove.\n", ops[spec.Add], ops[spec.Update], ops[spec.Remove])
	}
}
