package spec

import (
	"slices"
	"strings"
)

// A Service is how a long-running program is started. Every part is compared
// exactly, and an empty list or map equals an absent one.
type Service struct {
	// Image is compared as text, registry included.
	Image string `json:"image,omitempty"`
	// Builtin is what the operator's program computes, and Extra what its user
	// adds. Moving an argument from one to the other is drift.
	Builtin Params `json:"builtin,omitzero"`
	Extra   Params `json:"extra,omitzero"`
	// Config holds settings and whole files, by name.
	Config map[string]string `json:"config,omitempty"`
}

// Params is one set of a service's parameters.
type Params struct {
	// Args are compared in order, as text.
	Args []string `json:"args,omitempty"`
	// Binds are compared in order, in every field.
	Binds []Bind `json:"binds,omitempty"`
	// Env is the environment. An empty value differs from a missing key.
	Env map[string]string `json:"env,omitempty"`
}

// A Bind mounts a path of the host into a service.
type Bind struct {
	Source       string `json:"source"`
	Destination  string `json:"destination"`
	ReadOnly     bool   `json:"read_only,omitempty"`
	Propagation  string `json:"propagation,omitempty"`
	SELinuxLabel string `json:"selinux_label,omitempty"`
}

// String returns the bind as Docker writes it, such as "/etc:/host/etc:ro,z".
func (b Bind) String() string {
	options := []string{"", b.Propagation, b.SELinuxLabel}
	if b.ReadOnly {
		options[0] = "ro"
	}
	options = slices.DeleteFunc(options, func(o string) bool { return o == "" })
	if len(options) == 0 {
		return b.Source + ":" + b.Destination
	}
	return b.Source + ":" + b.Destination + ":" + strings.Join(options, ",")
}

// A ServiceStatus is what is observed of a service. The zero value is not
// running and has no data.
type ServiceStatus struct {
	Running bool `json:"running,omitempty"`
	// Healthy means that it passes its health check. That is never drift.
	Healthy bool `json:"healthy,omitempty"`
	// HasData means that its state is on the node's disk.
	HasData bool `json:"has_data,omitempty"`
	// Service is how it was started.
	Service
}
