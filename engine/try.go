package engine

import (
	"context"
	"slices"

	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// try explains the same pod with one of an explanation's fixes made. It is the fix's own
// proof, asked again, so a patch to a controller bears on the pod that would replace this one.
func (ss *session) try(search *fixes.Search, e *Explanation) (*Explanation, error) {
	number := ss.Detail.Try
	if number < 1 || number > len(e.Fixes) {
		return nil, words.Errorf("there is no fix %d to try: the pod has %d", number, len(e.Fixes))
	}
	supposed := search.Supposition(number - 1)
	switch {
	case ss.Redact:
		return nil, words.Errorf("a redacted explanation cannot try a fix")
	case ss.ConfinedTo != nil && len(supposed.Changes) > 0:
		return nil, words.Errorf("fix %d changes the cluster, which only a caller with the right in all namespaces may suppose", number)
	}
	supposed.Judge = &verdict.Tally{Namer: ss.namer}
	tried := &Explanation{Remarks: e.Remarks}
	options := explain.Options{MaxNodes: ss.Detail.MaxNodes, Only: ss.Detail.Node, Locate: workload.TemplateOf(ss.base, search.Target, search.Labels).Locate}
	pods, err := search.Ask(supposed, func(attempt *schedule.Attempt) {
		tried.Decision = new(attempt.Decision)
		tried.Decision.Injected = attempt.WordInjections()
		tried.Account = explain.Of(attempt, explain.Misses(attempt), options)
	})
	tried.Placed, tried.Pods = pods.Placed, pods.Pods
	tried.Judgement = Combine(supposed.Judge.Judgement(), ss.doubts(), ss.unplayed())
	return tried, err
}

// moreNodesFor corrects what a search found of more nodes, for a pod that comes after another
// workload's. Those spread to the one node that a proof adds, and may leave no room on it; but
// enough nodes would help if one does once they have their places.
func (ss *session) moreNodesFor(ctx context.Context, r *round, i int, found fixes.MoreNodes) (fixes.MoreNodes, error) {
	pod := &r.pods[i]
	if found <= fixes.OfExistingKind || !slices.ContainsFunc(r.pods[:i], func(p workload.Pod) bool { return p.Source != pod.Source }) {
		return found, nil
	}
	q := ss.about([]manifest.Object{copyOf(pod.Object())})
	q.copies, q.namer, q.Detail = pod.Copy, nil, Detail{MaxNodes: 1, Fixes: true}
	alone, err := (&Snapshot{*r.fork.Freeze()}).Explain(ctx, q)
	if err != nil || alone.MoreNodes == 0 {
		return found, err
	}
	return min(found, alone.MoreNodes), nil
}
