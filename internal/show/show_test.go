package show_test

import (
	"testing"

	"github.com/muster/muster/internal/show"
)

func TestSafe(t *testing.T) {
	for in, want := range map[string]string{
		`café "東京" \n`:         `café "東京" \n`,
		"a\x1b[2Jb":            `a\x1b[2Jb`,
		"a\r\n\tb":             `a\r\n\tb`,
		"\x7f\u009b\u202e\x9b": `\x7f\u009b\u202e\x9b`,
	} {
		if got := show.Safe(in); got != want {
			t.Errorf("Safe(%q) = %s, want %s", in, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	choices := []string{"tier", "rack", "pack", "os", "kernel.version"}
	for word, want := range map[string]string{
		"teir": "tier", "RACK": "rack", "back": "pack", "kernal.verison": "kernel.version", "ab": "", "datacenter": "",
	} {
		if got, ok := show.Nearest(word, choices); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %t, want %q", word, got, ok, want)
		}
	}
}
