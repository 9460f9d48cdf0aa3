package nodeclass

import (
	"reflect"
	"strconv"

	"github.com/mitchellh/hashstructure/v2"

	"github.com/muster/muster"
)

const nomadPrefix = "v1:"

// NomadID returns the ComputedClass that Nomad 1.6 and later gives n, such as
// "v1:308323213730831824". It covers what [Of] covers, with Nomad's quirks: it
// has 64 bits, the order of devices matters, and a node that reports no
// resources at all differs from one that reports any. A node with zero
// Resources and no devices is taken to report none.
//
// The pool is hashed as given, whereas a Nomad server first turns an empty one
// into "default". NomadID uses reflection and is many times slower than Of.
func NomadID(n *muster.Node) string {
	if n == nil {
		n = &muster.Node{}
	}
	// The names of the types and of their fields are part of the hash.
	type Node struct {
		Datacenter, NodeClass, NodePool string
		Attributes, Meta                map[string]string
		NodeResources                   any
	}
	return nomadHash(Node{n.Datacenter, n.Class, n.Pool, covered(n.Attributes), covered(n.Meta), nomadResources(n)})
}

// NomadIDBeforePools is [NomadID] for Nomad 1.5 and earlier, which has no node
// pools. The two differ even for a node with no pool.
func NomadIDBeforePools(n *muster.Node) string {
	if n == nil {
		n = &muster.Node{}
	}
	type Node struct {
		Datacenter, NodeClass string
		Attributes, Meta      map[string]string
		NodeResources         any
	}
	return nomadHash(Node{n.Datacenter, n.Class, covered(n.Attributes), covered(n.Meta), nomadResources(n)})
}

func nomadHash(node any) string {
	// Hash fails only on kinds such as channels, and the mirrors hold none.
	h, _ := hashstructure.Hash(node, hashstructure.FormatV1, nil)
	return nomadPrefix + strconv.FormatUint(h, 10)
}

// nomadResources mirrors the hashed part of Nomad's NodeResources.
func nomadResources(n *muster.Node) any {
	type Attribute struct {
		Float  *float64
		Int    *int64
		String *string
		Bool   *bool
		Unit   string
	}
	type NodeDeviceResource struct {
		Vendor, Type, Name string
		Attributes         map[string]Attribute
	}
	type NodeResources struct{ Devices []NodeDeviceResource }

	if len(n.Devices) == 0 && empty(reflect.ValueOf(n.Resources)) {
		return (*NodeResources)(nil)
	}
	var r NodeResources
	for _, d := range n.Devices {
		attributes := map[string]Attribute{}
		for key, v := range covered(d.Attributes) {
			attributes[key] = Attribute{orNil(v.Float()), orNil(v.Int()), orNil(v.Text()), orNil(v.Bool()), v.Unit()}
		}
		r.Devices = append(r.Devices, NodeDeviceResource{d.Vendor, d.Type, d.Model, attributes})
	}
	return r
}

// empty is like IsZero, but holds for empty maps and slices too, which become
// nil on the way through JSON.
func empty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Map, reflect.Slice:
		return v.Len() == 0
	case reflect.Struct:
		for i := range v.NumField() {
			if !empty(v.Field(i)) {
				return false
			}
		}
		return true
	default:
		return v.IsZero()
	}
}

func orNil[T any](v T, ok bool) *T {
	if !ok {
		return nil
	}
	return &v
}

// covered returns the entries of m outside the unique namespace.
func covered[V any](m map[string]V) map[string]V {
	kept := make(map[string]V, len(m))
	for key, v := range m {
		if !IsUnique(key) {
			kept[key] = v
		}
	}
	return kept
}
