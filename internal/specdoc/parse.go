// Package specdoc moves spec documents between files and Go values, strictly
// and without loss. Both YAML and JSON become a tree of yaml.Node, which knows
// each value's line and how it was typed; json struct tags name the keys.
package specdoc

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/jsondoc"
	"github.com/muster/muster/internal/text"
	"github.com/muster/muster/internal/yamldoc"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 256 << 20

// Read gives use the documents in r, of which there is at least one. The items of
// a JSON array at the top are documents too.
//
// YAML that is cut in the middle of a line is still YAML, so a fault that use
// finds on a last line without an end also names that cause.
func Read(r io.Reader, use func(docs []*yaml.Node) error) error {
	data, err := text.Read(r, MaxBytes)
	if err != nil {
		return err
	}
	parse, unended := yamldoc.Parse, 0
	if jsondoc.Looks(data) {
		parse = parseJSON
	} else if line, column := text.Position(data, len(data)); line > 1 && column > 1 {
		unended = line
	}
	docs, err := parse(data)
	if err != nil {
		return err
	}
	if len(docs) == 0 {
		return &muster.FieldError{Reason: "the file is empty"}
	}
	err = use(docs)
	if e, ok := errors.AsType[*muster.FieldError](err); ok && e.Line == unended && unended > 0 && !strings.Contains(e.Reason, "truncated") {
		e.Reason += "; " + yamldoc.Unended
	}
	return err
}

// ErrorAt returns a fault at n.
func ErrorAt(n *yaml.Node, path, format string, args ...any) *muster.FieldError {
	return &muster.FieldError{Path: path, Line: n.Line, Column: n.Column, Reason: fmt.Sprintf(format, args...)}
}
