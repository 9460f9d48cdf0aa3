package nodeclass_test

import (
	"math"
	"testing"
	"time"

	"github.com/mitchellh/hashstructure/v2"

	"github.com/muster/muster"
	"github.com/muster/muster/nodeclass"
)

// BenchmarkOf sets Of beside hashstructure on one map of 80 attributes. The map
// is all that hashstructure is given, and no key is unique, so neither skips any.
// The two take turns, and the ratio is of their best rounds.
func BenchmarkOf(b *testing.B) {
	attributes := map[string]string{}
	for key, value := range readNodes(b, readFile(b, "testdata/bench-node.json"))[0].Attributes {
		if nodeclass.IsUnique(key) {
			key = "shared." + key[len(nodeclass.UniquePrefix):]
		}
		attributes[key] = value
	}
	n := &muster.Node{Attributes: attributes}
	of := func() { nodeclass.Of(n) }
	peer := func() {
		if _, err := hashstructure.Hash(attributes, hashstructure.FormatV2, nil); err != nil {
			b.Fatal(err)
		}
	}
	ours, theirs := math.Inf(1), math.Inf(1)
	for b.Loop() {
		ours, theirs = min(ours, nanoseconds(of, 400)), min(theirs, nanoseconds(peer, 40))
	}
	b.ReportMetric(ours, "ns/op")
	b.ReportMetric(theirs, "hashstructure-ns/op")
	b.ReportMetric(theirs/ours, "x-hashstructure")
	b.ReportMetric(testing.AllocsPerRun(10, of), "allocs/Of")
}

func nanoseconds(f func(), calls int) float64 {
	start := time.Now()
	for range calls {
		f()
	}
	return float64(time.Since(start)) / float64(calls)
}
