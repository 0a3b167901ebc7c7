package rules

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
)

func filterResources(p *Plan) {
	p.require(corev1.ResourcePods, 1, "Too many pods")
	for _, request := range p.shape.Requests {
		// Asking for none of a resource fits even a node that is over its limit.
		if request.Value > 0 && !p.profile.ignores(request.Name) {
			p.require(request.Name, request.Value, "Insufficient "+string(request.Name))
		}
	}
}

func (p *Profile) ignores(name corev1.ResourceName) bool {
	group, _, _ := strings.Cut(string(name), "/")
	return (slices.Contains(p.IgnoredResources, string(name)) || slices.Contains(p.IgnoredGroups, group)) && cluster.IsExtended(name)
}

func (p *Plan) require(name corev1.ResourceName, amount int64, reason string) {
	c := &Clause{Rule: NodeResourcesFit, Reason: reason, Fails: p.newSet()}
	c.refresh = func() {
		r := p.s.Resource(name)
		for w, stale := range p.stale {
			if stale == 0 {
				continue
			}
			switch span := r.Spans.Get(w); {
			case amount <= span.LeastFree:
				c.Fails[w] = 0
			case amount > span.MostFree:
				c.Fails[w] = p.all[w]
			default:
				c.Fails[w] = p.all[w] & short(chunk(&r.Allocatable, w), chunk(&r.Requested, w), amount)
			}
		}
	}
	weigh := func(pod *cluster.Pod) int64 { return pod.Requests.Of(name) }
	if name == corev1.ResourcePods {
		weigh = func(*cluster.Pod) int64 { return 1 }
	} else {
		var small cluster.NodeSet // too small even when empty
		c.incurable = func() cluster.NodeSet {
			if small != nil {
				return small
			}
			r := p.s.Resource(name)
			small = p.copyOf(p.all)
			for w := range small {
				if amount <= r.Spans.Get(w).Largest {
					small[w] = short(chunk(&r.Allocatable, w), &zeros, amount)
				}
			}
			return small
		}
	}
	c.try = func(n cluster.NodeID) trial {
		r := p.s.Resource(name)
		return &slack{r.Allocatable.Get(int(n)) - r.Requested.Get(int(n)) - amount, weigh}
	}
	p.add(c)
}

func chunk(column *cow.Column[int64], i int) *lane {
	if values := column.Chunk(i); values != nil {
		return values
	}
	return &zeros
}
