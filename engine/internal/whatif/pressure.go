package whatif

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Pressured is a pod on a node that is short of memory.
type Pressured struct {
	Pod                      string
	QOSClass                 corev1.PodQOSClass
	Priority                 int32
	RequestBytes, UsageBytes int64
	// WorstCase says that no usage was given, so that it is the pod's limit or,
	// if it has none, all of the node.
	WorstCase bool
}

// MemoryPressure returns a node's pods in the order that its kubelet would evict
// them: those above their requests first, then by priority, then by the excess.
// The QoS class plays no part. usage gives quantities by "namespace/name".
func MemoryPressure(s *cluster.Snapshot, node string, usage map[string]string) (order []Pressured, err error) {
	n, exists := s.NodeNamed(node)
	if !exists {
		return nil, cluster.NotFound(manifest.Key{Kind: manifest.Node, Name: node})
	}
	for _, path := range slices.Sorted(maps.Keys(usage)) {
		if pod := s.Pod(path); pod == nil || pod.Node != node {
			return nil, words.Errorf("usage is given for %q, which is not the namespace/name of a pod on %s", path, node)
		}
	}
	memory := s.Resource(corev1.ResourceMemory)
	for _, pod := range s.Node(n).Pods {
		object := s.Object(pod.Key()).(*corev1.Pod)
		if pod.Hold != nil || mirrors(pod) || pod.Priority >= schedule.SystemCritical {
			continue
		}
		p := Pressured{Pod: pod.Path, QOSClass: admit.QOSClass(object), Priority: pod.Priority, RequestBytes: pod.Requests.Of(corev1.ResourceMemory)}
		if text, given := usage[pod.Path]; given {
			quantity, err := limit.ParseQuantity(text)
			if errors.Is(err, limit.ErrExceeded) {
				return nil, words.Errorf("the usage of %s: %w", pod.Path, err)
			}
			if err != nil || quantity.Sign() < 0 {
				return nil, words.Errorf("the usage of %s is %q, which is not a quantity such as 512Mi", pod.Path, text)
			}
			p.UsageBytes = cluster.AmountsOf(corev1.ResourceList{corev1.ResourceMemory: quantity}).Of(corev1.ResourceMemory)
		} else if limited(object) {
			p.UsageBytes, p.WorstCase = pod.Limits.Of(corev1.ResourceMemory), true
		} else {
			p.UsageBytes, p.WorstCase = memory.Allocatable.Get(int(n)), true
		}
		order = append(order, p)
	}
	within := func(p Pressured) int64 { return min(max(p.RequestBytes-p.UsageBytes+1, 0), 1) }
	slices.SortFunc(order, func(a, b Pressured) int {
		return cmp.Or(cmp.Compare(within(a), within(b)), cmp.Compare(a.Priority, b.Priority),
			cmp.Compare(b.UsageBytes-b.RequestBytes, a.UsageBytes-a.RequestBytes), cmp.Compare(a.Pod, b.Pod))
	})
	return order, nil
}

func limited(pod *corev1.Pod) bool {
	if own := pod.Spec.Resources; own != nil && !own.Limits.Memory().IsZero() {
		return true
	}
	unlimited := func(c corev1.Container) bool { return c.Resources.Limits.Memory().IsZero() }
	unlimitedSidecar := func(c corev1.Container) bool {
		return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways && unlimited(c)
	}
	return !slices.ContainsFunc(pod.Spec.Containers, unlimited) && !slices.ContainsFunc(pod.Spec.InitContainers, unlimitedSidecar)
}
