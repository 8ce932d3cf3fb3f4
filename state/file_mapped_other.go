//go:build !linux

package state

import "go.etcd.io/bbolt"

// unmapPages leaves it to the system, which takes such pages back when it needs them.
func unmapPages(*bbolt.Tx) {}
