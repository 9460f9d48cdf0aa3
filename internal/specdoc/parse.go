// Package specdoc moves spec documents between files and Go values, strictly
// and without loss. Both YAML and JSON become a tree of yaml.Node, which knows
// each value's line and how it was typed; json struct tags name the keys.
package specdoc

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster"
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
	if looksLikeJSON(data) {
		parse = parseJSON
	}
	docs, err := parse(data)
	if err == nil && len(docs) == 0 {
		err = &muster.FieldError{Reason: "the file is empty"}
	}
	return docs, err
}

// looksLikeJSON tells JSON from YAML in braces by the quote on its first key.
func looksLikeJSON(data []byte) bool {
	data = bytes.TrimLeft(data, space)
	rest := bytes.TrimLeft(data, space+"[{")
	return len(rest) < len(data) && (len(rest) == 0 || strings.ContainsRune(`"]}`, rune(rest[0])))
}

// ErrorAt returns a fault at n.
func ErrorAt(n *yaml.Node, path, format string, args ...any) *muster.FieldError {
	return &muster.FieldError{Path: path, Line: n.Line, Column: n.Column, Reason: fmt.Sprintf(format, args...)}
}
