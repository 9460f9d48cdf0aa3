package spec

import (
	"fmt"
	"slices"

	"github.com/muster/muster/internal/show"
)

// A Decision is what an agent does in one pass. The zero Decision has no action,
// and asks for nothing.
type Decision struct {
	Action Action `json:"action"`
	// Ready is what the agent publishes as [Current.Ready] before it acts.
	Ready bool `json:"ready"`
	// Changes are for [DoChanges]. Make them in order, and stop at the first
	// that fails: the next pass finds what is left.
	Changes []Change `json:"changes,omitempty"`
	// Reason says why, to a person.
	Reason string `json:"reason"`
}

// An Action is the kind of a [Decision].
type Action string

// The actions.
const (
	DoNothing Action = "nothing" // there is nothing to do
	DoWait    Action = "wait"    // there may be, but not now; ask again later
	DoReboot  Action = "reboot"
	DoChanges Action = "change"
)

// String returns the action and the reason.
func (d Decision) String() string { return string(d.Action) + ": " + d.Reason }

// Next returns what the agent that observed got should do. It keeps no state:
// got.Ready must be what the agent last published. The first rule that applies
// decides:
//
//  1. With no spec, do nothing. With a spec for another build of the agent, or
//     for a node that is unreachable, wait. Readiness stays as it is.
//  2. If a reboot is due, reboot, or wait if changes are not allowed.
//  3. If a managed part is unknown, wait. The registration is an exception,
//     since a node may have to be ready before it can register.
//  4. With no drift, do nothing, and be ready.
//  5. If the node is still ready, wait one pass, so that others see it is not.
//  6. If changes are not allowed, wait.
//  7. Make the changes of [Diff], except those to a service that has a blocked
//     one. If none are left, wait.
//
// Next knows no budget: agents that get a new spec together act together. Package
// rollout says how to release one a few nodes at a time.
//
// Next costs one Diff. A nil got or rules counts as a zero one.
func Next(want *Desired, got *Current, rules *Rules) Decision {
	if got == nil {
		got = &Current{}
	}
	if want == nil {
		return Decision{Action: DoNothing, Ready: got.Ready, Reason: "the node has no spec"}
	}
	drift := Diff(want, got, rules)
	switch {
	case got.Unreachable:
		return Decision{Action: DoWait, Ready: got.Ready, Reason: "the node is unreachable"}
	case drift.OtherCommit:
		return Decision{Action: DoWait, Ready: got.Ready, Reason: fmt.Sprintf(
			"the agent is at commit %s, and the spec is for %s", show.Safe(got.Commit), show.Safe(want.Commit))}
	case slices.Contains(drift.Unknown, PartCommit):
		return Decision{Action: DoWait, Ready: got.Ready, Reason: "the agent's commit is unknown"}
	case drift.Reboot && want.ChangesAllowed:
		return Decision{Action: DoReboot, Reason: "a reboot was requested after the last boot"}
	case drift.Reboot:
		return Decision{Action: DoWait, Reason: "a reboot is due, and changes are not allowed"}
	case len(drift.Unknown) > 0 && drift.Unknown[0] != PartRegistration:
		return Decision{Action: DoWait, Reason: "the report does not cover " + string(drift.Unknown[0])}
	case len(drift.Changes) == 0:
		return Decision{Action: DoNothing, Ready: true, Reason: "the node has no drift"}
	case got.Ready:
		return Decision{Action: DoWait, Reason: "the node has drifted, and must first stop being ready"}
	case !want.ChangesAllowed:
		return Decision{Action: DoWait, Reason: "the node has drifted, and changes are not allowed"}
	}

	blocked, first := map[string]bool{}, ""
	for _, c := range slices.Backward(drift.Changes) {
		if c.Blocked {
			blocked[c.Name], first = true, c.Path()
		}
	}
	free := slices.DeleteFunc(drift.Changes, func(c Change) bool {
		return c.Kind.Part() == PartServices && blocked[c.Name]
	})
	if len(free) == 0 {
		return Decision{Action: DoWait, Reason: "a restart cannot change " + show.Safe(first)}
	}
	return Decision{Action: DoChanges, Changes: free, Reason: "the node has drifted"}
}
