// Package glob matches patterns whose only wildcard is "*". Unlike in package
// path, it crosses slashes, and no pattern is malformed.
package glob

import "strings"

// Match reports whether all of s fits pattern, in which "*" is any text. It does
// not allocate.
func Match(pattern, s string) bool {
	piece, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return s == piece
	}
	// The earliest place for a piece leaves the most for those after it, so
	// there is no need to go back.
	s, ok := strings.CutPrefix(s, piece)
	for ok {
		if piece, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(s, piece)
		}
		_, s, ok = strings.Cut(s, piece)
	}
	return false
}
