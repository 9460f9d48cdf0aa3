package main

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
	"unicode"
)

func TestConsoleEscapesControlCharacters(t *testing.T) {
	const text = "a\x1b[2J\r\x7f\u009b\u202e\U000e0001é"
	var plain, asJSON, stderr strings.Builder
	con := &console{stdout: bufio.NewWriter(&plain), stderr: &stderr}
	con.printf("%s\n", text)
	con.warnf("%s", text)
	if err := con.stdout.Flush(); err != nil {
		t.Fatal(err)
	}
	con.stdout.Reset(&asJSON)
	if err := con.printJSON(text); err != nil {
		t.Fatal(err)
	}
	if err := con.stdout.Flush(); err != nil {
		t.Fatal(err)
	}
	for _, out := range []string{plain.String(), asJSON.String(), stderr.String()} {
		if !strings.Contains(out, "é") || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("printed %q", out)
		}
	}
	var back string
	if err := json.Unmarshal([]byte(asJSON.String()), &back); err != nil || back != text {
		t.Errorf("the JSON reads back as %q, %v, want %q", back, err, text)
	}
}
