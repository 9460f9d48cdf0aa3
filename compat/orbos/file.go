package orbos

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/specdoc"
	"github.com/muster/muster/internal/yamldoc"
	"github.com/muster/muster/spec"
)

// A layout is what tells one of the two files from the other.
type layout struct {
	name    string
	nodesAt []string // the keys that lead to the nodes
	lastKey string   // the key that ORBOS ends each node with
}

func desiredLayout() layout {
	return layout{"node-agents-desired.yml", []string{"spec", "nodeagents"}, "rebootrequired"}
}

func currentLayout() layout {
	return layout{"node-agents-current.yml", []string{"current"}, "booted"}
}

// A file is the documents of one layout, checked for all but their keys and types.
type file struct {
	layout
	docs  []*yaml.Node
	nodes map[string]*yaml.Node
	shape Shape
	// cut is a sign of truncation. A misspelt key leaves the same signs, so it is
	// reported only if the decoder finds none.
	cut error
}

// read opens r as a file of the given layout, and converts it.
func read[T any](r io.Reader, want layout, convert func(*file) (*T, error)) (v *T, shape Shape, err error) {
	err = specdoc.Read(r, func(docs []*yaml.Node) error {
		f, err := open(docs, want)
		if err != nil {
			return err
		}
		if v, err = convert(f); err == nil {
			shape = f.shape
		}
		return err
	})
	return v, shape, err
}

func open(docs []*yaml.Node, want layout) (f *file, err error) {
	other := desiredLayout()
	if want.name == other.name {
		other = currentLayout()
	}
	f, found := &file{layout: want, nodes: map[string]*yaml.Node{}}, signs{}
	for _, doc := range docs {
		if err := checkHeader(doc); err != nil {
			return nil, err
		}
		if yamldoc.Get(doc, other.nodesAt[0]) != nil && yamldoc.Get(doc, want.nodesAt[0]) == nil {
			continue
		}
		if err := f.add(doc, found); err != nil {
			return nil, err
		}
	}
	if f.docs == nil {
		return nil, specdoc.ErrorAt(docs[0], "", "this is a %s, want a %s", other.name, want.name)
	}
	f.shape, err = found.shape()
	return f, err
}

func checkHeader(doc *yaml.Node) error {
	switch kind, v := yamldoc.Text(doc, "kind"), yamldoc.Text(doc, "version"); {
	case kind == "":
		return specdoc.ErrorAt(doc, "", "this is no file of ORBOS's node agents, as it has no kind; want kind: %s", Kind)
	case kind != Kind:
		return specdoc.ErrorAt(yamldoc.Get(doc, "kind"), "", "the file is of kind %.60q, want %q", kind, Kind)
	case v == "":
		return specdoc.ErrorAt(doc, "version", "is missing, so the file may be truncated; want version: %s", version)
	case v != version:
		return specdoc.ErrorAt(yamldoc.Get(doc, "version"), "", "version %.60q is not one that this program reads; want %q", v, version)
	}
	return nil
}

func (f *file) add(doc *yaml.Node, found signs) error {
	nodes := doc
	for _, key := range f.nodesAt {
		parent := nodes
		nodes = yamldoc.Get(parent, key)
		// ORBOS leaves out a spec that is wholly empty, and nothing else.
		if nodes == nil && (key == "spec" || len(parent.Content) == 0) {
			break
		}
		if yamldoc.IsNull(nodes) && f.cut == nil {
			f.cut = specdoc.ErrorAt(parent, key, "has no value, so the file may be truncated; write %s: {} if it is empty", key)
		}
		if nodes == nil {
			break
		}
	}
	var last *yaml.Node
	count, ended := 0, 0
	for key, node := range yamldoc.Entries(nodes) {
		if key.Value == "" {
			return specdoc.ErrorAt(key, "", "a node has an empty ID")
		}
		if _, taken := f.nodes[key.Value]; taken {
			return specdoc.ErrorAt(key, "", "the node ID %s is a duplicate", specdoc.Describe(key))
		}
		f.nodes[key.Value], last = node, key
		if err := f.checkNames(key.Value); err != nil {
			return err
		}
		found.examine(node)
		if count++; !yamldoc.IsNull(yamldoc.Get(node, f.lastKey)) {
			ended++
		}
	}
	// YAML that is cut short is still YAML, but its last node is unlike the rest.
	if count > 1 && ended == count-1 && yamldoc.IsNull(yamldoc.Get(f.nodes[last.Value], f.lastKey)) {
		f.cut = specdoc.ErrorAt(last, f.pathOf(last.Value),
			"only this last node lacks %s, so the file may be truncated; if not, add %[1]s: 0001-01-01T00:00:00Z", f.lastKey)
	}
	f.docs = append(f.docs, doc)
	return nil
}

// checkNames refuses a zone or an interface that a report lists twice.
func (f *file) checkNames(id string) error {
	for _, key := range []string{"open", "networking"} {
		list := yamldoc.Get(f.nodes[id], key)
		if list == nil || list.Kind != yaml.SequenceNode {
			continue
		}
		seen := map[string]bool{}
		for _, item := range list.Content {
			name := yamldoc.Text(item, "name")
			if seen[name] && yamldoc.Get(item, "port") == nil {
				return specdoc.ErrorAt(item, f.pathOf(id)+"."+key, "the name %.60q is a duplicate", name)
			}
			seen[name] = true
		}
	}
	return nil
}

func (f *file) pathOf(id string) string { return strings.Join(f.nodesAt, ".") + "." + id }

// locate restates the first fault of a desired node in the file's terms. Of
// what these files hold, only a port can be at fault.
func (f *file) locate(id string, err error) error {
	e, _ := errors.AsType[*muster.FieldError](err)
	path := strings.NewReplacer(".rules.", ".fw.", ".groups.", ".services.").Replace(e.Path)
	if f.shape == Flat {
		path = "firewall." + strings.TrimPrefix(e.Path, fmt.Sprintf("firewall.%s.rules.", spec.DefaultZone))
	}
	at := specdoc.Find(f.nodes[id], path)
	e.Path, e.Line, e.Column = f.pathOf(id)+"."+path, at.Line, at.Column
	return e
}
