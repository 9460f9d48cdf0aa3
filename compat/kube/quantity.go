package kube

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// The bounds on digits keep the arithmetic small, and are far beyond 64 bits.
var quantityPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\+?(\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,2}))?$`)
})

// parseQuantity returns a quantity such as "1500m", "64Gi" or "3.5e12" in units
// of 1/scale. As in Kubernetes, it rounds up, and caps what exceeds 64 bits.
func parseQuantity(s string, scale int64) (int64, error) {
	if n, err := strconv.ParseUint(s, 10, 32); err == nil {
		return int64(n) * scale, nil
	}
	m := quantityPattern().FindStringSubmatch(strings.TrimSpace(s))
	if m == nil {
		return 0, fmt.Errorf("%.40q is not a quantity; write one such as 2, 500m or 64Gi", s)
	}
	whole, fraction, _ := strings.Cut(m[1], ".")
	n, _ := new(big.Int).SetString(whole+fraction, 10)
	n.Mul(n, big.NewInt(scale))
	exponent := -len(fraction)
	switch binary, decimal := m[2], m[3]; {
	case binary != "":
		n.Lsh(n, uint(10*strings.Index(" KMGTPE", binary)))
	case decimal != "":
		exponent += 3 * (strings.Index("num kMGTPE", decimal) - len("num"))
	default:
		written, _ := strconv.Atoi(m[4]) // 0 if there is none.
		exponent += written
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(exponent, -exponent))), nil)
	if exponent >= 0 {
		n.Mul(n, power)
	} else if _, rest := n.QuoRem(n, power, new(big.Int)); rest.Sign() > 0 {
		n.Add(n, big.NewInt(1))
	}
	if !n.IsInt64() {
		return math.MaxInt64, nil
	}
	return n.Int64(), nil
}
