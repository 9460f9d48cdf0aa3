package orbos

import (
	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/internal/specdoc"
	"github.com/muster/muster/internal/yamldoc"
)

// signs holds, for each shape, the first place that only it could have.
type signs map[Shape]*yaml.Node

func (s signs) note(shape Shape, at *yaml.Node) {
	if at != nil && s[shape] == nil {
		s[shape] = at
	}
}

// examine looks at a node of either file.
func (s signs) examine(node *yaml.Node) {
	s.note(Zoned, yamldoc.Get(node, "leaveosrepositories"))
	s.note(Zoned, yamldoc.Get(node, "networking"))
	s.note(Zoned, yamldoc.Get(yamldoc.Get(node, "software"), "kernel"))
	for _, entry := range yamldoc.Entries(yamldoc.Get(node, "firewall")) {
		s.examineEntry(entry)
	}
	if open := yamldoc.Get(node, "open"); open != nil && open.Kind == yaml.SequenceNode {
		for _, entry := range open.Content {
			s.examineEntry(yamldoc.Follow(entry))
		}
	}
}

// examineEntry tells a port from a zone.
func (s signs) examineEntry(entry *yaml.Node) {
	if yamldoc.Get(entry, "port") != nil || yamldoc.Get(entry, "protocol") != nil {
		s.note(Flat, entry)
	} else if entry.Kind == yaml.MappingNode {
		s.note(Zoned, entry)
	}
}

// shape is Flat if there is no sign, since the later ORBOS writes one in every node.
func (s signs) shape() (Shape, error) {
	switch {
	case s[Zoned] == nil:
		return Flat, nil
	case s[Flat] == nil:
		return Zoned, nil
	}
	return "", specdoc.ErrorAt(s[Flat], "",
		"this port outside any zone is of ORBOS's flat shape, but line %d is of the zoned shape; a file must keep to one", s[Zoned].Line)
}
