package nomad_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/nomad"
)

func ExampleReadNodes() {
	nodes, err := nomad.ReadNodes(strings.NewReader(`
		{"ID": "9f1c", "Name": "web-1", "Status": "ready", "Attributes": {"cpu.arch": "amd64"}}
		{"ID": "07ab", "Name": "web-2", "Status": "down", "Attributes": {"cpu.arch": "arm64"}}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range nodes {
		fmt.Println(n.Name, n.Attributes["cpu.arch"], n.Readiness.Ready())
	}
	// Output:
	// web-1 amd64 true
	// web-2 arm64 false
}

func ExampleReadRequirements() {
	groups, err := nomad.ReadRequirements(strings.NewReader(`{"Job": {"ID": "shop", "TaskGroups": [{
		"Name": "web",
		"Constraints": [{"LTarget": "${attr.cpu.numcores}", "Operand": ">=", "RTarget": "4"}],
		"Volumes": {"uploads": {"Type": "host"}},
		"Tasks": [{"Driver": "docker"}]
	}]}}`), nomad.Options{})
	if err != nil {
		log.Fatal(err)
	}
	program, err := groups[0].Compile()
	if err != nil {
		log.Fatal(err)
	}
	for _, cores := range []string{"8", "2"} {
		fmt.Println(program.Check(&muster.Node{Attributes: map[string]string{"cpu.numcores": cores, "driver.docker": "1"}}))
	}
	fmt.Println("not judged:", groups[0].Unjudged)
	// Output:
	// fits
	// attr.cpu.numcores is 2, wanted >= 4
	// not judged: [TaskGroups[0].Volumes.uploads: a volume]
}
