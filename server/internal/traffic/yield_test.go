package traffic_test

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/fromproto"
	"github.com/berthproject/berth/server/internal/handlers"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/store"
)

// slowLog is at revision 2, with one node. Reading its past takes a head start.
type slowLog struct{ store.Log }

var node = manifest.Encode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}})

func stored() store.Object {
	return store.Object{Key: node.Key.String(), Version: store.Version{Data: node.Data}}
}

func (slowLog) Load(visit func([]store.Object) error) (store.Revision, error) {
	return 2, visit([]store.Object{stored()})
}

func (slowLog) Read(_, _ store.Revision) iter.Seq2[store.Commit, error] {
	return func(yield func(store.Commit, error) bool) {
		yield(store.Commit{Revision: 2, Changes: []store.Change{{Object: stored()}}}, nil)
		time.Sleep(traffic.HeadStart)
	}
}

func discard[Response any](Response) error { return nil }

func errorOf[Result any](_ Result, err error) error { return err }

type work func(context.Context, *inventory.Inventory) error

// late does some work once its call's head start is over.
func late(do work) work {
	return func(ctx context.Context, inv *inventory.Inventory) error {
		time.Sleep(traffic.HeadStart)
		return do(ctx, inv)
	}
}

func TestWhatWaitsForATurn(t *testing.T) {
	history := func(inv *inventory.Inventory) *handlers.HistoryService {
		return &handlers.HistoryService{Inventory: inv, Questions: &question.Builder{Inventory: inv}}
	}
	yield := func(ctx context.Context, _ *inventory.Inventory) error { return traffic.Yield(ctx) }
	write := func(ctx context.Context, inv *inventory.Inventory) error {
		return errorOf(inv.Write(ctx, inventory.By("ada"), func(inventory.State) (*engine.Snapshot, []manifest.Record, error) {
			return nil, nil, traffic.Yield(ctx)
		}))
	}
	for name, c := range map[string]struct {
		lane  traffic.Lane
		do    work
		waits bool
	}{
		"a call in its head start": {traffic.Heavy, yield, false},
		"a heavy call":             {traffic.Heavy, late(yield), true},
		"a quick call":             {traffic.Quick, late(yield), true},
		"an import":                {traffic.Imports, late(yield), false},
		"a watch":                  {traffic.Watchers, late(yield), false},
		"an uncounted call":        {traffic.Uncounted, late(yield), false},
		"the writer":               {traffic.Quick, late(write), false},

		"a context's Err": {traffic.Heavy, late(func(ctx context.Context, _ *inventory.Inventory) error { return ctx.Err() }), false},
		"a call that has written, as on a replica that is behind": {traffic.Heavy, late(func(ctx context.Context, inv *inventory.Inventory) error {
			return errors.Join(write(ctx, inv), traffic.Yield(ctx))
		}), true},
		"the engine": {traffic.Quick, late(func(ctx context.Context, inv *inventory.Inventory) error {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "p"}}
			return errorOf(inv.Latest().Snapshot.Schedule(ctx, engine.Question{Objects: []manifest.Object{pod}}))
		}), true},
		"reading a manifest": {traffic.Quick, late(func(ctx context.Context, _ *inventory.Inventory) error {
			text := &berthv1.Manifest_Text{Text: "{apiVersion: v1, kind: Node, metadata: {name: b}}"}
			return errorOf(fromproto.Read(new(fromproto.NewInput(ctx)), &berthv1.Manifest{Content: text}, engine.Read))
		}), true},
		"walking back, for History and Blame": {traffic.Heavy, late(func(ctx context.Context, inv *inventory.Inventory) (err error) {
			for _, err = range inv.Backwards(ctx, 2, func(*store.Change) bool { return true }) {
				break
			}
			return err
		}), true},
		"reading a diff": {traffic.Heavy, late(func(ctx context.Context, inv *inventory.Inventory) error {
			return errorOf(inv.Between(ctx, 1, 2, func(manifest.Key) bool { return true }))
		}), true},
		"sending a diff": {traffic.Heavy, func(ctx context.Context, inv *inventory.Inventory) error {
			return history(inv).Diff(ctx, &berthv1.DiffRequest{FromRevision: 1}, discard)
		}, true},
		"an export": {traffic.Heavy, late(func(ctx context.Context, inv *inventory.Inventory) error {
			return history(inv).Export(ctx, &berthv1.ExportRequest{}, discard)
		}), true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				inv, err := inventory.Open(slowLog{store.Discard}, slog.Default())
				if err != nil {
					t.Fatal(err)
				}
				defer inv.Close()
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				var want error
				if c.waits {
					want = context.DeadlineExceeded
				}
				err = traffic.WithoutTurns().Run(ctx, traffic.Caller{}, c.lane, func(ctx context.Context) error { return c.do(ctx, inv) })
				if !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
			})
		})
	}
}
