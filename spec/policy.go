package spec

// A Policy says how a cluster is compared and changed.
type Policy struct {
	// Rules say what counts as drift.
	Rules Rules `json:"rules,omitzero"`
}
