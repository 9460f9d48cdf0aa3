// Onlyconstraint parses, selects and explains, with no other package of muster's.
package main

import (
	"fmt"

	"github.com/muster/muster/constraint"
)

func main() {
	fleet := constraint.NewIndex()
	fmt.Println(fleet.Put(nil))
	fmt.Println(fleet.Snapshot().Explain(constraint.MustCompile("meta.disk = ssd")))
}
