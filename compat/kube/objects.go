package kube

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/export"
	"github.com/muster/muster/internal/jsondoc"
	"github.com/muster/muster/internal/yamljson"
)

// An object is one Kubernetes object in a file, other than a list.
type object struct {
	jsondoc.Value
	kind string
}

// readObjects returns a file's objects, with its lists opened. It names what
// the caller wants if the file is not Kubernetes'.
func readObjects(r io.Reader, limit int64, want string) ([]object, error) {
	source, err := jsondoc.Read(r, limit)
	if err != nil {
		return nil, err
	}
	l := lister{want: want, yaml: !jsondoc.Looks(source.Text)}
	var values []jsondoc.Value
	if l.yaml {
		values, err = yamljson.Parse(source.Text)
	} else {
		values, err = source.Objects()
	}
	if err != nil {
		return nil, err
	}
	for _, v := range values {
		if err := l.add(v, "", 0); err != nil {
			return nil, err
		}
	}
	if !l.unfinished.IsNull() {
		return nil, l.unfinished.Errorf("", "this is one page of a longer list; export all of it, as kubectl get does, or append the other pages")
	}
	return l.objects, nil
}

// maxListDepth is how deeply lists may stand in lists. Each level scans its
// content again.
const maxListDepth = 4

type lister struct {
	want    string
	yaml    bool
	objects []object
	// unfinished is the token of the last list, if that has a next page.
	unfinished     jsondoc.Value
	unfinishedKind string
}

// add takes v, whose kind is implied if it is an item of a list such as NodeList.
func (l *lister) add(v jsondoc.Value, implied string, depth int) error {
	members := v.Members()
	var written jsondoc.Text
	if err := members["kind"].Decode(&written); err != nil {
		return err
	}
	kind := cmp.Or(string(written), implied)
	items, hasItems := members["items"]
	switch {
	case kind == "" && hasItems:
		return v.Errorf("kind", "missing; kubectl writes it after the items, so the file may be truncated")
	case kind == "" && export.KindOf(v).System == export.Kubernetes:
		return v.Errorf("kind", "missing; want %s", l.want)
	case kind == "" && l.yaml && export.KindOf(v) != export.Kind{}:
		return export.WrongKind(v, l.want+"; only Kubernetes' objects are read from YAML, and all others from JSON")
	case kind == "", !members["version"].IsNull() && export.KindOf(v).System == export.Spec:
		return export.WrongKind(v, l.want)
	case kind == "Status":
		var message jsondoc.Text
		_ = members["message"].Decode(&message) // The error below serves without it.
		return v.Errorf("", "the API server sent an error in place of %s: %.200q", l.want, message)
	case !strings.HasSuffix(kind, "List") || !hasItems && kind != "List":
		l.objects = append(l.objects, object{v, kind})
		return nil
	case !hasItems:
		return v.Errorf("items", "missing; the file may be truncated")
	case depth == maxListDepth:
		reason := fmt.Sprintf("lists are nested deeper than the limit of %d", maxListDepth)
		return v.Wrap("", &muster.FieldError{Reason: reason, Err: muster.ErrLimit})
	}
	l.notePage(kind, members["metadata"].Get("continue"))
	if !items.IsArray() && !items.IsNull() {
		return items.Errorf("", "want a list")
	}
	for _, item := range items.Children() {
		if item.IsNull() {
			continue
		}
		if err := l.add(item, strings.TrimSuffix(kind, "List"), depth+1); err != nil {
			return err
		}
	}
	return nil
}

// notePage records whether a list has a next page. Only a list of the same kind
// can be that page.
func (l *lister) notePage(kind string, token jsondoc.Value) {
	if !l.unfinished.IsNull() && kind != l.unfinishedKind {
		return
	}
	l.unfinished, l.unfinishedKind = jsondoc.Value{}, kind
	if !token.IsEmpty() {
		l.unfinished = token
	}
}
