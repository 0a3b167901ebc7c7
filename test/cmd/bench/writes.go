package main

import (
	"context"
	"fmt"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
)

const writers = 64

func (b *bench) writes(ctx context.Context) error {
	b.heading("Durable one-pod Apply calls over gRPC, in Kubernetes protobuf, against one bbolt commit at a time")
	sc, err := b.scenario(anySynthetic, usualNodes)
	if err != nil {
		return err
	}
	s, err := b.serveWith(ctx, sc.Inventory)
	if err != nil {
		return err
	}
	defer s.close()
	moves := newMoves(sc.Inventory)
	change := moves.on(s)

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

	var floor, berth series
	for range loadRounds {
		if err := floor.add(load(ctx, 1, commit)); err != nil {
			return err
		}
		if err := berth.add(load(ctx, writers, func(ctx context.Context, _ int) error { return change(ctx) })); err != nil {
			return err
		}
	}
	b.atLeast("64 callers", berth.rate()/floor.rate(), 4, "×", fmt.Sprintf("%v; bbolt %v", &berth, &floor))
	return nil
}
