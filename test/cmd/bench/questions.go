package main

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/test/internal/scenario"
)

const (
	// growthLimit is how much more a question may cost for ten times the nodes, or the replicas.
	growthLimit = 15
	// A question is asked again until it has been asked this often, or has cost this much.
	mostAskings, mostAskingSeconds = 9, 1.0
)

// question is one to ask about the realistic cluster.
type question struct {
	name    string
	command string  // FILE stands for the input
	seconds float64 // the target, if it has one
	size    int     // replicas or workloads, if it has them
	input   func(inventory []manifest.Object, size int) []manifest.Object
}

func about[T manifest.Object](form func(scenario.App) T, cpuMillis int, rule scenario.Rule) func([]manifest.Object, int) []manifest.Object {
	return func(_ []manifest.Object, replicas int) []manifest.Object {
		return []manifest.Object{form(scenario.NewApp(cpuMillis, replicas, rule))}
	}
}

func preemptor([]manifest.Object, int) []manifest.Object {
	app := scenario.NewApp(12_000, 1, scenario.NoRule)
	app.Pool, app.Urgent = "", true
	return []manifest.Object{app.Pod()}
}

func withoutVolumes(app scenario.App) *appsv1.StatefulSet {
	set := app.StatefulSet()
	set.Spec.VolumeClaimTemplates = nil
	return set
}

const reservation = "bench"

var (
	spreadSet = about(scenario.App.StatefulSet, 100, scenario.Spread)

	preemption  = question{"one pod that preempts", "schedule -f FILE", 0.005, 0, preemptor}
	deployment  = question{"a Deployment", "schedule -f FILE", 0, 4000, about(scenario.App.Deployment, 100, scenario.Spread)}
	statefulSet = question{"a StatefulSet", "schedule -f FILE", 0, 4000, about(withoutVolumes, 100, scenario.Spread)}
	questions   = []question{
		preemption, deployment, statefulSet,
		{"one with volumes", "schedule -f FILE", 0, 4000, spreadSet},
		{"its rollout", "rollout -f FILE --apply FILE", 0, 1000, spreadSet},
		{"reserving it", "schedule -f FILE --reserve --reservation-id " + reservation, 0.3, 1000, spreadSet},
		{"its capacity", "capacity -f FILE", 2, 0, about(scenario.App.StatefulSet, 800, scenario.Spread)},
		{"gate", "gate -f FILE", 2, 50, scenario.Release},
		{"resilience by zone", "resilience", 4, 0, nil},
		{"resilience by node", "resilience --by node", 8, 0, nil},
		{"audit", "audit", 2, 0, nil},
		{"consolidate", "consolidate", 15, 0, nil},
	}
)

// subject is a server that has the realistic cluster.
type subject struct {
	*server
	inventory []manifest.Object
}

func (b *bench) newSubject(ctx context.Context, nodes int, oneNamespace bool) (*subject, error) {
	sc, err := scenario.New(scenario.Options{Name: scenario.Realistic, Nodes: nodes, Seed: 1, OneNamespace: oneNamespace})
	if err != nil {
		return nil, err
	}
	s, err := b.serveWith(ctx, sc.Inventory)
	return &subject{s, sc.Inventory}, err
}

func (b *bench) questions(ctx context.Context) error {
	small, err := b.newSubject(ctx, b.nodes/10, false)
	if err != nil {
		return err
	}
	defer small.close()
	usual, err := b.newSubject(ctx, b.nodes, false)
	if err != nil {
		return err
	}
	defer usual.close()
	debug.FreeOSMemory()

	b.heading(fmt.Sprintf("The realistic cluster of %s nodes and %s objects: the server's processor time", short(float64(b.nodes)), short(float64(len(usual.inventory)))))
	spent, err := usual.processorSeconds()
	if err != nil {
		return err
	}
	b.atMost("import", spent, 6, " s", short(usual.importSeconds)+" s by the clock")
	if _, _, err := b.resident(usual.server, "memory when idle", 250, 1); err != nil {
		return err
	}
	costs := map[string]float64{}
	for _, q := range questions {
		if costs[q.name], err = b.questionRows(ctx, q, usual, small); err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
	}
	b.atMost("a StatefulSet against a Deployment", costs[statefulSet.name]/costs[deployment.name], 3, "×", "")
	_, peak, err := usual.megabytes()
	if err != nil {
		return err
	}
	b.atMost("peak memory, after all of that", peak, 700, " MB", "")

	spent, err = median(3, func() (float64, error) {
		usual.kill()
		if err := usual.start(ctx); err != nil {
			return 0, err
		}
		return usual.processorSeconds()
	})
	if err != nil {
		return err
	}
	b.atMost("restart until ready", spent, 1, " s", "")
	usual.kill()
	return b.inOneNamespace(ctx)
}

func (b *bench) inOneNamespace(ctx context.Context) error {
	s, err := b.newSubject(ctx, b.nodes, true)
	if err != nil {
		return err
	}
	defer s.close()
	time.Sleep(settleTime) // or the server's tidying after the import counts
	cost, err := b.cost(ctx, s, preemption, 0)
	if err == nil {
		b.atMost("preemption, all in one namespace", cost*1e3, preemption.seconds*1e3, " ms", "")
	}
	return err
}

// questionRows reports what a question costs, which it returns, and how that grows.
func (b *bench) questionRows(ctx context.Context, q question, usual, small *subject) (float64, error) {
	cost, err := b.cost(ctx, usual, q, q.size)
	if err != nil {
		return 0, err
	}
	name := q.name
	if q.size > 0 {
		name += ", of " + short(float64(q.size))
	}
	if q.seconds > 0 {
		b.atMost(name, cost*1e3, q.seconds*1e3, " ms", "")
	} else {
		b.note(name, short(cost*1e3)+" ms", "")
	}
	growth := func(name string, s *subject, size int) error {
		less, err := b.cost(ctx, s, q, size)
		if err == nil {
			b.atMost(name, cost/less, growthLimit, "×", short(less*1e3)+" ms")
		}
		return err
	}
	if err := growth("  against a tenth of the nodes", small, q.size); err != nil || q.size == 0 {
		return cost, err
	}
	return cost, growth("  against a tenth of the size", usual, q.size/10)
}

// cost returns the median of the server's processor seconds for a question.
func (b *bench) cost(ctx context.Context, s *subject, q question, size int) (float64, error) {
	args := strings.Fields(q.command)
	if q.input != nil {
		path, err := writeList(b.scratch, "question", slices.Values(q.input(s.inventory, size)))
		if err != nil {
			return 0, err
		}
		for i := slices.Index(args, "FILE"); i >= 0; i = slices.Index(args, "FILE") {
			args[i] = path
		}
	}
	var costs []float64
	for total := 0.0; len(costs) < mostAskings && total < mostAskingSeconds; total += costs[len(costs)-1] {
		cost, err := s.spending(ctx, args)
		if err == nil && slices.Contains(args, reservation) {
			_, _, err = s.run(ctx, "reservations", "release", reservation)
		}
		if err != nil {
			return 0, err
		}
		costs = append(costs, cost)
	}
	return quantile(costs, 0.5), nil
}
