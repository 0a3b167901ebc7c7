package fixes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
)

// poorModels returns nodes of which an empty twin would fail the pod too. To try a twin
// costs more than all the rest of an explanation, and a large cluster has a hundred kinds.
func poorModels(attempt *schedule.Attempt) cluster.NodeSet {
	s := attempt.View
	byTerm := map[int]cluster.NodeSet{0: s.NewSet()}
	for _, c := range attempt.Plan.Conditions() {
		if byTerm[c.Term] == nil {
			byTerm[c.Term] = s.NewSet()
		}
		if isInherited(c) {
			byTerm[c.Term].Union(c.Fails)
		} else if request, is := c.Cause.(rules.Request); is && request.Name != corev1.ResourcePods && devices.ClassFor(s, request.Name) == nil {
			for n := range c.Fails.All() {
				if request.Allocatable(n) < request.Value {
					byTerm[0].Add(n)
				}
			}
		}
	}
	poor, unaffine := byTerm[0], s.AllNodes()
	if delete(byTerm, 0); len(byTerm) > 0 {
		for _, fails := range byTerm {
			unaffine.Intersect(fails)
		}
		poor.Union(unaffine)
	}
	for _, pod := range s.Nominated() { // it counts against that node alone
		if n, exists := s.NodeNamed(pod.Nominated); exists {
			poor.Remove(n)
		}
	}
	return poor
}

// isInherited reports whether a node's twin fails a condition if the node does.
func isInherited(c *rules.Condition) bool {
	switch cause := c.Cause.(type) {
	case rules.Label:
		return cause.From != rules.FromField && cause.Key != corev1.LabelHostname
	case rules.Taint:
		return !nodetemplate.IsPassing(cause.Taint)
	case rules.Skew:
		return cause.Key != corev1.LabelHostname
	case rules.PodAntiAffinity:
		return cause.Key != corev1.LabelHostname
	case rules.Repelled:
		return !slices.Contains(cause.Keys, corev1.LabelHostname)
	}
	return false
}
