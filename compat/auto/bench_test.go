package auto_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/compat/auto"
)

// BenchmarkReadNodes reads each format at two sizes, to show that the cost of a
// byte does not grow with the file.
func BenchmarkReadNodes(b *testing.B) {
	nomadNode, kubeNode := readFile(b, "../nomad/testdata/nomad-node.json"), readFile(b, "../kube/testdata/node.json")
	for _, format := range []struct{ name, node, id, before, between, after string }{
		{"nomad", nomadNode, `"ID": "ec90`, "[", ",", "]"},
		{"kube-json", kubeNode, `"name": "metal`, `{"items": [`, ",", `], "kind": "List"}`},
		{"kube-yaml", kubeNode, `"name": "metal`, "---\n", "---\n", ""},
	} {
		for _, size := range []int{200, 2000} {
			b.Run(fmt.Sprintf("%s/%d", format.name, size), func(b *testing.B) {
				nodes := make([]string, size)
				for i := range nodes {
					nodes[i] = strings.Replace(format.node, format.id, fmt.Sprint(format.id, i), 1)
				}
				file := format.before + strings.Join(nodes, format.between) + format.after
				b.SetBytes(int64(len(file)))
				for b.Loop() {
					if _, err := auto.ReadNodes(strings.NewReader(file)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
