package main

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const (
	askers           = 32
	changesPerSecond = 1000
)

func (b *bench) calls(ctx context.Context) error {
	b.heading("One-pod Schedule calls over gRPC, in Kubernetes protobuf, from 32 callers, against an empty call")
	cluster, err := b.scenario(anySynthetic, b.nodes)
	if err != nil {
		return err
	}
	s, err := b.serveWith(ctx, cluster.Inventory)
	if err != nil {
		return err
	}
	defer s.close()
	change := newMoves(cluster.Inventory).on(s)
	for _, name := range b.scenarios {
		if !slices.Contains([]string{"mixed", "spread", "affinity"}, name) {
			continue
		}
		if err := b.callsOn(ctx, s, name, change); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) callsOn(ctx context.Context, s *server, name string, change func(context.Context) error) error {
	sc, err := b.scenario(name, b.nodes)
	if err != nil {
		return err
	}
	var requests []*berthv1.ScheduleRequest
	for _, pod := range sc.Workload {
		requests = append(requests, &berthv1.ScheduleRequest{Workload: &berthv1.Workload{Manifests: []*berthv1.Manifest{encoded(pod)}}})
	}
	health, placement := healthv1.NewHealthClient(s.conn), berthv1.NewPlacementServiceClient(s.conn)
	check := func(ctx context.Context, _ int) error {
		_, err := health.Check(ctx, &healthv1.HealthCheckRequest{})
		return err
	}
	ask := func(ctx context.Context, i int) error {
		response, err := placement.Schedule(ctx, requests[i%len(requests)])
		if d := response.GetDecisions(); err == nil && (len(d) != 1 || d[0].GetNode() == "") {
			return fmt.Errorf("a pod was not placed: %v", response)
		}
		return err
	}

	var empty, quiet, busy, changes series
	for range loadRounds {
		if err := empty.add(load(ctx, askers, check)); err != nil {
			return err
		}
		if err := quiet.add(load(ctx, askers, ask)); err != nil {
			return err
		}
		var both errgroup.Group
		both.Go(func() error { return busy.add(load(ctx, askers, ask)) })
		both.Go(func() error { return changes.add(paced(ctx, changesPerSecond, change)) })
		if err := both.Wait(); err != nil {
			return err
		}
	}
	b.atLeast(name, 100*quiet.rate()/empty.rate(), 100.0/6, "%", fmt.Sprintf("%v; empty %v", &quiet, &empty))
	// A server that falls behind with the changes does not meet the target.
	share, keptUp := 100*busy.rate()/quiet.rate(), changes.rate() >= 0.95*changesPerSecond
	b.judge("  with 1,000 pod changes a second", short(share)+"%", "≥ 60%", share >= 60 && keptUp, fmt.Sprintf("%v; changes %v", &busy, &changes))
	return nil
}
