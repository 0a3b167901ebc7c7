package rules

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cow"
)

func filterResources(p *Plan) {
	p.require(corev1.ResourcePods, 1, "Too many pods")
	for _, request := range p.shape.Requests {
		// Asking for none of a resource fits even a node that is over its limit.
		if request.Value > 0 {
			p.require(request.Name, request.Value, "Insufficient "+string(request.Name))
		}
	}
}

func (p *Plan) require(name corev1.ResourceName, amount int64, reason string) {
	c := &Clause{Rule: NodeResourcesFit, Reason: reason, Fails: p.newSet()}
	c.refresh = func() {
		r := p.s.Resource(name)
		for w, stale := range p.stale {
			if stale != 0 {
				c.Fails[w] = p.all[w] & short(chunk(&r.Allocatable, w), chunk(&r.Requested, w), amount)
			}
		}
	}
	p.add(c)
}

// short returns the lanes that have less than amount free.
func short(allocatable, requested *lane, amount int64) (lanes uint64) {
	for i := range allocatable {
		lanes = lanes>>1 | uint64(allocatable[i]-requested[i]-amount)&(1<<63)
	}
	return lanes
}

func chunk(column *cow.Column[int64], i int) *lane {
	if values := column.Chunk(i); values != nil {
		return values
	}
	return &zeros
}
