// Package patternsize estimates what a regular expression costs, so that one
// which is short to write and slow to compile can be refused first. The unit is
// about the cost of one literal character.
package patternsize

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// Classes overestimates the work that the parser itself does on Unicode classes,
// and so has to go by the text. A named class is a long table; and where case is
// ignored the parser visits every rune of a range, which takes milliseconds for a
// wide one.
func Classes(text string) int {
	const named, runesPerUnit, lastCased = 100, 50, 0x1FFFF
	n := named * (strings.Count(text, `\p`) + strings.Count(text, `\P`))
	if !ignoresCase(text) {
		return n
	}
	for _, rest := range strings.Split(text, "-")[1:] {
		if end, _ := utf8.DecodeRuneInString(rest); strings.HasPrefix(rest, `\x{`) {
			n += lastCased / runesPerUnit
		} else if rest != "" && end >= utf8.RuneSelf {
			n += int(min(end, lastCased)) / runesPerUnit
		}
	}
	return n
}

func ignoresCase(text string) bool {
	for _, flags := range strings.Split(text, "(?")[1:] {
		if strings.HasPrefix(strings.TrimLeft(flags, "msU"), "i") {
			return true
		}
	}
	return false
}

// Expanded estimates the length of re's program, on which both compiling and
// matching depend. It cannot overflow, as the parser bounds nested repetition.
func Expanded(re *syntax.Regexp) int {
	n := 0
	for _, sub := range re.Sub {
		n += Expanded(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpRepeat:
		return n * max(re.Min, re.Max, 1)
	}
	return n + 1
}
