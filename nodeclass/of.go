package nodeclass

import (
	"encoding/binary"
	"math"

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
// The encoding never changes. H is XXH3-128 with no seed, and K is H with its
// 64-bit halves exchanged and the lowest bit then set. Sums and products are
// modulo 2¹²⁸. A comma joins bytes, and numbers are big-endian.
//
//	ID      = H(H(datacenter), H(class), H(pool), map(attributes), map(meta), Σ device)
//	map(m)  = Σ K(key) × value        over the keys outside "unique."
//	device  = H(H(vendor), H(type), H(model), map(attributes))
//	value   = H(text)                 in a node's attributes and meta
//	          H(kind, number, H(s))   in a device's attributes:
//
//	kind  number (8 bytes)                            s
//	'i'   the integer, in two's complement            its unit
//	'f'   the float's bits; NaN's 0x7ff8000000000001  its unit
//	's'   0                                           the string
//	'b'   1 for true, 0 for false                     ""
//	0     0, for the zero Value                       ""
func Of(n *muster.Node) ID {
	if n == nil {
		n = &muster.Node{}
	}
	var devices hash
	for i := range n.Devices {
		devices = devices.plus(hashDevice(&n.Devices[i]))
	}
	return ID{join(hashText(n.Datacenter), hashText(n.Class), hashText(n.Pool), hashMap(n.Attributes), hashMap(n.Meta), devices)}
}

func hashMap(m map[string]string) (sum hash) {
	for key, value := range m {
		if !IsUnique(key) {
			sum = sum.plus(pair(hashText(key), hashText(value)))
		}
	}
	return sum
}

func hashDevice(d *muster.Device) hash {
	var attributes hash
	for key, value := range d.Attributes {
		if !IsUnique(key) {
			attributes = attributes.plus(pair(hashText(key), hashValue(value)))
		}
	}
	return join(hashText(d.Vendor), hashText(d.Type), hashText(d.Model), attributes)
}

func hashValue(v muster.Value) hash {
	var kind byte
	var number uint64
	text := v.Unit()
	if i, ok := v.Int(); ok {
		kind, number = 'i', uint64(i)
	} else if f, ok := v.Float(); ok {
		kind, number = 'f', math.Float64bits(f)
	} else if s, ok := v.Text(); ok {
		kind, text = 's', s
	} else if yes, ok := v.Bool(); ok {
		if kind = 'b'; yes {
			number = 1
		}
	}
	b := [1 + 8 + hashSize]byte{kind}
	binary.BigEndian.PutUint64(b[1:], number)
	hashText(text).put(b[1+8:])
	return hash(xxh3.Hash128(b[:]))
}
