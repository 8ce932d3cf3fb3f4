package state

import (
	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// unmapPages needs a transaction, which keeps the mapping in its place. A failure only leaves the pages mapped.
func unmapPages(tx *bbolt.Tx) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED)
}
