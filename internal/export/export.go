// Package export holds what the readers of other systems' files share: telling
// what an object is, and collecting nodes.
package export

import (
	"fmt"
	"regexp"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/jsondoc"
)

// A System is the program whose notation an object is in.
type System int

// The systems. The zero System is none of them.
const (
	Muster System = iota + 1
	Nomad
	Kubernetes
	Spec // our documents of desired and current state, and ORBOS's
)

// A Kind is what an object is. The zero Kind is unknown.
type Kind struct {
	System System
	// Name is a word such as "node", or the kind that the object states.
	Name string
}

// The kinds that are not Kubernetes'.
var (
	MusterNode     = Kind{Muster, "node"}
	MusterWorkload = Kind{Muster, "workload"}
	NomadNode      = Kind{Nomad, "node"}
	NomadJob       = Kind{Nomad, "job"}
)

// KindOf tells what v is by its keys as they are written. Case matters: a
// Nomad node and one of ours differ in little else.
func KindOf(v jsondoc.Value) Kind {
	members := v.Members()
	has := func(keys ...string) bool {
		for _, key := range keys {
			if _, ok := members[key]; ok {
				return true
			}
		}
		return false
	}
	switch {
	case has("kind", "apiVersion", "metadata"):
		var kind jsondoc.Text
		if members["kind"].Decode(&kind) != nil || kind == "" {
			kind = "object"
		}
		if has("version") && !has("apiVersion", "metadata") {
			return Kind{Spec, string(kind)}
		}
		return Kind{Kubernetes, string(kind)}
	case has("Job", "TaskGroups", "JobSummary"), members["job"].IsObject():
		return NomadJob
	case has("Attributes", "NodeClass", "Datacenter", "NodeResources"), has("ID") && has("Meta"):
		return NomadNode
	case has("id", "attributes", "meta"):
		return MusterNode
	case has("job", "group", "count", "ready", "datacenters", "pool", "constraints", "tolerations",
		"distinct", "affinities", "spreads", "scoring", "unjudged"):
		return MusterWorkload
	}
	return Kind{}
}

// String returns the kind with its article, as in "a Nomad job".
func (k Kind) String() string {
	switch k.System {
	case Muster:
		return "a muster " + k.Name
	case Nomad:
		return "a Nomad " + k.Name
	case Kubernetes:
		quoted := fmt.Sprintf("%.60q", k.Name)
		return "a Kubernetes " + quoted[1:len(quoted)-1]
	case Spec:
		return fmt.Sprintf("a spec document of kind %.60q", k.Name)
	}
	return "an object of no known kind"
}

// WrongKind returns the error for finding v in place of want.
func WrongKind(v jsondoc.Value, want string) error {
	return v.Errorf("", "found %s, want %s", KindOf(v), want)
}

// Nodes converts each object, and refuses two nodes with one ID. The ID is the
// field at idPath.
func Nodes(objects []jsondoc.Value, idPath string, convert func(jsondoc.Value) (*muster.Node, error)) ([]*muster.Node, error) {
	nodes := make([]*muster.Node, len(objects))
	first := make(map[string]int, len(objects))
	for i, v := range objects {
		n, err := convert(v)
		if err != nil {
			return nil, err
		}
		if n.ID == "" {
			return nil, v.Errorf(idPath, "missing; it is the node's ID")
		}
		if j, seen := first[n.ID]; seen {
			return nil, v.Errorf(idPath, "duplicate node ID %q, first used by the node at line %d", n.ID, objects[j].Line())
		}
		nodes[i], first[n.ID] = n, i
	}
	return nodes, nil
}

// hclJob is the first block of a job file, after any comments.
var hclJob = regexp.MustCompile(`\A(?:\s|(?:#|//).*\n|/\*(?s:.*?)\*/)*(?:(?:job|variable)[ \t]+"?[^"\s]+"?|variables|locals)[ \t]*\{`)

// RefuseHCL returns an error if data is a Nomad job in HCL.
func RefuseHCL(data []byte) error {
	if !hclJob.Match(data) {
		return nil
	}
	return &muster.FieldError{Reason: "this is a Nomad job in HCL; turn it into JSON with\n  nomad job run -output FILE > job.json"}
}

// CheckTaints refuses the taints at path under v that Kubernetes would. One with
// a misspelled effect would otherwise repel nothing, and nobody would know.
func CheckTaints(v jsondoc.Value, path string, taints []muster.Taint) error {
	seen := map[muster.Taint]bool{}
	for i, t := range taints {
		t.Value = ""
		switch {
		case t.Key == "":
			return v.Errorf(fmt.Sprintf("%s[%d].key", path, i), "missing")
		case !IsEffect(t.Effect):
			return v.Errorf(fmt.Sprintf("%s[%d].effect", path, i), "%.60q is not an effect; %s", t.Effect, Effects)
		case seen[t]:
			return v.Errorf(fmt.Sprintf("%s[%d]", path, i), "a second taint with the key %.60q and the effect %s", t.Key, t.Effect)
		}
		seen[t] = true
	}
	return nil
}

// Effects is the cure for a wrong effect.
const Effects = "use NoSchedule, PreferNoSchedule or NoExecute"

// IsEffect reports whether e is one of the three effects.
func IsEffect(e muster.TaintEffect) bool {
	return e == muster.NoSchedule || e == muster.PreferNoSchedule || e == muster.NoExecute
}
