package constraint_test

import (
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/muster/muster"
	"github.com/muster/muster/constraint"
)

// A fleet that spans several chunks of a bitmap goes through eras, in each of
// which a key has another number of values. Snapshots are taken every few
// changes. Some are read at once and some only at the end, by several goroutines
// that share one Set.
func TestLargeFleetThroughChurn(t *testing.T) {
	m := newFleetModel(11, 17_000)
	var programs []*constraint.Program
	for _, text := range []string{
		"attr.shifting >= 20", "not attr.shifting >= 20", `attr.shifting regexp "[0-4]$" and attr.few != 1`,
		"attr.shifting in (0, 1, 77) or attr.few is_not_set", "attr.shifting is_set and attr.few < ${attr.shifting}",
	} {
		programs = append(programs, constraint.MustCompile(text))
	}
	put := func(i, values int) {
		n := &muster.Node{ID: "n" + strconv.Itoa(i), Attributes: map[string]string{}}
		if m.IntN(10) > 0 {
			n.Attributes["few"] = m.value("few")
		}
		if values > 0 {
			n.Attributes["shifting"] = strconv.Itoa(m.IntN(values))
		}
		m.put(n)
	}
	var moments []moment
	for _, era := range []struct{ values, nodes int }{{40, m.ids}, {1e6, m.ids}, {300, m.ids / 3}, {0, m.ids}, {2, m.ids}} {
		for k, i := range m.Perm(m.ids) {
			if id := "n" + strconv.Itoa(i); i < era.nodes {
				put(i, era.values)
			} else {
				m.ix.Delete(id)
				delete(m.nodes, id)
			}
			if k%10 != 0 {
				continue
			}
			if snap := m.ix.Snapshot(); k%500 == 0 {
				p := programs[m.IntN(len(programs))]
				if a, b, c := snap.Select(p), snap.Select(p), snap.Select(p); a.Len() != b.Len() || a.Len() != c.Len() {
					t.Fatalf("%v selects %d nodes, then %d, then %d", p, a.Len(), b.Len(), c.Len())
				}
			}
			if k == m.ids/2 {
				moments = append(moments, m.now())
			}
		}
	}
	for _, at := range append(moments, m.now()) {
		for _, p := range programs {
			var readers sync.WaitGroup
			shared, want := at.snap.Select(p), 0
			for _, n := range at.nodes {
				if p.Match(n) {
					want++
				}
			}
			for range 3 {
				readers.Go(func() {
					if got := shared.Select(p).Len(); got != want || shared.Len() != want {
						t.Errorf("%v: %d nodes, and %d of them again; want %d", p, shared.Len(), got, want)
					}
				})
			}
			at.checkSelect(t, p)
			readers.Wait()
		}
	}
}

// An ordering of a key's numbers is kept in runs, so the places to go wrong are
// its ends and the joints. Every bound near one is tried, on numbers that come in pairs.
func TestBoundsAtEveryEdgeOfAnOrdering(t *testing.T) {
	for _, size := range []int{256, 641} {
		m := newFleetModel(1, size)
		number := func(rank int) int { return 10 + (rank+1)/2*3 }
		for i, rank := range m.Perm(size) {
			m.put(&muster.Node{ID: strconv.Itoa(i), Attributes: map[string]string{"n": strconv.Itoa(number(rank))}})
		}
		at := m.now()
		for i := range 100 { // These make the ordering worth building.
			at.snap.Select(constraint.MustCompile("attr.n > " + strconv.Itoa(i)))
		}
		for _, rank := range []int{0, 127, 128, 255, 256, 384, 512, size - 1} {
			for bound := number(rank) - 1; bound <= number(rank)+1; bound++ {
				for _, test := range []string{"< %d", "<= %d", "> %d", ">= %d", `integer "= %d"`, `quantity "!= %d"`} {
					at.checkSelect(t, constraint.MustCompile("attr.n "+fmt.Sprintf(test, bound)))
				}
			}
		}
	}
}
