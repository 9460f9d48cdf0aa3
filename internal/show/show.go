// Package show puts users' text into messages.
package show

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Safe returns s with everything that a terminal would act on, line breaks and
// direction marks included, written as a Go escape.
func Safe(s string) string {
	if !strings.ContainsFunc(s, hidden) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, n := utf8.DecodeRuneInString(s)
		if hidden(r) {
			quoted := strconv.Quote(s[:n])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(s[:n])
		}
		s = s[n:]
	}
	return b.String()
}

func hidden(r rune) bool { return r == utf8.RuneError || !strconv.IsPrint(r) }

// maxSuggested bounds the quadratic cost of comparing two words.
const maxSuggested = 256

// Nearest returns the choice that word is most likely a misspelling of, and
// false if none is close. Case is ignored, and ties go to the lesser string.
func Nearest(word string, choices []string) (string, bool) {
	if len(word) > maxSuggested {
		return "", false
	}
	word = strings.ToLower(word)
	best, distance, found := "", max(2, len(word)/3), false
	for _, c := range choices {
		if len(c) > len(word)+distance || len(word) > len(c)+distance {
			continue
		}
		d := levenshtein.ComputeDistance(word, strings.ToLower(c))
		if d >= max(len(word), len(c)) {
			continue // Nothing in common.
		}
		if d < distance || d == distance && (!found || c < best) {
			best, distance, found = c, d, true
		}
	}
	return best, found
}
