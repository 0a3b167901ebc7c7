// Package parallel spreads independent pieces of work over all cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do for every index below n and returns the error of the lowest
// index that failed, so that the result does not depend on timing. Once a call
// fails, higher indexes may be left undone.
func Each(n int, do func(i int) error) error {
	if n == 1 {
		return do(0)
	}
	var (
		errs    = make([]error, n)
		next    atomic.Int64
		failed  atomic.Bool
		workers sync.WaitGroup
	)
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				if errs[i] = do(i); errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
