// Package specdoc moves spec documents between files and Go values, strictly
// and without loss. Both YAML and JSON become a tree of yaml.Node, which knows
// each value's line and how it was typed; json struct tags name the keys.
package specdoc

import (
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/jsondoc"
	"github.com/muster/muster/internal/text"
	"github.com/muster/muster/internal/yamldoc"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 256 << 20

// Parse returns the documents in r, of which there is at least one. The items
// of a JSON array at the top are documents too.
func Parse(r io.Reader) ([]*yaml.Node, error) {
	data, err := text.Read(r, MaxBytes)
	if err != nil {
		return nil, err
	}
	parse := yamldoc.Parse
	if jsondoc.Looks(data) {
		parse = parseJSON
	}
	docs, err := parse(data)
	if err == nil && len(docs) == 0 {
		err = &muster.FieldError{Reason: "the file is empty"}
	}
	return docs, err
}

// ErrorAt returns a fault at n.
func ErrorAt(n *yaml.Node, path, format string, args ...any) *muster.FieldError {
	return &muster.FieldError{Path: path, Line: n.Line, Column: n.Column, Reason: fmt.Sprintf(format, args...)}
}
