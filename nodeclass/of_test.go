package nodeclass_test

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster"
	"github.com/muster/muster/nodeclass"
)

type stringMap = map[string]string

func TestIDsNeverChange(t *testing.T) {
	cases := 0
	for dec := json.NewDecoder(bytes.NewReader(readFile(t, "testdata/v2-ids.jsonl"))); dec.More(); cases++ {
		var c struct {
			Name, ID string
			Node     muster.Node
		}
		if err := dec.Decode(&c); err != nil {
			t.Fatal(err)
		}
		if got := nodeclass.Of(&c.Node).String(); got != c.ID {
			t.Errorf("%s: Of = %s, want %s", c.Name, got, c.ID)
		}
	}
	if cases == 0 {
		t.Fatal("the file has no cases")
	}
}

func withDevices(devices ...muster.Device) *muster.Node { return &muster.Node{Devices: devices} }

func withValue(v muster.Value) *muster.Node {
	return withDevices(muster.Device{Attributes: map[string]muster.Value{"k": v}})
}

func TestDifferentNodesGetDifferentClasses(t *testing.T) {
	x, y, z := muster.Device{Type: "gpu"}, muster.Device{Type: "nic"}, muster.Device{Type: "fpga"}
	ports := func(d muster.Device, n int64) muster.Device {
		d.Attributes = map[string]muster.Value{"ports": muster.IntValue(n, "")}
		return d
	}
	meta := func(m stringMap) *muster.Node { return &muster.Node{Meta: m} }
	for _, tt := range []struct {
		name string
		a, b *muster.Node
	}{
		{"values exchanged between keys", meta(stringMap{"gpu": "1", "nic": "2"}), meta(stringMap{"gpu": "2", "nic": "1"})},
		{"values exchanged between devices", withDevices(ports(x, 1), ports(y, 2)), withDevices(ports(x, 2), ports(y, 1))},
		{"entries exchanged between devices", withDevices(x, y, y), withDevices(x, x, y)},
		{"a pair of equal devices does not cancel", withDevices(x, y, y), withDevices(x, z, z)},
		{"nor does it vanish", withDevices(x, y, y), withDevices(x)},
		{"the end of a key", meta(stringMap{"ab": "c"}), meta(stringMap{"a": "bc"})},
		{"key and value exchanged", meta(stringMap{"a": "b"}), meta(stringMap{"b": "a"})},
		{"empty is not absent", meta(stringMap{"a": ""}), meta(nil)},
		{"an empty key is not absent", meta(stringMap{"": ""}), meta(nil)},
		{"meta is not an attribute", meta(stringMap{"a": "b"}), &muster.Node{Attributes: stringMap{"a": "b"}}},
		{"only the prefix with its dot is unique", meta(stringMap{"unique": "1"}), meta(stringMap{"unique": "2"})},
		{"the end of a field", &muster.Node{Datacenter: "ab", Class: "c"}, &muster.Node{Datacenter: "a", Class: "bc"}},
		{"a class is not a pool", &muster.Node{Class: "a"}, &muster.Node{Pool: "a"}},
		{"the end of a vendor", withDevices(muster.Device{Vendor: "a/b", Type: "c"}), withDevices(muster.Device{Vendor: "a", Type: "b", Model: "c/"})},
		{"an integer is not a float", withValue(muster.IntValue(0, "")), withValue(muster.FloatValue(0, ""))},
		{"an integer is not a string", withValue(muster.IntValue(1, "")), withValue(muster.StringValue("1"))},
		{"false is not nothing", withValue(muster.BoolValue(false)), withValue(muster.Value{})},
		{"units count as written", withValue(muster.IntValue(16, "GiB")), withValue(muster.IntValue(16384, "MiB"))},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if id := nodeclass.Of(tt.a); id == nodeclass.Of(tt.b) {
				t.Errorf("both are %s", id)
			}
			if len(nodeclass.Diff(tt.a, tt.b)) == 0 {
				t.Error("Diff finds nothing")
			}
		})
	}
}

// Sums of products could cancel on regular input, such as a few values permuted
// among a few keys.
func TestNoCollisionAmongAllSmallMaps(t *testing.T) {
	words := []string{"", "0", "1", "a", "b", "10"}
	seen := map[nodeclass.ID]bool{}
	total := int(math.Pow(float64(len(words)+1), float64(len(words))))
	for code := range total {
		m := stringMap{}
		for _, key := range words {
			if choice := code % (len(words) + 1); choice < len(words) {
				m[key] = words[choice]
			}
			code /= len(words) + 1
		}
		seen[nodeclass.Of(&muster.Node{Meta: m})] = true
	}
	if len(seen) != total {
		t.Errorf("%d maps have %d IDs", total, len(seen))
	}
}

// anyNode draws from so few words that equal classes are common.
func anyNode() *rapid.Generator[*muster.Node] {
	word := rapid.SampledFrom([]string{"", "a", "a,b", "b,a"})
	key := rapid.SampledFrom([]string{"a", "b", "unique.a"})
	value := rapid.SampledFrom([]muster.Value{
		{}, muster.IntValue(1, ""), muster.IntValue(1, "W"), muster.FloatValue(1, ""), muster.FloatValue(1, "W"),
		muster.StringValue("1"), muster.StringValue(""), muster.BoolValue(true), muster.StringValue("true"),
	})
	device := rapid.Custom(func(t *rapid.T) muster.Device {
		return muster.Device{Model: key.Draw(t, "model"), Attributes: rapid.MapOfN(key, value, 0, 2).Draw(t, "attributes")}
	})
	return rapid.Custom(func(t *rapid.T) *muster.Node {
		return &muster.Node{
			ID:         strconv.Itoa(rapid.Int().Draw(t, "id")),
			Pool:       rapid.SampledFrom([]string{"", "a"}).Draw(t, "pool"),
			Attributes: rapid.MapOfN(key, word, 0, 2).Draw(t, "attributes"),
			Meta:       rapid.MapOfN(key, word, 0, 1).Draw(t, "meta"),
			Devices:    rapid.SliceOfN(device, 0, 3).Draw(t, "devices"),
		}
	})
}

func TestWhatEscapesChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := anyNode().Draw(t, "node")
		b := a.Clone()
		b.ID, b.Name, b.Links = "other", "other", stringMap{"consul": "other"}
		b.Attributes["unique.hostname"], b.Meta["unique.slot"] = "other", "9"
		b.Resources.Cores, b.Readiness.Down = 8, true
		b.Drivers, b.Taints = map[string]muster.Driver{"docker": {}}, []muster.Taint{{Key: "k"}}
		b.Devices = rapid.Permutation(b.Devices).Draw(t, "order")
		for i := range b.Devices {
			b.Devices[i].Instances = []muster.DeviceInstance{{ID: "gpu0"}}
			b.Devices[i].Attributes["unique.serial"] = muster.StringValue("other")
		}
		if diffs := nodeclass.Diff(a, b); nodeclass.Of(a) != nodeclass.Of(b) || len(diffs) > 0 {
			t.Fatalf("the classes are %s and %s, with the differences %v", nodeclass.Of(a), nodeclass.Of(b), diffs)
		}
	})
}

func TestOfDoesNotAllocate(t *testing.T) {
	n := readNodes(t, readFile(t, "testdata/bench-node.json"))[0]
	n.Meta["long"] = strings.Repeat("x", 1<<16)
	n.Devices = withValue(muster.StringValue(n.Meta["long"])).Devices
	if allocs := testing.AllocsPerRun(10, func() { nodeclass.Of(n) }); allocs != 0 {
		t.Errorf("Of allocates %v times", allocs)
	}
}

func TestNilIsTheZeroNode(t *testing.T) {
	zero := &muster.Node{Meta: stringMap{}, Devices: []muster.Device{}}
	if nodeclass.Of(nil) != nodeclass.Of(zero) || nodeclass.Diff(nil, zero) != nil || len(nodeclass.Survey([]*muster.Node{nil, zero}).Classes) != 1 {
		t.Error("a nil node differs from an empty one")
	}
}

func TestParseIDRefusals(t *testing.T) {
	digits := strings.Repeat("0f", 16)
	for text, want := range map[string]string{
		"":                       "32 hexadecimal digits",
		digits:                   "32 hexadecimal digits",
		"v2:" + digits + "0f":    "32 hexadecimal digits",
		"v2:" + digits[1:] + "g": "32 hexadecimal digits",
		"v1:308323213730831824":  "is Nomad's",
	} {
		id := nodeclass.Of(nil)
		if err := id.UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || id != nodeclass.Of(nil) {
			t.Errorf("UnmarshalText(%q) = %v and left %s, want %q and no change", text, err, id, want)
		}
	}
}

func FuzzParseID(f *testing.F) {
	f.Add(nodeclass.Of(nil).String())
	f.Add(nodeclass.ID{}.String())
	f.Add("v1:12")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := nodeclass.ParseID(text)
		if err != nil {
			return
		}
		if printed, _ := id.MarshalText(); string(printed) != strings.ToLower(text) {
			t.Errorf("%q prints as %q", text, printed)
		}
		if other := nodeclass.Of(nil); id.Compare(other) != strings.Compare(id.String(), other.String()) {
			t.Errorf("%s and %s do not compare as their texts do", id, other)
		}
	})
}
