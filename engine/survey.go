package engine

import (
	"context"
	"slices"

	"github.com/berthproject/berth/engine/internal/survey"
	"github.com/berthproject/berth/engine/manifest"
)

// The parts of a survey. The API's StandingAnswer describes them.
type (
	// Topic is a question about a whole cluster.
	Topic = survey.Topic
	// Survey is the answer to one.
	Survey = survey.Result
	// Concern is one thing that needs attention.
	Concern = survey.Concern
	// PodIdentity is one of a concern's pending pods.
	PodIdentity = survey.Identity
)

// The topics.
const (
	PendingTopic   = survey.Pending
	UncreatedTopic = survey.Uncreated
	ZoneLossTopic  = survey.ZoneLoss
	NodeLossTopic  = survey.NodeLoss
	DrainTopic     = survey.Drain
	RestartTopic   = survey.Restart
	ScaleUpTopic   = survey.ScaleUp
)

// PendingCauses returns every Cause that a concern about pending pods can have.
func PendingCauses() []string { return slices.Clone(survey.Causes) }

// Survey asks a question of every pod, workload, node or zone. A concern that is in a namespace
// names nothing of another. q gives the options, and no workload.
func (s *Snapshot) Survey(ctx context.Context, topic Topic, q Question) (*Survey, error) {
	ss, err := s.newSession(q)
	if err != nil {
		return nil, err
	}
	return survey.Run(ctx, ss.world(), topic)
}

// ExplainConcern explains a pod that is pending or is never created, with fixes, for those who
// may know only its namespace.
func (s *Snapshot) ExplainConcern(ctx context.Context, c *Concern, q Question) (*Explanation, error) {
	q = q.about(nil, c.Example)
	if pod := survey.Refused(c); pod != nil {
		q = q.about([]manifest.Object{pod.DeepCopy()})
		q.copies = true
	}
	q.ConfinedTo, q.Detail = []string{c.Subject.Namespace}, Detail{MaxNodes: 1, Fixes: true}
	return s.Explain(ctx, q)
}
