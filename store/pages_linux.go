package store

import (
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// forgetPages takes the file's pages out of the process's resident memory, where
// a full read leaves a second copy of the inventory. They stay in the kernel's
// cache. The transaction keeps the mapping from moving meanwhile.
func forgetPages(tx *bolt.Tx) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED) // it is only advice
}
