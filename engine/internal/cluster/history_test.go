package cluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

type inventory = map[manifest.Key]manifest.Object

func TestIndexesEqualARecountAfterAnyHistory(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 0))}
			fork, objects := new(Snapshot).Fork(), inventory{}
			frozen := map[*Snapshot]inventory{}
			for round := range 12 {
				for range 200 {
					object := g.object()
					// The inventory grows and shrinks, so that slots are used again.
					if key := manifest.KeyOf(object); g.IntN(4) < []int{0, 1, 1, 4}[round%4] {
						fork.Delete(key)
						delete(objects, key)
					} else if pod, exists := objects[key].(*corev1.Pod); exists && g.oneIn(2) {
						fork.PutPod(fork.View().Pod(key.Path()).AsTerminating(fork.View()))
						pod = pod.DeepCopy()
						pod.DeletionTimestamp, objects[key] = new(metav1.Time), pod
					} else {
						fork.PutObject(object)
						objects[key] = object.DeepCopyObject().(manifest.Object)
					}
				}
				snapshot := fork.Freeze()
				if frozen[snapshot] = maps.Clone(objects); g.oneIn(2) {
					fork = snapshot.Fork()
				}
			}
			for _, key := range slices.SortedFunc(maps.Keys(objects), func(a, b manifest.Key) int { return strings.Compare(a.String(), b.String()) }) {
				fork.Delete(key)
			}
			checkEmpty(t, fork.View())
			// Checked last, when every later write has had its chance to disturb them.
			for snapshot, objects := range frozen {
				if got, want := readIndexes(snapshot), recount(objects); !maps.Equal(got, want) {
					t.Fatalf("indexes (-recounted +kept):\n%s", cmp.Diff(want, got))
				}
			}
		})
	}
}

func checkEmpty(t *testing.T, s *Snapshot) {
	t.Helper()
	if left := readIndexes(s); len(left) > 0 {
		t.Errorf("an empty inventory still has %v", left)
	}
	free := 0
	for id := s.idPool.free; id != nil; id = id.rest {
		free++
	}
	for name, size := range map[string]int{
		"slots": int(s.idPool.next) - free, "ids": s.ids.Len(), "labels": s.labels.Len(), "taints": s.taints.Len(),
		"images": s.images.Len(), "features": s.features.Len(), "services": s.services.byTag.Len() + s.services.keys.Len(), "priorities": s.priorities.Len(),
		"groups": s.groups.Len(), "endings": s.endings, "byNamespace": s.byNamespace.Len(), "byLabel": s.byLabel.Len(), "byPort": s.byPort.Len(),
		"byClaim": s.byClaim.Len(), "withDisks": s.withDisks.Len(), "terms": s.terms.byTag.Len() + s.terms.keys.Len(), "termKeys": s.termKeys.Len(),
		"budgets": s.budgets.byTag.Len() + s.budgets.keys.Len(), "pickyBudgets": s.pickyBudgets, "spentBudgets": s.spentBudgets,
	} {
		if size != 0 {
			t.Errorf("an empty inventory still has %d in %s", size, name)
		}
	}
}

// generator draws names and values from small sets, so that objects meet.
type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) name(prefix string, count int) string { return fmt.Sprint(prefix, g.IntN(count)) }

func (g generator) nodeName() string { return g.name("node-", 100) } // more than one word of a set

func (g generator) labels(keys ...string) map[string]string {
	labels := map[string]string{}
	for _, key := range keys {
		if !g.oneIn(3) {
			labels[key] = g.name("v", 3)
		}
	}
	return labels
}

func (g generator) resources() corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, "example.com/gpu"} {
		if !g.oneIn(3) {
			list[name] = *resource.NewQuantity(1+g.Int64N(2), resource.DecimalSI)
		}
	}
	return list
}

func (g generator) object() manifest.Object {
	switch g.IntN(10) {
	case 0:
		return &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: g.nodeName()}}
	case 1:
		return &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: g.name("attachment-", 30)}, Spec: storagev1.VolumeAttachmentSpec{NodeName: g.nodeName()}}
	case 2:
		if g.IntN(2) == 0 {
			return &policyv1.PodDisruptionBudget{
				ObjectMeta: metav1.ObjectMeta{Namespace: g.name("ns", 2), Name: g.name("budget-", 5)},
				Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selectors[g.IntN(len(selectors))]},
				Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: g.Int32N(2)},
			}
		}
		return &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: g.name("ns", 2), Name: g.name("service-", 5)},
			Spec:       corev1.ServiceSpec{Selector: g.labels("app", "tier")},
		}
	case 3, 4, 5:
		return g.node()
	}
	return g.pod()
}

func (g generator) node() *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: g.nodeName(), Labels: g.labels("zone", "disk")}}
	node.Labels["host"], node.Spec.Unschedulable, node.Status.Allocatable = node.Name, g.oneIn(5), g.resources()
	for i := range g.IntN(3) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: fmt.Sprint("taint", i), Value: g.name("v", 2), Effect: corev1.TaintEffectNoSchedule})
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{g.name("image", 3), g.name("image", 3)}, SizeBytes: g.Int64N(2)})
		node.Status.DeclaredFeatures = append(node.Status.DeclaredFeatures, g.name("feature", 2))
	}
	return node
}

func (g generator) pod() *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: g.name("ns", 2), Name: g.name("pod-", 60), Labels: g.labels("app", "tier")},
		Spec:       corev1.PodSpec{Priority: new(int32(0)), Containers: []corev1.Container{{}}},
	}
	switch g.IntN(8) {
	case 0:
	case 1:
		pod.Status.NominatedNodeName = g.nodeName()
	case 2:
		pod.Spec.NodeName, pod.Status.Phase = g.nodeName(), corev1.PodSucceeded
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: g.name("job-", 3), Controller: new(true)}}
	default:
		pod.Spec.NodeName = g.nodeName()
	}
	if g.oneIn(2) {
		pod.Labels[appsv1.PodIndexLabel] = g.name("", 3)
	}
	if g.oneIn(2) {
		return pod // likely to share its shape
	}
	*pod.Spec.Priority, pod.Spec.Containers[0].Resources.Requests = g.Int32N(3), g.resources()
	switch g.IntN(4) {
	case 0:
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80 + g.Int32N(2)}}
	case 1:
		pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: g.name("claim", 2)}}}}
	case 2:
		pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{}}}}
	case 3:
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: g.selector(), TopologyKey: "zone"}},
		}}
	}
	return pod
}

func (g generator) selector() *metav1.LabelSelector { return selectors[g.IntN(len(selectors))] }

// selectors are those of pods' terms, and those that the recount searches by.
var selectors = []*metav1.LabelSelector{
	nil,
	{},
	{MatchLabels: map[string]string{"app": "v0"}},
	{MatchLabels: map[string]string{appsv1.PodIndexLabel: "1"}},
	{MatchLabels: map[string]string{"app": "v1"}, MatchExpressions: []metav1.LabelSelectorRequirement{{Key: appsv1.PodIndexLabel, Operator: "NotIn", Values: []string{"0"}}}},
	{MatchLabels: map[string]string{"app": "v1", "tier": "v2"}},
	{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "tier", Operator: "In", Values: []string{"v0", "v1", "v0"}}}},
	{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: "NotIn", Values: []string{"v0"}}}},
	{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: "Exists"}, {Key: "tier", Operator: "DoesNotExist"}}},
}
