package text_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/muster/muster/internal/text"
)

func TestRead(t *testing.T) {
	for _, tt := range []struct{ name, in, want, err string }{
		{name: "empty"},
		{name: "UTF-8", in: "é\r\n", want: "é\r\n"},
		{name: "UTF-8 with a mark", in: "\xef\xbb\xbfé", want: "é"},
		{name: "UTF-16 from PowerShell", in: "\xff\xfe{\x00\xe9\x00", want: "{é"},
		{name: "UTF-16, big-endian", in: "\xfe\xff\x00{\x00\xe9", want: "{é"},
		{name: "Latin-1 is not guessed at", in: "a\ncaf\xe9 x", err: "line 2, column 4: not UTF-8"},
		{name: "at the limit", in: "0123456789", want: "0123456789"},
		{name: "past the limit", in: "0123456789a", err: "limit of 10 bytes"},
		{name: "the limit cuts a character", in: "0123456789é", err: "limit of 10 bytes"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := text.Read(strings.NewReader(tt.in), 10)
			if string(got) != tt.want || (err != nil) != (tt.err != "") || err != nil && !strings.Contains(err.Error(), tt.err) {
				t.Errorf("Read = %q, %v, want %q, %q", got, err, tt.want, tt.err)
			}
		})
	}
}

func TestReadPassesErrorsOn(t *testing.T) {
	if _, err := text.Read(iotest.ErrReader(io.ErrClosedPipe), 10); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Read = %v, want the reader's error", err)
	}
}

func TestReadRefusesNoReader(t *testing.T) {
	if _, err := text.Read(nil, 10); err == nil {
		t.Error("Read(nil) gives no error")
	}
}

func TestPosition(t *testing.T) {
	for offset, want := range map[int][2]int{-1: {1, 1}, 2: {1, 3}, 3: {2, 1}, 5: {2, 2}, 99: {2, 3}} {
		if line, column := text.Position([]byte("ab\néc"), offset); [2]int{line, column} != want {
			t.Errorf("Position(%d) = %d, %d, want %v", offset, line, column, want)
		}
	}
}
