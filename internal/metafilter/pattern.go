package metafilter

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/muster/muster"
)

// pattern compiles a regular expression, if the filter can still afford it.
func (c *compiler) pattern(text string) (func(string) bool, error) {
	if err := c.spend(classSize(text)); err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if e, ok := errors.AsType[*syntax.Error](err); ok && (e.Code == syntax.ErrNestingDepth || e.Code == syntax.ErrLarge) {
		return nil, fmt.Errorf("%w on a pattern: %s", muster.ErrLimit, e.Code)
	} else if err != nil {
		return nil, err
	}
	if err := c.spend(size(parsed)); err != nil {
		return nil, err
	}
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	return re.MatchString, nil
}

func (c *compiler) spend(size int) error {
	if c.patternSize += size; c.patternSize > MaxPatternSize {
		return fmt.Errorf("%w of %d on the size of its patterns, with repetitions and Unicode classes written out", muster.ErrLimit, MaxPatternSize)
	}
	return nil
}

// classSize overestimates the work that the parser itself does on Unicode classes,
// and so has to go by the text. A named class is a long table; and where case is
// ignored the parser visits every rune of a range, which takes milliseconds for a
// wide one.
func classSize(text string) int {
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

// size estimates the length of re's program, on which both compiling and
// matching depend. It cannot overflow, as the parser bounds nested repetition.
func size(re *syntax.Regexp) int {
	n := 0
	for _, sub := range re.Sub {
		n += size(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpRepeat:
		return n * max(re.Min, re.Max, 1)
	}
	return n + 1
}
