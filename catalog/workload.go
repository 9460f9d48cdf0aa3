package catalog

import (
	"slices"
	"strconv"
)

// A Workload is one running instance of something, such as a task or a pod.
type Workload struct {
	Header
	// Addresses and Ports each have at least one entry.
	Addresses []Address `json:"addresses"`
	Ports     []Port    `json:"ports"`
	// NodeName, if set, names the [Node] in the same partition whose health the
	// workload shares. It is a lower-case DNS name, such as "db1.example.com".
	NodeName string `json:"node_name,omitempty"`
	// Identity, if set, is the label under which the workload is authenticated:
	// up to 64 of a-z, 0-9, "-" and "_", with a letter or digit at each end. A mesh
	// port requires one.
	Identity string   `json:"identity,omitempty"`
	Locality Locality `json:"locality,omitzero"`
	Weights  Weights  `json:"weights,omitzero"`
}

// An Address is one place where a workload listens.
type Address struct {
	// Host is an IP address, a DNS name or a "unix://" socket.
	Host string `json:"host"`
	// Ports names the ports served here; none means all. A socket serves one.
	Ports []string `json:"ports,omitempty"`
	// External marks an address that is reachable from outside the cluster.
	External bool `json:"external,omitempty"`
}

// A Port is a named port of a workload.
type Port struct {
	// Name is unique within the workload. It is 1 to 15 letters, digits and
	// single inner hyphens, with at least one letter.
	Name string `json:"name"`
	// Number is from 1 to 65535.
	Number int `json:"number"`
	// Protocol, if unspecified, is that of the service that selects the port.
	Protocol Protocol `json:"protocol,omitempty"`
}

// A Locality says where a workload runs. The zero value is unknown, and a zone
// requires a region.
type Locality struct {
	Region string `json:"region,omitempty"`
	Zone   string `json:"zone,omitempty"`
}

// Weights are a workload's shares of DNS traffic, by its health. The catalog
// carries them to the endpoint and does not use them. The zero value is unset.
type Weights struct {
	Passing uint32 `json:"passing"`
	Warning uint32 `json:"warning"`
}

// ID implements [Resource].
func (w *Workload) ID() ID { return idOf(w, KindWorkload) }

func (w *Workload) nodeID() ID {
	return ID{KindNode, Tenancy{Partition: w.Tenancy.Partition}, w.NodeName}
}

func (w *Workload) defaulted() builtin {
	c := *w
	c.Header = w.Header.defaulted(KindWorkload, "")
	c.Addresses, c.Ports = cloneSlice(w.Addresses), cloneSlice(w.Ports)
	for i := range c.Addresses {
		c.Addresses[i].Ports = cloneSlice(c.Addresses[i].Ports)
	}
	return &c
}

func (w *Workload) validate(v *validator) {
	w.Header.validate(v, KindWorkload)
	validateListeners(v, w.Addresses, w.Ports)
	mesh := 0
	for i, p := range w.Ports {
		if p.Protocol == ProtocolMesh {
			if mesh++; mesh > 1 {
				v.fault(item("ports", i)+".protocol", p.Protocol.String(), "makes a second mesh port; keep one")
			}
		}
	}
	if w.NodeName != "" && !isDNSName(w.NodeName) {
		v.fault("node_name", w.NodeName, "is not a lower-case DNS name")
	}
	v.label("identity", w.Identity)
	if mesh > 0 && w.Identity == "" {
		v.fault("identity", "", "is required with a mesh port")
	}
	if w.Locality.Zone != "" && w.Locality.Region == "" {
		v.fault("locality.region", "", "is required with a zone")
	}
}

// validateListeners holds the rules that workloads and endpoints share.
func validateListeners(v *validator, addresses []Address, ports []Port) {
	v.list("addresses", len(addresses), 1, maxItems)
	v.list("ports", len(ports), 1, maxItems)

	names := make(map[string]bool, len(ports))
	for i, p := range ports {
		if !isPortName(p.Name) {
			v.fault(item("ports", i)+".name", p.Name, notPortName)
		} else if names[p.Name] {
			v.fault(item("ports", i)+".name", p.Name, "is the name of an earlier port")
		}
		names[p.Name] = true
		if p.Number < 1 || p.Number > maxPort {
			v.fault(item("ports", i)+".number", strconv.Itoa(p.Number), "is not from 1 to 65535")
		}
		if !p.Protocol.valid() {
			v.fault(item("ports", i)+".protocol", p.Protocol.String(), notProtocol)
		}
	}

	for i, a := range addresses {
		if IsValidUnixSocketPath(a.Host) {
			several := len(a.Ports) == 0 && len(ports) > 1 ||
				slices.ContainsFunc(a.Ports, func(name string) bool { return name != a.Ports[0] })
			if several {
				v.fault(item("addresses", i)+".ports", "", "must name exactly one port, as the host is a socket")
			}
		} else if !isIP(a.Host) && !isDNSName(a.Host) {
			v.fault(item("addresses", i)+".host", a.Host, "is not an IP address, a lower-case DNS name or a unix:// socket of up to 108 bytes")
		}
		for j, name := range a.Ports {
			if !names[name] {
				v.fault(item(item("addresses", i)+".ports", j), name, "is not the name of one of the ports")
			}
		}
	}
}
