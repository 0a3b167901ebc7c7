package store

import (
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// readThrough prepares for a read of every object. Call the result afterwards,
// within the transaction, which keeps the mapping from moving.
//
// bbolt turns read-ahead off, so a file that is not cached would come from the
// disk a page at a time. And what has been read would count as resident memory,
// a second copy of the inventory, though it is only the kernel's cache.
func readThrough(tx *bolt.Tx) (done func()) {
	advise := func(advice uintptr) {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), advice) // it is only advice
	}
	advise(syscall.MADV_NORMAL)
	return func() {
		advise(syscall.MADV_RANDOM)
		advise(syscall.MADV_DONTNEED)
	}
}
