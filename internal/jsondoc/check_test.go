package jsondoc

import (
	"errors"
	"testing"

	"github.com/muster/muster"
)

func TestRecordsAreObjectsInListsOrAtTheTop(t *testing.T) {
	f := typed([]byte(`{"member": {}, "list": [{}, 1, [{}]]}`))
	for room, want := range map[int]error{3: nil, 2: muster.ErrLimit} {
		c := checker{file: f, records: maxRecords - room}
		if err := c.check(Value{file: f, end: len(f.data)}); !errors.Is(err, want) {
			t.Errorf("with room for %d: got %v, want %v", room, err, want)
		}
	}
}
