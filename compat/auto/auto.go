// Package auto reads a file of nodes or of workloads in whichever format it has:
// muster's own JSON, Nomad's JSON, or Kubernetes' JSON or YAML.
//
// The file's first object decides, by its keys as they are written, and the rest
// must be of the same format. The readers take UTF-8, and UTF-16 with a
// byte-order mark. They return all of a file or none of it, and are safe for
// concurrent use. Their cost is in proportion to the file's size, and past a limit
// their error wraps [muster.ErrLimit].
package auto

import (
	"io"

	"github.com/muster/muster"
	"github.com/muster/muster/compat/kube"
	"github.com/muster/muster/compat/nomad"
	"github.com/muster/muster/constraint"
	"github.com/muster/muster/internal/export"
	"github.com/muster/muster/internal/jsondoc"
)

// ReadNodes reads what [nomad.ReadNodes] and [kube.ReadNodes] do, and the JSON
// of [muster.Node]: one, an array, or one after another, as in JSON Lines. The
// nodes keep the file's order, and each has an ID of its own.
//
// It refuses more than 1 GiB of JSON or 256 MiB of YAML. A fault in the content is
// a [*muster.FieldError]. An unknown key in a muster.Node is one, unless the node
// has "attributes" or "meta" and the key is like no known one: a later release
// may have written it.
func ReadNodes(r io.Reader) ([]*muster.Node, error) {
	f, err := open(r, jsondoc.MaxNodesBytes)
	switch {
	case err != nil:
		return nil, err
	case f.kind.System == export.Kubernetes:
		return kube.ReadNodes(f.content)
	case f.kind == export.NomadNode:
		return nomad.ReadNodes(f.content)
	case f.kind == export.MusterNode || len(f.objects) == 0:
		return export.Nodes(f.objects, "id", readNode)
	}
	return nil, export.WrongKind(f.objects[0], "nodes from muster, Nomad or Kubernetes")
}

// Options hold the options of each format's reader. The zero value is their defaults.
type Options struct {
	Nomad nomad.Options
	Kube  kube.Options
}

// ReadRequirements reads what [nomad.ReadRequirements] and
// [kube.ReadRequirements] do, and the JSON of [constraint.Requirements]: one, an
// array, or one after another. They keep the file's order, and each compiles.
//
// It refuses more than 256 MiB. A fault in the content is a [*muster.FieldError].
func ReadRequirements(r io.Reader, options Options) ([]constraint.Requirements, error) {
	f, err := open(r, jsondoc.MaxJobsBytes)
	switch {
	case err != nil:
		return nil, err
	case f.kind.System == export.Kubernetes:
		return kube.ReadRequirements(f.content, options.Kube)
	case f.kind == export.NomadJob:
		return nomad.ReadRequirements(f.content, options.Nomad)
	case f.kind == export.MusterWorkload || len(f.objects) == 0:
		return readRequirements(f.objects)
	}
	return nil, export.WrongKind(f.objects[0], "a Nomad job, a Kubernetes workload or muster's requirements")
}

// A file is one whose format is known.
type file struct {
	kind    export.Kind // of its first object
	content io.Reader
	objects []jsondoc.Value // if it is JSON
}

func open(r io.Reader, limit int64) (file, error) {
	source, err := jsondoc.Read(r, limit)
	if err != nil {
		return file{}, err
	}
	if err := export.RefuseHCL(source.Text); err != nil {
		return file{}, err
	}
	f := file{content: source}
	if !jsondoc.Looks(source.Text) {
		f.kind.System = export.Kubernetes // No other has YAML.
		return f, nil
	}
	if f.objects, err = source.Objects(); len(f.objects) > 0 {
		f.kind = export.KindOf(f.objects[0])
	}
	return f, err
}
