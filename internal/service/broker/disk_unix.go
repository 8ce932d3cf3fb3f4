//go:build linux || darwin

package broker

import "golang.org/x/sys/unix"

// freeBytes returns the room that is left for an ordinary user on a folder's disk.
func freeBytes(dir string) (free int64, known bool) {
	var disk unix.Statfs_t
	// Some network file systems report no size at all.
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	return int64(disk.Bavail) * int64(disk.Bsize), true //nolint:unconvert // the types differ between systems
}
