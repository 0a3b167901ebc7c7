// Package question makes a request into what the engine is asked: it reads the
// workload, checks the caller's right to ask about it, and takes the view.
package question

import (
	"context"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/dryrun"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/fromproto"
	"github.com/berthproject/berth/server/internal/inventory"
	"github.com/berthproject/berth/server/internal/live"
	"github.com/berthproject/berth/server/internal/mirror"
	"github.com/berthproject/berth/server/internal/telemetry"
	"github.com/berthproject/berth/server/internal/toproto"
	"github.com/berthproject/berth/server/internal/traffic"
)

// FewNodes is how many nodes and groups an explanation lists unless it is asked for all.
const FewNodes = 10

// Request is what all questions have in common.
type Request interface {
	GetView() *berthv1.View
	GetProfile() string
	GetSchedulerConfig() *berthv1.Manifest
	GetAssumptions() *berthv1.Assumptions
}

// WorkloadRequest is a question about a workload, with all of Schedule's options.
type WorkloadRequest interface {
	Request
	GetWorkload() *berthv1.Workload
	GetCandidateNodes() []string
	GetAdmitted() bool
}

// Question is a request as the engine takes it, and the state to ask it of.
type Question struct {
	fromproto.Input
	inventory.State
	engine.Question
	// Release is that of a gate.
	Release engine.Release

	mirror  *mirror.State         // as it was when the view was taken; nil if there is none
	replica *berthv1.ReplicaState // likewise
	version version
	// placesNoPod keeps the version out of the report.
	placesNoPod bool
	// soleManifest names the file that holds the workload and nothing else.
	soleManifest string
}

// Builder makes the questions of one server.
type Builder struct {
	Inventory *inventory.Inventory
	Link      *live.Link
	// Schedulers are for a request that brings no configuration of its own.
	Schedulers *engine.Schedulers
	// Catalog, which may be nil, is likewise.
	Catalog *engine.Catalog
	// DryRun, if not nil, admits each question's pods.
	DryRun *dryrun.Client
}

// About makes a question about a workload, which may be nil.
func (b *Builder) About(ctx context.Context, request Request, workload *berthv1.Workload) (q *Question, err error) {
	q = &Question{Input: fromproto.NewInput(ctx), Question: engine.Question{
		Schedulers: b.Schedulers, Profile: request.GetProfile(), Detail: engine.Detail{MaxNodes: FewNodes, Fixes: true},
		Accept: request.GetAssumptions().GetAccept(), NoLearning: request.GetAssumptions().GetNoLearning(), Trace: telemetry.Phases(ctx),
	}}
	if b.DryRun != nil {
		session := b.DryRun.Begin(ctx)
		q.Saw, q.DryRun = session.Remember, session.Admit
	}
	q.version.known = request.GetAssumptions().GetKubernetesVersion()
	if explain, ok := request.(*berthv1.ExplainRequest); ok {
		q.Redact = explain.GetRedact()
	}
	if config := request.GetSchedulerConfig(); config != nil {
		q.Schedulers, err = q.ReadSchedulers(config)
		if err != nil {
			return nil, err
		}
	}
	if q.Catalog, q.Autoscale = b.Catalog, autoscales(request); request.GetAssumptions().GetCatalog() != nil {
		if q.Catalog, err = q.ReadCatalog(request.GetAssumptions().GetCatalog()); err != nil {
			return nil, err
		}
	}
	if workload != nil {
		if err := q.readWorkload(workload); err != nil {
			return nil, err
		}
	}
	if gate, ok := request.(*berthv1.GateRequest); ok {
		if q.Release, err = q.ReadRelease(gate); err != nil {
			return nil, err
		}
	}
	q.Strangers = q.Report.Strangers
	if err := q.confine(ctx, request); err != nil {
		return nil, err
	}
	q.State, err = b.View(ctx, q, request.GetView())
	q.Strangers = q.Report.Strangers // with those that the view applies
	return q, err
}

// autoscales reports whether a request counts on the nodes that NodePools would add.
func autoscales(request Request) bool {
	asked := request.GetAssumptions()
	switch request.(type) {
	case *berthv1.GateRequest, *berthv1.UpgradeRequest:
		return asked == nil || asked.Autoscale == nil || asked.GetAutoscale()
	case *berthv1.WhatIfRequest, *berthv1.CapacityRequest, *berthv1.ResilienceRequest, *berthv1.RolloutRequest:
		return asked.GetAutoscale()
	}
	return false
}

// AboutWorkload makes a question with all of Schedule's options.
func (b *Builder) AboutWorkload(ctx context.Context, request WorkloadRequest) (*Question, error) {
	q, err := b.About(ctx, request, request.GetWorkload())
	if err != nil {
		return nil, err
	}
	q.Candidates, q.Admitted = request.GetCandidateNodes(), request.GetAdmitted()
	return q, nil
}

// AboutInventory makes a question with no workload or options.
func (b *Builder) AboutInventory(ctx context.Context, view *berthv1.View) (*Question, error) {
	q, err := b.About(ctx, &berthv1.Setting{View: view}, nil)
	if err != nil {
		return nil, err
	}
	q.placesNoPod = true
	return q, nil
}

// View returns a revision with some hypothetical changes, and notes in a question's
// report how the mirror and the replica stand.
func (b *Builder) View(ctx context.Context, q *Question, view *berthv1.View) (at inventory.State, err error) {
	changes, err := q.Changes(view.GetChanges())
	if err != nil {
		return at, err
	}
	q.replica = toproto.ReplicaState(b.Inventory.Status())
	at, q.mirror, err = b.Link.At(ctx, b.Inventory, live.View{
		Revision: view.GetRevision(), MirroredOnly: view.GetMirroredOnly(), WithoutPlanned: view.GetWithoutPlanned(),
	})
	if err == nil {
		err = q.settleVersion(at.Snapshot)
	}
	if err == nil {
		at.Snapshot, err = q.AsItsVersion(at.Snapshot)
	}
	if err != nil {
		return at, err
	}
	at.Snapshot = at.Snapshot.Paced(traffic.Pace(ctx))
	if len(changes) == 0 {
		return at, nil
	}
	changed, warnings, err := at.Snapshot.Supposing(ctx, changes, q.Question)
	if err != nil {
		return inventory.State{}, q.Failure(err)
	}
	q.Warn(warnings)
	return inventory.State{Revision: at.Revision, Snapshot: changed}, nil
}

func (q *Question) readWorkload(workload *berthv1.Workload) (err error) {
	q.Replicas = workload.Replicas
	manifests := workload.GetManifests()
	q.Objects, err = fromproto.ReadAll(&q.Input, manifests, engine.ReadWorkload)
	if err != nil {
		return err
	}
	if len(manifests) == 1 && len(q.Objects) == 1 && len(q.Report.Skipped) == 0 {
		q.soleManifest = manifests[0].GetName()
	}
	for _, ref := range workload.GetObjects() {
		key, err := fromproto.Key(ref)
		if err != nil {
			return err
		}
		q.Stored = append(q.Stored, key)
	}
	return nil
}

// Failure words an error from the engine for the caller, as its answer would have been.
func (q *Question) Failure(err error) error { return failure.Reworded(err, q.Describe(err)) }

// NameManifest tells a patch, which may be nil, the file that it applies to.
func (q *Question) NameManifest(patch *berthv1.Patch) {
	if patch.GetSubmitted() {
		patch.Manifest = q.soleManifest
	}
}

// Unread returns the kinds that the mirror could not read when the view was taken.
func (q *Question) Unread() []manifest.Kind {
	if q.mirror == nil {
		return nil
	}
	return q.mirror.Lacking
}

// ReadReport returns the report for the answer, as it stands.
func (q *Question) ReadReport() *berthv1.ReadReport {
	if q.Redact { // warnings quote files
		q.Report = manifest.Report{}
	}
	report := toproto.Report(&q.Report)
	report.Mirror, report.Replica = toproto.MirrorState(q.mirror), q.replica
	if !q.placesNoPod {
		q.version.report(report)
	}
	return report
}
