package constraint

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/units"
)

// maxRangeBytes bounds the work that a range costs each value.
const maxRangeBytes = 1 << 10

// opPessimistic is the "~>" of a version range.
const opPessimistic = opTruthy + 1

// A bound is one term of a range.
type bound[T any] struct {
	op    opcode
	value T
}

// parseRange reads terms such as ">= 5" joined by commas. read turns a term's
// value into a T, and example is a range to show in a message.
func parseRange[T any](text, example string, read func(op opcode, value string) (T, bool)) ([]bound[T], error) {
	if len(text) > maxRangeBytes {
		return nil, fmt.Errorf("%w: the range has %d bytes, and the most is %d", muster.ErrLimit, len(text), maxRangeBytes)
	}
	const spaces = " \t\n\f\r"
	bounds := make([]bound[T], 0, strings.Count(text, ",")+1)
	for term := range strings.SplitSeq(text, ",") {
		term = strings.Trim(term, spaces)
		value := strings.TrimLeft(term, "<>=!~")
		var op opcode
		switch sign := term[:len(term)-len(value)]; sign {
		case "":
			op = opEqual
		case "~>":
			op = opPessimistic
		case "==":
		default:
			op = Operator(sign).code()
		}
		v, ok := read(op, strings.TrimLeft(value, spaces))
		if !ok || op == opUnknown {
			return nil, fmt.Errorf("%s is not a term of a range; write =, !=, <, <=, > or >= and %s", quoted(term), example)
		}
		bounds = append(bounds, bound[T]{op, v})
	}
	return bounds, nil
}

func compileIntegerRange(text string) (func(string) bool, error) {
	bounds, err := parseRange(text, `a 64-bit integer, as in "> 5"; for fractions use the operator quantity`,
		func(op opcode, value string) (int64, bool) {
			v, ok := parseInteger(value)
			return v, ok && op != opPessimistic
		})
	return func(value string) bool {
		v, ok := parseInteger(value)
		for _, b := range bounds {
			ok = ok && compareNumbers(b.op, v, b.value)
		}
		return ok
	}, err
}

func compileQuantityRange(text string) (func(string) bool, error) {
	bounds, err := parseRange(text, `a number with an optional unit, as in ">= 16 GiB"; the units are `+units.Names,
		func(op opcode, value string) (units.Amount, bool) {
			v, ok := units.Parse(value)
			return v, ok && op != opPessimistic
		})
	if err != nil {
		return nil, err
	}
	dimension := units.None
	for _, b := range bounds {
		if !commensurate(dimension, b.value.Dimension) {
			return nil, fmt.Errorf("the units in %s measure different things", quoted(text))
		}
		dimension = max(dimension, b.value.Dimension)
	}
	return func(value string) bool {
		v, ok := units.Parse(value)
		ok = ok && commensurate(v.Dimension, dimension)
		for _, b := range bounds {
			ok = ok && b.op.accepts(v.Compare(b.value))
		}
		return ok
	}, nil
}

func commensurate(a, b units.Dimension) bool { return a == b || a == units.None || b == units.None }

func compileReleaseRange(text string) (func(string) bool, error) {
	bounds, err := parseRange(text, `dotted numbers with no suffix, as in ">= 5.4, < 7"`,
		func(op opcode, value string) (string, bool) {
			numbers, suffix := cutDotted(value)
			return numbers, numbers != "" && suffix == "" && op != opPessimistic
		})
	return func(value string) bool {
		numbers, _ := cutDotted(value)
		ok := numbers != ""
		for _, b := range bounds {
			ok = ok && b.op.accepts(compareDotted(numbers, b.value))
		}
		return ok
	}, err
}

// cutDotted splits "v5.15.0-91" into "5.15.0" and "-91".
func cutDotted(s string) (numbers, suffix string) {
	s = strings.TrimPrefix(s, "v")
	end := leadingDigits(s)
	for end > 0 && end < len(s) && s[end] == '.' {
		n := leadingDigits(s[end+1:])
		if n == 0 {
			break
		}
		end += 1 + n
	}
	return s[:end], s[end:]
}

// compareDotted orders two lists of dotted numbers, taking missing ones as 0.
// It compares digits, so the numbers may be of any size.
func compareDotted(a, b string) int {
	for a != "" || b != "" {
		var x, y string
		x, a = nextSegment(a)
		y, b = nextSegment(b)
		if len(x) != len(y) {
			return cmp.Compare(len(x), len(y))
		}
		if x != y {
			return strings.Compare(x, y)
		}
	}
	return 0
}

// nextSegment returns the first of some dotted numbers, less its leading zeros.
func nextSegment(s string) (digits, rest string) {
	start, end := 0, leadingDigits(s)
	for start < end && s[start] == '0' {
		start++
	}
	return s[start:end], s[min(end+1, len(s)):]
}
