package spec

// A DesiredCluster is what every node should be. The zero value has no nodes.
type DesiredCluster struct {
	// Nodes have distinct IDs.
	Nodes []Desired `json:"nodes"`
}

// A CurrentCluster is what is observed of a cluster. The zero value knows
// nothing.
type CurrentCluster struct {
	// Nodes have distinct IDs, and may include some that are not desired.
	// Nothing is known of a node that is missing.
	Nodes []Current `json:"nodes"`
}
