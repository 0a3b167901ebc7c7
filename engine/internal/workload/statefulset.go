package workload

import (
	"cmp"
	"maps"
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

const revisionLabel = appsv1.ControllerRevisionHashLabelKey

var statefulSetKind = kind{Traits{Named: true, Scales: true, Rolls: true}, func(o manifest.Object) Controller {
	return statefulSet{templated{o}, o.(*appsv1.StatefulSet)}
}}

type statefulSet struct {
	templated
	set *appsv1.StatefulSet
}

func (s statefulSet) Sample() *corev1.Pod {
	return s.numbered(s.ofRevision(s.set.Name+"-"+digest(s.set)), 0).Template
}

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

func (s statefulSet) made(_ *cluster.Snapshot, pod *cluster.Pod) bool {
	return s.set.Status.UpdateRevision == "" || pod.Labels[revisionLabel] == s.set.Status.UpdateRevision
}

func (s statefulSet) frozenField(before manifest.Object) words.Plain {
	live := Of(before).(statefulSet)
	sameClaim := func(a, b corev1.PersistentVolumeClaim) bool {
		return a.Name == b.Name && a.Spec.Resources.Requests.Storage().Equal(*b.Spec.Resources.Requests.Storage()) &&
			ptr.Equal(a.Spec.StorageClassName, b.Spec.StorageClassName)
	}
	switch {
	case !slices.EqualFunc(s.set.Spec.VolumeClaimTemplates, live.set.Spec.VolumeClaimTemplates, sameClaim):
		return "spec.volumeClaimTemplates"
	case s.set.Spec.ServiceName != live.set.Spec.ServiceName:
		return "spec.serviceName"
	case s.ordered() != live.ordered():
		return "spec.podManagementPolicy"
	}
	return s.frozenSelector(before)
}

func (s statefulSet) first() int {
	return int(ptr.Deref(s.set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
}

// ordered reports whether it makes each pod only when those before it are ready.
func (s statefulSet) ordered() bool {
	return s.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

func (s statefulSet) limits() appsv1.RollingUpdateStatefulSetStrategy {
	return ptr.Deref(s.set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
}

// partition returns the first ordinal that gets a new template.
func (s statefulSet) partition() int { return s.first() + int(ptr.Deref(s.limits().Partition, 0)) }

func (s statefulSet) path(ordinal int) string {
	return s.set.Namespace + "/" + s.set.Name + "-" + strconv.Itoa(ordinal)
}

// ordinalOf returns -1 for a stray pod.
func (s statefulSet) ordinalOf(path string) int {
	n, err := strconv.Atoi(path[strings.LastIndexByte(path, '-')+1:])
	if err != nil || path != s.path(n) {
		return -1
	}
	return n
}

// behind is the obstacle that a pod which is not ready is to those after it.
func (s statefulSet) behind(path string) *Obstacle {
	return &Obstacle{Why: words.Say("%s makes its pods in order, and waits for %s to be ready", manifest.KeyOf(s.set), words.Pod(path))}
}

func (s statefulSet) faults() field.ErrorList {
	return append(validate.Count(new(int32(s.first())), field.NewPath("spec", "ordinals", "start")), s.templated.faults()...)
}

func (s statefulSet) supply(e *expansion) (func(int) Pod, int, error) {
	common := s.ofRevision(s.revision(e))
	return func(ordinal int) Pod { return s.numbered(common, ordinal) }, s.first(), nil
}

func (s statefulSet) lacking(e *expansion) ([]Pod, error) {
	set := s.set
	wanted, changed, first := e.wanted(*set.Spec.Replicas), e.changed(), s.first()
	if e.replaced != nil { // no later pod bears on it
		wanted = min(wanted, max(s.ordinalOf(set.Namespace+"/"+e.replaced.Name)+1-first, 0))
	}
	if err := cmp.Or(e.checkCount(wanted), e.checkCopies(wanted, set.Spec.Size())); err != nil {
		return nil, err
	}
	common := s.ofRevision(s.revision(e))

	var pods []Pod
	var obstacle *Obstacle // to all that follow
	running, old := 0, s.oldModel(e)
	for ordinal := first; ordinal < first+wanted; ordinal++ {
		if err := e.s.Afford(0); err != nil {
			return nil, err
		}
		name := set.Name + "-" + strconv.Itoa(ordinal)
		path := set.Namespace + "/" + name
		existing := e.s.Pod(path)
		switch state := StateOf(e.s, existing); {
		case e.names[path]:
		case state == Ready:
			running++
		case state == Unready:
			running++
			if s.ordered() {
				obstacle = cmp.Or(obstacle, s.behind(path))
			}
		case state == Pending && !changed:
			pods = append(pods, e.resume(existing))
		default:
			pod := s.numbered(common, ordinal)
			if old != nil && ordinal < s.partition() {
				pod = s.copyOf(old, ordinal)
			}
			pod.Obstacle, e.names[path] = obstacle, true
			if state == Terminating {
				pod.Obstacle = Lingering(existing)
			} else {
				e.fork.DeletePod(path)
			}
			if s.ordered() {
				obstacle = cmp.Or(obstacle, pod.Obstacle)
			}
			pods = append(pods, pod)
		}
	}
	e.noteRunning(running, wanted, changed)
	return pods, nil
}

// oldModel returns a pod of the revision that those below the partition keep, if that is not the template's.
func (s statefulSet) oldModel(e *expansion) *cluster.Pod {
	before, stored := e.before.(*appsv1.StatefulSet)
	if !stored || s.partition() == s.first() || !e.changed() && before.Status.CurrentRevision == before.Status.UpdateRevision {
		return nil
	}
	return s.podOfRevision(e.s, before.Status.CurrentRevision)
}

// podOfRevision returns a pod of some revision or, if that is empty, the first.
func (s statefulSet) podOfRevision(view *cluster.Snapshot, revision string) *cluster.Pod {
	for _, pod := range view.PodsOf(manifest.KeyOf(s.set)) {
		if revision == "" || pod.Labels[revisionLabel] == revision {
			return pod
		}
	}
	return nil
}

// copyOf makes a pod from another, for a revision whose template is not known.
func (s statefulSet) copyOf(model *cluster.Pod, ordinal int) Pod {
	return s.numbered(Pod{Template: Afresh(model.Object()), Copy: true}, ordinal)
}

// numbered gives a pod the name, labels and claims of an ordinal.
func (s statefulSet) numbered(pod Pod, ordinal int) Pod {
	pod.Name = s.set.Name + "-" + strconv.Itoa(ordinal)
	pod = relabelled(pod, map[string]string{appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: strconv.Itoa(ordinal)})
	pod.Template.Spec.Volumes = slices.Clone(pod.Template.Spec.Volumes)
	addClaims(&pod, s.set.Spec.VolumeClaimTemplates)
	return pod
}

func (s statefulSet) revision(e *expansion) string {
	revision := s.set.Name + "-" + digest(s.set)
	if before, ok := e.before.(*appsv1.StatefulSet); ok && !e.changed() {
		return cmp.Or(before.Status.UpdateRevision, revision)
	}
	return revision
}

// ofRevision returns a pod that has yet to be numbered.
func (s statefulSet) ofRevision(revision string) Pod {
	return Pod{Template: newPod(s.set, refTo(s.set), map[string]string{revisionLabel: revision})}
}

// ClaimTemplate returns the part of a workload from which one of its pods' claims is made, or nil.
func ClaimTemplate(object manifest.Object, claim string) *corev1.PersistentVolumeClaim {
	if set, ok := object.(*appsv1.StatefulSet); ok {
		for i, template := range set.Spec.VolumeClaimTemplates {
			if strings.HasPrefix(claim, template.Name+"-"+set.Name+"-") {
				return &set.Spec.VolumeClaimTemplates[i]
			}
		}
	}
	return nil
}

// addClaims gives a pod a volume and a claim for each template.
func addClaims(pod *Pod, templates []corev1.PersistentVolumeClaim) {
	spec := &pod.Template.Spec
	var volumes []corev1.Volume
	for _, template := range templates {
		claim := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Template.Namespace, Name: template.Name + "-" + pod.Name, Annotations: maps.Clone(template.Annotations),
		}}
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
