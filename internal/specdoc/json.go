package specdoc

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/internal/jsondoc"
	"github.com/muster/muster/internal/text"
	"github.com/muster/muster/internal/yamldoc"
)

const space = " \t\r\n"

// strayByte plus a byte that is not UTF-8 is the escape that stands for it in
// JSON: a lone low surrogate, which no text holds. Python does the same. The
// standard library would turn both into U+FFFD, and so strings are done here.
const strayByte = 0xdc00

// parseJSON cuts up each top value, once it is known to be well formed.
func parseJSON(data []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	s := scanner{data: data, line: 1, column: 1}
	err := jsondoc.Split(data, func(start, end int) error {
		s.skip(start - s.at)
		s.end = end
		top, err := s.value(0)
		switch {
		case err != nil:
			return err
		case top.Kind == yaml.SequenceNode:
			docs = append(docs, top.Content...)
		default:
			docs = append(docs, top)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(docs, yamldoc.IsNull), nil
}

// A scanner walks data[at:end], which is known to be one valid value.
type scanner struct {
	data         []byte
	at, end      int
	line, column int
	values       int
}

// skip passes over n bytes between tokens.
func (s *scanner) skip(n int) {
	for _, r := range string(s.data[s.at : s.at+n]) {
		if s.column++; r == '\n' {
			s.line, s.column = s.line+1, 1
		}
	}
	s.at += n
}

// peek returns the first byte of the next token.
func (s *scanner) peek() byte {
	rest := s.data[s.at:]
	s.skip(len(rest) - len(bytes.TrimLeft(rest, space+",:")))
	return s.data[s.at]
}

func (s *scanner) take(n int) []byte {
	token := s.data[s.at : s.at+n]
	s.at, s.column = s.at+n, s.column+utf8.RuneCount(token)
	return token
}

func (s *scanner) value(depth int) (*yaml.Node, error) {
	first := s.peek()
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: s.line, Column: s.column}
	if depth >= text.MaxDepth {
		return nil, text.TooDeep(n.Line, n.Column)
	}
	s.values++
	if err := yamldoc.CheckValues(s.values); err != nil {
		return nil, err
	}
	rest := s.data[s.at:s.end]
	switch first {
	case '"':
		size := 1
		for ; rest[size] != '"'; size++ {
			if rest[size] == '\\' {
				size++
			}
		}
		n.Value = unquote(s.take(size + 1)[1:size])
		return n, nil
	case '{':
		n.Kind, n.Tag = yaml.MappingNode, "!!map"
	case '[':
		n.Kind, n.Tag = yaml.SequenceNode, "!!seq"
	default:
		if size := bytes.IndexAny(rest, space+",]}"); size >= 0 {
			rest = rest[:size]
		}
		if n.Value = string(s.take(len(rest))); first == 'n' {
			n.Tag = "!!null"
		}
		return n, nil
	}
	for s.take(1); s.peek() != '}' && s.peek() != ']'; {
		child, err := s.value(depth + 1)
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, child)
	}
	s.take(1)
	return n, nil
}

func unquote(in []byte) string {
	var out []byte
	for {
		plain, escape, found := bytes.Cut(in, []byte(`\`))
		if !found {
			return string(out) + string(plain)
		}
		out = append(out, plain...)
		if i := strings.IndexByte(`"\/bfnrt`, escape[0]); i >= 0 {
			out, in = append(out, "\"\\/\b\f\n\r\t"[i]), escape[1:]
			continue
		}
		r := hexRune(escape[1:5])
		if in = escape[5:]; bytes.HasPrefix(in, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, hexRune(in[2:6])); pair != utf8.RuneError {
				r, in = pair, in[6:]
			}
		}
		if r >= strayByte+0x80 && r <= strayByte+0xff {
			out = append(out, byte(r-strayByte))
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
}

func hexRune(digits []byte) rune {
	r, _ := strconv.ParseUint(string(digits), 16, 16)
	return rune(r)
}

// appendJSON starts each inner line with newline and two more spaces.
func appendJSON(out []byte, n *yaml.Node, newline string) []byte {
	if n.Tag == "!!bool" || n.Tag == "!!int" {
		return append(out, n.Value...)
	}
	if n.Kind == yaml.ScalarNode {
		return appendQuoted(out, n.Value)
	}
	brackets, inner := "[]", newline+"  "
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.Content {
		switch {
		case n.Kind == yaml.MappingNode && i%2 == 1:
			out = append(out, ": "...)
		case i > 0:
			out = append(append(out, ','), inner...)
		default:
			out = append(out, inner...)
		}
		out = appendJSON(out, child, inner)
	}
	if len(n.Content) > 0 {
		out = append(out, newline...)
	}
	return append(out, brackets[1])
}

func appendQuoted(out []byte, s string) []byte {
	out = append(out, '"')
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch i := strings.IndexRune("\"\\\n\r\t", r); {
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\u%04x`, strayByte+int(s[0]))
		case i >= 0:
			out = append(out, '\\', `"\nrt`[i])
		case strconv.IsPrint(r):
			out = append(out, s[:size]...)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
		s = s[size:]
	}
	return append(out, '"')
}
