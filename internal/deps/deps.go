//go:build deps

// Package deps pins the libraries that the design names.
package deps

import (
	_ "github.com/agnivade/levenshtein"
	_ "github.com/google/go-cmp/cmp"
	_ "github.com/hashicorp/go-bexpr"
	_ "github.com/hashicorp/go-version"
	_ "github.com/klauspost/cpuid/v2"
	_ "github.com/mitchellh/hashstructure/v2"
	_ "github.com/shirou/gopsutil/v4/cpu"
	_ "github.com/shirou/gopsutil/v4/disk"
	_ "github.com/shirou/gopsutil/v4/host"
	_ "github.com/shirou/gopsutil/v4/mem"
	_ "github.com/tidwall/btree"
	_ "github.com/zeebo/xxh3"
	_ "go.yaml.in/yaml/v3"
	_ "golang.org/x/exp/constraints"
	_ "golang.org/x/sys/unix"
	_ "golang.org/x/text/encoding/unicode"
	_ "pgregory.net/rapid"
)
