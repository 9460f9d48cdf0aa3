package nodeclass_test

import (
	"fmt"

	"github.com/muster/muster"
	"github.com/muster/muster/constraint"
	"github.com/muster/muster/nodeclass"
)

func machine(name, arch string) *muster.Node {
	return &muster.Node{ID: name, Attributes: map[string]string{"cpu.arch": arch, "unique.hostname": name}}
}

func ExampleOf() {
	web1, web2, pi := machine("web1", "amd64"), machine("web2", "amd64"), machine("pi", "arm64")
	fmt.Println(nodeclass.Of(web1))
	fmt.Println(nodeclass.Of(web1) == nodeclass.Of(web2))
	fmt.Println(nodeclass.Of(web1) == nodeclass.Of(pi), nodeclass.Diff(web1, pi))
	// Output:
	// v2:f5cf65541fe26e29ec67ce3c09d083ab
	// true
	// false [attr.cpu.arch: amd64 against arm64]
}

// A verdict may be remembered under the class, unless the program escapes.
func ExampleOf_cache() {
	program := constraint.MustCompile("attr.cpu.arch = amd64")
	verdicts := map[nodeclass.ID]bool{}
	fits := func(n *muster.Node, class nodeclass.ID) bool {
		verdict, known := verdicts[class]
		if !known || program.Escapes() {
			verdict = program.Match(n)
			verdicts[class] = verdict
		}
		return verdict
	}
	for _, n := range []*muster.Node{machine("web1", "amd64"), machine("web2", "amd64"), machine("pi", "arm64")} {
		fmt.Println(n.ID, fits(n, nodeclass.Of(n)))
	}
	fmt.Println(len(verdicts), "verdicts")
	// Output:
	// web1 true
	// web2 true
	// pi false
	// 2 verdicts
}

func ExampleUnique() {
	fmt.Println(nodeclass.Unique("hostname"), nodeclass.Unique("unique.hostname"))
	fmt.Println(nodeclass.IsUnique("unique.hostname"), nodeclass.IsUnique("hostname"))
	// Output:
	// unique.hostname unique.hostname
	// true false
}

func ExampleNomadID() {
	n := &muster.Node{
		Datacenter: "dc1", Class: "general", Pool: "default",
		Attributes: map[string]string{"kernel.name": "linux"},
		Meta:       map[string]string{"rack": "r1"},
		Resources:  muster.Resources{Reported: true},
	}
	fmt.Println(nodeclass.NomadID(n))
	fmt.Println(nodeclass.NomadIDBeforePools(n))
	// Output:
	// v1:308323213730831824
	// v1:9757181890115322937
}

func ExampleSurvey() {
	fleet := []*muster.Node{machine("web1", "amd64"), machine("web2", "amd64"), machine("pi", "arm64")}
	for i, n := range fleet {
		n.Attributes["agent.address"] = fmt.Sprint("192.0.2.", i)
	}
	report := nodeclass.Survey(fleet)
	fmt.Println(len(report.Classes), "classes")
	for _, split := range report.Splits {
		fmt.Println(split.Without, "without", split.Key)
	}
	// Output:
	// 3 classes
	// 2 without attr.agent.address
	// 3 without attr.cpu.arch
}

func ExampleDiff() {
	old, fresh := machine("web1", "amd64"), machine("web2", "arm64")
	fresh.Meta = map[string]string{"rack": "r2"}
	for _, d := range nodeclass.Diff(old, fresh) {
		fmt.Println(d)
	}
	// Output:
	// attr.cpu.arch: amd64 against arm64
	// meta.rack: (not set) against r2
}
