package probes

import (
	"context"
	"strconv"
	"strings"

	"github.com/muster/muster/fingerprint"
)

// AgentSettings describe the program that embeds the probes, for the agent
// probe, which lists also know as "nomad". An empty field gives no attribute.
type AgentSettings struct {
	// Name, Version and Revision become agent.name, agent.version and
	// agent.revision. An agent named "nomad" also gets nomad.version,
	// nomad.revision and nomad.service_discovery, which Nomad's jobs ask for.
	Name     string `json:"name,omitempty"`
	Version  string `json:"version,omitempty"`
	Revision string `json:"revision,omitempty"`
	// Address is where others reach the agent, as HOST:PORT. It becomes
	// unique.advertise.address.
	Address string `json:"address,omitempty"`
	// NoServiceDiscovery makes nomad.service_discovery false.
	NoServiceDiscovery bool `json:"no_service_discovery,omitempty"`
}

func agentProbe(s AgentSettings) fingerprint.Definition {
	d := fingerprint.Static("agent", func(context.Context, fingerprint.Request) (r fingerprint.Result, _ error) {
		r.Set("agent.name", s.Name)
		r.Set("agent.version", s.Version)
		r.Set("agent.revision", s.Revision)
		r.Set("unique.advertise.address", s.Address)
		if strings.EqualFold(s.Name, "nomad") {
			r.Set("nomad.version", s.Version)
			r.Set("nomad.revision", s.Revision)
			r.Set("nomad.service_discovery", strconv.FormatBool(!s.NoServiceDiscovery))
		}
		return r, nil
	})
	d.Aliases = []string{"nomad"}
	return d
}
