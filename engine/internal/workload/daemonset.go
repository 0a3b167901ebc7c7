package workload

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

var daemonSetKind = kind{Traits{PerNode: true, Rolls: true}, func(o manifest.Object) Controller {
	return daemonSet{templated{o}, o.(*appsv1.DaemonSet)}
}}

type daemonSet struct {
	templated
	set *appsv1.DaemonSet
}

func (d daemonSet) Sample() *corev1.Pod {
	return d.pod(map[string]string{appsv1.ControllerRevisionHashLabelKey: digest(d.set)})
}

func (d daemonSet) pod(more map[string]string) *corev1.Pod {
	pod := newPod(d.set, refTo(d.set), more)
	tolerateNodeConditions(&pod.Spec)
	return pod
}

func (d daemonSet) frozenField(before manifest.Object) words.Plain { return d.frozenSelector(before) }

func (d daemonSet) Locate(path string) string {
	if strings.Contains(path, "matchFields") {
		return "" // the controller's own doing
	}
	return d.templated.Locate(path)
}

func (d daemonSet) ReplacesPending() bool {
	return d.set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
}

func (d daemonSet) supply(*expansion) (func(int) Pod, int, error) {
	return nil, 0, words.Errorf("%s has one pod on each node, not a number of replicas", manifest.KeyOf(d.set))
}

func (daemonSet) Remedies() []Remedy {
	return []Remedy{{oldPodFirst, func(o manifest.Object) {
		o.(*appsv1.DaemonSet).Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{
			Type: appsv1.RollingUpdateDaemonSetStrategyType, RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: pods(0), MaxUnavailable: pods(1)},
		}
	}}}
}

// lacking makes a pod for each node that should have one and does not, pinned
// to that node. Whether it fits there is the scheduler's business.
func (d daemonSet) lacking(e *expansion) ([]Pod, error) {
	set := d.set
	if e.replicas != nil {
		e.note(words.Say("has one pod on each node, whatever number of replicas is asked for"))
	}
	owner, changed := refTo(e.Object), e.changed()
	m := e.members(func(pod *cluster.Shape) bool { return pod.Controller == owner })
	revision := digest(set)
	if before, stored := e.before.(*appsv1.DaemonSet); !changed {
		if !stored {
			before = set
		}
		revision = daemonRevision(e.s, before)
	}
	template := d.pod(map[string]string{appsv1.ControllerRevisionHashLabelKey: revision})

	// A selector that is not valid matches no node, and pinning would replace it:
	// either way the refusal would go unseen.
	if e.before == nil || changed {
		if refusal := admit.Pod(e.s, template).Refusal; refusal != nil && refusal.By == admit.Validation {
			return e.invent(set.Name, template, 1)
		}
	}

	lacking := daemonNodes(e.s, e.s, rules.DaemonSetProfile, template)
	for _, shape := range m.shapes {
		for n := range e.s.NodesRunning(shape) {
			lacking.Remove(n)
		}
	}
	var nodes []string
	for n := range lacking.All() {
		nodes = append(nodes, e.s.Node(n).Name)
	}
	slices.Sort(nodes)
	e.noteRunning(m.running, m.running+len(nodes), changed)

	var pods []Pod
	for _, pending := range m.pending {
		if changed {
			e.fork.DeletePod(pending.Path)
			continue
		}
		pod := e.resume(pending)
		pinned := rules.PinnedNodes(pod.Template)
		nodes = slices.DeleteFunc(nodes, func(node string) bool { return slices.Contains(pinned, node) })
		pods = append(pods, pod)
	}
	invented, err := e.invent(set.Name, template, len(nodes))
	for i := range invented {
		invented[i].Template = pinnedTo(template, nodes[i])
	}
	return append(pods, invented...), err
}

// daemonNodes returns those of some nodes that a DaemonSet's controller finds for its pod.
func daemonNodes(s, nodes *cluster.Snapshot, profile *rules.Profile, pod *corev1.Pod) cluster.NodeSet {
	if project := admit.ProjectSelector(s, pod.Namespace); project != nil && !labels.Conflicts(project, pod.Spec.NodeSelector) {
		confined := *pod
		confined.Spec.NodeSelector, pod = labels.Merge(project, pod.Spec.NodeSelector), &confined
	}
	plan := rules.Compile(nodes, profile, pod, s.ShapeOf(pod))
	defer plan.Release()
	return slices.Clone(plan.Filter("", nil))
}

// made is true of a pod of its present template.
func (d daemonSet) made(s *cluster.Snapshot, pod *cluster.Pod) bool {
	return pod.Labels[revisionLabel] == daemonRevision(s, d.set)
}

// tolerateNodeConditions adds what lets a daemon run on a node in trouble.
func tolerateNodeConditions(spec *corev1.PodSpec) {
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			t := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			spec.Tolerations = append(slices.DeleteFunc(spec.Tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&t) }), t)
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
}

func pinnedTo(template *corev1.Pod, node string) *corev1.Pod {
	pod := template.DeepCopy()
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	if pod.Spec.Affinity.NodeAffinity == nil {
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
		}}},
	}
	return pod
}

// DaemonPods returns the pods that a node would get from the DaemonSets, if it
// were added.
func DaemonPods(s *cluster.Snapshot, node *corev1.Node) (pods []*corev1.Pod) {
	for _, daemon := range DaemonsFor(s, node) {
		pod := daemon.Template
		pod.Name, pod.Spec.NodeName = daemon.Source.Name+"-"+node.Name, node.Name
		pods = append(pods, pod)
	}
	return pods
}

func checkDaemonSet(s appsv1.DaemonSetUpdateStrategy) error {
	if s.Type == appsv1.OnDeleteDaemonSetStrategyType { // alone of the three, it may keep its limits
		return nil
	}
	limits := ptr.Deref(s.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
	err := cmp.Or(checkType(string(s.Type), "OnDelete", false),
		checkLimit("maxSurge", limits.MaxSurge, true), checkLimit("maxUnavailable", limits.MaxUnavailable, true))
	switch noSurge := isZero(limits.MaxSurge, "0"); {
	case err != nil || noSurge != isZero(limits.MaxUnavailable, "1"):
		return err
	case noSurge:
		return errNoProgress
	}
	return words.Errorf("with a maxSurge, maxUnavailable must be set to 0")
}

// DaemonSpecs returns those of all the DaemonSets' templates.
func DaemonSpecs(s *cluster.Snapshot) (specs []*corev1.PodSpec) {
	for set := range cluster.List[*appsv1.DaemonSet](s, "") {
		specs = append(specs, &set.Spec.Template.Spec)
	}
	return specs
}

// DaemonsFor returns the pods that the DaemonSets would make for a node, before they are pinned to it.
func DaemonsFor(s *cluster.Snapshot, node *corev1.Node) (pods []Pod) {
	if s.Count("DaemonSet") == 0 {
		return nil
	}
	alone := new(cluster.Snapshot).Fork()
	alone.PutObject(node)
	for set := range cluster.List[*appsv1.DaemonSet](s, "") {
		pod := daemonSet{set: set}.pod(nil)
		if !daemonNodes(s, alone.View(), rules.DaemonSetProfile, pod).Empty() {
			pods = append(pods, Pod{Source: manifest.KeyOf(set), Template: pod})
		}
	}
	return pods
}

// Pin names some daemons after a node, and ties them to it.
func Pin(daemons []Pod, node string) []Pod {
	pinned := make([]Pod, len(daemons))
	for i, d := range daemons {
		pinned[i] = Pod{Name: d.Source.Name + "-" + node, Source: d.Source, Template: pinnedTo(d.Template, node)}
	}
	return pinned
}

// IsDaemon reports whether a pod is one that a controller makes for each node.
func IsDaemon(pod *cluster.Shape) bool { return kinds[pod.Controller.Kind].PerNode }
