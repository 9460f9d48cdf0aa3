package constraint

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/show"
)

// A space is where a side of a constraint gets its value.
type space uint8

const (
	spaceLiteral space = iota
	spaceAttr
	spaceMeta
	spaceID
	spaceName
	spaceDatacenter
	spaceClass
	spacePool

	// These stand only in a device request.
	spaceDeviceAttr
	spaceDeviceVendor
	spaceDeviceType
	spaceDeviceModel
	spaceDeviceIDs
)

// spaceNames holds each space's target, or the prefix of its keys.
var spaceNames = [...]string{
	spaceAttr: "attr.", spaceMeta: "meta.",
	spaceID: "node.unique.id", spaceName: "node.unique.name",
	spaceDatacenter: "node.datacenter", spaceClass: "node.class", spacePool: "node.pool",
	spaceDeviceAttr: "device.attr.", spaceDeviceVendor: "device.vendor", spaceDeviceType: "device.type",
	spaceDeviceModel: "device.model", spaceDeviceIDs: "device.ids",
}

func (s space) hasKeys() bool  { return s == spaceAttr || s == spaceMeta || s == spaceDeviceAttr }
func (s space) ofDevice() bool { return s >= spaceDeviceAttr }

// A key is one side of a constraint: a place to read, or a literal.
type key struct {
	space space
	name  string // The map's key or the literal's text; empty for a field.
}

// uniquePrefix marks the keys that a class leaves out.
const uniquePrefix = "unique."

// read returns the value that k has on n.
func (k key) read(n *muster.Node) (value string, present bool) {
	switch k.space {
	case spaceAttr:
		value, present = n.Attributes[k.name]
		return value, present
	case spaceMeta:
		value, present = n.Meta[k.name]
		return value, present
	case spaceID:
		return n.ID, true
	case spaceName:
		return n.Name, true
	case spaceDatacenter:
		return n.Datacenter, true
	case spaceClass:
		return n.Class, true
	case spacePool:
		return n.Pool, true
	}
	return k.name, true
}

// escapes reports whether k may differ between nodes of one class.
func (k key) escapes() bool {
	return k.space == spaceID || k.space == spaceName || k.space.hasKeys() && strings.HasPrefix(k.name, uniquePrefix)
}

// String returns k as the text form writes a left side, such as "meta.rack".
func (k key) String() string {
	switch {
	case k.space == spaceLiteral:
		return quote(k.name)
	case k.space.hasKeys() && !isPlainKey(k.name):
		return spaceNames[k.space] + quote(k.name)
	}
	return spaceNames[k.space] + k.name
}

// lookupTarget finds the target with a name such as "meta.rack".
func lookupTarget(name string) (key, bool) {
	for s := spaceAttr; s <= spaceDeviceIDs; s++ {
		if rest, ok := strings.CutPrefix(name, spaceNames[s]); ok && (rest == "" || s.hasKeys()) {
			return key{s, rest}, true
		}
	}
	return key{}, false
}

// parseSide reads one side of a constraint on a node or on a device.
func parseSide(text string, inDevice bool) (key, error) {
	name, isTarget := strings.CutPrefix(text, "${")
	if !isTarget {
		return key{spaceLiteral, text}, nil
	}
	name, closed := strings.CutSuffix(name, "}")
	if !closed {
		if strings.Contains(name, "}") {
			return key{}, fmt.Errorf("%s has text after its closing brace; a side is one target or one literal", quoted(text))
		}
		return key{}, fmt.Errorf("%s is not closed; write %s", quoted(text), quoted(text+"}"))
	}
	k, ok := lookupTarget(name)
	switch {
	case !ok:
		return key{}, fmt.Errorf("%s is not a target; %s", quoted(text), suggestTarget(name, inDevice, "${%s}"))
	case inDevice && !k.space.ofDevice():
		return key{}, fmt.Errorf("%s reads the node, not a device; move the test out of the device request", quoted(text))
	case !inDevice && k.space.ofDevice():
		return key{}, fmt.Errorf("%s reads a device; move the test into a device request, as in device gpu where (…)", quoted(text))
	}
	return k, nil
}

// parseLeft is parseSide for a left side, which is seldom meant as a literal.
func parseLeft(text string, inDevice bool) (key, error) {
	k, err := parseSide(text, inDevice)
	if err != nil || k.space != spaceLiteral {
		return k, err
	}
	if text == "" {
		return k, fmt.Errorf("the left side is empty; %s", suggestTarget("", inDevice, "${%s}"))
	}
	if prefix, _, ok := strings.Cut(text, "."); ok &&
		(prefix == "attr" || prefix == "meta" || prefix == "node" || prefix == "device" && inDevice) {
		cure := "write " + quoted("${"+text+"}")
		if _, ok := lookupTarget(text); !ok {
			cure = suggestTarget(text, inDevice, "${%s}")
		}
		return k, fmt.Errorf("%s is a literal, so the node's value is never read; %s", quoted(text), cure)
	}
	return k, nil
}

// A Target is a place on a node that holds a value, such as meta.rack. Targets
// are immutable and comparable. The zero Target is absent from every node.
type Target struct{ key key }

// ParseTarget reads a target that stands alone, as "meta.rack" or "${meta.rack}".
// All that follows "attr." or "meta." is the key, unless it is one Go string
// literal, as in meta."cost center". The error is a [*muster.FieldError].
func ParseTarget(text string) (Target, error) {
	side := text
	if !strings.HasPrefix(text, "${") {
		k, ok := lookupTarget(text)
		if !ok || k.space.hasKeys() && k.name == "" {
			return Target{}, &muster.FieldError{Reason: quoted(text) + " is not a target; " + suggestTarget(text, false, "%s")}
		}
		if name, err := strconv.Unquote(k.name); err == nil && k.name[0] != '\'' {
			k.name = name
		}
		side = "${" + spaceNames[k.space] + k.name + "}"
	}
	k, err := parseSide(side, false)
	if err != nil {
		return Target{}, &newCompileError("", err).FieldError
	}
	return Target{k}, nil
}

// Value returns t's value on n, and whether n has one.
func (t Target) Value(n *muster.Node) (value string, present bool) {
	if n == nil || t == (Target{}) {
		return "", false
	}
	return t.key.read(n)
}

// String returns t in the text form, such as "meta.rack".
func (t Target) String() string { return t.key.String() }

// suggestTarget names the target that was likely meant, written in format.
func suggestTarget(name string, inDevice bool, format string) string {
	if near := nearestTarget(strings.TrimSpace(name), inDevice); near != "" {
		return "did you mean " + fmt.Sprintf(format, show.Safe(clip(near))) + "?"
	}
	names := []string{"attr.KEY", "meta.KEY"}
	names = append(names, spaceNames[spaceID:spacePool+1]...)
	if inDevice {
		names = append([]string{"device.attr.KEY"}, spaceNames[spaceDeviceVendor:]...)
	}
	for i := range names {
		names[i] = fmt.Sprintf(format, names[i])
	}
	return "use one of " + strings.Join(names, ", ")
}

func nearestTarget(name string, inDevice bool) string {
	fields, prefixes := spaceNames[spaceID:spacePool+1], []string{"attr", "meta"}
	if inDevice {
		fields, prefixes = spaceNames[spaceDeviceVendor:], nil
	}
	short := strings.TrimPrefix(name, "node.")
	if k, ok := lookupTarget(short); ok && k.space.ofDevice() == inDevice {
		return short
	}
	for _, field := range fields {
		if strings.HasSuffix(field, "."+short) {
			return field
		}
	}
	if near, ok := show.Nearest(name, fields); ok {
		return near
	}
	first, rest, dotted := strings.Cut(short, ".")
	switch {
	case inDevice && name != "":
		return "device.attr." + strings.TrimPrefix(strings.TrimPrefix(name, "device."), "attr.")
	case !dotted:
		return ""
	case first == "labels" || first == "label" || first == "metadata":
		return "meta." + rest
	case first == "attributes" || first == "attribute":
		return "attr." + rest
	}
	if near, ok := show.Nearest(first, prefixes); ok {
		return near + "." + rest
	}
	if short == name {
		return "attr." + name
	}
	return ""
}

// Escaped returns those of cs that read something outside a node's class: its
// ID, its name, or a key that starts with "unique.". They keep their order. The
// others give one verdict for all the nodes of a class.
func Escaped(cs []Constraint) []Constraint {
	var escaped []Constraint
	for _, c := range cs {
		if sideEscapes(c.Left) || sideEscapes(c.Right) {
			escaped = append(escaped, c)
		}
	}
	return escaped
}

// sideEscapes goes by the prefix alone, as Nomad does, so that it has an answer
// for targets that do not compile.
func sideEscapes(side string) bool {
	return strings.HasPrefix(side, "${node."+uniquePrefix) ||
		strings.HasPrefix(side, "${attr."+uniquePrefix) ||
		strings.HasPrefix(side, "${meta."+uniquePrefix)
}
