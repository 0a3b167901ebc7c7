package cluster

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/words"
)

// Resource is one resource on every node, in the units of Amount.
type Resource struct {
	Allocatable cow.Column[int64]
	Requested   cow.Column[int64]
	// Assumed is Requested with a default for each container that requests
	// nothing. It is kept for CPU and memory, which are scored by it.
	Assumed cow.Column[int64]
	// LargestPod is no less than what any one pod on the node requests.
	LargestPod cow.Column[int64]
	// Spans has one value for each chunk, which often settles all its nodes at once.
	Spans cow.Column[Span]
}

// Span is the range of a resource over the slots of one chunk, empty ones too.
type Span struct{ LeastFree, MostFree, Largest int64 }

// change adds to what a node has and to what is requested of it.
func (r *Resource) change(o *cow.Owner, n NodeID, allocatable, requested int64) {
	allocatable = min(max(allocatable, 1-MaxAmount), MaxAmount-1) // a request that was capped must not fit
	i, w := int(n), int(n)/cow.ChunkSize
	span, before := r.Spans.Get(w), r.Allocatable.Get(i)-r.Requested.Get(i)
	if allocatable != 0 {
		*r.Allocatable.Edit(o, i) += allocatable
	}
	if requested != 0 {
		*r.Requested.Edit(o, i) += requested
	}
	if after := before + allocatable - requested; allocatable == 0 && span.LeastFree < min(before, after) && max(before, after) < span.MostFree {
		return
	}
	var none [cow.ChunkSize]int64
	has, uses := cmp.Or(r.Allocatable.Chunk(w), &none), cmp.Or(r.Requested.Chunk(w), &none)
	next := Span{LeastFree: math.MaxInt64, MostFree: math.MinInt64}
	for i := range has {
		next = Span{min(next.LeastFree, has[i]-uses[i]), max(next.MostFree, has[i]-uses[i]), max(next.Largest, has[i])}
	}
	if next != span {
		*r.Spans.Edit(o, w) = next
	}
}

// charge accounts for a pod that has joined a node's pods, or if sign is -1 left them.
func (f *Fork) charge(n NodeID, pods []*Pod, p *Pod, sign int64) {
	o, resources := f.owner, &f.state.resources
	resources.Edit(o, corev1.ResourcePods).change(o, n, 0, sign)
	cpu := resources.Edit(o, corev1.ResourceCPU).Assumed.Edit(o, int(n))
	*cpu = adjusted(*cpu, sign*p.Assumed.CPU, pods, func(p *Pod) int64 { return p.Assumed.CPU })
	memory := resources.Edit(o, corev1.ResourceMemory).Assumed.Edit(o, int(n))
	*memory = adjusted(*memory, sign*p.Assumed.Memory, pods, func(p *Pod) int64 { return p.Assumed.Memory })
	for _, amount := range p.Requests {
		r := resources.Edit(o, amount.Name)
		if sign > 0 && amount.Value > r.LargestPod.Get(int(n)) {
			*r.LargestPod.Edit(o, int(n)) = amount.Value
		}
		before := r.Requested.Get(int(n))
		r.change(o, n, 0, adjusted(before, sign*amount.Value, pods, func(p *Pod) int64 { return p.Requests.Of(amount.Name) })-before)
	}
	f.measureRoom(n)
}

// adjusted returns a total over pods after a change to it. One that has stopped at
// MaxTotal says nothing of what is left, and is added up again.
func adjusted(total, change int64, pods []*Pod, amount func(*Pod) int64) int64 {
	if total < MaxTotal || change >= 0 {
		return min(total+change, MaxTotal)
	}
	total = 0
	for i := 0; i < len(pods) && total < MaxTotal; i++ {
		total += amount(pods[i])
	}
	return min(total, MaxTotal)
}

// Resource returns a resource's columns. Those of a fork's view are good until
// its next write.
func (s *Snapshot) Resource(name corev1.ResourceName) Resource { return s.resources.Get(name) }

// Resources yields by name each resource that a node or pod has named.
func (s *Snapshot) Resources() iter.Seq2[corev1.ResourceName, Resource] { return s.resources.All() }

// MaxAmount caps every amount, at 64 PiB, so that percentages cannot overflow.
const MaxAmount = 1 << 56

// MaxTotal caps what a node's pods request together, since 128 amounts could
// overflow. It is more than any node has.
const MaxTotal = 16 * MaxAmount

// Amount is a quantity as kube-scheduler counts it: millicores for CPU, and
// whole units, rounded up, for everything else.
type Amount struct {
	Name   corev1.ResourceName
	Value  int64
	Binary bool // written as Ki, Mi or Gi
}

// Amounts lists CPU, memory and ephemeral storage first, as kube-scheduler's
// reasons do, and then the rest by name.
type Amounts []Amount

// AmountsOf converts a resource list.
func AmountsOf(list corev1.ResourceList) Amounts {
	amounts := make(Amounts, 0, len(list))
	for name, quantity := range list {
		if r := rank(name); r < len(ranked) {
			name = ranked[r] // so that comparing it need not read it
		}
		amounts = append(amounts, Amount{name, valueOf(name, quantity), quantity.Format == resource.BinarySI})
	}
	slices.SortFunc(amounts, func(a, b Amount) int {
		return cmp.Or(rank(a.Name)-rank(b.Name), cmp.Compare(a.Name, b.Name))
	})
	return amounts
}

var ranked = [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}

func rank(name corev1.ResourceName) int {
	if i := slices.Index(ranked[:], name); i >= 0 {
		return i
	}
	return len(ranked)
}

func valueOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	scale, perUnit := resource.Scale(0), 1.0
	if name == corev1.ResourceCPU {
		scale, perUnit = resource.Milli, 1000
	}
	switch units := quantity.AsApproximateFloat64() * perUnit; {
	case units >= MaxAmount:
		return MaxAmount
	case units < 0: // no API server allows it, and it must not make room
		return 0
	}
	return quantity.ScaledValue(scale)
}

// Of returns the amount of one resource, or zero.
func (a Amounts) Of(name corev1.ResourceName) int64 {
	for i := range a {
		if a[i].Name == name {
			return a[i].Value
		}
	}
	return 0
}

// Quantity converts back, in the notation that the amount was written in.
func (a Amount) Quantity() *resource.Quantity {
	switch {
	case a.Name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(a.Value, resource.DecimalSI)
	case a.Binary:
		return resource.NewQuantity(a.Value, resource.BinarySI)
	}
	return resource.NewQuantity(a.Value, resource.DecimalSI)
}

// IsHugePages reports whether a resource is a size of huge page.
func IsHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// IsExtended reports whether a resource is defined outside Kubernetes, as GPUs are.
func IsExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// With returns another amount of the same resource.
func (a Amount) With(value int64) Amount { return Amount{a.Name, value, a.Binary} }

// String words an amount for people. A size that is no whole number of
// mebibytes is rounded down to one.
func (a Amount) String() string {
	if a.Binary && a.Value > 10<<20 {
		a.Value &^= 1<<20 - 1
	}
	return a.Quantity().String()
}

// Words is String, as part of a text.
func (a Amount) Words() words.Text { return words.Say("%s", words.Plain(a.String())) }
