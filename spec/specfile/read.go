package specfile

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/internal/specdoc"
	"github.com/muster/muster/internal/yamldoc"
	"github.com/muster/muster/spec"
)

const (
	version     = 1
	kindDesired = "Desired"
	kindCurrent = "Current"
	kindPolicy  = "Policy"
)

// ReadDesired reads the documents of kind Desired in r. If there is none, the
// error wraps a [*KindError]; if one is of a newer format, a [*VersionError].
func ReadDesired(r io.Reader) (*spec.DesiredCluster, error) {
	return read(r, kindDesired, (*spec.DesiredCluster).Validate)
}

// ReadCurrent reads the documents of kind Current in r. A part that a node
// leaves out is unknown; one that was examined and holds nothing is written {}.
func ReadCurrent(r io.Reader) (*spec.CurrentCluster, error) {
	return read(r, kindCurrent, (*spec.CurrentCluster).Validate)
}

// ReadPolicy reads the documents of kind Policy in r.
func ReadPolicy(r io.Reader) (*spec.Policy, error) {
	return read(r, kindPolicy, (*spec.Policy).Validate)
}

func read[T any](r io.Reader, kind string, validate func(*T) error) (v *T, err error) {
	err = specdoc.Read(r, func(docs []*yaml.Node) error {
		v, err = decode(docs, kind, validate)
		return err
	})
	return v, err
}

func decode[T any](docs []*yaml.Node, kind string, validate func(*T) error) (*T, error) {
	docs, err := ofKind(docs, kind)
	if err != nil {
		return nil, err
	}
	body, err := joined(docs)
	if err != nil {
		return nil, err
	}
	v := new(T)
	if err := specdoc.Decode(body, v); err != nil {
		return nil, err
	}
	if kind != kindPolicy && yamldoc.IsNull(yamldoc.Get(body, "nodes")) {
		return nil, specdoc.ErrorAt(body, "nodes", "is missing, so the file may be truncated; write nodes: [] if there are none")
	}
	if err := validate(v); err != nil {
		return nil, specdoc.Locate(body, err)
	}
	return v, nil
}

// ofKind skips only our other kinds, so that a misspelt one is not lost.
func ofKind(docs []*yaml.Node, want string) ([]*yaml.Node, error) {
	wrongKind := func(doc *yaml.Node) error {
		n := yamldoc.Get(doc, "kind")
		return wrapAt(n, &KindError{Kind: n.Value, Want: want})
	}
	var found []*yaml.Node
	for _, doc := range docs {
		switch kind := yamldoc.Text(doc, "kind"); {
		case kind == "":
			return nil, specdoc.ErrorAt(doc, "", "this is no spec document, as it has no kind; want kind: %s and version: %d", want, version)
		case kind == want:
			if err := checkVersion(doc); err != nil {
				return nil, err
			}
			found = append(found, doc)
		case !slices.Contains([]string{kindDesired, kindCurrent, kindPolicy}, kind):
			return nil, wrongKind(doc)
		}
	}
	if found == nil {
		return nil, wrongKind(docs[0])
	}
	return found, nil
}

func checkVersion(doc *yaml.Node) error {
	n := yamldoc.Get(doc, "version")
	if yamldoc.IsNull(n) {
		return specdoc.ErrorAt(doc, "version", "is missing; it is written last, so the file may be truncated; if not, add version: %d", version)
	}
	v, err := strconv.Atoi(strings.TrimPrefix(n.Value, "v"))
	switch {
	case err != nil || v < 1:
		return specdoc.ErrorAt(n, "version", "found %s, want %d", specdoc.Describe(n), version)
	case v > version:
		return wrapAt(n, &VersionError{Version: v})
	}
	return nil
}

// joined makes one body of several documents. Their lists of nodes become one;
// any other key that comes twice stays so, for the decoder to refuse.
func joined(docs []*yaml.Node) (*yaml.Node, error) {
	body := &yaml.Node{Kind: yaml.MappingNode, Line: docs[0].Line, Column: docs[0].Column}
	var nodes *yaml.Node
	for _, doc := range docs {
		seen := map[string]bool{}
		for key, value := range yamldoc.Entries(doc) {
			name := key.Value
			switch {
			case seen[name]:
				return nil, specdoc.ErrorAt(key, "", "%s is a duplicate; if a new document starts here, put a line of --- before it", specdoc.Describe(key))
			case name == "kind" || name == "version" || strings.HasPrefix(name, "x-"):
			case name == "nodes" && value.Kind == yaml.SequenceNode:
				if nodes == nil {
					nodes = &yaml.Node{Kind: yaml.SequenceNode, Line: value.Line, Column: value.Column}
					body.Content = append(body.Content, key, nodes)
				}
				nodes.Content = append(nodes.Content, value.Content...)
			default:
				body.Content = append(body.Content, key, value)
			}
			seen[name] = true
		}
	}
	return body, nil
}
