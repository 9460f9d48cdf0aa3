package nodeclass

import (
	"cmp"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// A hash is a 128-bit number. Every string is hashed before it is joined to
// anything, so all parts have one size and no two lists of them read alike.
type hash xxh3.Uint128

const hashSize = 16

func hashText(s string) hash { return hash(xxh3.HashString128(s)) }

// plus combines hashes in any order. It adds, since XOR would cancel a pair of
// equal devices.
func (h hash) plus(other hash) hash {
	lo, carry := bits.Add64(h.Lo, other.Lo, 0)
	return hash{Hi: h.Hi + other.Hi + carry, Lo: lo}
}

func (h hash) minus(other hash) hash {
	lo, borrow := bits.Sub64(h.Lo, other.Lo, 0)
	return hash{Hi: h.Hi - other.Hi - borrow, Lo: lo}
}

func (h hash) compare(other hash) int {
	return cmp.Or(cmp.Compare(h.Hi, other.Hi), cmp.Compare(h.Lo, other.Lo))
}

func (h hash) put(b []byte) {
	binary.BigEndian.PutUint64(b, h.Hi)
	binary.BigEndian.PutUint64(b[8:], h.Lo)
}

// join hashes up to six hashes in order.
func join(parts ...hash) hash {
	var b [6 * hashSize]byte
	for i, h := range parts {
		h.put(b[i*hashSize:])
	}
	return hash(xxh3.Hash128(b[:len(parts)*hashSize]))
}

// pair binds a value to its key by a product, which makes the sum over a map a
// multilinear hash at less cost than hashing each pair again. The key's factor
// is odd, so no two values give one product. Its halves are exchanged, so {a: b}
// is not {b: a}.
func pair(key, value hash) hash {
	factor := hash{Hi: key.Lo, Lo: key.Hi | 1}
	hi, lo := bits.Mul64(factor.Lo, value.Lo)
	return hash{Hi: hi + factor.Hi*value.Lo + factor.Lo*value.Hi, Lo: lo}
}
