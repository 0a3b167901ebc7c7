package scenario

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// SIGTERM is the exit code of a container that the kubelet stops.
const SIGTERM = 143

// Objects returns a workload's manifests, as a user would write them.
func (site Site) Objects(w *Workload) []manifest.Object {
	meta, template := site.meta(w.Name), site.template(w)
	selector := &metav1.LabelSelector{MatchLabels: template.Labels}
	var object manifest.Object
	switch w.Kind {
	case Deployment:
		object = &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: new(w.Replicas), Selector: selector, Template: template, Paused: w.Paused, Strategy: deploymentStrategy(w),
		}}
	case ReplicaSet:
		object = &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: new(w.Replicas), Selector: selector, Template: template}}
	case StatefulSet:
		object = &appsv1.StatefulSet{ObjectMeta: meta, Spec: statefulSetSpec(w, selector, template)}
	case DaemonSet:
		object = &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template, UpdateStrategy: daemonSetStrategy(w)}}
	case Job:
		object = &batchv1.Job{ObjectMeta: meta, Spec: jobSpec(w, template)}
	default:
		var pods []manifest.Object
		for _, pod := range site.Pods(w) {
			pods = append(pods, pod)
		}
		return pods
	}
	return []manifest.Object{object}
}

// Pods returns a workload's replicas as bare pods.
func (site Site) Pods(w *Workload) (pods []*corev1.Pod) {
	for i := range w.Replicas {
		template := site.template(w)
		pod := &corev1.Pod{ObjectMeta: site.meta(fmt.Sprint(w.Name, "-", i)), Spec: template.Spec}
		pod.Labels = template.Labels
		pods = append(pods, pod)
	}
	return pods
}

// Image names the workload and its version, which is what pods are counted by.
func (w *Workload) Image() string { return fmt.Sprintf("%s:v%d", w.Name, w.Version) }

func (site Site) template(w *Workload) corev1.PodTemplateSpec {
	slots := corev1.ResourceList{w.Slots(): quantity(1 + w.Extra)}
	spec := corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "main", Image: w.Image(), Resources: corev1.ResourceRequirements{Limits: slots},
		}},
		NodeSelector: map[string]string{SiteLabel: string(site)},
		Affinity:     affinity(w),
		Tolerations:  tolerations[w.Tolerates],
		// A quota counts a pod on a dead node until this has passed.
		TerminationGracePeriodSeconds: new(int64(3)),
	}
	if w.Kind == Job || w.Kind == Pod {
		spec.RestartPolicy = corev1.RestartPolicyNever
	}
	if w.Outranks != "" {
		spec.PriorityClassName = HighPriority
	}
	if w.Windows {
		spec.OS = &corev1.PodOS{Name: corev1.Windows}
	}
	if w.NodeName != "" {
		spec.NodeName = site.Name(w.NodeName)
	}
	if w.Volume != "" && w.Kind != StatefulSet {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-" + w.Name}
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	}
	if w.Volume != "" {
		spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{WorkloadLabel: w.Name}}, Spec: spec}
}

var tolerations = map[string][]corev1.Toleration{
	Unreachable:   {{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}},
	Repair:        {{Key: RepairTaint, Operator: corev1.TolerationOpExists}},
	RepairBriefly: {{Key: RepairTaint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(2))}},
	Everything:    {{Operator: corev1.TolerationOpExists}},
}

// affinity keeps a DaemonSet off retired nodes, and gives other pods their favourites.
// The weights are uneven, so that they do not cancel the scores for spreading.
func affinity(w *Workload) *corev1.Affinity {
	var a corev1.NodeAffinity
	for i, node := range w.Prefers {
		a.PreferredDuringSchedulingIgnoredDuringExecution = append(a.PreferredDuringSchedulingIgnoredDuringExecution, corev1.PreferredSchedulingTerm{
			Weight: []int32{97, 71, 53, 37, 23, 11, 5}[i],
			Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: nodeLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
			}},
		})
	}
	if w.Kind == DaemonSet {
		a.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: RetiredLabel, Operator: corev1.NodeSelectorOpDoesNotExist}},
		}}}
	} else if len(w.Prefers) == 0 {
		return nil
	}
	return &corev1.Affinity{NodeAffinity: &a}
}

func deploymentStrategy(w *Workload) appsv1.DeploymentStrategy {
	switch {
	case w.Recreate:
		return appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	case w.MaxSurge == nil && w.MaxUnavailable == nil:
		return appsv1.DeploymentStrategy{}
	}
	return appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: w.MaxSurge, MaxUnavailable: w.MaxUnavailable}}
}

func daemonSetStrategy(w *Workload) appsv1.DaemonSetUpdateStrategy {
	switch {
	case w.OnDelete:
		return appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType}
	case w.MaxSurge == nil && w.MaxUnavailable == nil:
		return appsv1.DaemonSetUpdateStrategy{}
	}
	return appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: w.MaxSurge, MaxUnavailable: w.MaxUnavailable}}
}

func statefulSetSpec(w *Workload, selector *metav1.LabelSelector, template corev1.PodTemplateSpec) appsv1.StatefulSetSpec {
	spec := appsv1.StatefulSetSpec{Replicas: new(w.Replicas), Selector: selector, Template: template}
	if w.Parallel {
		spec.PodManagementPolicy = appsv1.ParallelPodManagement
	}
	if w.OnDelete {
		spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	} else if w.Partition > 0 {
		spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(w.Partition)}
	}
	if w.Volume != "" {
		spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claimSpec(w)}}
	}
	return spec
}

func jobSpec(w *Workload, template corev1.PodTemplateSpec) batchv1.JobSpec {
	spec := batchv1.JobSpec{
		Parallelism: new(w.Replicas), Completions: w.Completions, Suspend: new(w.Suspended), Template: template,
		BackoffLimit: w.BackoffLimit, BackoffLimitPerIndex: w.PerIndexLimit, MaxFailedIndexes: w.MaxFailedIndexes,
	}
	if w.Indexed {
		spec.CompletionMode = new(batchv1.IndexedCompletion)
	}
	if w.AwaitsFailure {
		spec.PodReplacementPolicy = new(batchv1.Failed)
	}
	if w.Managed {
		spec.ManagedBy = new("example.com/batch")
	}
	stopped := &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{SIGTERM}}
	disrupted := []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}
	rule, ruled := map[string]batchv1.PodFailurePolicyRule{
		IgnoreDisruption: {Action: batchv1.PodFailurePolicyActionIgnore, OnPodConditions: disrupted},
		FailJob:          {Action: batchv1.PodFailurePolicyActionFailJob, OnExitCodes: stopped},
		FailIndex:        {Action: batchv1.PodFailurePolicyActionFailIndex, OnExitCodes: stopped},
	}[w.FailurePolicy]
	if ruled {
		spec.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{rule}}
	}
	return spec
}

// Idle returns a ReplicaSet of one pod, which stays pending at a site that has no nodes.
func (site Site) Idle(priorityClass string) *appsv1.ReplicaSet {
	set := site.Objects(&Workload{Name: "idle", Kind: ReplicaSet, Replicas: 1})[0].(*appsv1.ReplicaSet)
	set.Spec.Template.Spec.PriorityClassName = priorityClass
	return set
}
