package kube

import (
	"fmt"
	"strings"
)

// Kubernetes' limits on the lengths of names.
const (
	maxLabel  = 63
	maxDomain = 253
)

const labelRule = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"

// checkKey returns what is wrong with the key of a label or a taint.
func checkKey(key string) error {
	prefix, name, hasPrefix := strings.Cut(key, "/")
	if !hasPrefix {
		name = key
	}
	if !isLabel(name) || hasPrefix && !isDomain(prefix) {
		return fmt.Errorf("%.80q is not a valid key; use %s, after an optional lower-case domain and '/'", key, labelRule)
	}
	return nil
}

// checkValue returns what is wrong with the value of a label or a taint.
func checkValue(value string) error {
	if value != "" && !isLabel(value) {
		return fmt.Errorf("%.80q is not a valid value; use %s", value, labelRule)
	}
	return nil
}

func checkNodeName(name string) error {
	if !isDomain(name) {
		return fmt.Errorf("%.80q is not a valid name for a node; use a lower-case domain name", name)
	}
	return nil
}

func isLabel(s string) bool { return len(s) <= maxLabel && isWord(s, "-_.") }

func isDomain(s string) bool {
	if len(s) > maxDomain || s != strings.ToLower(s) {
		return false
	}
	for part := range strings.SplitSeq(s, ".") {
		if !isWord(part, "-") {
			return false
		}
	}
	return true
}

// isWord reports whether s is ASCII letters and digits, with some of the
// characters of inner between them.
func isWord(s, inner string) bool {
	for i, c := range []byte(s) {
		alphanumeric := '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !alphanumeric && (i == 0 || i == len(s)-1 || strings.IndexByte(inner, c) < 0) {
			return false
		}
	}
	return s != ""
}
