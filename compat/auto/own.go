package auto

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster"
	"github.com/muster/muster/constraint"
	"github.com/muster/muster/internal/export"
	"github.com/muster/muster/internal/jsondoc"
	"github.com/muster/muster/internal/show"
)

// plainNode is muster.Node without its methods, so that it can be embedded.
type plainNode muster.Node

// typedNode is a node as people type it, whose text may lack its quotes.
type typedNode struct {
	plainNode
	ID         jsondoc.Text            `json:"id"`
	Name       jsondoc.Text            `json:"name"`
	Datacenter jsondoc.Text            `json:"datacenter"`
	Class      jsondoc.Text            `json:"class"`
	Pool       jsondoc.Text            `json:"pool"`
	Attributes map[string]jsondoc.Text `json:"attributes"`
	Meta       map[string]jsondoc.Text `json:"meta"`
	Links      map[string]jsondoc.Text `json:"links"`
}

func readNode(v jsondoc.Value) (*muster.Node, error) {
	if err := checkKeys(v); err != nil {
		return nil, err
	}
	var t typedNode
	if err := v.Decode(&t); err != nil {
		return nil, err
	}
	n := muster.Node(t.plainNode)
	n.ID, n.Name = string(t.ID), string(t.Name)
	n.Datacenter, n.Class, n.Pool = string(t.Datacenter), string(t.Class), string(t.Pool)
	n.Attributes, n.Meta, n.Links = jsondoc.Strings(t.Attributes), jsondoc.Strings(t.Meta), jsondoc.Strings(t.Links)
	return &n, export.CheckTaints(v, "taints", n.Taints)
}

func readRequirements(objects []jsondoc.Value) ([]constraint.Requirements, error) {
	all := make([]constraint.Requirements, len(objects))
	for i, v := range objects {
		if kind := export.KindOf(v); kind != export.MusterWorkload {
			return nil, export.WrongKind(v, export.MusterWorkload.String())
		}
		if err := v.Decode(&all[i]); err != nil {
			return nil, err
		}
		// It would be stored as {}, which says nothing of what it is.
		if stored, err := all[i].MarshalJSON(); err == nil && string(stored) == "{}" {
			return nil, v.Errorf("", "the workload has no name and asks for nothing")
		}
	}
	return all, nil
}

// checkKeys refuses an object that is not a node of ours, and a key that looks
// like a misspelling. Other keys may come from a later release.
func checkKeys(v jsondoc.Value) error {
	known := nodeKeys()
	var unknown []string
	for key := range v.Children() {
		if !slices.Contains(known, key) {
			unknown = append(unknown, key)
		}
	}
	if len(unknown) > 0 && export.KindOf(v) != export.MusterNode {
		return export.WrongKind(v, export.MusterNode.String())
	}
	for _, key := range unknown {
		// Among short words, such as "os" and "id", likeness is chance.
		if near, ok := show.Nearest(key, known); ok && (len(key) > 4 || strings.EqualFold(key, near)) {
			return v.Errorf(key, "an unknown key; did you mean %q?", near)
		}
	}
	return nil
}

var nodeKeys = sync.OnceValue(func() (keys []string) {
	for field := range reflect.TypeFor[muster.Node]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	return keys
})
