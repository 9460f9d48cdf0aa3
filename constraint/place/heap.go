package place

// A heap keeps its best item first. It is generic, where [container/heap] would
// box each item.
type heap[T any] struct {
	items  []T
	better func(a, b T) bool
}

func newHeap[T any](items []T, better func(a, b T) bool) heap[T] {
	h := heap[T]{items, better}
	for i := len(items)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
	return h
}

func (h *heap[T]) push(item T) {
	h.items = append(h.items, item)
	for i := len(h.items) - 1; i > 0 && h.better(h.items[i], h.items[(i-1)/2]); i = (i - 1) / 2 {
		h.items[i], h.items[(i-1)/2] = h.items[(i-1)/2], h.items[i]
	}
}

func (h *heap[T]) pop() T {
	best, last := h.items[0], len(h.items)-1
	h.items[0], h.items = h.items[last], h.items[:last]
	h.sink(0)
	return best
}

// sink restores the order after the item at i has become worse.
func (h *heap[T]) sink(i int) {
	for child := 2*i + 1; child < len(h.items); i, child = child, 2*child+1 {
		if child+1 < len(h.items) && h.better(h.items[child+1], h.items[child]) {
			child++
		}
		if !h.better(h.items[child], h.items[i]) {
			return
		}
		h.items[i], h.items[child] = h.items[child], h.items[i]
	}
}
