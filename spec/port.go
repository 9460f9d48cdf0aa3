package spec

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A Port is one entry of a firewall: a number or a range, a slash and a
// protocol, such as "80/tcp" or "30000-32767/udp".
//
// Firewalls add and remove entries literally, so ports are compared as text:
// "30080/tcp" is not in a list that holds "30000-32767/tcp". Only
// [Firewall.CoveredBy] reads them as numbers.
type Port string

// Parse returns the first and the last number of p, which are the same unless
// it is a range, and its protocol. It reports false unless the numbers run
// upwards within 1 to 65535 and the protocol is a word.
func (p Port) Parse() (first, last int, protocol string, ok bool) {
	numbers, protocol, _ := strings.Cut(string(p), "/")
	from, to, isRange := strings.Cut(numbers, "-")
	if !isRange {
		to = from
	}
	lo, errLo := strconv.ParseUint(from, 10, 16)
	hi, errHi := strconv.ParseUint(to, 10, 16)
	notWord := strings.ContainsFunc(protocol, func(r rune) bool { return r < 'a' || r > 'z' })
	if errLo != nil || errHi != nil || lo == 0 || lo > hi || protocol == "" || notWord {
		return 0, 0, "", false
	}
	return int(lo), int(hi), protocol, true
}

// Ports is a list of ports.
type Ports []Port

// String returns the ports with a space between them: "80/tcp 443/tcp".
func (ps Ports) String() string {
	var b strings.Builder
	for i, p := range ps {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(string(p))
	}
	return b.String()
}

// sortPorts sorts ps in place and drops its repeats.
func sortPorts(ps Ports) Ports {
	slices.SortFunc(ps, comparePorts)
	return slices.Compact(ps)
}

// comparePorts orders by number. What does not parse comes first.
func comparePorts(a, b Port) int {
	firstA, lastA, _, _ := a.Parse()
	firstB, lastB, _, _ := b.Parse()
	return cmp.Or(firstA-firstB, lastA-lastB, cmp.Compare(a, b))
}

// covered reports whether every number of want is open, in however many entries.
func covered(want, open []Port) bool {
	type span struct{ first, last int }
	spans := map[string][]span{}
	literal := map[Port]bool{}
	for _, p := range sortPorts(slices.Clone(open)) {
		first, last, protocol, ok := p.Parse()
		s := spans[protocol]
		switch {
		case !ok:
			literal[p] = true
		case len(s) > 0 && first <= s[len(s)-1].last+1:
			s[len(s)-1].last = max(s[len(s)-1].last, last)
		default:
			spans[protocol] = append(s, span{first, last})
		}
	}
	return !slices.ContainsFunc(want, func(p Port) bool {
		first, last, protocol, ok := p.Parse()
		if !ok {
			return !literal[p]
		}
		s := spans[protocol]
		i, _ := slices.BinarySearchFunc(s, last, func(s span, n int) int { return s.last - n })
		return i == len(s) || s[i].first > first
	})
}
