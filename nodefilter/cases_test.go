package nodefilter_test

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/kube"
	"github.com/muster/muster/spec"
)

// A ckeCase is one line of cases.jsonl. CKE keys nodes by address, and we by the
// name that they have in Kubernetes.
type ckeCase struct {
	ID      string
	Desired []ckeNode
	Current struct {
		Nodes map[string]map[string]spec.ServiceStatus
		Etcd  struct {
			Healthy bool
			Members []struct {
				Name    string
				Started bool
				InSync  bool `json:"in_sync"`
			}
		}
		KubeNodes []kubeNode `json:"kube_nodes"`
	}
	Answers ckeAnswers
	Quirks  []string
}

type ckeNode struct {
	spec.Desired
	Hostname string
}

func (n ckeNode) name() string { return cmp.Or(n.Hostname, n.Address) }

type kubeNode struct {
	Name                string
	Labels, Annotations map[string]string
	Taints              []muster.Taint
}

type ckeAnswers struct {
	ControlPlane      []string `json:"control_plane"`
	Stopped, Outdated map[string][]string
	Etcd              struct {
		Bootstrapped                      bool
		IsGood                            bool `json:"is_good"`
		Stopped, Unstarted, New, Outdated []string
		NonClusterInSync                  []string `json:"non_cluster_in_sync"`
		NonClusterOutOfSync               []string `json:"non_cluster_out_of_sync"`
		NonControlPlaneInSync             []string `json:"non_control_plane_in_sync"`
		NonControlPlaneOutOfSync          []string `json:"non_control_plane_out_of_sync"`
	}
	StoppedRegistered []string   `json:"kubelet_stopped_registered"`
	NonClusterNodes   []string   `json:"non_cluster_nodes"`
	OutdatedAttrs     []kubeNode `json:"outdated_attrs"`
	HealthyAPIServer  string     `json:"healthy_apiserver"`

	// Blocked is an answer that CKE lacks, for the kubelet.
	Blocked []string `json:"-"`
}

func readCases(t *testing.T) []*ckeCase {
	t.Helper()
	file, err := os.Open("testdata/cases.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var cases []*ckeCase
	for dec := json.NewDecoder(file); dec.More(); {
		c := &ckeCase{}
		if err := dec.Decode(c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatal("the file has no cases")
	}
	return cases
}

func (c *ckeCase) has(quirks ...string) bool {
	return slices.ContainsFunc(quirks, func(q string) bool { return slices.Contains(c.Quirks, q) })
}

func (c *ckeCase) kubeNode(name string) (kubeNode, bool) {
	if i := slices.IndexFunc(c.Current.KubeNodes, func(k kubeNode) bool { return k.Name == name }); i >= 0 {
		return c.Current.KubeNodes[i], true
	}
	return kubeNode{}, false
}

func (k kubeNode) registration() *spec.Registration {
	return &spec.Registration{Labels: k.Labels, Annotations: k.Annotations, Taints: k.Taints}
}

// clusters returns the case in our model.
func (c *ckeCase) clusters() (*spec.DesiredCluster, *spec.CurrentCluster) {
	desired := &spec.DesiredCluster{Rules: kube.CKERules()}
	// The answers were recorded with every --initial- argument ignored.
	all := spec.ArgRules{Ignore: spec.Patterns{"--initial-*"}}
	desired.Rules.Services[kube.Etcd] = spec.ServiceRules{Builtin: all, Extra: all}

	current := &spec.CurrentCluster{Etcd: &spec.Etcd{Healthy: c.Current.Etcd.Healthy}}
	for _, n := range c.Desired {
		d := n.Desired
		d.ID, d.ChangesAllowed = n.name(), true
		desired.Nodes = append(desired.Nodes, d)

		status := spec.Current{ID: d.ID, Ready: true, Services: c.Current.Nodes[d.Address], Registration: &spec.Registration{Missing: true}}
		if status.Services == nil {
			status.Services = map[string]spec.ServiceStatus{}
		}
		if k, ok := c.kubeNode(d.ID); ok {
			status.Registration = k.registration()
		}
		current.Nodes = append(current.Nodes, status)
	}
	for _, k := range c.Current.KubeNodes {
		if !slices.ContainsFunc(c.Desired, func(n ckeNode) bool { return n.name() == k.Name }) {
			current.Nodes = append(current.Nodes, spec.Current{ID: k.Name, Registration: k.registration()})
		}
	}
	for _, m := range c.Current.Etcd.Members {
		member := spec.Member{Address: m.Name, InSync: m.InSync}
		if m.Started {
			member.Name = m.Name
		}
		current.Etcd.Members = append(current.Etcd.Members, member)
	}
	return desired, current
}
