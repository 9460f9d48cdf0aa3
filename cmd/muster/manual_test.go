package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestManual runs each "$ muster" line in the manual's console blocks, from the
// repository's root, and compares what follows it with standard error and then
// standard output. A line "..." stands for any lines.
func TestManual(t *testing.T) {
	t.Chdir("../..")
	pages, err := filepath.Glob("docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	fence := regexp.MustCompile("(?ms)^```console(\n.*?)\n```$")
	ran := 0
	for _, page := range append(pages, "README.md") {
		data, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range fence.FindAllStringSubmatch(string(data), -1) {
			for _, entry := range strings.Split(block[1], "\n$ ")[1:] {
				line, want, _ := strings.Cut(strings.ReplaceAll(entry, "\\\n", " "), "\n")
				if got := runPipeline(t, line); !outputPattern(want).MatchString(got) {
					t.Errorf("%s: %s\nprints:\n%s\nbut the page says:\n%s", page, line, got, want)
				}
				ran++
			}
		}
	}
	if ran == 0 {
		t.Error("the manual has no commands")
	}
}

func outputPattern(want string) *regexp.Regexp {
	pattern := `\A`
	for line := range strings.Lines(strings.TrimRight(want, "\n")) {
		if line = strings.TrimSuffix(line, "\n"); line == "..." {
			pattern += `(.*\n)*`
		} else {
			pattern += regexp.QuoteMeta(line) + `\n`
		}
	}
	return regexp.MustCompile(pattern + `\z`)
}

// runPipeline runs muster commands joined by "|", and returns what a terminal
// would show. A word is bare or wholly quoted.
func runPipeline(t *testing.T, line string) string {
	t.Helper()
	var args []string
	var piped, warnings string
	for _, word := range append(regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`).FindAllString(line, -1), "|") {
		switch {
		case word == "|":
			if len(args) == 0 || args[0] != "muster" {
				t.Fatalf("%s: not a muster command", line)
			}
			got := runMuster(t, piped, args[1:]...)
			args, piped, warnings = nil, got.stdout, warnings+got.stderr
		case word[0] == '\'' || word[0] == '"':
			args = append(args, word[1:len(word)-1])
		default:
			args = append(args, word)
		}
	}
	return warnings + piped
}
