//go:build !linux

package state

import "go.etcd.io/bbolt"

// firstMapBytes leaves the mapping to bbolt. On Windows the file would grow to match it.
func firstMapBytes() int { return 0 }

// unmapPages leaves it to the system, which takes such pages back when it needs them.
func unmapPages(*bbolt.Tx) {}
