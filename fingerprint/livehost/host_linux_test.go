package livehost

import "testing"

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
