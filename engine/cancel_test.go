package engine_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// watchful is a context that notes when it is looked at, and is cancelled after
// some number of looks.
type watchful struct {
	context.Context
	cancelAfter int // zero is never

	mu      sync.Mutex
	looks   int
	last    time.Time
	longest time.Duration
}

func (w *watchful) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	w.looks, w.longest, w.last = w.looks+1, max(w.longest, now.Sub(w.last)), now
	if w.cancelAfter > 0 && w.looks > w.cancelAfter {
		return context.Canceled
	}
	return nil
}

func errorOf[T any](_ T, err error) error { return err }

// longQuestions are about a stored Deployment, a number of its replicas that do not
// fit, and a zone.
func longQuestions(t testing.TB, s *engine.Snapshot, deployment, zone string, replicas int32) map[string]func(context.Context) error {
	own := engine.Question{Stored: []manifest.Key{manifest.ParseKey(deployment)}, Detail: engine.Detail{MaxNodes: 10, Fixes: true}}
	many, options := own, engine.Question{Detail: own.Detail}
	many.Replicas = &replicas
	inZone := engine.Selection{Selector: corev1.LabelTopologyZone + "=" + zone}
	whatIf := func(action engine.Action) func(context.Context) error {
		return func(ctx context.Context) error {
			return errorOf(s.WhatIf(ctx, []engine.Change{{Action: action, Nodes: inZone}}, options))
		}
	}
	templates, err := engine.ReadWorkload(manifest.Source{Data: []byte(
		`{apiVersion: v1, kind: Node, metadata: {name: t}, status: {allocatable: {cpu: 64, memory: 256Gi, pods: 110}}}`)}, new(manifest.Report))
	if err != nil {
		t.Fatal(err)
	}
	rules, _ := engine.AuditRules([]string{"all"}, nil)
	return map[string]func(context.Context) error{
		"schedule":    func(ctx context.Context) error { return errorOf(s.Schedule(ctx, many)) },
		"explain":     func(ctx context.Context) error { return errorOf(s.Explain(ctx, many)) },
		"drain":       whatIf(engine.Drain),
		"fail":        whatIf(engine.Fail),
		"capacity":    func(ctx context.Context) error { return errorOf(s.Capacity(ctx, own)) },
		"rollout":     func(ctx context.Context) error { return errorOf(s.Rollout(ctx, many)) },
		"provision":   func(ctx context.Context) error { return errorOf(s.Provision(ctx, many, templates)) },
		"consolidate": func(ctx context.Context) error { return errorOf(s.Consolidate(ctx, inZone, options)) },
		"audit":       func(ctx context.Context) error { return errorOf(s.Audit(ctx, engine.AuditQuestion{Rules: rules})) },
		"blame": func(ctx context.Context) error {
			return errorOf(s.Blame(ctx, many, slices.Values(make([][]manifest.Record, 3))))
		},
		"rank": func(ctx context.Context) error {
			return errorOf(s.RankOffers(ctx, many, []engine.Offer{{Template: templates[0].(*corev1.Node), Count: 3}}))
		},
		"resilience": func(ctx context.Context) error {
			return s.Resilience(ctx, corev1.LabelTopologyZone, options, func([]engine.Loss, int) error { return nil })
		},
	}
}

func TestACancelledQuestionStops(t *testing.T) {
	data, err := os.ReadFile("testdata/exports/all.yaml")
	if err != nil {
		t.Fatal(err)
	}
	records, err := engine.Read(manifest.Source{Data: data}, new(manifest.Report))
	if err != nil {
		t.Fatal(err)
	}
	s, _, err := new(engine.Snapshot).Apply(records)
	if err != nil {
		t.Fatal(err)
	}
	questions := longQuestions(t, s, "Deployment/shop/api", "lab-a", 100)
	questions["read"] = func(ctx context.Context) error {
		return errorOf(engine.Read(manifest.Source{Data: data, Stop: ctx.Err}, new(manifest.Report)))
	}
	for name, ask := range questions {
		t.Run(name, func(t *testing.T) {
			whole := &watchful{Context: t.Context()}
			if err := ask(whole); err != nil || whole.looks < 2 {
				t.Fatalf("it looked at its context %d times: %v", whole.looks, err)
			}
			for after := 1; after < whole.looks; after += 1 + whole.looks/20 {
				ctx := &watchful{Context: t.Context(), cancelAfter: after}
				if err := ask(ctx); !errors.Is(err, context.Canceled) {
					t.Errorf("cancelled after %d of %d looks, it returned %v", after, whole.looks, err)
				}
			}
		})
	}
}

// BenchmarkCancel gives the longest that a question on the fleet would go on once
// cancelled, in its first three seconds.
func BenchmarkCancel(b *testing.B) {
	for name, ask := range longQuestions(b, fleet(), "Deployment/team-3/app-3", "zone-0", 20_000) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				ctx := &watchful{Context: b.Context(), last: time.Now()}
				var cancelled time.Time
				timer := time.AfterFunc(3*time.Second, func() {
					ctx.mu.Lock()
					defer ctx.mu.Unlock()
					ctx.cancelAfter, cancelled = 1, time.Now()
				})
				if err := ask(ctx); err != nil && !errors.Is(err, context.Canceled) {
					b.Fatal(err)
				}
				timer.Stop()
				if ctx.Err() != nil {
					ctx.longest = max(ctx.longest, time.Since(cancelled))
				}
				b.ReportMetric(float64(ctx.longest.Milliseconds()), "ms-longest")
			}
		})
	}
}
