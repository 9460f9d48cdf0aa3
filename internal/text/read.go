// Package text reads files as people save them.
package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/muster/muster"
)

// Read returns all of r as UTF-8, without a byte-order mark. It takes UTF-8,
// and UTF-16 that starts with a mark. It refuses more than limit bytes.
func Read(r io.Reader, limit int64) ([]byte, error) {
	if r == nil {
		return nil, errors.New("the reader is nil")
	}
	limited := &io.LimitedReader{R: r, N: limit + 1}
	data, err := io.ReadAll(transform.NewReader(limited,
		transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)))
	switch {
	case limited.N == 0:
		return nil, &muster.FieldError{Reason: "the input is larger than the limit of " + size(limit), Err: muster.ErrLimit}
	case errors.Is(err, encoding.ErrInvalidUTF8):
		line, column := Position(data, len(data))
		return nil, &muster.FieldError{Line: line, Column: column, Reason: "not UTF-8 text; save the file as UTF-8"}
	case err != nil:
		return nil, err
	}
	return data, nil
}

func size(n int64) string {
	if n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}

// MaxDepth is how deeply the values of a JSON or YAML file may nest.
const MaxDepth = 200

// TooDeep returns the refusal of a value that lies deeper than MaxDepth.
func TooDeep(line, column int) error {
	reason := fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth)
	return &muster.FieldError{Line: line, Column: column, Reason: reason, Err: muster.ErrLimit}
}

// Position returns the line and the column, in characters and counted from 1,
// of the byte at offset.
func Position(data []byte, offset int) (line, column int) {
	before := data[:min(max(offset, 0), len(data))]
	start := bytes.LastIndexByte(before, '\n') + 1
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[start:]) + 1
}
