package kube_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/kube"
)

func ExampleReadNodes() {
	nodes, err := kube.ReadNodes(strings.NewReader(`
kind: Node
metadata:
  name: gpu-1
  labels: {example.com/driver: 550.50}
spec:
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
status:
  allocatable: {cpu: 7500m, nvidia.com/gpu: 2}
`))
	if err != nil {
		log.Fatal(err)
	}
	n := nodes[0]
	fmt.Println(n.ID, n.Meta, n.Taints)
	fmt.Println(n.Resources.UsableMilliCPU, n.Resources.Extended)
	// Output:
	// gpu-1 map[example.com/driver:550.50] [nvidia.com/gpu:NoSchedule]
	// 7500 map[nvidia.com/gpu:2]
}

func ExampleReadRequirements() {
	workloads, err := kube.ReadRequirements(strings.NewReader(`
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      nodeSelector: {disk: ssd}
      containers:
      - ports: [{containerPort: 80, hostPort: 8080}]
`), kube.Options{})
	if err != nil {
		log.Fatal(err)
	}
	program, err := workloads[0].Compile()
	if err != nil {
		log.Fatal(err)
	}
	for _, disk := range []string{"ssd", "hdd"} {
		fmt.Println(program.Check(&muster.Node{Meta: map[string]string{"disk": disk}}))
	}
	fmt.Println("not judged:", workloads[0].Unjudged)
	// Output:
	// fits
	// meta.disk is hdd, wanted ssd
	// not judged: [spec.template.spec.containers[0].ports[0]: a free host port 8080]
}
