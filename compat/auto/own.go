package auto

import (
	"reflect"
	"strings"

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
	ID         jsondoc.Text                                `json:"id"`
	Name       jsondoc.Text                                `json:"name"`
	Datacenter jsondoc.Text                                `json:"datacenter"`
	Class      jsondoc.Text                                `json:"class"`
	Pool       jsondoc.Text                                `json:"pool"`
	Attributes map[string]jsondoc.Text                     `json:"attributes"`
	Meta       map[string]jsondoc.Text                     `json:"meta"`
	Links      map[string]jsondoc.Text                     `json:"links"`
	Devices    []typedDevice                               `json:"devices"`
	Taints     []struct{ Key, Value, Effect jsondoc.Text } `json:"taints"`
}

type typedDevice struct {
	Vendor, Type, Model jsondoc.Text
	Attributes          map[string]typedValue
	Instances           []struct {
		muster.DeviceInstance
		ID jsondoc.Text `json:"id"`
	}
}

func (t typedDevice) convert() muster.Device {
	d := muster.Device{Vendor: string(t.Vendor), Type: string(t.Type), Model: string(t.Model)}
	if t.Attributes != nil {
		d.Attributes = make(map[string]muster.Value, len(t.Attributes))
	}
	for key, value := range t.Attributes {
		d.Attributes[key] = value.Value
	}
	for _, in := range t.Instances {
		in.DeviceInstance.ID = string(in.ID)
		d.Instances = append(d.Instances, in.DeviceInstance)
	}
	return d
}

// A typedValue is a device's attribute whose fault has a place.
type typedValue struct{ muster.Value }

// UnmarshalJSON implements [json.Unmarshaler].
func (t *typedValue) UnmarshalJSON(raw []byte) error {
	if t.Value.UnmarshalJSON(raw) != nil {
		return jsondoc.Mismatch(raw, `an object such as {"int": 16, "unit": "GiB"}, `+
			`with one of "int", "float", "string" and "bool", and a unit only with a number`)
	}
	return nil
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
	for _, d := range t.Devices {
		n.Devices = append(n.Devices, d.convert())
	}
	for _, taint := range t.Taints {
		n.Taints = append(n.Taints, muster.Taint{Key: string(taint.Key), Value: string(taint.Value), Effect: muster.TaintEffect(taint.Effect)})
	}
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

// checkKeys refuses an object that is not a node of ours, and an unknown key
// unless it may come from a later release: it is like no known one, and the node
// has attributes or meta, as every release writes both.
func checkKeys(v jsondoc.Value) error {
	vetted, written := false, false
	for u := range v.Unknowns(reflect.TypeFor[muster.Node]()) {
		if !vetted {
			if export.KindOf(v) != export.MusterNode {
				return export.WrongKind(v, export.MusterNode.String())
			}
			members := v.Members()
			_, hasAttributes := members["attributes"]
			_, hasMeta := members["meta"]
			vetted, written = true, hasAttributes || hasMeta
		}
		// Among short words, such as "os" and "id", likeness is chance.
		if near, ok := show.Nearest(u.Key, u.Known); ok && (len(u.Key) > 4 || strings.EqualFold(u.Key, near)) {
			return u.Errorf("", "an unknown key; did you mean %q?", near)
		}
		if !written {
			return u.Errorf("", "an unknown key in a muster node; the keys here are %s", strings.Join(u.Known, ", "))
		}
	}
	return nil
}
