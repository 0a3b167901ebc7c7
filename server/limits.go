package server

import (
	"context"
	"runtime"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// A lane bounds the calls of one sort that run at once, and so their memory. One
// too many is refused and not queued: its caller can try another replica.
type lane struct {
	calls  string
	places chan struct{} // a value for each call
}

func newLane(calls string, most int) *lane { return &lane{calls, make(chan struct{}, most)} }

func (l *lane) enter() error {
	select {
	case l.places <- struct{}{}:
		return nil
	default:
		return refuse(codes.ResourceExhausted, "the server is at its limit of %d %s at once: try again", cap(l.places), l.calls)
	}
}

func (l *lane) leave() { <-l.places }

func (l *lane) run(ctx context.Context, handle func(context.Context) error) error {
	if err := l.enter(); err != nil {
		return err
	}
	defer l.leave()
	return handle(ctx)
}

// traffic is the calls in progress that could crowd out others.
type traffic struct {
	heavy, imports, watchers *lane
	processors               chan struct{} // a value for each turn in progress
}

func newTraffic() *traffic {
	return &traffic{
		heavy: newLane("heavy questions", 16), imports: newLane("imports", 4), watchers: newLane("watchers", 1000),
		processors: make(chan struct{}, max(runtime.GOMAXPROCS(0)-1, 1)),
	}
}

// limit runs a call within the bound of its lane. Other methods are not counted.
func (t *traffic) limit(ctx context.Context, method string, handle func(context.Context) error) error {
	switch method {
	case berthv1.PlacementService_Schedule_FullMethodName,
		berthv1.PlacementService_Explain_FullMethodName,
		berthv1.PlacementService_Assess_FullMethodName,
		berthv1.WhatIfService_RankOffers_FullMethodName:
		// These are quick as a rule, but their input can make them long.
		return t.takingTurns(ctx, t.heavy, handle)
	case berthv1.WhatIfService_WhatIf_FullMethodName,
		berthv1.WhatIfService_Capacity_FullMethodName,
		berthv1.WhatIfService_Resilience_FullMethodName,
		berthv1.WhatIfService_Rollout_FullMethodName,
		berthv1.WhatIfService_Provision_FullMethodName,
		berthv1.WhatIfService_Consolidate_FullMethodName,
		berthv1.AuditService_Audit_FullMethodName,
		berthv1.HistoryService_Blame_FullMethodName,
		berthv1.HistoryService_Replay_FullMethodName,
		berthv1.HistoryService_Diff_FullMethodName,
		berthv1.HistoryService_Export_FullMethodName:
		return t.heavy.run(ctx, func(ctx context.Context) error { return t.takingTurns(ctx, nil, handle) })
	case berthv1.InventoryService_Import_FullMethodName:
		return t.imports.run(ctx, handle)
	case berthv1.InventoryService_Watch_FullMethodName:
		return t.watchers.run(ctx, handle)
	}
	return handle(ctx)
}
