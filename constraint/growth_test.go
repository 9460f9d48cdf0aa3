package constraint_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/constraint"
)

// BenchmarkParseGrowth parses and compiles 500 and 5,000 alternatives, and
// reports the ratio of the two times.
func BenchmarkParseGrowth(b *testing.B) {
	text := func(n int) string {
		terms := make([]string, n)
		for i := range terms {
			terms[i] = fmt.Sprintf(`(meta.k%d in (a, b) and not attr.v version ">= 1.%d")`, i, i)
		}
		return strings.Join(terms, " or ")
	}
	texts := [2]string{text(500), text(5000)}
	var spent [2]time.Duration
	for b.Loop() {
		for i, s := range texts {
			start := time.Now()
			if _, err := constraint.Parse(s); err != nil {
				b.Fatal(err)
			}
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "x-time-at-10x")
}
