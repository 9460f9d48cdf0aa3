package fingerprint_test

import (
	"flag"
	"testing"
)

// TestMain fixes the properties' seed. Pass -rapid.seed to try others.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
