package fingerprint

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/muster/muster"
	"github.com/muster/muster/nodeclass"
)

// An Event is a change to a watched node. It belongs to the loop that receives
// it, and its lists are sorted.
type Event struct {
	// Node is the whole node, so there is no need to apply the lists below.
	Node *muster.Node
	// Previous is the Node of the loop's last event, and nil in its first.
	Previous *muster.Node

	// Added, Changed and Removed are keys of attributes.
	Added, Changed, Removed []string
	// Parts names what else differs, by its key in a Node's JSON, such as
	// "drivers", "links" or "resources".
	Parts []string
	// ClassChanged reports whether [nodeclass.Of] differs. It is true in a
	// loop's first event.
	ClassChanged bool
}

// newEvent compares two nodes, of which the first may be nil. It sets neither
// Node nor Previous.
func newEvent(before, after *muster.Node) Event {
	e := Event{ClassChanged: before == nil || nodeclass.Of(before) != nodeclass.Of(after)}
	if before == nil {
		before = &muster.Node{}
	}
	for key, value := range after.Attributes {
		if old, had := before.Attributes[key]; !had {
			e.Added = append(e.Added, key)
		} else if old != value {
			e.Changed = append(e.Changed, key)
		}
	}
	for key := range before.Attributes {
		if _, has := after.Attributes[key]; !has {
			e.Removed = append(e.Removed, key)
		}
	}
	slices.Sort(e.Added)
	slices.Sort(e.Changed)
	slices.Sort(e.Removed)
	e.Parts = changedParts(*before, *after)
	return e
}

func (e Event) isChange() bool {
	return e.ClassChanged || len(e.Added)+len(e.Changed)+len(e.Removed)+len(e.Parts) > 0
}

// changedParts goes by the JSON form, which covers every field that a Node has
// or gains, and does not tell a nil list from an empty one.
func changedParts(before, after muster.Node) []string {
	before.Attributes, after.Attributes = nil, nil
	if reflect.DeepEqual(before, after) {
		return nil
	}
	old, now := parts(before), parts(after)
	changed := maps.Clone(old)
	maps.Copy(changed, now)
	maps.DeleteFunc(changed, func(key string, _ json.RawMessage) bool { return bytes.Equal(old[key], now[key]) })
	return slices.Sorted(maps.Keys(changed))
}

func parts(n muster.Node) map[string]json.RawMessage {
	byKey := map[string]json.RawMessage{}
	if data, err := json.Marshal(n); err == nil {
		_ = json.Unmarshal(data, &byKey) // It was just written.
	}
	if len(n.Meta) == 0 {
		delete(byKey, "meta")
	}
	return byKey
}
