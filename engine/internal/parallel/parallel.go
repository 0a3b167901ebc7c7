// Package parallel spreads independent pieces of work over all cores.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Each calls do for every index below n and returns the error of the lowest
// index that failed, so that the result does not depend on timing. Once a call
// fails, higher indexes may be left undone. A panic is raised again in the
// caller, which could not otherwise recover from it.
func Each(n int, do func(i int) error) error {
	if n == 1 {
		return do(0)
	}
	var (
		errs    = make([]error, n)
		next    atomic.Int64
		failed  atomic.Bool
		fault   atomic.Pointer[string]
		workers sync.WaitGroup
	)
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					fault.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
					failed.Store(true)
				}
			}()
			for !failed.Load() {
				i := int(next.Add(1)) - 1
				if i >= n {
					return
				}
				errs[i] = do(i)
				if errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	if cause := fault.Load(); cause != nil {
		panic(*cause)
	}
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
