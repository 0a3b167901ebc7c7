package scenario

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
)

// workloads each make the i'th pod to place.
var workloads = map[string]func(random *rand.Rand, i int) *corev1.Pod{
	"identical":     identical,
	"mixed":         mixed,
	"spread":        spread,
	"affinity":      affinity,
	"unschedulable": unschedulable,
}

const interleavedApps = 20

func newName(i int) string { return fmt.Sprint("new-", i) }

// identical is the replicas of one workload.
func identical(_ *rand.Rand, i int) *corev1.Pod { return newPod(newName(i), "new", compute(250, 512)) }

// mixed gives each pod its own size, pools and zone, so that no answer can be reused.
func mixed(random *rand.Rand, i int) *corev1.Pod {
	pod := newPod(newName(i), newName(i), randomSize(random))
	var pools []string
	for _, p := range sample(random, poolCount, 5) {
		pools = append(pools, pool(p))
	}
	pod.Spec.Affinity = onlyOn(labelIn(poolKey, pools...))
	pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{
		{Weight: 1 + random.Int32N(100), Preference: labelIn(zoneKey, zone(random.IntN(zoneCount)))},
	}
	if random.IntN(2) == 0 {
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
	}
	return pod
}

// interleaved returns a replica of the app whose turn it is. An app's size depends
// on nothing but its number.
func interleaved(i int) (pod *corev1.Pod, app string) {
	turn := i % interleavedApps
	app = newName(turn)
	return newPod(newName(i), app, randomSize(rand.New(rand.NewPCG(uint64(turn), 1)))), app
}

// spread is hard over zones and soft over hosts.
func spread(_ *rand.Rand, i int) *corev1.Pod {
	pod, app := interleaved(i)
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{MaxSkew: 1, TopologyKey: zoneKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: ofApp(app)},
		{MaxSkew: 1, TopologyKey: hostKey, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: ofApp(app)},
	}
	return pod
}

// affinity wants one replica a host, beside a running app if it can.
func affinity(_ *rand.Rand, i int) *corev1.Pod {
	pod, app := interleaved(i)
	near := corev1.PodAffinityTerm{TopologyKey: hostKey, LabelSelector: ofApp(fmt.Sprint("app-", i%interleavedApps+1))}
	pod.Spec.Affinity = onePerHost(app)
	pod.Spec.Affinity.PodAffinity = &corev1.PodAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 50, PodAffinityTerm: near}},
	}
	return pod
}

// unschedulable fits nowhere, which costs a full diagnosis.
func unschedulable(_ *rand.Rand, i int) *corev1.Pod {
	pod := newPod(newName(i), newName(i), compute(100_000+i, 1024))
	pod.Spec.NodeSelector = map[string]string{zoneKey: zone(i)}
	return pod
}
