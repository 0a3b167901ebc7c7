// Package collector paces Go's garbage collector through work whose needs are known.
package collector

import (
	"os"
	"runtime/debug"
	"slices"
	"sync"
)

var (
	mu     sync.Mutex
	wishes []*int // the latest counts
	usual  int
)

// Pace lets the heap grow by some percentage between collections, until done is called. It does
// nothing if GOGC is set, and a memory limit still holds.
func Pace(percent int) (done func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	mu.Lock()
	defer mu.Unlock()
	if before := debug.SetGCPercent(percent); len(wishes) == 0 {
		usual = before
	}
	wishes = append(wishes, &percent)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if wishes = slices.DeleteFunc(wishes, func(wish *int) bool { return wish == &percent }); len(wishes) > 0 {
			debug.SetGCPercent(*wishes[len(wishes)-1])
		} else {
			debug.SetGCPercent(usual)
		}
	}
}
