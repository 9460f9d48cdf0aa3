package constraint

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/units"
)

// misread warns of an operator that reads the values otherwise than people do.
func (l *linter) misread(t *term) {
	f := t.leaf
	k, isTarget := lookupTarget(f.text)
	switch {
	case isTarget && !k.space.ofDevice() && (l.fleet.Len() == 0 || l.fleet.Count(k.column()) > 0):
		l.warn(WarnLiterals, t, "%s is a literal; for the node's value, write ${%s}", quoted(f.text), clip(f.text))
	case f.op.isOrdering():
		if !l.orderedUnits(t) {
			l.orderedVersion(t)
		}
	case f.op == opVersion || f.op == opSemver:
		l.vendorVersion(t)
	case f.op == opEqual || f.op == opNotEqual:
		l.wrongCase(t)
	}
}

// firstValue returns the first of k's values in the fleet that is a suspect.
func (l *linter) firstValue(k key, suspect func(string) bool) (string, bool) {
	values := l.values(k)
	if i := slices.IndexFunc(values, suspect); i >= 0 {
		return values[i], true
	}
	return "", false
}

func (l *linter) wrongCase(t *term) {
	f := t.leaf
	other, ok := l.firstValue(f.a, func(v string) bool { return v != f.text && strings.EqualFold(v, f.text) })
	if !ok {
		return
	}
	sel := l.fleet.Select()
	if sel.OneOf(f.a.column(), f.values, false); sel.Done().Len() == 0 {
		l.warn(WarnCase, t, "no node has the value %s, but some have %s, and case matters", valueText(f.text, true), valueText(other, true))
	}
}

// sign returns an ordering's operator, as if the key were on the left.
func (l *leaf) sign() string {
	signs := [...]string{"<", "<=", ">", ">="}
	if l.flipped {
		return signs[(l.op-opLess)^2]
	}
	return signs[l.op-opLess]
}

func (l *linter) orderedUnits(t *term) bool {
	f := t.leaf
	hasUnit := func(text string) bool {
		amount, ok := units.Parse(text)
		return ok && amount.Dimension != units.None
	}
	instead := f.a.String() + " quantity " + quoted(f.sign()+" "+f.text)
	numbers, suffix := cutDotted(f.text)
	switch value, found := l.firstValue(f.a, hasUnit); {
	case hasUnit(f.text):
		l.warn(WarnOrderedUnits, t, "%s knows no units, and compares %s as text; write %s", f.sign(), quoted(f.text), instead)
	case numbers != "" && looksLikeUnit(suffix):
		l.warn(WarnOrderedUnits, t, `%s knows no units, and compares %s as text; use quantity, with a unit such as GiB or GB`,
			f.sign(), quoted(f.text))
	case found:
		l.warn(WarnOrderedUnits, t, "%s knows no units, and compares the value %s as text; write %s", f.sign(), quoted(value), instead)
	default:
		return false
	}
	return true
}

// looksLikeUnit reports whether a suffix is a size misspelled, as in "16 gb".
func looksLikeUnit(suffix string) bool {
	s := strings.ToLower(strings.TrimSpace(suffix))
	return s != "" && strings.IndexByte("kmgt", s[0]) >= 0 && slices.Contains([]string{"", "i", "b", "ib", "hz"}, s[1:])
}

// isVersionNotDecimal reports whether text can hardly be a decimal number but
// starts like a version: 1.2.3, v1.2, 1.2-rc1, or 1.10 with its idle zero.
func isVersionNotDecimal(text string) bool {
	numbers, suffix := cutDotted(text)
	whole, fraction, dotted := strings.Cut(numbers, ".")
	if !dotted {
		return false
	}
	return !parseNumber(text).isFloat || suffix == "" && whole != "0" && len(fraction) > 1 && fraction[0] != '0' && strings.HasSuffix(fraction, "0")
}

func isKernelRelease(k key) bool {
	name := strings.ToLower(k.name)
	return strings.Contains(name, "kernel") && (strings.Contains(name, "version") || strings.Contains(name, "release"))
}

func (l *linter) orderedVersion(t *term) {
	f := t.leaf
	numbers, suffix := cutDotted(f.text)
	if numbers == "" {
		return
	}
	named := strings.Contains(strings.ToLower(f.a.name), "version") && strings.Contains(numbers, ".")
	_, seen := l.firstValue(f.a, isVersionNotDecimal)
	if !named && !seen && !isKernelRelease(f.a) && !isVersionNotDecimal(f.text) {
		return
	}
	op := Version
	if isKernelRelease(f.a) {
		op, suffix = Release, ""
	}
	l.warn(WarnOrderedVersion, t, "%s compares decimals or text, so 1.10 comes before 1.9; for versions write %s %s %s",
		f.sign(), f.a, op, quoted(f.sign()+" "+numbers+suffix))
}

func (l *linter) vendorVersion(t *term) {
	f := t.leaf
	value, seen := l.firstValue(f.a, func(v string) bool {
		numbers, suffix := cutDotted(v)
		return suffix != "" && !isPrerelease(suffix) && !f.test(v, true) && f.test(numbers, true)
	})
	instead := "use the operator release"
	if _, err := compileReleaseRange(f.text); err == nil {
		instead = "write " + f.a.String() + " release " + quoted(f.text)
	}
	switch {
	case seen:
		l.warn(WarnVendorVersion, t, "it refuses %s only for its suffix; to ignore suffixes, %s", valueText(value, true), instead)
	case isKernelRelease(f.a):
		l.warn(WarnVendorVersion, t, "it refuses kernels such as 5.14.0-427.el9.x86_64 for their suffix; to ignore suffixes, %s", instead)
	}
}

// isPrerelease reports whether a suffix marks a version that is not out yet,
// which a range is right to refuse.
func isPrerelease(suffix string) bool {
	suffix = strings.ToLower(strings.TrimLeft(suffix, "-.~"))
	return slices.ContainsFunc([]string{"alpha", "beta", "rc", "dev", "pre", "ea", "snapshot"}, func(word string) bool {
		return strings.HasPrefix(suffix, word)
	})
}
