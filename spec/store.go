package spec

import (
	"maps"
	"slices"
	"sync"
)

// A DesiredStore holds specs by node ID. It copies what goes in and what comes
// out, so callers may keep and modify their values. The zero DesiredStore is
// empty and ready for use. It is safe for concurrent use, and must not be copied.
type DesiredStore struct{ nodes store[Desired] }

// Get returns a copy of the node's spec. Asking for an unknown ID adds nothing.
func (s *DesiredStore) Get(id string) (*Desired, bool) {
	d := s.nodes.get(id)
	return d.Clone(), d != nil
}

// Set adds d, or replaces the spec with its ID. If d fails
// [Desired.Validate], the store stays as it was.
func (s *DesiredStore) Set(d *Desired) error {
	if err := d.Validate(); err != nil {
		return err
	}
	s.nodes.set(d.ID, d.Clone())
	return nil
}

// Delete removes the node's spec, and reports whether there was one.
func (s *DesiredStore) Delete(id string) bool { return s.nodes.delete(id) }

// Nodes returns a copy of every spec as of one moment, sorted by ID.
func (s *DesiredStore) Nodes() []Desired { return s.nodes.list((*Desired).Clone) }

// A CurrentStore holds reports by node ID, as a [DesiredStore] holds specs.
// The zero CurrentStore is empty and ready for use. It is safe for concurrent
// use, and must not be copied.
type CurrentStore struct{ nodes store[Current] }

// Get returns a copy of the node's report. Asking for an unknown ID adds nothing.
func (s *CurrentStore) Get(id string) (*Current, bool) {
	c := s.nodes.get(id)
	return c.Clone(), c != nil
}

// Set adds c, or replaces the report with its ID. If c fails
// [Current.Validate], the store stays as it was.
func (s *CurrentStore) Set(c *Current) error {
	if err := c.Validate(); err != nil {
		return err
	}
	s.nodes.set(c.ID, c.Clone())
	return nil
}

// Delete removes the node's report, and reports whether there was one.
func (s *CurrentStore) Delete(id string) bool { return s.nodes.delete(id) }

// Nodes returns a copy of every report as of one moment, sorted by ID.
func (s *CurrentStore) Nodes() []Current { return s.nodes.list((*Current).Clone) }

// A store never modifies a value that it holds, so copies are made outside
// the lock.
type store[T any] struct {
	mu   sync.RWMutex
	byID map[string]*T
}

func (s *store[T]) get(id string) *T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byID[id]
}

func (s *store[T]) set(id string, v *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID == nil {
		s.byID = map[string]*T{}
	}
	s.byID[id] = v
}

func (s *store[T]) delete(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.byID[id]
	delete(s.byID, id)
	return ok
}

func (s *store[T]) list(clone func(*T) *T) []T {
	s.mu.RLock()
	byID := maps.Clone(s.byID)
	s.mu.RUnlock()
	out := make([]T, 0, len(byID))
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		out = append(out, *clone(byID[id]))
	}
	return out
}
