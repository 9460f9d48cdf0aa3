package store

import "github.com/muster/muster/internal/cow"

const (
	// MaxIDBytes bounds an ID, and so the cost of rewriting a page of them.
	MaxIDBytes = 64 << 10

	idPageWords = 4
	idPageSize  = 64 * idPageWords
)

// An idPage is the IDs of a run of slots, end to end. Listing many IDs is bound
// by memory, and this way reads four bytes a slot.
type idPage struct {
	epoch cow.Epoch
	text  string
	// ends[i+1] is where the i-th ID ends. A free slot's ID is empty.
	ends [idPageSize + 1]uint32
	// least is the place of the least ID among each 64 slots, if they have any.
	least [idPageWords]uint8
}

func (p *idPage) id(i uint8) string { return p.text[p.ends[i]:p.ends[int(i)+1]] }

// setID records a slot's ID, or with "" that the slot is free.
func (s *Store) setID(slot uint32, id string) {
	p, i := s.state.ids.Get(slot/idPageSize), int(slot%idPageSize)
	switch {
	case p == nil:
		p = new(idPage)
	case p.epoch != s.epoch:
		p = new(*p)
	}
	start, end := p.ends[i], p.ends[i+1]
	s.rare = append(append(append(s.rare[:0], p.text[:start]...), id...), p.text[end:]...)
	p.epoch, p.text = s.epoch, string(s.rare)
	for j := i + 1; j < len(p.ends); j++ {
		p.ends[j] += uint32(len(id)) - (end - start)
	}
	word, least := i/64, ""
	for j := word * 64; j < (word+1)*64; j++ {
		if other := p.id(uint8(j)); other != "" && (least == "" || other < least) {
			least, p.least[word] = other, uint8(j)
		}
	}
	if p.text == "" {
		p = nil
	}
	s.state.ids.Set(s.epoch, slot/idPageSize, p)
}

// ID returns the ID of the node in a slot.
func (s *Snapshot) ID(slot uint32) string { return s.ids.Get(slot / idPageSize).id(uint8(slot)) }
