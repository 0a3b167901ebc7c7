package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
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
	if err := b.footprintOf(ctx, usualNodes, smallPods, 1); err != nil {
		return err
	}
	return b.footprintOf(ctx, usualNodes, exportedPods, 1)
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
	if err := b.resident(s, "memory after import", factor); err != nil {
		return err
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
	return b.resident(s, "memory after restart", factor)
}

// resident reports a server's memory once it has been idle for a moment.
func (b *bench) resident(s *server, name string, factor float64) error {
	time.Sleep(time.Duration(factor) * settleTime)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	if err != nil {
		b.note(name, "not run", "it needs Linux")
		return nil //nolint:nilerr // the other rows can still be measured
	}
	var megabytes [2]float64
	for i, field := range []string{"VmRSS:", "VmHWM:"} {
		_, value, _ := strings.Cut(string(status), field)
		if _, err := fmt.Sscan(value, &megabytes[i]); err != nil {
			return fmt.Errorf("read %s %w", field, err)
		}
		megabytes[i] *= 1024 / 1e6
	}
	b.atMost(name, megabytes[0], factor*residentLimitMB, " MB", "peak "+short(megabytes[1])+" MB")
	return nil
}
