package admit

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Annotations of a namespace. OpenShift always heeds its own; the others need a plugin
// that only some API servers run.
const (
	projectSelector      = "openshift.io/node-selector"
	namespaceSelector    = "scheduler.alpha.kubernetes.io/node-selector"
	defaultTolerations   = "scheduler.alpha.kubernetes.io/defaultTolerations"
	permittedTolerations = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"
)

func annotationOf(namespace *corev1.Namespace, key string) string {
	if namespace != nil {
		return namespace.Annotations[key]
	}
	return ""
}

// ProjectSelector returns the labels of the nodes to which OpenShift confines a namespace.
// Its DaemonSets make no pods for other nodes.
func ProjectSelector(s *cluster.Snapshot, namespace string) map[string]string {
	if text := annotationOf(cluster.Get[*corev1.Namespace](s, "", namespace), projectSelector); text != "" {
		selector, _ := labels.ConvertSelectorToLabelsMap(text) // admission refuses every pod for a bad one
		return selector
	}
	return nil
}

func (a *admission) selectAsNamespace() error {
	for _, key := range [...]string{projectSelector, namespaceSelector} {
		text := annotationOf(a.namespace, key)
		if text == "" {
			continue
		}
		selector, err := labels.ConvertSelectorToLabelsMap(text)
		if err != nil {
			return words.Errorf("the namespace's annotation %s is not a list of labels", words.Key(key))
		}
		heeded := func(pod *corev1.Pod) bool { return selector.AsSelector().Matches(labels.Set(pod.Spec.NodeSelector)) }
		if heeded(a.Pod) || key == namespaceSelector && a.doubtUnlessSeen(key, heeded) == contradicted {
			continue
		}
		if labels.Conflicts(selector, a.Pod.Spec.NodeSelector) {
			whose := map[string]words.Plain{projectSelector: "project", namespaceSelector: "namespace"}[key]
			return words.Errorf("pod node label selector conflicts with its %s node label selector", whose)
		}
		for _, label := range slices.Sorted(maps.Keys(selector)) {
			if _, has := a.Pod.Spec.NodeSelector[label]; !has {
				a.Pod.Spec.NodeSelector = labels.Merge(a.Pod.Spec.NodeSelector, labels.Set{label: selector[label]})
				a.inject("spec.nodeSelector["+label+"]", words.Say("%s", words.ValueOf(label, selector[label])))
				a.warn(words.Say("its namespace's annotation %s adds the node selector %s", words.Key(key), words.Label(label, selector[label])))
			}
		}
	}
	return nil
}

func (a *admission) warn(text words.Text) { a.Warnings = append(a.Warnings, text) }

func (a *admission) tolerateAsNamespace() error {
	read := func(key string) []corev1.Toleration {
		text := annotationOf(a.namespace, key)
		if text == "" {
			return nil
		}
		var list []corev1.Toleration
		if json.Unmarshal([]byte(text), &list) != nil {
			a.doubtUnlessSeen(key, func(*corev1.Pod) bool { return false })
			return nil
		}
		return list
	}
	covered := func(list []corev1.Toleration, t corev1.Toleration) bool {
		return slices.ContainsFunc(list, func(wide corev1.Toleration) bool {
			return (wide.Key == t.Key || wide.Key == "") && (wide.Effect == t.Effect || wide.Effect == "") &&
				(wide.Operator == corev1.TolerationOpExists || t.Operator != corev1.TolerationOpExists && wide.Value == t.Value) &&
				(wide.TolerationSeconds == nil || t.TolerationSeconds != nil && *t.TolerationSeconds <= *wide.TolerationSeconds)
		})
	}
	defaults := read(defaultTolerations)
	hasAll := func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(defaults, func(t corev1.Toleration) bool { return !covered(pod.Spec.Tolerations, t) })
	}
	if !hasAll(a.Pod) && a.doubtUnlessSeen(defaultTolerations, hasAll) != contradicted {
		for _, t := range defaults {
			if !covered(a.Pod.Spec.Tolerations, t) {
				a.tolerate(t)
			}
		}
	}
	permitted := read(permittedTolerations)
	if len(permitted) > 0 && slices.ContainsFunc(a.Pod.Spec.Tolerations, func(t corev1.Toleration) bool { return !covered(permitted, t) }) {
		a.doubtUnlessSeen(permittedTolerations, func(*corev1.Pod) bool { return false })
	}
	return nil
}

type sighting int

const (
	unseen sighting = iota
	confirmed
	contradicted
)

// doubtUnlessSeen lists an annotation as a gap unless the namespace's newest pod shows
// that the API server heeds it.
func (a *admission) doubtUnlessSeen(key string, heeded func(live *corev1.Pod) bool) sighting {
	seen := unseen
	if pod := newestPod(a.s.Observed(), a.Pod.Namespace, func(*cluster.Shape) bool { return true }); pod != nil {
		seen = contradicted
		if heeded(pod.Object()) {
			return confirmed
		}
	}
	if !slices.ContainsFunc(a.Gaps, func(gap verdict.Gap) bool { return gap.Names[0].Text == key }) {
		a.note(verdict.NamespaceDefaults, "namespace annotation", words.Key(key))
	}
	return seen
}

// newestPod looks among the first few of a namespace's shapes that are wanted, and returns
// the real pod that started last, or nil.
func newestPod(s *cluster.Snapshot, namespace string, wanted func(*cluster.Shape) bool) (newest *cluster.Pod) {
	budget := 64
	for _, shape := range s.ShapesIn(namespace) {
		if !wanted(shape) {
			continue
		}
		for n := range s.NodesRunning(shape) {
			for _, pod := range s.Node(n).Pods {
				if shape.Has(pod) && (newest == nil || cmp.Or(cmp.Compare(pod.Started, newest.Started), cluster.ByPath(pod, newest)) > 0) && pod.Real() {
					newest = pod
				}
			}
		}
		if budget--; budget == 0 {
			break
		}
	}
	return newest
}

// checkServiceAccount goes by the inventory only if that has the namespace's accounts, of
// which one is always called default.
func (a *admission) checkServiceAccount() error {
	name := cmp.Or(a.Pod.Spec.ServiceAccountName, a.Pod.Spec.DeprecatedServiceAccount, "default")
	has := func(name string) bool {
		return a.s.Record(manifest.Key{Kind: "ServiceAccount", Namespace: a.Pod.Namespace, Name: name}).Data != nil
	}
	if name == "default" || has(name) || !has("default") {
		return nil
	}
	return words.Errorf("error looking up service account %s/%s: serviceaccount %q not found", words.Namespace(a.Pod.Namespace), words.Name(name), words.Name(name))
}

// notePlatform lists what a managed control plane enforces and its API does not show.
func (a *admission) notePlatform() {
	const gkeLabel = "cloud.google.com/gke-nodepool"
	class := a.Pod.Spec.PriorityClassName
	if _, critical := builtInPriorities[class]; !critical || a.Pod.Namespace == metav1.NamespaceSystem || a.s.Topology(gkeLabel).Size() == 0 {
		return
	}
	for quota := range cluster.List[*corev1.ResourceQuota](a.s, a.Pod.Namespace) {
		for _, scope := range ptr.Deref(quota.Spec.ScopeSelector, corev1.ScopeSelector{}).MatchExpressions {
			if scope.ScopeName == corev1.ResourceQuotaScopePriorityClass && selects(scope, class) {
				return
			}
		}
	}
	if newestPod(a.s.Observed(), a.Pod.Namespace, func(shape *cluster.Shape) bool { return shape.PriorityClass == class }) == nil {
		text := words.Say("GKE's refusal of pods of the priority class %s in a namespace that has no ResourceQuota with that scope", words.Plain(class))
		a.Gaps = append(a.Gaps, verdict.Gap{Kind: verdict.Platform, Text: text, Names: []words.Word{words.Name(class)}})
	}
}
