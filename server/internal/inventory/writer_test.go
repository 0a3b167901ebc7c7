package inventory

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openTestInventory(t *testing.T, log store.Log) *Inventory {
	inv, err := Open(log, slog.Default())
	must(t, err)
	t.Cleanup(func() { must(t, inv.Close()) })
	return inv
}

// slowDisk is an inventory over a log whose Write waits to be told its result.
type slowDisk struct {
	store.Log
	t       *testing.T
	inv     *Inventory
	syncing []store.Revision
	result  chan error
}

func onSlowDisk(t *testing.T, test func(*testing.T, *slowDisk)) {
	synctest.Test(t, func(t *testing.T) {
		d := &slowDisk{Log: store.Discard, t: t, result: make(chan error)}
		d.inv = openTestInventory(t, d)
		test(t, d)
	})
}

func (d *slowDisk) Write(build func(store.Revision) ([]store.Commit, error)) error {
	commits, err := build(0)
	if len(commits) == 0 {
		return err
	}
	d.syncing = nil
	for _, commit := range commits {
		d.syncing = append(d.syncing, commit.Revision)
	}
	return <-d.result
}

// finishSync ends the Write in progress, which must be of these revisions.
func (d *slowDisk) finishSync(result error, revisions ...store.Revision) {
	d.t.Helper()
	if !slices.Equal(d.syncing, revisions) {
		d.t.Errorf("appending revisions %v, want %v", d.syncing, revisions)
	}
	d.result <- result
	synctest.Wait()
}

func (d *slowDisk) shows(revision store.Revision, nodes int) {
	d.t.Helper()
	if latest := d.inv.Latest(); latest.Revision != revision || latest.Snapshot.Count(manifest.Node) != nodes {
		d.t.Errorf("readers see %d nodes at revision %d, want %d at %d", latest.Snapshot.Count(manifest.Node), latest.Revision, nodes, revision)
	}
}

type receipt struct {
	acknowledged bool
	revision     store.Revision
	err          error
}

// begin starts a write, and returns once it can get no further.
func (d *slowDisk) begin(ctx context.Context, e Edit) *receipt {
	r := new(receipt)
	go func() {
		r.revision, r.err = d.inv.Write(ctx, By(""), e)
		r.acknowledged = true
	}()
	synctest.Wait()
	return r
}

func (r *receipt) is(t *testing.T, want receipt) {
	t.Helper()
	if r.acknowledged != want.acknowledged || !errors.Is(r.err, want.err) || r.err == nil && r.revision != want.revision {
		t.Errorf("the write is %+v, want %+v", *r, want)
	}
}

var waiting receipt

func committed(revision store.Revision) receipt { return receipt{true, revision, nil} }

func failed(err error) receipt { return receipt{true, 0, err} }

func putNode(name string) Edit {
	return func(latest State) (*engine.Snapshot, []manifest.Record, error) {
		next, applied, err := latest.Snapshot.Apply([]manifest.Record{manifest.Encode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})})
		return next, applied.Changed, err
	}
}

func TestWritesThatArriveDuringASyncShareTheNext(t *testing.T) {
	onSlowDisk(t, func(t *testing.T, d *slowDisk) {
		errRefused := errors.New("refused")
		a := d.begin(t.Context(), putNode("a"))
		b := d.begin(t.Context(), putNode("b"))
		repeat := d.begin(t.Context(), putNode("b"))
		bad := d.begin(t.Context(), func(State) (*engine.Snapshot, []manifest.Record, error) { return nil, nil, errRefused })
		c := d.begin(t.Context(), putNode("c"))
		d.shows(0, 0)
		a.is(t, waiting)

		d.finishSync(nil, 1)
		d.shows(1, 1)
		a.is(t, committed(1))
		for _, r := range []*receipt{b, repeat, bad, c} {
			r.is(t, waiting)
		}

		d.finishSync(nil, 2, 3)
		d.shows(3, 3)
		b.is(t, committed(2))
		repeat.is(t, committed(2))
		bad.is(t, failed(errRefused))
		c.is(t, committed(3))
	})
}

func TestAFailedSyncPublishesNothing(t *testing.T) {
	onSlowDisk(t, func(t *testing.T, d *slowDisk) {
		errFull := errors.New("the disk is full")
		d.begin(t.Context(), putNode("a"))
		lost, repeat := d.begin(t.Context(), putNode("lost")), d.begin(t.Context(), putNode("lost"))
		d.finishSync(nil, 1)
		d.finishSync(errFull, 2)
		d.shows(1, 1)
		lost.is(t, failed(errFull))
		repeat.is(t, failed(errFull)) // it changed nothing only because of the write that was lost

		later := d.begin(t.Context(), putNode("b"))
		d.finishSync(nil, 2)
		later.is(t, committed(2))
		d.shows(2, 2)
	})
}

func TestAnEditThatPanicsFailsAlone(t *testing.T) {
	onSlowDisk(t, func(t *testing.T, d *slowDisk) {
		if r := d.begin(t.Context(), func(State) (*engine.Snapshot, []manifest.Record, error) { panic("broken") }); r.err == nil {
			t.Errorf("the write is %+v, want an error", *r)
		}
		later := d.begin(t.Context(), putNode("a"))
		d.finishSync(nil, 1)
		later.is(t, committed(1))
	})
}

func TestAWriteWhoseCallerHasLeftIsNotBegun(t *testing.T) {
	onSlowDisk(t, func(t *testing.T, d *slowDisk) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		for range 20 { // select chooses at random among ready cases
			d.begin(ctx, putNode("a")).is(t, failed(context.Canceled))
		}
		if d.syncing != nil {
			d.finishSync(nil)
		}
	})
}

func TestCloseWaitsForTheSyncAndRefusesOtherWrites(t *testing.T) {
	onSlowDisk(t, func(t *testing.T, d *slowDisk) {
		begun, queued := d.begin(t.Context(), putNode("a")), d.begin(t.Context(), putNode("b"))
		closed := make(chan error, 1)
		go func() { closed <- d.inv.Close() }()
		synctest.Wait()
		queued.is(t, failed(failure.ErrStopping))
		if len(closed) > 0 {
			t.Error("the store was closed during a sync")
		}
		d.finishSync(nil, 1)
		begun.is(t, committed(1))
		must(t, <-closed)
	})
}

func TestANameTooLongToStoreFailsOnlyItsOwnWrite(t *testing.T) {
	onSlowDisk(t, func(t *testing.T, d *slowDisk) {
		d.begin(t.Context(), putNode("a"))
		long := d.begin(t.Context(), func(latest State) (*engine.Snapshot, []manifest.Record, error) {
			return latest.Snapshot, []manifest.Record{{Key: manifest.Key{Kind: "ClusterRole", Name: strings.Repeat("x", store.MaxKeyBytes)}}}, nil
		})
		b := d.begin(t.Context(), putNode("b"))
		d.finishSync(nil, 1)
		d.finishSync(nil, 2)
		b.is(t, committed(2))
		if long.err == nil || !strings.Contains(long.err.Error(), "too long") {
			t.Errorf("the write gave %v", long.err)
		}
	})
}
