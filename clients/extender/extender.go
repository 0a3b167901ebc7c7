// Package extender is the berth-extender program: kube-scheduler's extender
// protocol on one side, and a Berth server on the other. In any doubt it passes
// nodes through, and it never binds.
package extender

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// The scheduler counts equal reasons together, so these name no node.
const (
	reasonHeld    = "node(s) were held for other pods by a Berth reservation"
	reasonSteered = "node(s) were not the one that a Berth reservation holds for this pod"
)

// restAfterTimeout is how many timeouts long a server that missed one is left alone.
// The scheduler's calls are serial, so each wait delays every pod.
const restAfterTimeout = 4

type extender struct {
	berth   berthv1.PlacementServiceClient
	enforce bool
	profile string
	timeout time.Duration
	logger  *slog.Logger

	counts    counts
	restUntil atomic.Int64 // in Unix nanoseconds
	failing   atomic.Bool
	warnedAt  atomic.Int64 // of whole nodes, in Unix seconds
}

// verb serves one of the scheduler's calls.
func verb[Request, Result any](read func([]byte) (*Request, error), answer func(context.Context, *Request) Result) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, release, err := readBody(r)
		defer release()
		var o *Request
		if err == nil {
			o, err = read(body)
		}
		if err != nil {
			http.Error(w, "this is not a request of kube-scheduler's: "+err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		switch result := any(answer(r.Context(), o)).(type) { // the scheduler may have given up
		case filterResult:
			_ = result.writeTo(w)
		default:
			_ = json.NewEncoder(w).Encode(result)
		}
	}
}

// filter rejects nodes only for what the scheduler cannot see. Where Berth merely
// disagrees, the scheduler's own view is the fresher one.
func (e *extender) filter(ctx context.Context, o *offer) filterResult {
	if o.Nodes != nil {
		e.warnOfWholeNodes()
	}
	answer := e.assess(ctx, o)
	e.counts.addNodes(answer)
	own, steered := ownNode(o, answer)
	if steered {
		e.counts.steered.Add(1)
	}
	rejected := extenderv1.FailedNodesMap{}
	switch {
	case !e.enforce:
	case steered:
		for _, name := range o.names {
			rejected[name] = reasonSteered
		}
		delete(rejected, own)
	default:
		for _, node := range answer.GetNodes() {
			if node.GetHeld() {
				rejected[node.GetName()] = reasonHeld
			}
		}
	}
	for _, node := range answer.GetNodes() {
		if !node.GetFits() && !node.GetHeld() {
			e.logger.Debug("Berth disagrees", "pod", o.Pod.path, "node", node.GetName(),
				"reasons", node.GetReasons(), "revision", answer.GetRevision())
		}
	}
	return o.without(rejected)
}

// warnOfWholeNodes does so once a minute. No reply can prevent the harm, short of an error
// that would stop a scheduler for which the extender is not ignorable.
func (e *extender) warnOfWholeNodes() {
	e.counts.uncached.Add(1)
	if last, now := e.warnedAt.Load(), time.Now().Unix(); now-last >= 60 && e.warnedAt.CompareAndSwap(last, now) {
		e.logger.Error("PLACEMENT IS BEING CHANGED, even in shadow mode: kube-scheduler scores the nodes that any extender returns " +
			"as if they were empty, unless its configuration of that extender has nodeCacheCapable: true")
	}
}

// ownNode returns the node of the pod's hold, if that is on offer.
func ownNode(o *offer, answer *berthv1.AssessResponse) (node string, offered bool) {
	node = answer.GetHold().GetNode()
	return node, node != "" && slices.Contains(o.names, node)
}

// prioritize stretches Berth's totals over the protocol's eleven steps.
func (e *extender) prioritize(ctx context.Context, o *offer) extenderv1.HostPriorityList {
	var answer *berthv1.AssessResponse
	if e.enforce {
		answer = e.assess(ctx, o)
	}
	totals, lowest, highest := map[string]int64{}, int64(math.MaxInt64), int64(0)
	for _, node := range answer.GetNodes() {
		if total := int64(node.GetScore()); node.GetFits() {
			totals[node.GetName()], lowest, highest = total, min(lowest, total), max(highest, total)
		}
	}
	own, steered := ownNode(o, answer)
	list := make(extenderv1.HostPriorityList, len(o.names))
	for i, name := range o.names {
		list[i].Host = name
		switch total, fits := totals[name]; {
		case steered && name == own, !steered && fits && total == highest:
			list[i].Score = extenderv1.MaxExtenderPriority
		case !steered && fits:
			list[i].Score = extenderv1.MaxExtenderPriority * (total - lowest) / (highest - lowest)
		}
	}
	return list
}

// assess returns nil if there is no answer to trust.
func (e *extender) assess(ctx context.Context, o *offer) *berthv1.AssessResponse {
	if len(o.names) == 0 {
		return nil
	}
	if time.Now().UnixNano() < e.restUntil.Load() {
		e.counts.failed.Add(1)
		return nil
	}
	answer, err := e.ask(ctx, o)
	if status.Code(err) == codes.DeadlineExceeded {
		e.restUntil.Store(time.Now().Add(restAfterTimeout * e.timeout).UnixNano())
	}
	switch wasFailing := e.failing.Swap(err != nil); {
	case err != nil && !wasFailing:
		e.logger.Warn("passing nodes through until Berth answers", "error", err)
	case err == nil && wasFailing:
		e.logger.Info("Berth answers again")
	}
	switch {
	case err != nil:
		e.counts.failed.Add(1)
		return nil
	case answer.GetReport().GetMirror().GetStale(), answer.GetReport().GetReplica().GetStale():
		e.counts.stale.Add(1)
		return nil
	}
	e.counts.answered.Add(1)
	return answer
}

func (e *extender) ask(ctx context.Context, o *offer) (*berthv1.AssessResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	return e.berth.Assess(ctx, &berthv1.AssessRequest{
		View:           &berthv1.View{WithoutPlanned: true},
		Pod:            &berthv1.Manifest{Content: &berthv1.Manifest_File{File: o.Pod.list}},
		CandidateNodes: o.names,
		Profile:        e.profile,
		VictimUids:     o.victims,
	})
}
