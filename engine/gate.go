package engine

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/gate"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// The parts of a gate's question and answer. The API's messages describe them.
type (
	// ReleaseItem is one object of a release, with the place that it was read from.
	ReleaseItem = gate.Item
	// GateAnswer is what a release would do.
	GateAnswer = gate.Answer
	// GateWorkload is a workload that a release holds, prunes or harms.
	GateWorkload = gate.Workload
	// ReleaseScale is a number of replicas for a workload of the inventory.
	ReleaseScale = gate.Scale
)

// Release is some objects that are applied together.
type Release struct {
	// Items come from ReadRelease.
	Items []ReleaseItem
	// Survive, unless empty, is a node label or ByNode: the loss of each such domain is
	// played after the release.
	Survive string
	// Prune, unless empty, selects the objects to delete if the release no longer holds
	// them, in its items' namespaces and in Namespaces.
	Prune      string
	Namespaces []string
	// Scales count as items.
	Scales []ReleaseScale
	// Arriving says that an admission webhook asks, as in the API's GateRequest.
	Arriving bool
}

// ReadRelease returns a source's objects for a Release. Give the report's Strangers to the Question.
func ReadRelease(source manifest.Source, report *manifest.Report) ([]ReleaseItem, error) {
	source.Survey = true
	return manifest.ReadPlaced(source, report, func(object manifest.Object, place manifest.Place) (ReleaseItem, error) {
		return ReleaseItem{Object: object, Place: place}, workload.CheckSubmitted(object)
	})
}

// Gate plays a release, and says no for what it causes or worsens. q gives the options,
// and no workload.
func (s *Snapshot) Gate(ctx context.Context, release Release, q Question) (*GateAnswer, error) {
	ss, err := s.newSession(q)
	if err != nil {
		return nil, err
	}
	ss.Detail = Detail{MaxNodes: 1, Fixes: true}
	submitted := map[manifest.Key]bool{}
	for _, item := range release.Items {
		submitted[manifest.KeyOf(item.Object)] = true
	}
	for _, scale := range release.Scales {
		item, err := scale.Item(ss.base)
		if err != nil {
			return nil, err
		}
		if !release.Arriving || metav1.GetControllerOfNoCopy(item.Object) == nil { // an operator reads no warning
			release.Items = append(slices.Clip(release.Items), item)
		}
	}
	answer, err := gate.Run(ctx, gate.Request{
		World: ss.world(), Release: release.Items, Strangers: q.Strangers, Survive: release.Survive, Prune: release.Prune, Namespaces: release.Namespaces,
		Arriving: release.Arriving,
		Explain: func(left whatif.Aftermath) (map[manifest.Key]gate.Advice, error) {
			return ss.advise(ctx, left, submitted)
		},
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range ss.warnings {
		answer.Notes = append(answer.Notes, words.Of(warning).For(ss.namer))
	}
	return answer, nil
}

func (ss *session) advise(ctx context.Context, left whatif.Aftermath, submitted map[manifest.Key]bool) (map[manifest.Key]gate.Advice, error) {
	groups, err := ss.explainFailures(ctx, left)
	if err != nil {
		return nil, err
	}
	// A pod that is not made may only be waiting for one that has no node.
	isWithheld := func(group PendingGroup) bool { return group.Explanation.Decision.Outcome == schedule.NotCreated }
	groups = append(slices.DeleteFunc(slices.Clone(groups), isWithheld), groups...)
	advice := map[manifest.Key]gate.Advice{}
	for _, group := range groups {
		if _, known := advice[group.Workload]; known {
			continue
		}
		ss.aimPatches(group, left.After, submitted[group.Workload])
		a := gate.Advice{Why: group.Explanation.Summary}
		if len(group.Explanation.Fixes) > 0 {
			a.Fix = &group.Explanation.Fixes[0]
		}
		advice[group.Workload] = a
	}
	return advice, nil
}
