// Package headstart puts off the first garbage collection until the heap has 64 MB, which few
// commands reach. It imports so little that it runs before Kubernetes' libraries fill their tables.
package headstart

import (
	"runtime"

	"github.com/berthproject/berth/internal/collector"
)

func init() {
	const percent = 1600 // of Go's least heap, which is 4 MB
	runtime.AddCleanup(new(*int), func(done func()) { done() }, collector.Pace(percent))
}
