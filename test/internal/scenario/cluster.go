package scenario

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

const (
	zoneCount        = 3
	poolCount        = 8
	firstTaintedPool = 6
)

func zone(i int) string { return fmt.Sprint("zone-", i%zoneCount) }
func pool(i int) string { return fmt.Sprint("pool-", i) }

// cluster returns nodes that each run 15 to 25 pods of different apps. One app in
// fifty keeps its replicas apart.
func cluster(random *rand.Rand, nodes int) []manifest.Object {
	sizes := make([]corev1.ResourceList, max(30, nodes*2/5))
	for i := range sizes {
		sizes[i] = randomSize(random)
	}
	objects := []manifest.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault}}}
	for i := range nodes {
		node := machine(random, i)
		objects = append(objects, node)
		for _, index := range sample(random, len(sizes), 15+random.IntN(11)) {
			app := fmt.Sprint("app-", index)
			pod := newPod(fmt.Sprint(app, "-", i), app, sizes[index])
			pod.Spec.NodeName = node.Name
			if index%50 == 0 {
				pod.Spec.Affinity = onePerHost(app)
			}
			objects = append(objects, pod)
		}
	}
	return objects
}

// machine returns one of twelve types. Allocatable memory differs a little from
// node to node, as it really does, so that nodes cannot be scored by type.
func machine(random *rand.Rand, i int) *corev1.Node {
	cores := []int{16, 32, 64, 96}[random.IntN(4)]
	memoryGiB := cores * []int{2, 4, 8}[random.IntN(3)]
	inPool := random.IntN(poolCount)
	node := newNode(fmt.Sprintf("node-%06d", i),
		map[string]string{
			zoneKey:                        zone(i),
			poolKey:                        pool(inPool),
			corev1.LabelOSStable:           "linux",
			corev1.LabelInstanceTypeStable: fmt.Sprintf("m%dx%d", cores, memoryGiB),
		},
		corev1.ResourceList{
			corev1.ResourceCPU:    amount(cores*1000-110, "m"),
			corev1.ResourceMemory: amount(memoryGiB*1000*1024-random.IntN(4096), "Ki"),
		})
	if inPool >= firstTaintedPool {
		node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: pool(inPool), Effect: corev1.TaintEffectNoSchedule}}
	}
	return node
}

// sample returns count different numbers below limit.
func sample(random *rand.Rand, limit, count int) (numbers []int) {
	for len(numbers) < count {
		if n := random.IntN(limit); !slices.Contains(numbers, n) {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
