package spec

// DefaultZone is the name of the only zone of a firewall that has no zones.
const DefaultZone = "default"

// A Firewall is the zones that a node should have, by name. A zone that it
// names is exact, so an empty one means "close everything there".
type Firewall map[string]Zone

// A Zone is a class of traffic, and the ports that are open to it.
type Zone struct {
	Masquerade bool `json:"masquerade,omitempty"`
	// Interfaces and Sources select the traffic. Both are sets, compared as text.
	Interfaces []string `json:"interfaces,omitempty"`
	Sources    []string `json:"sources,omitempty"`
	// Rules are the ports to open. Their names let a layer replace one, and
	// never reach the host.
	Rules map[string]Port `json:"rules,omitempty"`
	// Groups are merged and stored for the agent, and never drift.
	Groups map[string]PortGroup `json:"groups,omitempty"`
}

// A PortGroup is a described list of ports, which firewalld calls a service.
type PortGroup struct {
	Description string `json:"description,omitempty"`
	Ports       []Port `json:"ports,omitempty"`
}

// An OpenFirewall is the zones that a node reports, by name.
type OpenFirewall map[string]OpenZone

// An OpenZone is a [Zone] as a host knows it, where nothing has a name.
type OpenZone struct {
	Masquerade bool        `json:"masquerade,omitempty"`
	Interfaces []string    `json:"interfaces,omitempty"`
	Sources    []string    `json:"sources,omitempty"`
	Ports      []Port      `json:"ports,omitempty"`
	Groups     []PortGroup `json:"groups,omitempty"`
}
