package orbos_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/muster/muster/compat/orbos"
	"github.com/muster/muster/spec"
)

func ExampleReadDesired() {
	cluster, shape, err := orbos.ReadDesired(strings.NewReader(`
kind: nodeagent.caos.ch/NodeAgents
version: v0
spec:
  commit: 12975b46
  nodeagents:
    worker-1:
      firewall:
        kubelet: {port: "10250", protocol: tcp}
        bgp: {port: "179", protocol: tcp}
`))
	if err != nil {
		fmt.Println(err)
		return
	}
	node := cluster.Nodes[0]
	fmt.Println(shape, node.ID, node.Commit, node.Firewall.Ports())
	// Output: flat worker-1 12975b46 179/tcp 10250/tcp
}

func ExampleWriteCurrent() {
	cluster := &spec.CurrentCluster{Nodes: []spec.Current{{
		ID: "worker-1", Ready: true, Commit: "12975b46",
		Software: spec.Software{spec.Swap: {Version: "disabled"}},
		Firewall: spec.OpenFirewall{spec.DefaultZone: {Ports: []spec.Port{"179/tcp"}}},
	}}}
	if err := orbos.WriteCurrent(os.Stdout, cluster, orbos.Flat); err != nil {
		fmt.Println(err)
	}
	// Output:
	// kind: nodeagent.caos.ch/NodeAgents
	// version: v0
	// current:
	//   worker-1:
	//     ready: true
	//     software:
	//       swap:
	//         version: disabled
	//     open:
	//       - port: "179"
	//         protocol: tcp
	//     commit: 12975b46
	//     booted: 0001-01-01T00:00:00Z
}

func ExampleMergeSoftware() {
	base := spec.Software{spec.Sysctl: {Config: map[string]string{"net.ipv4.ip_forward": "1"}}}
	layer := spec.Software{spec.Sysctl: {Config: map[string]string{"net.ipv4.ip_forward": "0", "vm.swappiness": "10"}}}
	merged, err := orbos.MergeSoftware(base, layer, false)
	fmt.Println(merged[spec.Sysctl].Config)
	fmt.Println(err)
	// Output:
	// map[net.ipv4.ip_forward:1]
	// software.sysctl.config: left out ["vm.swappiness"], as ORBOS merges only the value "1"; spec.Software.Merge keeps any
}
