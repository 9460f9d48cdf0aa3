package units

import (
	"math"
	"strings"
	"testing"
)

func TestCompare(t *testing.T) {
	for _, tt := range []struct {
		a, b string
		want int
	}{
		{"16 GiB", "16384MiB", 0},
		{"16Gi", "17179869184 B", 0},
		{"1 GB", "1 GiB", -1},
		{"1 kB", "1 KB", 0},
		{"1.5 GHz", "1500 MHz", 0},
		{"2 kHz", "2000 Hz", 0},
		{"0.1 kW", "100 W", 0},
		{"225500 mW", "225 W", 1},
		{"1 GW", "1e3 MW", 0},
		{"8 EiB", "7 EiB", 1},
		{"-9 EiB", "-8 EiB", -1},
		{"9007199254740993", "9007199254740992.0", 1},
		{"99999999999999999999", "99999999999999999998", 1},
		{"1 GB/s", "1000 MB/s", 0},
		{" +.5 ", "5E-1", 0},
		{"010", "10.", 0},
	} {
		a, okA := Parse(tt.a)
		b, okB := Parse(tt.b)
		if !okA || !okB || a.Dimension != b.Dimension || a.Compare(b) != tt.want || b.Compare(a) != -tt.want {
			t.Errorf("%q against %q: got %d (read: %t, %t), want %d", tt.a, tt.b, a.Compare(b), okA, okB, tt.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, s := range []string{
		"", "GiB", ".", "-", "4 gib", "4 G", "4 /s", "4 iB", "1/2", "0x10", "1_000", "NaN", "Inf", "1e", "1e9999", "1..2", "--1",
		strings.Repeat("9", 101),
	} {
		if _, ok := Parse(s); ok {
			t.Errorf("Parse(%q) succeeded", s)
		}
	}
}

func TestFloat(t *testing.T) {
	kW, _ := Lookup("kW")
	watt, _ := Lookup("W")
	if a, _ := Float(0.1, kW); a.Compare(Int(100, watt)) != 0 {
		t.Error("0.1 kW is not 100 W")
	}
	if a, _ := Float(math.Inf(-1), kW); a.Compare(Int(math.MinInt64, kW)) != -1 {
		t.Error("-Inf is not the least")
	}
	if _, ok := Float(math.NaN(), kW); ok {
		t.Error("NaN is an amount")
	}
}
