package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

const (
	// lagRate is the commits a second under which lag is measured.
	lagRate = 100
	// maxTrimRounds bounds the load that has the log trimmed.
	maxTrimRounds = 600
)

func (b *bench) replicas(ctx context.Context) error {
	b.heading("Three replicas and one etcd on this machine, beside a single server, at 5,000 nodes and 100,000 pods")
	sc, err := b.scenario(anySynthetic, b.nodes)
	if err != nil {
		return err
	}
	etcd, err := plane.StartEtcd(b.scratch, "", "")
	if err != nil {
		return err
	}
	defer etcd.Kill()
	join := []string{"--etcd-endpoints", etcd.Address}

	single, err := b.serveWith(ctx, sc.Inventory)
	if err != nil {
		return err
	}
	defer single.close()
	group := make([]*server, 3)
	for i := range group {
		if i < len(group)-1 {
			group[i], err = b.serve(ctx, join...)
		} else {
			group[i], err = b.serveWith(ctx, sc.Inventory, join...)
		}
		if err != nil {
			return err
		}
		defer group[i].close()
	}
	imported, began := group[len(group)-1], time.Now()
	if err := matchUp(ctx, imported, group...); err != nil {
		return err
	}
	b.note("import through one replica", short(imported.importSeconds)+" s",
		fmt.Sprintf("the others have it %s s later; single server %s s", short(time.Since(began).Seconds()), short(single.importSeconds)))

	moves := newMoves(sc.Inventory)
	if err := b.commitRates(ctx, moves, single, group); err != nil {
		return err
	}
	alone, errAlone := lag(ctx, moves, single, single)
	shared, errShared := lag(ctx, moves, group[0], group[1])
	if err := errors.Join(errAlone, errShared); err != nil {
		return err
	}
	b.note("lag of another replica's watch", short(quantile(shared, 0.5)*1e3)+" ms", fmt.Sprintf("p99 %s ms, at %d commits/s; single server %s ms, p99 %s ms",
		short(quantile(shared, 0.99)*1e3), lagRate, short(quantile(alone, 0.5)*1e3), short(quantile(alone, 0.99)*1e3)))

	if err := writeUntilTrimmed(ctx, etcd, moves, group[0]); err != nil {
		return err
	}
	return b.catchUp(ctx, group[0], join)
}

func (b *bench) commitRates(ctx context.Context, moves *moves, single *server, group []*server) error {
	for _, callers := range []int{1, writers} {
		var sides [3]series
		for range loadRounds {
			for side, servers := range [][]*server{{single}, group[:1], group} {
				move := func(ctx context.Context, i int) error { return moves.on(servers[i%len(servers)])(ctx) }
				if err := sides[side].add(load(ctx, callers, move)); err != nil {
					return err
				}
			}
		}
		for side, name := range []string{"single server", "one replica", "three replicas"} {
			s := &sides[side]
			b.note(fmt.Sprintf("%d writing to %s", callers, name), short(s.rate())+"/s",
				fmt.Sprintf("median %s ms, p99 %s ms", short(quantile(s.took, 0.5)*1e3), short(quantile(s.took, 0.99)*1e3)))
		}
	}
	return nil
}

// lag returns the seconds from when each commit was decided on one server until a
// watcher of another had it.
func lag(ctx context.Context, moves *moves, writer, reader *server) (seconds []float64, err error) {
	before, errBefore := writer.revision(ctx)
	if err := errors.Join(errBefore, matchUp(ctx, writer, reader)); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	watch, err := berthv1.NewInventoryServiceClient(reader.conn).Watch(ctx, &berthv1.WatchRequest{AfterRevision: before})
	if err != nil {
		return nil, err
	}
	group.Go(func() (err error) {
		for round := 0; round < loadRounds && err == nil; round++ {
			_, _, err = paced(ctx, lagRate, moves.on(writer))
		}
		return err
	})
	group.Go(func() error {
		for range loadRounds * lagRate * loadTime / time.Second {
			commit, err := watch.Recv()
			if err != nil {
				return err
			}
			seconds = append(seconds, time.Since(commit.GetTime().AsTime()).Seconds())
		}
		return nil
	})
	err = group.Wait()
	return seconds, err
}

// writeUntilTrimmed goes on until etcd has lost the first entry of the log, which
// takes two checkpoints.
func writeUntilTrimmed(ctx context.Context, etcd *plane.Etcd, moves *moves, s *server) error {
	query, _ := json.Marshal(map[string][]byte{"key": fmt.Appendf(nil, "/berth/log/%020d", 1)}) // bytes always encode
	for range maxTrimRounds {
		response, err := http.Post("http://"+etcd.Address+"/v3/kv/range", "application/json", bytes.NewReader(query))
		if err != nil {
			return err
		}
		var found struct{ Header, Kvs any }
		if err := errors.Join(json.NewDecoder(response.Body).Decode(&found), response.Body.Close()); err != nil || found.Header != nil && found.Kvs == nil {
			return err
		}
		if _, _, err := load(ctx, writers, func(ctx context.Context, _ int) error { return moves.on(s)(ctx) }); err != nil {
			return err
		}
	}
	return errors.New("the log was never trimmed")
}

func (b *bench) catchUp(ctx context.Context, member *server, join []string) error {
	began := time.Now()
	fourth, err := b.serve(ctx, join...)
	if err != nil {
		return err
	}
	defer fourth.close()
	if err := matchUp(ctx, member, fourth); err != nil {
		return err
	}
	took := time.Since(began)
	history, err := berthv1.NewHistoryServiceClient(fourth.conn).History(ctx, &berthv1.HistoryRequest{PageSize: 1})
	if err != nil {
		return err
	} else if history.GetOldestRevision() <= 1 {
		return errors.New("the fourth replica has all the history, so the log was not trimmed")
	}
	want, _, errWant := member.run(ctx, "export", "-o", "json")
	got, _, errGot := fourth.run(ctx, "export", "-o", "json")
	if err := errors.Join(errWant, errGot); err != nil {
		return err
	} else if !bytes.Equal(got, want) {
		return errors.New("the fourth replica's objects differ from the first's")
	}
	b.note("an empty fourth catches up", short(took.Seconds())+" s",
		fmt.Sprintf("from the checkpoint at revision %d to %d", history.GetOldestRevision()-1, history.GetRevision()))
	return nil
}

// matchUp returns when some servers have the latest revision of another.
func matchUp(ctx context.Context, ahead *server, others ...*server) error {
	revision, err := ahead.revision(ctx)
	for _, s := range others {
		if err == nil {
			_, err = berthv1.NewInventoryServiceClient(s.conn).List(ctx, &berthv1.ListRequest{Revision: revision, PageSize: 1})
		}
	}
	return err
}

func (s *server) revision(ctx context.Context) (uint64, error) {
	status, err := berthv1.NewInventoryServiceClient(s.conn).Status(ctx, &berthv1.StatusRequest{})
	return status.GetRevision(), err
}
