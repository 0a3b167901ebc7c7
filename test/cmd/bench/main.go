// Bench measures Berth against its targets, beside kube-scheduler, and prints a
// row for each. docs/performance.md describes the method. It exits with 1 if a
// target is missed, and with 2 if it could not measure.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
)

const (
	usualNodes = 5_000
	largeNodes = 50_000
	// largeFactor is how much more a server of the large cluster may cost.
	largeFactor = 12
)

// group is some rows that are measured together.
type group struct {
	name    string
	measure func(*bench, context.Context) error
}

var groups = []group{
	{"decisions", (*bench).decisions},
	{"command", (*bench).command},
	{"calls", (*bench).calls},
	{"writes", (*bench).writes},
	{"footprint", (*bench).footprint},
	{"questions", (*bench).questions},
	{"alerts", (*bench).alerts},
	{"mirror", (*bench).mirror},
	{"replicas", (*bench).replicas},
	{"large", (*bench).large},
	{"large-exported", (*bench).largeExported},
}

// bench is one run.
type bench struct {
	report
	bin, traces, chart string
	berth, released    string // commands
	nodes              int
	scenarios          []string
	scratch            string
	peerRates          map[[2]string]float64 // by scenario and mode
}

func main() {
	b := &bench{peerRates: map[[2]string]float64{}}
	rows := flag.String("rows", "decisions,command,calls,writes,footprint,questions", "the groups of rows to measure; there are also alerts, mirror and replicas (which need a control plane), large and large-exported")
	scenarios := flag.String("scenarios", "identical,mixed,spread,affinity,unschedulable,realistic,devices,openb", "the scenarios to run")
	flag.IntVar(&b.nodes, "nodes", usualNodes, "the size of the clusters; the targets are for the default")
	flag.StringVar(&b.released, "released", "", "the berth command of the last release, for the command rows to compare with")
	flag.StringVar(&b.bin, "bin", "bin", "folder with the berth and peerbench commands")
	flag.StringVar(&b.traces, "traces", "", "folder with openb's two CSV files")
	flag.StringVar(&b.chart, "chart", "", "draw the decisions rows in this SVG file")
	flag.Parse()
	b.scenarios, b.berth = strings.Split(*scenarios, ","), filepath.Join(b.bin, "berth")
	if err := b.run(strings.Split(*rows, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if b.missed > 0 {
		fmt.Printf("\nTargets missed: %d\n", b.missed)
		os.Exit(1)
	}
}

func (b *bench) run(names []string) (err error) {
	for _, name := range names {
		if !slices.ContainsFunc(groups, func(g group) bool { return g.name == name }) {
			return fmt.Errorf("there are no rows called %q", name)
		}
	}
	for _, name := range b.scenarios {
		if _, known := targets[name]; !known {
			return fmt.Errorf("there is no scenario %q", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.scratch, err = os.MkdirTemp("", "berth-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	for _, g := range groups {
		if !slices.Contains(names, g.name) {
			continue
		}
		if err := g.measure(b, ctx); errors.Is(err, errNeedsLinux) {
			b.note(g.name, "not run", err.Error())
		} else if err != nil {
			return fmt.Errorf("%s: %w", g.name, err)
		}
		debug.FreeOSMemory()
	}
	return nil
}
