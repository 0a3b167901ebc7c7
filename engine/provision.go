package engine

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/provision"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

type (
	// Removal is the nodes that can go together.
	Removal = provision.Removal
	// Offer is some nodes that could be added.
	Offer = provision.Offer
	// Standing is how one offer fares.
	Standing = provision.Standing
)

// Ranking is the answer of RankOffers.
type Ranking struct {
	Remarks
	*provision.Ranking
}

// Provisioning is the answer of Provision.
type Provisioning struct {
	Remarks
	*provision.Plan
	// Unhelped explains the pods that the plan does not place.
	Unhelped []PendingGroup
}

// Provision returns the cheapest nodes found that place a workload or, if q names
// none, the pending pods. templates are Nodes; without any it chooses among what the
// NodePools allow, and the other kinds of node in the inventory.
func (s *Snapshot) Provision(ctx context.Context, q Question, templates []manifest.Object) (*Provisioning, error) {
	var nodes []*corev1.Node
	for _, object := range lastOfEach(templates, manifest.KeyOf) {
		if node, ok := object.(*corev1.Node); ok {
			nodes = append(nodes, node)
		}
	}
	if len(templates) > 0 && nodes == nil {
		return nil, words.Errorf("the templates have no Node among them")
	}
	ss, r, err := s.openOrPending(q)
	if err != nil {
		return nil, err
	}
	plan, left, err := provision.Provision(ctx, ss.worldOf(r), r.pods, nodes)
	if err != nil {
		return nil, err
	}
	p := &Provisioning{Remarks: ss.Remarks, Plan: plan}
	p.Judgement = Combine(p.Judgement, ss.submitted.Judgement())
	p.Unhelped, err = ss.explainFailures(ctx, left)
	return p, err
}

// RankOffers tries each offer by itself for a workload or, if q names none, for the
// pending pods.
func (s *Snapshot) RankOffers(ctx context.Context, q Question, offers []Offer) (*Ranking, error) {
	ss, r, err := s.openOrPending(q)
	if err != nil {
		return nil, err
	}
	ranking, err := provision.Rank(ctx, ss.worldOf(r), r.pods, offers)
	if err != nil {
		return nil, err
	}
	return &Ranking{ss.Remarks, ranking}, nil
}

// worldOf returns the cluster that a round's pods meet.
func (ss *session) worldOf(r *round) whatif.World {
	w := ss.world()
	w.Base = r.fork.Freeze()
	return w
}

func (s *Snapshot) openOrPending(q Question) (*session, *round, error) {
	q.Candidates = nil
	if len(q.Objects)+len(q.Stored) > 0 {
		return s.open(q)
	}
	ss, err := s.newSession(q)
	if err != nil {
		return nil, nil, err
	}
	pods := workload.PendingPods(ss.base, "")
	schedule.Order(ss.base, pods)
	return ss, &round{fork: ss.base.Fork(), options: ss.options, pods: pods}, nil
}

// Consolidate finds nodes that can be drained and removed together, among some or,
// if none are selected, among all but the control plane. q gives the options.
func (s *Snapshot) Consolidate(ctx context.Context, among Selection, q Question) (*Removal, error) {
	ss, err := s.newSession(q)
	if err != nil {
		return nil, err
	}
	return provision.Consolidate(ctx, ss.world(), among)
}
