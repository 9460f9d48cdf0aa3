package livehost

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"testing"
)

func TestMountSource(t *testing.T) {
	const mounts = "rootfs / rootfs rw 0 0\n/dev/vda / ext4 rw 0 0\n/dev/vdb /data ext4 rw 0 0\n" +
		`nas:/a\040b /data/my\040files nfs rw 0 0` + "\ngarbled\n"
	for dir, want := range map[string]string{
		"/": "/dev/vda", "/database": "/dev/vda", "/data": "/dev/vdb", "/data/my": "/dev/vdb", "/data/my files/x": "nas:/a b",
	} {
		if got := mountSource(mounts, dir); got != want {
			t.Errorf("%s is on %q, want %q", dir, got, want)
		}
	}
}

func TestOwnedBy(t *testing.T) {
	dir, owner := t.TempDir(), os.Geteuid()
	for uid, want := range map[int]bool{0: true, owner: true, owner + 1: false} {
		if got, err := ownedBy(uid, dir); got != want || err != nil {
			t.Errorf("for user %d, a directory of user %d gives %t, %v", uid, owner, got, err)
		}
	}
	if _, err := ownedBy(owner+1, dir+"/none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestAddressesByInterface(t *testing.T) {
	pack := func(values ...any) (b []byte) {
		for _, v := range values {
			b, _ = binary.Append(b, binary.NativeEndian, v) // Each has a fixed size.
		}
		return b
	}
	ip := func(kind uint16, text string) []byte {
		raw := netip.MustParseAddr(text).AsSlice()
		return pack(syscall.RtAttr{Len: uint16(syscall.SizeofRtAttr + len(raw)), Type: kind}, raw)
	}
	message := func(index uint32, bits uint8, attributes ...[]byte) []byte {
		body := pack(syscall.IfAddrmsg{Index: index, Prefixlen: bits}, slices.Concat(attributes...))
		return pack(syscall.NlMsghdr{Len: uint32(syscall.NLMSG_HDRLEN + len(body)), Type: syscall.RTM_NEWADDR}, body)
	}
	table := slices.Concat(
		message(2, 24, ip(syscall.IFA_ADDRESS, "192.0.2.1"), ip(syscall.IFA_LOCAL, "192.0.2.1")),
		message(3, 32, ip(syscall.IFA_ADDRESS, "198.51.100.1"), ip(syscall.IFA_LOCAL, "198.51.100.2")), // a tunnel
		message(4, 32, ip(syscall.IFA_LOCAL, "203.0.113.2"), ip(syscall.IFA_ADDRESS, "203.0.113.1")),
		message(2, 64, ip(syscall.IFA_ADDRESS, "2001:db8::1")),
		message(5, 0),
	)
	const want = "map[2:[192.0.2.1/24 2001:db8::1/64] 3:[198.51.100.2/32] 4:[203.0.113.2/32]]"
	if got, err := addressesByInterface(table); fmt.Sprint(got) != want || err != nil {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
	for _, garbled := range [][]byte{table[:20], message(2, 24, pack(syscall.RtAttr{Len: 99}))} {
		if got, err := addressesByInterface(garbled); err == nil {
			t.Errorf("a garbled table gave %v", got)
		}
	}
}
