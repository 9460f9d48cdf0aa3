package jsondoc

import (
	"bytes"
	"io"
	"sync"

	"github.com/muster/muster/internal/text"
)

// The sizes of the largest files that the readers take.
const (
	MaxNodesBytes = 1 << 30
	MaxJobsBytes  = 256 << 20
)

// A Source is a file that has been read. It is a reader too, so that one who
// has looked at it can pass it on, and nothing is copied or parsed again.
type Source struct {
	io.Reader
	// Text is the file in UTF-8.
	Text []byte
	// Objects returns Parse(Text).
	Objects func() ([]Value, error)
}

// Read returns all of r, which may be limit bytes long.
func Read(r io.Reader, limit int64) (*Source, error) {
	if s, ok := r.(*Source); ok {
		return s, nil
	}
	data, err := text.Read(r, limit)
	if err != nil {
		return nil, err
	}
	return &Source{bytes.NewReader(data), data, sync.OnceValues(func() ([]Value, error) { return Parse(data) })}, nil
}
