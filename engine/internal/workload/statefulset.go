package workload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

var statefulSetKind = kind{Traits{Named: true, Scales: true, Rolls: true}, func(o manifest.Object) Controller {
	return statefulSet{templated{o}, o.(*appsv1.StatefulSet)}
}}

type statefulSet struct {
	templated
	set *appsv1.StatefulSet
}

func (s statefulSet) Sample() *corev1.Pod { return s.pod(0, s.set.Name+"-"+digest(s.set)).Template }

func (s statefulSet) Locate(path string) string {
	for _, claim := range s.set.Spec.VolumeClaimTemplates {
		if path == "spec.volumes["+claim.Name+"]" {
			return "spec.volumeClaimTemplates[" + claim.Name + "]"
		}
	}
	return s.templated.Locate(path)
}

// ReplacesPending is false, as the controller waits for the pod to run.
func (statefulSet) ReplacesPending() bool { return false }

func (s statefulSet) first() int {
	return int(ptr.Deref(s.set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
}

// Ordinal returns the number at the end of a pod's name. A stray pod counts as the first.
func Ordinal(pod *cluster.Pod) int {
	n, _ := strconv.Atoi(pod.Path[strings.LastIndexByte(pod.Path, '-')+1:])
	return n
}

// GoesInOrder reports whether an object makes each pod only when those before it are ready.
func GoesInOrder(object manifest.Object) bool {
	set, ok := object.(*appsv1.StatefulSet)
	return ok && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

func (s statefulSet) Surplus(pods []*cluster.Pod) []*cluster.Pod {
	return slices.DeleteFunc(pods, func(p *cluster.Pod) bool { return Ordinal(p) >= s.first() && Ordinal(p) < s.first()+int(*s.Replicas()) })
}

func (s statefulSet) faults() field.ErrorList {
	return append(validate.Count(new(int32(s.first())), field.NewPath("spec", "ordinals", "start")), s.templated.faults()...)
}

func (s statefulSet) finish(successor *Pod) { addClaims(successor, s.set.Spec.VolumeClaimTemplates) }

func (s statefulSet) supply(e *expansion) (func(int) Pod, int, error) {
	revision := s.revision(e)
	return func(ordinal int) Pod { return s.pod(ordinal, revision) }, s.first(), nil
}

func (s statefulSet) Roll(r *Rollout) error {
	if err := checkStatefulSet(s.set.Spec.UpdateStrategy); err != nil {
		return words.Errorf("%s: spec.updateStrategy: %w", manifest.KeyOf(s.set), err)
	}
	return r.rollInPlace(s.set, func(pods int) tempo {
		limits := ptr.Deref(s.set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
		return tempo{
			width: Scaled(limits.MaxUnavailable, "1", pods, false), partition: min(int(ptr.Deref(limits.Partition, 0)), pods),
			manual: s.set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType, ordered: GoesInOrder(s.set), fromTop: true,
		}
	})
}

func (s statefulSet) lacking(e *expansion) ([]Pod, error) {
	set := s.set
	wanted, changed, first := e.wanted(*set.Spec.Replicas), e.changed(), s.first()
	if err := cmp.Or(e.checkCount(wanted), e.checkCopies(wanted, set.Spec.Size())); err != nil {
		return nil, err
	}
	revision := s.revision(e)

	var pods []Pod
	running := 0
	for ordinal := first; ordinal < first+wanted; ordinal++ {
		name := set.Name + "-" + strconv.Itoa(ordinal)
		path := set.Namespace + "/" + name
		existing := e.s.Pod(path)
		live := existing != nil && !existing.Finished && !existing.Terminating
		switch {
		case e.names[path]:
		case live && existing.Node != "":
			running++
		case live && !changed:
			pods = append(pods, e.resume(existing))
		default:
			e.fork.DeletePod(path)
			e.names[path] = true
			pods = append(pods, s.pod(ordinal, revision))
		}
	}
	e.noteRunning(running, wanted, changed)
	return pods, nil
}

func (s statefulSet) revision(e *expansion) string {
	revision := s.set.Name + "-" + digest(s.set)
	if before, ok := e.before.(*appsv1.StatefulSet); ok && !e.changed() {
		return cmp.Or(before.Status.UpdateRevision, revision)
	}
	return revision
}

func (s statefulSet) pod(ordinal int, revision string) Pod {
	set := s.set
	pod := Pod{Name: set.Name + "-" + strconv.Itoa(ordinal)}
	pod.Template = newPod(set, refTo(set), map[string]string{
		appsv1.StatefulSetPodNameLabel:        pod.Name,
		appsv1.PodIndexLabel:                  strconv.Itoa(ordinal),
		appsv1.ControllerRevisionHashLabelKey: revision,
	})
	addClaims(&pod, set.Spec.VolumeClaimTemplates)
	return pod
}

// addClaims gives a pod a volume and a claim for each template.
func addClaims(pod *Pod, templates []corev1.PersistentVolumeClaim) {
	spec := &pod.Template.Spec
	var volumes []corev1.Volume
	for _, template := range templates {
		claim := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Template.Namespace, Name: template.Name + "-" + pod.Name, Annotations: template.Annotations,
		}}
		claim = claim.DeepCopy()
		manifest.Normalize(claim)
		pod.Claims = append(pod.Claims, claim)
		volumes = append(volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
		spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
	}
	spec.Volumes = append(volumes, spec.Volumes...)
}

func checkStatefulSet(s appsv1.StatefulSetUpdateStrategy) error {
	limits := ptr.Deref(s.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	err := cmp.Or(checkType(string(s.Type), "OnDelete", s.RollingUpdate != nil), checkLimit("maxUnavailable", limits.MaxUnavailable, true))
	switch {
	case err != nil:
		return err
	case isZero(limits.MaxUnavailable, "1"):
		return words.Errorf("maxUnavailable cannot be 0")
	case ptr.Deref(limits.Partition, 0) < 0:
		return words.Errorf("partition cannot be negative")
	}
	return nil
}
