package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"
)

// limits are the targets for one size of pod, at the usual number of nodes.
type limits struct {
	pods                          string
	exported                      bool
	importSeconds, restartSeconds float64
}

var (
	smallPods    = limits{"small pods", false, 10, 1.5}
	exportedPods = limits{"pods as a real cluster exports them", true, 30, 3}
)

const (
	residentLimitMB = 400
	settleTime      = 2 * time.Second // and longer, as the limits are, for a larger cluster
)

func (b *bench) footprint(ctx context.Context) error {
	if err := b.footprintOf(ctx, b.nodes, smallPods, 1); err != nil {
		return err
	}
	return b.footprintOf(ctx, b.nodes, exportedPods, 1)
}

func (b *bench) footprintOf(ctx context.Context, nodes int, l limits, factor float64) error {
	sc, err := b.scenario(anySynthetic, nodes)
	if err != nil {
		return err
	}
	b.heading(fmt.Sprintf("A server with %s nodes and %s %s", short(float64(nodes)), short(float64(len(sc.Inventory)-nodes-1)), l.pods))
	objects := slices.Values(sc.Inventory)
	if l.exported {
		objects = exported(sc.Inventory)
	}
	path, err := writeList(b.scratch, "inventory", objects)
	if err != nil {
		return err
	}
	file, err := os.Stat(path)
	if err != nil {
		return err
	}
	debug.FreeOSMemory()

	s, err := b.serve(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	_, seconds, err := s.run(ctx, "apply", "-f", path)
	if err != nil {
		return err
	}
	b.atMost("import", seconds, factor*l.importSeconds, " s", short(float64(file.Size())/1e6)+" MB of JSON")
	end, peak, err := b.resident(s, "memory after import", factor*residentLimitMB, factor)
	if err != nil {
		return err
	}
	if nodes == largeNodes { // the process's fixed costs drown it in a small one
		b.atMost("  its peak, against that", peak/end, 2, "×", "")
	}
	seconds, err = median(3, func() (float64, error) {
		s.kill()
		start := time.Now()
		err := s.start(ctx)
		return time.Since(start).Seconds(), err
	})
	if err != nil {
		return err
	}
	b.atMost("restart until ready", seconds, factor*l.restartSeconds, " s", "")
	_, _, err = b.resident(s, "memory after restart", factor*residentLimitMB, factor)
	return err
}

// resident reports a server's memory once it has been idle for a moment.
func (b *bench) resident(s *server, name string, limit, factor float64) (now, peak float64, err error) {
	time.Sleep(time.Duration(factor) * settleTime)
	if now, peak, err = s.megabytes(); err == nil {
		b.atMost(name, now, limit, " MB", "peak "+short(peak)+" MB")
	}
	return now, peak, err
}
