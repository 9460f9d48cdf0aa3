package probes

import (
	"slices"
	"strconv"
	"strings"
)

// maxCPUs is twice what Linux can be built for. It bounds the work that a
// garbled list can cause.
const maxCPUs = 16384

// parseCPUList returns the sorted IDs of a list such as "0-3,8", or nil if it
// is garbled.
func parseCPUList(text string) []int {
	var ids []int
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.Atoi(from)
		last, err2 := strconv.Atoi(to)
		if err1 != nil || err2 != nil || first > last || last >= maxCPUs || len(ids)+last-first >= maxCPUs {
			return nil
		}
		for id := first; id <= last; id++ {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// formatCPUList is the inverse of parseCPUList.
func formatCPUList(ids []int) string {
	var parts []string
	for i := 0; i < len(ids); i++ {
		first := ids[i]
		for i+1 < len(ids) && ids[i+1] == ids[i]+1 {
			i++
		}
		part := strconv.Itoa(first)
		if ids[i] != first {
			part += "-" + strconv.Itoa(ids[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

func firstCPUs(n int) []int {
	ids := make([]int, min(max(n, 0), maxCPUs))
	for i := range ids {
		ids[i] = i
	}
	return ids
}

func inCPUList(sorted []int, id int) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}
