package scenario

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// App is a workload of the realistic cluster, or one to ask about there.
type App struct {
	Name, Namespace string
	Pool            string // empty for any node
	CPUMillis       int
	Replicas        int
	Rule            Rule
	// Urgent gives it a priority above that of all the cluster's pods.
	Urgent bool
}

// Rule is what an app's pods ask about one another.
type Rule int

// The rules.
const (
	NoRule      Rule = iota
	Spread           // evenly over zones
	Apart            // one on a node
	RatherApart      // likewise, as a preference
	ruleCount
)

// NewApp returns one that the realistic cluster lacks, for half of its nodes.
func NewApp(cpuMillis, replicas int, rule Rule) App {
	return App{Name: "new", Namespace: team(0), Pool: pools[0], CPUMillis: cpuMillis, Replicas: replicas, Rule: rule}
}

func (a App) meta() metav1.ObjectMeta {
	return meta(a.Namespace, a.Name, map[string]string{"app": a.Name, "team": a.Namespace})
}

func (a App) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: a.meta().Labels}
}

func (a App) template() corev1.PodTemplateSpec {
	spec := newPod("", a.Name, compute(a.CPUMillis, 3*a.CPUMillis)).Spec
	spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: amount(4*a.CPUMillis, "Mi")}
	if a.Pool != "" {
		spec.NodeSelector = map[string]string{poolKey: a.Pool}
	}
	if a.Urgent {
		spec.PriorityClassName = urgentClass
	}
	switch a.Rule {
	case Spread:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: zoneKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: ofApp(a.Name)},
		}
	case Apart:
		spec.Affinity = onePerHost(a.Name)
	case RatherApart:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: hostKey, LabelSelector: ofApp(a.Name)}},
		}}}
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: a.meta().Labels}, Spec: spec}
}

// Pod returns the app as one bare pod.
func (a App) Pod() *corev1.Pod { return &corev1.Pod{ObjectMeta: a.meta(), Spec: a.template().Spec} }

// Deployment returns the app as one.
func (a App) Deployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: a.meta(), Spec: appsv1.DeploymentSpec{Replicas: new(int32(a.Replicas)), Selector: a.selector(), Template: a.template()}}
}

// StatefulSet returns the app as one, with a volume for each replica.
func (a App) StatefulSet() *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: a.meta(), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(a.Replicas)), Selector: a.selector(), Template: a.template(), ServiceName: a.Name,
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claimSpec()}},
	}}
}

func claimSpec() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: new(storageClass),
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: amount(50, "Gi")}},
	}
}

// Release returns a new version of an inventory's first Deployments and StatefulSets, a fifth of them the latter.
func Release(inventory []manifest.Object, workloads int) (release []manifest.Object) {
	left := map[manifest.Kind]int{"Deployment": workloads - workloads/5, "StatefulSet": workloads / 5}
	for _, object := range inventory {
		if kind := manifest.KindOf(object); left[kind] > 0 {
			left[kind]--
			next := object.DeepCopyObject().(manifest.Object)
			next.SetUID("")
			template, _ := manifest.Template(next)
			template.Spec.Containers[0].Image += ".1"
			release = append(release, next)
		}
	}
	return release
}
