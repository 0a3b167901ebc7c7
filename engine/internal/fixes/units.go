package fixes

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
)

// largest returns the most of a resource that any node has.
func largest(s *cluster.Snapshot, name corev1.ResourceName) (most int64) {
	spans := s.Resource(name).Spans
	for w := range s.Words() {
		most = max(most, spans.Get(w).Largest)
	}
	return most
}

// unitSlip corrects the requests that make sense only in another unit, and their limits. One that is
// too small stops no pod from being placed, and is corrected only with one that does. It may return nil.
func unitSlip(attempt *schedule.Attempt) *edit {
	type place struct {
		container string
		name      corev1.ResourceName
	}
	var (
		guess   *resource.Quantity
		parts   []words.Text
		slipped = map[place]func(resource.Quantity) *resource.Quantity{}
		names   = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	)
	for _, name := range names {
		nodeSize := largest(attempt.View, name)
		eachRequirements(&attempt.Admitted().Spec, func(container string, r *corev1.ResourceRequirements) {
			meant := func(q resource.Quantity) *resource.Quantity { return meantCPU(q, nodeSize) }
			if name == corev1.ResourceMemory {
				cores := r.Requests.Cpu().Value()
				if slipped[place{container, corev1.ResourceCPU}] != nil {
					cores = 1
				}
				meant = func(q resource.Quantity) *resource.Quantity { return meantMemory(q, nodeSize, cores) }
			}
			written, limit := r.Requests[name], r.Limits[name]
			if meant(written) == nil && limit.Cmp(written) < 0 {
				written = limit
			}
			right := meant(written)
			if right == nil {
				return
			}
			slipped[place{container, name}] = meant
			parts = append(parts, words.Say("the %s of %s from %s to %s", words.Resource(name), words.Name(container), &written, right))
			if guess == nil && (right.Cmp(written) < 0 || attempt.Outcome == schedule.Rejected) {
				guess = right
			}
		})
	}
	if guess == nil {
		return nil
	}
	return onPod(LowerRequest, "units", 1, words.Say("did you mean %s? Correct %s", guess, words.Join(parts, ", and ")), func(spec *corev1.PodSpec) {
		eachRequirements(spec, func(container string, r *corev1.ResourceRequirements) {
			for _, name := range names {
				for _, list := range []corev1.ResourceList{r.Requests, r.Limits} {
					if meant := slipped[place{container, name}]; meant != nil && meant(list[name]) != nil {
						list[name] = *meant(list[name])
					}
				}
			}
		})
	}).corrects()
}

// meantCPU reads 500, 500M and 500Mi as 500m. A count that machines really have, such as 64,
// is taken at its word unless it dwarfs the nodes. It returns nil for what is no slip.
func meantCPU(q resource.Quantity, nodeMillis int64) *resource.Quantity {
	n, whole := q.AsInt64()
	switch cores := nodeMillis / 1000; {
	case !whole || n < 25 || n <= 2*cores:
		return nil
	case n%1e6 == 0:
		n /= 1e6
	case n%(1<<20) == 0:
		n >>= 20
	case n < 250 && (cores == 0 || n%5 != 0 && n <= 16*cores):
		return nil
	}
	return resource.NewMilliQuantity(n, resource.DecimalSI)
}

// meantMemory reads 512Gi as 512Mi, unless the nodes or the container's CPU are of that
// order too, and 512m or 512 as 512Mi.
func meantMemory(q resource.Quantity, nodeBytes, cores int64) *resource.Quantity {
	const kibi, gibi, mostPerCore = 1 << 10, 1 << 30, 64
	switch n, whole := q.AsInt64(); {
	case q.IsZero():
	case q.CmpInt64(10) < 0:
		return resource.NewQuantity(q.MilliValue()<<20, resource.BinarySI)
	case !whole:
	case n <= 16*kibi:
		return resource.NewQuantity(n<<20, resource.BinarySI)
	case nodeBytes == 0 || n <= 2*nodeBytes || n < 100e9 || n/gibi <= mostPerCore*cores:
	case q.Format == resource.BinarySI && n%gibi == 0:
		return resource.NewQuantity(n/kibi, resource.BinarySI)
	case n%1e9 == 0:
		return resource.NewQuantity(n/1e3, resource.DecimalSI)
	}
	return nil
}
