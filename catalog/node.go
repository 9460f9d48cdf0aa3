package catalog

// A Node is a machine that workloads run on. It belongs to a partition.
type Node struct {
	Header
	// Addresses are IP addresses or DNS names. There is at least one.
	Addresses []string `json:"addresses"`
}

// ID implements [Resource].
func (n *Node) ID() ID { return idOf(n, KindNode) }

func (n *Node) defaulted() builtin {
	return &Node{n.Header.defaulted(KindNode, ""), cloneSlice(n.Addresses)}
}

func (n *Node) validate(v *validator) {
	n.Header.validate(v, KindNode)
	v.list("addresses", len(n.Addresses), 1, maxItems)
	for i, host := range n.Addresses {
		if !isIP(host) && !isDNSName(host) {
			v.fault(item("addresses", i), host, "is not an IP address or a lower-case DNS name")
		}
	}
}
