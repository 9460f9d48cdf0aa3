package specfile_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/muster/muster/spec"
	"github.com/muster/muster/spec/specfile"
)

func ExampleReadDesired() {
	const file = `kind: Desired
version: 1
nodes:
  - id: worker-1
    software:
      kubelet: {version: 1.30}
`
	cluster, err := specfile.ReadDesired(strings.NewReader(file))
	fmt.Println(cluster.Nodes[0].Software[spec.Kubelet].Version, err)

	_, err = specfile.ReadDesired(strings.NewReader(strings.Replace(file, "software", "softwrae", 1)))
	fmt.Println(err)
	// Output:
	// 1.30 <nil>
	// line 5, column 5: nodes[0]: unknown key "softwrae"; did you mean "software"?
}

func ExampleReadCurrent() {
	cluster, err := specfile.ReadCurrent(strings.NewReader(
		`{"kind": "Current", "version": 1, "nodes": [{"id": "worker-1", "services": {}}]}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("services known:", cluster.Nodes[0].Services != nil)
	fmt.Println("software known:", cluster.Nodes[0].Software != nil)
	// Output:
	// services known: true
	// software known: false
}

func ExampleReadPolicy() {
	policy, err := specfile.ReadPolicy(strings.NewReader("kind: Policy\nversion: 1\nmax_unavailable: 2\n"))
	fmt.Println(*policy.MaxUnavailable, err)
	// Output: 2 <nil>
}

func ExampleWriteCurrent() {
	cluster := &spec.CurrentCluster{Nodes: []spec.Current{{
		ID:       "worker-1",
		Software: spec.Software{spec.Kubelet: {Version: "1.30"}},
		Firewall: spec.OpenFirewall{},
	}}}
	if err := specfile.WriteCurrent(os.Stdout, cluster, specfile.YAML); err != nil {
		fmt.Println(err)
	}
	// Output:
	// kind: Current
	// nodes:
	//   - id: worker-1
	//     software:
	//       kubelet:
	//         version: "1.30"
	//     firewall: {}
	// version: 1
}
