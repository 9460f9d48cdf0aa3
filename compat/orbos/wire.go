package orbos

import (
	"time"

	"github.com/muster/muster/spec"
)

// These types are the files' own, with their keys in the order ORBOS writes them.

type desiredFile[N any] struct {
	Kind    string `json:"kind"`
	Version string `json:"version"`
	Spec    struct {
		Commit string       `json:"commit"`
		Nodes  map[string]N `json:"nodeagents"`
	} `json:"spec,omitzero"`
}

type currentFile[N any] struct {
	Kind    string       `json:"kind"`
	Version string       `json:"version"`
	Nodes   map[string]N `json:"current"`
}

type flatDesired struct {
	ChangesAllowed bool            `json:"changesallowed"`
	Software       software        `json:"software"`
	Firewall       map[string]port `json:"firewall"`
	RebootRequired time.Time       `json:"rebootrequired"`
}

type zonedDesired struct {
	ChangesAllowed    bool     `json:"changesallowed"`
	LeaveRepositories bool     `json:"leaveosrepositories"`
	Software          software `json:"software"`
	Networking        struct {
		Interfaces map[string]desiredInterface `json:"interfaces"`
	} `json:"networking"`
	Firewall       map[string]zone `json:"firewall"`
	RebootRequired time.Time       `json:"rebootrequired"`
}

type flatCurrent struct {
	Ready    bool      `json:"ready"`
	Software *software `json:"software"`
	Open     []port    `json:"open"`
	Commit   string    `json:"commit"`
	Booted   time.Time `json:"booted"`
}

type zonedCurrent struct {
	Ready      bool               `json:"ready"`
	Software   *software          `json:"software"`
	Open       []openZone         `json:"open"`
	Networking []currentInterface `json:"networking"`
	Commit     string             `json:"commit"`
	Booted     time.Time          `json:"booted"`
}

type software struct {
	Swap             spec.Package `json:"swap,omitzero"`
	Kubelet          spec.Package `json:"kubelet,omitzero"`
	Kubeadm          spec.Package `json:"kubeadm,omitzero"`
	Kubectl          spec.Package `json:"kubectl,omitzero"`
	ContainerRuntime spec.Package `json:"containerruntime,omitzero"`
	Keepalived       spec.Package `json:"keepalived,omitzero"`
	Nginx            spec.Package `json:"nginx,omitzero"`
	SSHD             spec.Package `json:"sshd,omitzero"`
	Hostname         spec.Package `json:"hostname,omitzero"`
	Sysctl           spec.Package `json:"sysctl,omitzero"`
	Health           spec.Package `json:"health,omitzero"`
	Kernel           spec.Package `json:"kernel,omitzero"`
}

func (s *software) byName() map[string]*spec.Package {
	return map[string]*spec.Package{
		spec.Swap: &s.Swap, spec.Kubelet: &s.Kubelet, spec.Kubeadm: &s.Kubeadm, spec.Kubectl: &s.Kubectl,
		spec.ContainerRuntime: &s.ContainerRuntime, spec.Keepalived: &s.Keepalived, spec.Nginx: &s.Nginx,
		spec.SSHD: &s.SSHD, spec.Hostname: &s.Hostname, spec.Sysctl: &s.Sysctl, spec.Health: &s.Health,
		spec.Kernel: &s.Kernel,
	}
}

type port struct {
	Port     string `json:"port"`
	Protocol string `json:"protocol"`
}

type zone struct {
	Masquerade bool               `json:"masquerade"`
	Interfaces []string           `json:"interfaces"`
	Sources    []string           `json:"sources"`
	Rules      map[string]port    `json:"fw"`
	Services   map[string]service `json:"services"`
}

type openZone struct {
	Name       string    `json:"name"`
	Masquerade bool      `json:"masquerade"`
	Interfaces []string  `json:"interfaces"`
	Sources    []string  `json:"sources"`
	Ports      []port    `json:"fw"`
	Services   []service `json:"services"`
}

type service struct {
	Description string `json:"description"`
	Ports       []port `json:"ports"`
}

type desiredInterface struct {
	Type string   `json:"type"`
	IPs  []string `json:"ips"`
}

type currentInterface struct {
	Name string   `json:"name"`
	IPs  []string `json:"ips"`
}

// convertMap and convertList keep nil apart from empty.
func convertMap[A, B any](in map[string]A, convert func(A) B) map[string]B {
	if in == nil {
		return nil
	}
	out := make(map[string]B, len(in))
	for name, v := range in {
		out[name] = convert(v)
	}
	return out
}

func convertList[A, B any](in []A, convert func(A) B) []B {
	if in == nil {
		return nil
	}
	out := make([]B, len(in))
	for i, v := range in {
		out[i] = convert(v)
	}
	return out
}
