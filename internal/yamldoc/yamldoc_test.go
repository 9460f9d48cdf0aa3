package yamldoc_test

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/internal/text"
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
		"syntax":                   {"a: 1\nb: c: d", "line 2"},
		"many aliased values":      {doubling("x", 70), "aliases expand past"},
		"much aliased text":        {doubling(strings.Repeat("x", 1<<16), 13), "aliases expand past"},
		"syntax on the first line": {"a: b: c", "line 1: not valid YAML"},
		"an alias with no anchor":  {"a: 1\nb: *c", "line 2: not valid YAML: unknown anchor"},
		"a control character":      {"a: 1\nb: \x1b[0m", "line 2: not valid YAML: control characters"},
		"too many values":          {"[" + strings.Repeat("a,", yamldoc.MaxValues/2) + "a]", "more than the limit of 16000000 keys and values"},
		"a cycle":                  {"a: &a [*a]", "inside its own anchor"},
		"nesting":                  {nest("", text.MaxDepth+1), "nested deeper"},
		"nesting by an anchor":     {"- &a " + nest("", 150) + "\n- " + nest("*a", 150), "line 2: nested deeper"},
	} {
		if _, err := yamldoc.Parse([]byte(tt.in)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: Parse = %v, want an error with %q", name, err, tt.want)
		}
	}
}

func TestCountValuesIsNoLessThanTheTree(t *testing.T) {
	var count func(n *yaml.Node) int
	count = func(n *yaml.Node) (inside int) {
		for _, child := range n.Content {
			inside += 1 + count(child)
		}
		return inside
	}
	for _, file := range []string{"a: 1\r\nb:\r\n- x\r\n-", "{a,b,c}", "- - - a", "? a\n? b", "[a: b, c: [d]]", `a: {"b":1,"c":2}`} {
		docs, err := yamldoc.Parse([]byte(file))
		if err != nil {
			t.Fatal(err)
		}
		if got, least := yamldoc.CountValues([]byte(file)), count(docs[0]); got < least {
			t.Errorf("CountValues(%q) = %d, want at least %d", file, got, least)
		}
	}
	if got := yamldoc.CountValues([]byte("time: 2024-01-02T03:04:05Z\n")); got != 2 {
		t.Errorf("CountValues counts %d for one key and its value", got)
	}
}
