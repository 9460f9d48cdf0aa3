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

	"github.com/muster/muster/internal/text"
	"github.com/muster/muster/internal/yamldoc"
	"github.com/muster/muster/spec"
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
	parse := parseYAML
	if looksLikeJSON(data) {
		parse = parseJSON
	}
	docs, err := parse(data)
	if err == nil && len(docs) == 0 {
		err = &spec.FieldError{Reason: "the file is empty"}
	}
	return docs, err
}

// looksLikeJSON tells JSON from YAML in braces by the quote on its first key.
func looksLikeJSON(data []byte) bool {
	data = bytes.TrimLeft(data, space)
	rest := bytes.TrimLeft(data, space+"[{")
	return len(rest) < len(data) && (len(rest) == 0 || strings.ContainsRune(`"]}`, rune(rest[0])))
}

func parseYAML(data []byte) ([]*yaml.Node, error) {
	docs, err := yamldoc.Parse(data)
	if err == nil {
		return docs, nil
	}
	reason, fromLibrary := strings.CutPrefix(err.Error(), "yaml: ")
	if fromLibrary {
		reason = "not valid YAML: " + reason + advice(data, reason)
	}
	return nil, &spec.FieldError{Reason: reason}
}

// advice gives the usual cause of a complaint of the YAML library.
func advice(data []byte, complaint string) string {
	if i := bytes.Index(data, []byte(":\u00a0")); i >= 0 {
		line, _ := text.Position(data, i)
		return fmt.Sprintf("; line %d has a no-break space after its colon", line)
	}
	switch {
	case strings.Contains(complaint, "cannot start any token"):
		return "; indent with spaces and not tabs, remove any ``` fence, and put text that starts with @ or % in quotes"
	case strings.Contains(complaint, "alphabetic or numeric"), strings.Contains(complaint, "unknown anchor"):
		return "; put text that starts with * or & in quotes"
	case !bytes.HasSuffix(data, []byte("\n")):
		return "; the last line has no end, so the file may be truncated"
	}
	return ""
}

// ErrorAt returns a fault at n.
func ErrorAt(n *yaml.Node, path, format string, args ...any) *spec.FieldError {
	return &spec.FieldError{Path: path, Line: n.Line, Column: n.Column, Reason: fmt.Sprintf(format, args...)}
}
