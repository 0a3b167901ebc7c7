package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/berthproject/berth/test/internal/scenario"
)

func (b *bench) command(ctx context.Context) error {
	b.heading("The whole `berth schedule --server -o json` command, against kube-scheduler's algorithm alone on all nodes")
	for name := range b.runnable {
		if targets[name].command == 0 {
			continue
		}
		if err := b.commandOn(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) commandOn(ctx context.Context, name string) error {
	peer, err := b.peerRate(ctx, name, "all")
	if err != nil {
		return err
	}
	sc, err := b.scenario(name, b.nodes)
	if err != nil {
		return err
	}
	workload, err := writeList(b.scratch, "workload", slices.Values(sc.Workload))
	if err != nil {
		return err
	}
	s, err := b.serveWith(ctx, sc.Inventory)
	if err != nil {
		return err
	}
	defer s.close()

	var answer []byte
	schedule := func() (seconds float64, err error) {
		answer, seconds, err = s.run(ctx, "schedule", "-f", workload, "-o", "json")
		return seconds, err
	}
	seconds, err := median(7, schedule)
	if err != nil {
		return err
	}
	b.atLeast(name, float64(len(sc.Workload))/seconds/peer, targets[name].command, "×",
		fmt.Sprintf("%s ms; %d of %d pods placed; import %s s", short(seconds*1e3),
			bytes.Count(answer, []byte(`"OUTCOME_PLACED"`)), len(sc.Workload), short(s.importSeconds)))

	before := answer
	s.kill()
	if err := s.start(ctx); err != nil {
		return err
	}
	if _, err := schedule(); err != nil {
		return err
	}
	if !bytes.Equal(before, answer) {
		return fmt.Errorf("the answer for %s differs after a crash and a restart", name)
	}
	if b.released == "" || !slices.Contains([]string{"identical", "mixed", scenario.Realistic}, name) {
		return nil
	}

	s.close()
	older := *b
	older.berth = b.released
	if s, err = older.serveWith(ctx, sc.Inventory); err != nil {
		return err
	}
	defer s.close()
	then, err := median(5, schedule)
	if err == nil {
		b.atLeast("  against the release", then/seconds, 2, "×", short(then*1e3)+" ms")
	}
	return err
}
