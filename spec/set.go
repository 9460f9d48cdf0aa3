package spec

import (
	"iter"
	"slices"
)

// smallSet is how many members of a set are sorted on the stack.
const smallSet = 128

// differing yields, in order and once each, the members that only one list has,
// with true for those of want.
func differing[S ~string](want, got []S) iter.Seq2[S, bool] {
	return func(yield func(S, bool) bool) {
		if !slices.Equal(want, got) {
			walkSorted(want, got, yield)
		}
	}
}

func walkSorted[S ~string](want, got []S, yield func(S, bool) bool) {
	var wantBuf, gotBuf [smallSet]S
	want, got = asSet(append(wantBuf[:0], want...)), asSet(append(gotBuf[:0], got...))
	for more := true; more && len(want)+len(got) > 0; {
		switch {
		case len(got) == 0 || len(want) > 0 && want[0] < got[0]:
			more, want = yield(want[0], true), want[1:]
		case len(want) == 0 || got[0] < want[0]:
			more, got = yield(got[0], false), got[1:]
		default:
			want, got = want[1:], got[1:]
		}
	}
}

// asSet sorts list in place and drops its repeats.
func asSet[S ~string](list []S) []S {
	slices.Sort(list)
	return slices.Compact(list)
}

func union(a, b []string) []string { return asSet(slices.Concat(a, b)) }

func sameSet[S ~string](a, b []S) bool {
	for range differing(a, b) {
		return false
	}
	return true
}

func subset[S ~string](part, whole []S) bool {
	for _, missing := range differing(part, whole) {
		if missing {
			return false
		}
	}
	return true
}
