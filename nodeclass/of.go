package nodeclass

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/muster/muster"
)

// Of returns the class of n. The order of maps and of devices does not matter,
// and nil is the same as empty; an empty value is not an absent one, and a
// device listed twice is not one listed once. Device attributes count as
// written, so 16 GiB is not 16384 MiB.
//
// Of reads each covered key and value once, and does not allocate. The hash has
// 128 bits, so classes do not collide by chance; it is not cryptographic, and a
// node that lies about its attributes can claim any class.
//
// # Encoding
//
// The encoding never changes. H is XXH3-128 with no seed, as 16 big-endian
// bytes; Σ adds such numbers modulo 2¹²⁸, and is 0 for none; a comma joins bytes.
//
//	str(s) = the length of s as one byte, s     if s is shorter than 255 bytes
//	         0xff, H(s)                         otherwise
//	map(m) = Σ H(str(key), value)               over the keys outside "unique."
//	value  = str(s)                             in attributes and meta
//	         'i', 8 bytes, str(unit)            in a device: two's complement, big-endian
//	         'f', 8 bytes, str(unit)            IEEE 754, big-endian; NaN is 0x7ff8000000000001
//	         's', str(s) | 'T' | 'F' | '0'      a string, true, false, the zero Value
//	device = H(str(vendor), str(type), str(model), map(attributes))
//	ID     = H(str(datacenter), str(class), str(pool), map(attributes), map(meta), Σ device)
func Of(n *muster.Node) ID {
	if n == nil {
		n = &muster.Node{}
	}
	var buf scratch
	attributes, meta := sumStrings(&buf, n.Attributes), sumStrings(&buf, n.Meta)
	var devices sum
	for i := range n.Devices {
		devices.add(hashDevice(&buf, &n.Devices[i]))
	}
	b := appendString(buf[:0], n.Datacenter)
	b = appendString(b, n.Class)
	b = appendString(b, n.Pool)
	b = devices.append(meta.append(attributes.append(b)))
	return ID{xxh3.Hash128(b).Bytes()}
}

// A digest is a hash as big-endian bytes.
type digest [16]byte

// longString is the length from which a string stands as its hash. That bounds
// every record, so that it is built on the stack.
const longString = 0xff

// scratch holds the longest record, which is the node's own.
type scratch [3*longString + 3*len(digest{})]byte

// A sum combines hashes in any order. It adds them, since XOR would cancel a
// pair of equal devices.
type sum struct{ hi, lo uint64 }

func (s *sum) add(h xxh3.Uint128) {
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, h.Lo, 0)
	s.hi += h.Hi + carry
}

func (s *sum) subtract(h xxh3.Uint128) {
	var borrow uint64
	s.lo, borrow = bits.Sub64(s.lo, h.Lo, 0)
	s.hi -= h.Hi + borrow
}

func (s sum) append(b []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, s.hi), s.lo)
}

func sumStrings(buf *scratch, m map[string]string) sum {
	var s sum
	for key, value := range m {
		if !IsUnique(key) {
			s.add(xxh3.Hash128(appendString(appendString(buf[:0], key), value)))
		}
	}
	return s
}

func hashDevice(buf *scratch, d *muster.Device) xxh3.Uint128 {
	var attributes sum
	for key, value := range d.Attributes {
		if !IsUnique(key) {
			attributes.add(xxh3.Hash128(appendValue(appendString(buf[:0], key), value)))
		}
	}
	b := appendString(buf[:0], d.Vendor)
	b = appendString(b, d.Type)
	b = appendString(b, d.Model)
	return xxh3.Hash128(attributes.append(b))
}

func appendString(b []byte, s string) []byte {
	if len(s) < longString {
		return append(append(b, byte(len(s))), s...)
	}
	h := xxh3.HashString128(s).Bytes()
	return append(append(b, longString), h[:]...)
}

func appendValue(b []byte, v muster.Value) []byte {
	if i, ok := v.Int(); ok {
		return appendString(binary.BigEndian.AppendUint64(append(b, 'i'), uint64(i)), v.Unit())
	}
	if f, ok := v.Float(); ok {
		return appendString(binary.BigEndian.AppendUint64(append(b, 'f'), math.Float64bits(f)), v.Unit())
	}
	if s, ok := v.Text(); ok {
		return appendString(append(b, 's'), s)
	}
	switch yes, ok := v.Bool(); {
	case yes:
		return append(b, 'T')
	case ok:
		return append(b, 'F')
	}
	return append(b, '0')
}
