package yamldoc

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/internal/show"
	"github.com/muster/muster/internal/text"

	"github.com/muster/muster"
)

// syntaxError lifts the line out of the YAML library's message, which is the
// only place where it gives one.
func syntaxError(data []byte, err error) error {
	e := &muster.FieldError{Reason: strings.TrimPrefix(err.Error(), "yaml: ")}
	place, reason, _ := strings.Cut(e.Reason, ": ")
	if line, err := strconv.Atoi(strings.TrimPrefix(place, "line ")); err == nil {
		e.Line, e.Reason = line, reason
	}
	e.Reason = "not valid YAML: " + show.Safe(e.Reason) + advice(data, e.Reason)
	return e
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

func overLimit(n *yaml.Node, format string, args ...any) error {
	return &muster.FieldError{Line: n.Line, Reason: fmt.Sprintf(format, args...), Err: muster.ErrLimit}
}
