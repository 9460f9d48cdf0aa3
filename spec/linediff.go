package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// contextLines is how many unchanged lines surround a changed one.
const contextLines = 2

// LineDiff returns the hunks of a unified diff from Old to New. It is empty for
// a secret change, and unless one side is a text of several lines. A package's
// lines that differ only in blanks count as unchanged, as in [Package.Equal].
//
// The search is bounded, so the cost is linear, and two very different files
// get a diff that is correct but not the shortest. The text is not escaped.
func (c Change) LineDiff() string {
	if c.Secret || c.Old.lineCount() == 1 && c.New.lineCount() == 1 {
		return ""
	}
	a := slices.Collect(strings.Lines(c.Old.Text))
	b := slices.Collect(strings.Lines(c.New.Text))
	out := hunks{exact: c.Kind != PackageConfig}
	var edits []lcs.Diff
	if out.exact {
		edits = lcs.DiffLines(a, b)
	} else {
		edits = lcs.DiffLines(squeezed(a), squeezed(b))
	}
	for len(edits) > 0 {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*contextLines {
			n++
		}
		out.write(a, b, edits[:n])
		edits = edits[n:]
	}
	return out.text.String()
}

func squeezed(lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = strings.Join(strings.FieldsFunc(line, func(r rune) bool {
			return strings.ContainsRune(blanks+"\n", r)
		}), " ")
	}
	return out
}

type hunks struct {
	text  strings.Builder
	exact bool // whether a final newline counts
}

// write adds one hunk, which holds all of edits.
func (h *hunks) write(a, b []string, edits []lcs.Diff) {
	first, last := edits[0], edits[len(edits)-1]
	before, after := min(contextLines, first.Start), min(contextLines, len(a)-last.End)
	fmt.Fprintf(&h.text, "@@ -%s +%s @@\n",
		span(first.Start-before, last.End+after), span(first.ReplStart-before, last.ReplEnd+after))
	at := first.Start - before
	for _, e := range edits {
		h.lines(" ", a[at:e.Start])
		h.lines("-", a[e.Start:e.End])
		h.lines("+", b[e.ReplStart:e.ReplEnd])
		at = e.End
	}
	h.lines(" ", a[at:at+after])
}

func (h *hunks) lines(sign string, lines []string) {
	for _, line := range lines {
		line, ended := strings.CutSuffix(line, "\n")
		h.text.WriteString(sign + line + "\n")
		if !ended && h.exact {
			h.text.WriteString("\\ No newline at end of file\n")
		}
	}
}

// span gives a first line and a count. An empty span is named after the line
// before it.
func span(start, end int) string {
	return fmt.Sprintf("%d,%d", min(start+1, end), end-start)
}
