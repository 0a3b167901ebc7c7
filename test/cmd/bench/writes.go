package main

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
)

const (
	writers    = 64
	nodeStride = 1009 // a prime, which scatters new pods over all the nodes
)

func (b *bench) writes(ctx context.Context) error {
	b.heading("Durable one-pod Apply calls over gRPC, in Kubernetes protobuf, against one bbolt commit at a time")
	sc, err := b.scenario(anySynthetic, b.nodes)
	if err != nil {
		return err
	}
	s, err := b.serveWith(ctx, sc.Inventory)
	if err != nil {
		return err
	}
	defer s.close()
	moves := newMoves(sc.Inventory)
	change, replica := moves.on(s), sc.Workload[0]

	// The floor is the cheapest commit there is: one key, in a file that has no other.
	db, err := bolt.Open(filepath.Join(b.scratch, "floor.db"), 0o600, nil)
	if err != nil {
		return err
	}
	defer db.Close()
	commit := func(_ context.Context, i int) error {
		return db.Update(func(tx *bolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte("objects"))
			if err != nil {
				return err
			}
			return bucket.Put([]byte("pod"), moves.pods[i%len(moves.pods)])
		})
	}

	// New replicas have neighbouring keys, and share the file's pages. Moves do not.
	var created atomic.Int64
	create := func(ctx context.Context, _ int) error {
		pod, n := *replica, int(created.Add(1))
		pod.Name, pod.Spec.NodeName = fmt.Sprint("new-", n), moves.nodes[n*nodeStride%len(moves.nodes)]
		return s.put(ctx, &pod)
	}
	move := func(ctx context.Context, _ int) error { return change(ctx) }

	var floor, creating, moving series
	for range loadRounds {
		if err := floor.add(load(ctx, 1, commit)); err != nil {
			return err
		}
		if err := creating.add(load(ctx, writers, create)); err != nil {
			return err
		}
		if err := moving.add(load(ctx, writers, move)); err != nil {
			return err
		}
	}
	b.note("64 callers add replicas", short(creating.rate()/floor.rate())+"×", fmt.Sprintf("%v; bbolt %v", &creating, &floor))
	b.note("64 callers change pods at random", short(moving.rate()/floor.rate())+"×", moving.String())
	return nil
}
