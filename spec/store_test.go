package spec_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/muster/muster/spec"
)

func TestStoresChangeOnlyWhenAsked(t *testing.T) {
	var wants spec.DesiredStore
	var gots spec.CurrentStore
	for range 2 {
		d, okD := wants.Get("a")
		c, okC := gots.Get("a")
		if d != nil || c != nil || okD || okC || wants.Delete("a") || gots.Delete("a") {
			t.Fatal("a look-up found what nobody stored")
		}
	}
	if wants.Set(nil) == nil || gots.Set(&spec.Current{}) == nil || len(wants.Nodes())+len(gots.Nodes()) > 0 {
		t.Error("a node without an ID was stored")
	}
}

func TestStoresUnderConcurrentUse(t *testing.T) {
	var wants spec.DesiredStore
	var gots spec.CurrentStore
	var wg sync.WaitGroup
	const workers = 8
	for w := range workers {
		wg.Go(func() {
			id := fmt.Sprint("n", w)
			for i := range 200 {
				commit := fmt.Sprint(i)
				if wants.Set(&spec.Desired{ID: id, Commit: commit}) != nil || gots.Set(&spec.Current{ID: id, Commit: commit}) != nil {
					t.Error("Set failed")
				}
				d, _ := wants.Get(id)
				c, _ := gots.Get(id)
				if d.Commit != commit || c.Commit != commit || len(wants.Nodes()) == 0 || !gots.Delete(id) {
					t.Errorf("%s lost its write %d", id, i)
				}
			}
		})
	}
	wg.Wait()
	nodes := wants.Nodes()
	if len(nodes) != workers || len(gots.Nodes()) != 0 || nodes[0].ID != "n0" || nodes[workers-1].ID != "n7" {
		t.Errorf("left %+v and %+v", nodes, gots.Nodes())
	}
}
