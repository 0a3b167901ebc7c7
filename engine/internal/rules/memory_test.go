package rules

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// kube-scheduler judges plans on small clusters. This holds to such a plan, made afresh and scored
// on every node, the short cuts that only large clusters and long batches take.
func TestWhatIsKeptAndSkippedChangesNoDecision(t *testing.T) {
	profile := &Profile{
		Filters:           []Rule{NodeResourcesFit, NodeVolumeLimits, PodTopologySpread, InterPodAffinity},
		Scores:            []Weighted[Rule]{{NodeResourcesFit, 1}, {BalancedAllocation, 1}, {PodTopologySpread, 2}, {InterPodAffinity, 2}},
		ScoredResources:   []Weighted[corev1.ResourceName]{{corev1.ResourceCPU, 1}, {corev1.ResourceMemory, 1}},
		BalancedResources: []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}, HardAffinityWeight: 1,
	}
	var counters, memos, full int
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		fork, memory := someNodes(random, seed%2 == 0), new(Memory)
		s, apps, placed := fork.View(), []*corev1.Pod{}, []string{}
		for i := range 6 {
			apps = append(apps, someApp(random, i))
		}
		for i := range 500 {
			if len(placed) > 0 && random.IntN(5) == 0 {
				fork.DeletePod(placed[random.IntN(len(placed))])
			}
			pod := someReplica(random, fork, apps[random.IntN(len(apps))], i)
			shape := s.ShapeOf(pod)
			quick, slow := memory.Compile(s, profile, pod, shape), Compile(s, profile, pod, shape)
			feasible := slow.Filter("", nil)
			if got := quick.Filter("", nil); !slices.Equal(got, feasible) {
				t.Fatalf("seed %d, pod %d: %d nodes pass, want %d", seed, i, got.Len(), feasible.Len())
			}
			if feasible.Empty() {
				continue
			}
			want := bestOfAll(s, slow)
			if kept, afresh := quick.Best(), slow.Best(); kept != want || afresh != want {
				t.Fatalf("seed %d, pod %d: chose node %d, and %d without a memory, want %d", seed, i, kept, afresh, want)
			}
			pod.Spec.NodeName = s.Node(want).Name
			fork.PutObject(pod)
			placed = append(placed, "ns/"+pod.Name)
		}
		counters, memos = counters+len(memory.counters), memos+memory.chunks
		for _, f := range memory.full {
			full += f.nodes.Len()
		}
	}
	if counters == 0 || memos == 0 || full == 0 {
		t.Errorf("%d counters, %d chunks of load scores and %d full nodes were kept, so some went untried", counters, memos, full)
	}
}

func bestOfAll(s *cluster.Snapshot, p *Plan) cluster.NodeID {
	totals := map[cluster.NodeID]int64{}
	p.Scores(func(n cluster.NodeID, _ Rule, score int64) { totals[n] += score })
	best := cluster.NodeID(-1)
	for n := range p.Feasible().All() {
		if best < 0 || totals[n] > totals[best] || totals[n] == totals[best] && s.TieBreak(n) < s.TieBreak(best) {
			best = n
		}
	}
	return best
}

func sized(cpuMillis, memoryMiB int) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(cpuMillis), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(memoryMiB)<<20, resource.BinarySI),
	}
}

func someNodes(random *rand.Rand, alike bool) *cluster.Fork {
	fork := new(cluster.Snapshot).Fork()
	fork.PutObject(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "disks"}, Provisioner: "disks.example.com"})
	for i := range 200 {
		meta := metav1.ObjectMeta{Name: fmt.Sprint("node-", i)}
		meta.Labels = map[string]string{corev1.LabelHostname: meta.Name, "zone": fmt.Sprint(i % 3), "rack": fmt.Sprint(random.IntN(20))}
		room := sized(4000, 8192)
		if !alike {
			room = sized(1000+random.IntN(8000), 1024+random.IntN(16384))
		}
		room[corev1.ResourcePods] = *resource.NewQuantity(110, resource.DecimalSI)
		fork.PutObject(&corev1.Node{ObjectMeta: meta, Status: corev1.NodeStatus{Allocatable: room}})
		fork.PutObject(&storagev1.CSINode{ObjectMeta: meta, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: "disks.example.com", Allocatable: &storagev1.VolumeNodeResources{Count: new(1 + random.Int32N(2))}},
		}}})
	}
	return fork
}

func someApp(random *rand.Rand, i int) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Labels: map[string]string{"app": fmt.Sprint(i)}}}
	pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: sized(random.IntN(900), random.IntN(2000))}}}
	if random.IntN(6) == 0 {
		pod.Spec.Containers[0].Resources.Requests = nil
	}
	term := func() corev1.PodAffinityTerm {
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": fmt.Sprint(random.IntN(2) * i)}}
		if random.IntN(4) == 0 {
			selector.MatchLabels[appsv1.PodIndexLabel] = "1"
		}
		return corev1.PodAffinityTerm{LabelSelector: selector, TopologyKey: []string{corev1.LabelHostname, "zone", "rack"}[random.IntN(3)]}
	}
	spread := func(action corev1.UnsatisfiableConstraintAction) corev1.TopologySpreadConstraint {
		t := term()
		return corev1.TopologySpreadConstraint{MaxSkew: 1 + random.Int32N(2), TopologyKey: t.TopologyKey, LabelSelector: t.LabelSelector, WhenUnsatisfiable: action}
	}
	preference := []corev1.WeightedPodAffinityTerm{{Weight: 1 + random.Int32N(100), PodAffinityTerm: term()}}
	switch (i + random.IntN(2)) % 6 {
	case 1:
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{spread(corev1.DoNotSchedule)}
	case 2:
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{spread(corev1.ScheduleAnyway), spread(corev1.ScheduleAnyway)}
	case 3:
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term()}}}
	case 4:
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preference}}
	case 5:
		pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term()}}}
	}
	return pod
}

// someReplica may have a label of its own, and with it a claim.
func someReplica(random *rand.Rand, fork *cluster.Fork, app *corev1.Pod, i int) *corev1.Pod {
	pod := app.DeepCopy()
	pod.Name = fmt.Sprint("pod-", i)
	switch random.IntN(3) {
	case 0:
		pod.Labels["serial"] = pod.Name
	case 1:
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: fmt.Sprint("claim-", random.IntN(300))}}
		claim.Spec.StorageClassName = new("disks")
		cluster.MarkNew(claim)
		fork.PutObject(claim)
		pod.Labels[appsv1.PodIndexLabel] = fmt.Sprint(random.IntN(3))
		pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}}}
	}
	return pod
}
