// Package scan is the yardstick of the benchmarks: job A through Kubernetes'
// own node selector, parsed beforehand, over every node of a fleet.
package scan

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/muster/muster"
)

// A Scan is a fleet as Kubernetes sees it, and job A.
type Scan struct {
	nodes    []*corev1.Node
	selector *nodeaffinity.NodeSelector
}

// New prepares a scan of the nodes. Their attributes, not copied, are the labels.
func New(tb testing.TB, nodes []*muster.Node) *Scan {
	tb.Helper()
	selector, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: "kernel.name", Operator: corev1.NodeSelectorOpIn, Values: []string{"linux"}},
			{Key: "cpu.arch", Operator: corev1.NodeSelectorOpIn, Values: []string{"amd64"}},
			{Key: "cpu.numcores", Operator: corev1.NodeSelectorOpGt, Values: []string{"8"}},
			{Key: "os.name", Operator: corev1.NodeSelectorOpNotIn, Values: []string{"alpine"}},
			{Key: "driver.docker", Operator: corev1.NodeSelectorOpExists},
		}}},
	})
	if err != nil {
		tb.Fatal(err)
	}
	s := &Scan{selector: selector, nodes: make([]*corev1.Node, len(nodes))}
	for i, n := range nodes {
		s.nodes[i] = new(corev1.Node)
		s.nodes[i].Name, s.nodes[i].Labels = n.Name, n.Attributes
	}
	return s
}

// Run scans the fleet once, and returns how many nodes match.
func (s *Scan) Run() int {
	matches := 0
	for _, n := range s.nodes {
		if s.selector.Match(n) {
			matches++
		}
	}
	return matches
}

// Time returns the time of the fastest of five scans, so that noise can only
// count against whatever is compared with it.
func (s *Scan) Time() time.Duration {
	var best time.Duration
	for i := range 5 {
		start := time.Now()
		s.Run()
		if d := time.Since(start); i == 0 || d < best {
			best = d
		}
	}
	return best
}

// Report times the scan, and reports how many times faster one iteration of b
// was, as "x-scan". Call it after b's loop.
func (s *Scan) Report(b *testing.B) {
	b.StopTimer()
	scan := float64(s.Time())
	b.ReportMetric(scan/float64(time.Millisecond), "scan-ms")
	b.ReportMetric(scan*float64(b.N)/float64(b.Elapsed()), "x-scan")
}
