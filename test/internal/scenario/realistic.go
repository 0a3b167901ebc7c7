package scenario

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/manifest"
)

// Realistic names the scenario that has what real clusters have. A node has 32 labels and
// about 20 pods: 8 of DaemonSets, 7 of Deployments, 3 of StatefulSets, each with labels of its
// own and a zonal volume, and 2 of indexed Jobs. One Deployment in 50 has a pod that fits nowhere.
const Realistic = "realistic"

const (
	driver            = "ebs.csi.aws.com"
	storageClass      = "gp3"
	urgentClass       = "urgent"
	nodesPerNamespace = 12
	featureLabels     = 26
	templateHash      = "5d8f"
)

var (
	pools   = []string{"general", "general", "memory", "batch"}
	daemons = []string{"cni", "proxy", "csi", "logs", "metrics", "dns", "security", "mesh"}
)

// realistic gathers that scenario's objects.
type realistic struct {
	*rand.Rand
	objects    []manifest.Object
	nodes      []string
	namespaces []string
	places     map[place][]string // nodes, in the order of their turns
}

type place struct{ pool, zone string }

func newRealistic(random *rand.Rand, o Options) (*Scenario, error) {
	if least := len(pools) * zoneCount; o.Nodes < least {
		return nil, fmt.Errorf("it takes %d nodes to have each pool in each zone", least)
	}
	r := &realistic{Rand: random, places: map[place][]string{}}
	r.add(&storagev1.StorageClass{ObjectMeta: meta("", storageClass, nil), Provisioner: driver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)},
		&schedulingv1.PriorityClass{ObjectMeta: meta("", urgentClass, nil), Value: 1000},
		&corev1.Namespace{ObjectMeta: meta("", metav1.NamespaceSystem, nil)})
	for i := range o.Nodes / nodesPerNamespace {
		if r.namespaces = append(r.namespaces, team(i)); o.OneNamespace {
			r.namespaces[i] = team(0)
		}
		r.add(&corev1.Namespace{ObjectMeta: meta("", team(i), nil)})
	}
	r.addNodes(o.Nodes)
	r.addDaemons()
	r.addWorkloads(7*o.Nodes, "web", []int{1, 2, 2, 3, 3, 6, 12, 30}, []Rule{NoRule, NoRule, Spread, RatherApart}, r.addDeployment)
	r.addWorkloads(3*o.Nodes, "db", []int{3, 3, 5, 9}, []Rule{Apart, Spread}, r.addStatefulSet)
	r.addWorkloads(2*o.Nodes, "job", []int{1, 1, 4, 16}, []Rule{NoRule}, r.addJob)

	s := &Scenario{Inventory: r.objects}
	for i := range o.Pods {
		a := App{Name: newName(i), Namespace: pick(random, r.namespaces), Pool: pools[1+i%3], CPUMillis: 100 + i/3, Rule: Rule(random.IntN(int(ruleCount)))}
		s.Workload = append(s.Workload, a.Pod())
	}
	return s, nil
}

func team(i int) string { return fmt.Sprint("team-", i) }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func meta(namespace, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}
}

func with(labels map[string]string, pairs ...string) map[string]string {
	labels = maps.Clone(labels)
	for i := 0; i < len(pairs); i += 2 {
		labels[pairs[i]] = pairs[i+1]
	}
	return labels
}

// add gives objects the uid that shows an API server to have made them.
func (r *realistic) add(objects ...manifest.Object) {
	for _, object := range objects {
		object.SetUID(types.UID(manifest.KeyOf(object).String()))
	}
	r.objects = append(r.objects, objects...)
}

func (r *realistic) addNodes(count int) {
	for i := range count {
		name, at := fmt.Sprint("node-", i), place{pools[i/zoneCount%len(pools)], zone(i)}
		labels := map[string]string{
			zoneKey: at.zone, poolKey: at.pool, corev1.LabelOSStable: "linux",
			"example.com/instance": fmt.Sprintf("i-%08x", i), "example.com/rack": fmt.Sprint("rack-", i/40),
		}
		for k := range featureLabels {
			labels[fmt.Sprint("example.com/feature-", k)] = fmt.Sprint("v", r.IntN(k+1))
		}
		memoryGiB := 64
		if at.pool == "memory" {
			memoryGiB *= 2
		}
		attaches := storagev1.CSINodeDriver{Name: driver, NodeID: name, TopologyKeys: []string{zoneKey}, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(25))}}
		r.add(newNode(name, labels, compute(16_000, memoryGiB<<10)),
			&storagev1.CSINode{ObjectMeta: meta("", name, nil), Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{attaches}}})
		r.nodes = append(r.nodes, name)
	}
	for _, i := range r.Perm(count) {
		at := place{pools[i/zoneCount%len(pools)], zone(i)}
		r.places[at] = append(r.places[at], r.nodes[i])
	}
}

// nextNode keeps nodes evenly loaded.
func (r *realistic) nextNode(at place) string {
	turns := r.places[at]
	r.places[at] = append(turns[1:], turns[0])
	return turns[0]
}

func ownedBy(owner manifest.Object) []metav1.OwnerReference {
	kind := manifest.KindOf(owner)
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind.Resource().GroupVersion().WithKind(kind.Name()))}
}

// addPod adds a pod that runs on a node or, if that is empty, is pending.
func (r *realistic) addPod(owner manifest.Object, suffix string, labels map[string]string, spec corev1.PodSpec, node string) {
	pod := &corev1.Pod{ObjectMeta: meta(owner.GetNamespace(), owner.GetName()+"-"+suffix, labels), Spec: spec}
	pod.OwnerReferences, pod.Spec.NodeName = ownedBy(owner), node
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: corev1.PodQOSBurstable}
	if node != "" {
		pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	r.add(pod)
}

func (r *realistic) addDaemons() {
	for _, name := range daemons {
		a := App{Name: name, Namespace: metav1.NamespaceSystem, CPUMillis: 50}
		set := &appsv1.DaemonSet{ObjectMeta: a.meta(), Spec: appsv1.DaemonSetSpec{Selector: a.selector(), Template: a.template()}}
		set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		r.add(set)
		for _, node := range r.nodes {
			spec := set.Spec.Template.Spec
			spec.Affinity = onlyOn(corev1.NodeSelectorTerm{MatchFields: labelIn(metav1.ObjectNameField, node).MatchExpressions})
			r.addPod(set, node, set.Labels, spec, node)
		}
	}
}

// addWorkloads adds apps until they have so many pods. add is given the place of each replica.
func (r *realistic) addWorkloads(pods int, prefix string, sizes []int, rules []Rule, add func(serial int, a App, places []place)) {
	for serial := 0; pods > 0; serial++ {
		a := App{
			Name: fmt.Sprint(prefix, "-", serial), Namespace: pick(r.Rand, r.namespaces), Pool: pick(r.Rand, pools),
			CPUMillis: 100 + r.IntN(1400), Rule: pick(r.Rand, rules),
		}
		a.Replicas = min(pick(r.Rand, sizes), len(r.places[place{a.Pool, zone(zoneCount - 1)}]))
		places, first := make([]place, a.Replicas), r.IntN(zoneCount)
		for i := range places {
			places[i] = place{a.Pool, zone(first + i)}
		}
		add(serial, a, places)
		pods -= a.Replicas
	}
}

func (r *realistic) addService(a App, guarded bool) {
	r.add(&corev1.Service{ObjectMeta: a.meta(), Spec: corev1.ServiceSpec{
		Selector: ofApp(a.Name).MatchLabels, ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: 80}},
	}})
	if guarded && a.Replicas > 2 {
		r.add(&policyv1.PodDisruptionBudget{ObjectMeta: a.meta(), Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: ofApp(a.Name), MaxUnavailable: new(intstr.FromString("34%")),
		}})
	}
}

func (r *realistic) addDeployment(serial int, a App, places []place) {
	d, stuck := a.Deployment(), serial%50 == 49
	template := d.Spec.Template
	if stuck {
		template.Spec.NodeSelector["example.com/feature-1"] = "retired"
	}
	template.Labels = with(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey, templateHash)
	set := &appsv1.ReplicaSet{ObjectMeta: meta(a.Namespace, a.Name+"-"+templateHash, template.Labels), Spec: appsv1.ReplicaSetSpec{
		Replicas: d.Spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template,
	}}
	r.add(d, set)
	set.OwnerReferences = ownedBy(d)
	r.addService(a, !stuck)
	for i, at := range places {
		node := ""
		if i > 0 || !stuck {
			node = r.nextNode(at)
		}
		r.addPod(set, strconv.Itoa(i), template.Labels, template.Spec, node)
	}
}

func (r *realistic) addStatefulSet(_ int, a App, places []place) {
	set := a.StatefulSet()
	r.add(set)
	r.addService(a, true)
	for i, at := range places {
		index := strconv.Itoa(i)
		name, spec := a.Name+"-"+index, set.Spec.Template.Spec
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta(a.Namespace, "data-"+name, nil), Spec: claimSpec()}
		size := claim.Spec.Resources.Requests
		volume := &corev1.PersistentVolume{ObjectMeta: meta("", "pv-"+claim.Name, nil), Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}}
		volume.Spec = corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, StorageClassName: storageClass, Capacity: size,
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: volume.Name}},
			ClaimRef:               &corev1.ObjectReference{Namespace: a.Namespace, Name: claim.Name},
			NodeAffinity:           &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{labelIn(zoneKey, at.zone)}}},
		}
		claim.Spec.VolumeName, claim.Status = volume.Name, corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: size}
		claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
		r.add(volume, claim)
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}}}
		r.addPod(set, index, with(set.Labels, appsv1.StatefulSetPodNameLabel, name, appsv1.PodIndexLabel, index), spec, r.nextNode(at))
	}
}

func (r *realistic) addJob(_ int, a App, places []place) {
	count := new(int32(a.Replicas))
	job := &batchv1.Job{ObjectMeta: a.meta(), Spec: batchv1.JobSpec{
		ManualSelector: new(true), Selector: a.selector(), Template: a.template(), Parallelism: count, Completions: count, CompletionMode: new(batchv1.IndexedCompletion),
	}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	r.add(job)
	for i, at := range places {
		index := strconv.Itoa(i)
		r.addPod(job, index, with(job.Labels, batchv1.JobNameLabel, a.Name, batchv1.JobCompletionIndexAnnotation, index), job.Spec.Template.Spec, r.nextNode(at))
	}
}
