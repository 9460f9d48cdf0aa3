package yamljson_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster/internal/yamljson"
)

func TestScalarsStayAsTypedAndMergesApply(t *testing.T) {
	objects, err := yamljson.Parse([]byte(`# a comment
first: &first {a: 1.10, b: first}
second: &second {b: second, c: [true, ~, "null", []], d: ","}
merged: {<<: [*first, *second], a: own}
---
---
- 010: 2024-01-02
`))
	if err != nil {
		t.Fatal(err)
	}
	got := make([]map[string]any, len(objects))
	for i, v := range objects {
		if err := v.Decode(&got[i]); err != nil {
			t.Fatal(err)
		}
	}
	list := []any{"true", nil, "null", []any{}}
	want := []map[string]any{{
		"first":  map[string]any{"a": "1.10", "b": "first"},
		"second": map[string]any{"b": "second", "c": list, "d": ","},
		"merged": map[string]any{"a": "own", "b": "first", "c": list, "d": ","},
	}, {"010": "2024-01-02"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRefusals(t *testing.T) {
	for file, want := range map[string]string{
		"a: 1\n\tb: 2":                  "line 2: not valid YAML: found a tab character",
		"a: *missing":                   "not valid YAML: unknown anchor",
		strings.Repeat("a,", 8_000_001): "export JSON instead",
		"a: &a [*a]":                    "line 1: the alias *a is inside its own anchor",
		"a: {<<: text}":                 "line 1, column 9: << can merge only mappings",
		"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300): "nested deeper than the limit",
	} {
		if _, err := yamljson.Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v, want %q", file, err, want)
		}
	}
}
