package state

import (
	"math"

	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// firstMapBytes is only address space. When a file outgrows its mapping, bbolt reads every page of
// the commit under a lock that keeps unmapPages out, which can take hundreds of MiB.
func firstMapBytes() int {
	var addressSpace unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_AS, &addressSpace) // Zero leaves the size to bbolt.
	return int(min(16<<30, math.MaxInt/4, addressSpace.Cur/16))
}

// unmapPages needs a transaction, which keeps the mapping in its place. A failure only leaves the pages mapped.
func unmapPages(tx *bbolt.Tx) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED)
}
