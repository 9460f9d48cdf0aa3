package yamldoc_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/internal/yamldoc"
)

func TestParseLeavesOutEmptyDocuments(t *testing.T) {
	docs, err := yamldoc.Parse([]byte("---\n# nothing\n---\na: &x 1.10\nb: *x\n---\nnull\n---\n[]\n"))
	if err != nil || len(docs) != 2 {
		t.Fatalf("Parse = %d documents, %v, want 2", len(docs), err)
	}
	if got := docs[0].Content[3].Alias.Value; got != "1.10" {
		t.Errorf("b = %q, want 1.10 as typed", got)
	}
}

func TestParseRefuses(t *testing.T) {
	doubling := func(seed string, times int) string {
		s := "a0: &a0 " + seed + "\n"
		for i := range times {
			s += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
		}
		return s
	}
	nest := func(inner string, n int) string { return strings.Repeat("[", n) + inner + strings.Repeat("]", n) }
	for name, tt := range map[string]struct{ in, want string }{
		"syntax":               {"a: 1\nb: c: d", "line 2"},
		"many aliased values":  {doubling("x", 70), "aliases expand past"},
		"much aliased text":    {doubling(strings.Repeat("x", 1<<16), 13), "aliases expand past"},
		"a cycle":              {"a: &a [*a]", "inside its own anchor"},
		"nesting":              {nest("", yamldoc.MaxDepth+1), "nested deeper"},
		"nesting by an anchor": {"- &a " + nest("", 150) + "\n- " + nest("*a", 150), "line 2: nested deeper"},
	} {
		if _, err := yamldoc.Parse([]byte(tt.in)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: Parse = %v, want an error with %q", name, err, tt.want)
		}
	}
}
