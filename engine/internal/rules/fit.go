package rules

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
	"github.com/berthproject/berth/engine/internal/words"
)

func filterResources(p *Plan) {
	p.require(cluster.Amount{Name: corev1.ResourcePods, Value: 1}, words.Say("Too many pods"))
	for _, request := range p.shape.Requests {
		// Asking for none of a resource fits even a node that is over its limit.
		if request.Value > 0 && !p.profile.Ignores(request.Name) && !p.kubeletIgnores(request.Name) {
			p.require(request, insufficient(request.Name))
		}
	}
}

// kubeletIgnores is true of an extended resource that the node which a pod names does not list.
func (p *Plan) kubeletIgnores(name corev1.ResourceName) bool {
	if !p.profile.kubelet || !cluster.IsExtended(name) {
		return false
	}
	node := cluster.Get[*corev1.Node](p.s, "", p.pod.Spec.NodeName)
	if node == nil {
		return false
	}
	_, listed := node.Status.Allocatable[name]
	return !listed
}

// insufficient spares most pods an allocation.
func insufficient(name corev1.ResourceName) words.Text {
	switch name {
	case corev1.ResourceCPU:
		return words.Say("Insufficient cpu")
	case corev1.ResourceMemory:
		return words.Say("Insufficient memory")
	}
	return words.Say("Insufficient %s", words.Resource(name))
}

// Ignores reports whether NodeResourcesFit leaves a resource to others.
func (p *Profile) Ignores(name corev1.ResourceName) bool {
	group, _, _ := strings.Cut(string(name), "/")
	return (slices.Contains(p.IgnoredResources, string(name)) || slices.Contains(p.IgnoredGroups, group)) && cluster.IsExtended(name)
}

func (p *Plan) require(request cluster.Amount, reason words.Text) {
	name, amount := request.Name, request.Value
	c := &Check{Rule: NodeResourcesFit, Reason: reason, Fails: p.newSet(), needs: request}
	c.refresh = func() {
		r := p.s.Resource(name)
		for w := range p.stale.Words() {
			switch span := r.Spans.Get(w); {
			case amount <= span.LeastFree:
				c.Fails[w] = 0
			case amount > span.MostFree:
				c.Fails[w] = p.all[w]
			default:
				c.Fails[w] = p.all[w] & kernels.Short(chunk(&r.Allocatable, w), chunk(&r.Requested, w), amount)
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
					small[w] = kernels.Short(chunk(&r.Allocatable, w), &kernels.Zeros, amount)
				}
			}
			return small
		}
	}
	c.try = func(n cluster.NodeID) trial {
		r := p.s.Resource(name)
		if r.Requested.Get(int(n)) == cluster.MaxTotal { // there is no telling what a victim would leave
			return settled(false)
		}
		return &slack{r.Allocatable.Get(int(n)) - r.Requested.Get(int(n)) - amount, weigh}
	}
	c.describe = func() []Condition { return only(p.describeRequest(request)) }
	p.add(p.sparingDevices(name, c))
}

func (p *Plan) describeRequest(request cluster.Amount) Condition {
	r := p.s.Resource(request.Name)
	cause := Request{
		Amount:      request,
		Allocatable: func(n cluster.NodeID) int64 { return r.Allocatable.Get(int(n)) },
		Free:        func(n cluster.NodeID) int64 { return r.Allocatable.Get(int(n)) - r.Requested.Get(int(n)) },
	}
	if request.Name == corev1.ResourcePods {
		return Condition{Text: words.Say("room for one more pod"), Cause: cause, Fact: func(n cluster.NodeID) words.Text {
			return words.Say("has %d of at most %d pods%s", r.Requested.Get(int(n)), cause.Allocatable(n), p.heldOn(n, request.Name))
		}}
	}
	name := words.Resource(request.Name)
	c := Condition{Path: "spec.overhead[" + string(request.Name) + "]", Text: words.Say("%s %s free", request, name), Cause: cause}
	c.Fact = func(n cluster.NodeID) words.Text {
		if cause.Allocatable(n) == 0 {
			return words.Say("has no %s", name)
		}
		return words.Say("%s: %s requested, %s free of %s%s",
			name, request, request.With(max(cause.Free(n), 0)), request.With(cause.Allocatable(n)), p.heldOn(n, request.Name))
	}
	var largest resource.Quantity
	for path, container := range p.containers() {
		if own := container.Resources.Requests[request.Name]; own.Cmp(largest) > 0 {
			largest, c.Path = own, fmt.Sprintf("%s.resources.requests[%s]", path, request.Name)
		}
	}
	if own := p.pod.Spec.Resources; own != nil && !own.Requests.Name(request.Name, resource.DecimalSI).IsZero() {
		c.Path = fmt.Sprintf("spec.resources.requests[%s]", request.Name)
	}
	return c
}

func chunk(column *cow.Column[int64], i int) *kernels.Lane {
	if values := column.Chunk(i); values != nil {
		return values
	}
	return &kernels.Zeros
}
