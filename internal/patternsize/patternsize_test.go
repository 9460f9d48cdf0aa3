package patternsize

import (
	"regexp/syntax"
	"testing"
)

func TestSizes(t *testing.T) {
	for _, tt := range []struct {
		pattern           string
		classes, expanded int
	}{
		{`abc`, 0, 3},
		{`(?:ab){10}`, 0, 20},
		{`(?:a{3,}){2,5}`, 0, 15},
		{`\pL\P{Greek}`, 200, 3},
		{`[B-\x{1E942}]`, 0, 1},
		{`(?i)[a-z]`, 0, 1},
		{`(?si)[B-\x{1E942}]`, 2621, 1},
		{`(?i:[а-я])`, 'я' / 50, 1},
	} {
		re, err := syntax.Parse(tt.pattern, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		if classes, expanded := Classes(tt.pattern), Expanded(re); classes != tt.classes || expanded != tt.expanded {
			t.Errorf("%s: got %d and %d, want %d and %d", tt.pattern, classes, expanded, tt.classes, tt.expanded)
		}
	}
}
