package fixes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
)

// These edits have a node do what it is there for.

func (at site) uncordon() *edit {
	name := at.node.Name
	if at.search.takenAway(name) {
		return nil
	}
	e := onCluster(Uncordon, "uncordon", 1.5, words.Say("uncordon %s", words.Node(name)), mutate("", name, func(node *corev1.Node) {
		node.Spec.Unschedulable = false
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
	})).by("uncordon", name)
	if slices.ContainsFunc(at.node.Pods, func(pod *cluster.Pod) bool { return pod.Terminating }) {
		return e.costs(Need, words.Say("it undoes the drain that seems to be under way")).ifAllElseFails()
	}
	return e.costs(Little, words.Say("any work that the node was cordoned for must be over"))
}

// revive is for a node that is unwell or not yet ready. An autoscaler that removes one means it.
func (at site) revive() *edit {
	name := at.node.Name
	if at.search.takenAway(name) || slices.ContainsFunc(at.node.Taints, cluster.IsLeaving) {
		return nil
	}
	unwell := func(t corev1.Taint) bool { return cluster.IsTransient(t) && t.Key != corev1.TaintNodeUnschedulable }
	first := at.node.Taints[slices.IndexFunc(at.node.Taints, unwell)]
	e := onCluster(RepairNode, "revive", 2, words.Say("mend %s, so that it loses the taint %s", words.Node(name), words.Key(first.Key)),
		mutate("", name, func(node *corev1.Node) { node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, unwell) }),
	).costs(Little, words.Say("work on the node, whose conditions and events say what is wrong"))
	e.desperate = at.othersAreUp
	return e
}

// advertise is for a node whose labels or taints show that it has a device, which it does not offer.
func (at site) advertise(request rules.Request) *edit {
	name, node := request.Name, cluster.Get[*corev1.Node](at.View, "", at.node.Name)
	if !cluster.IsExtended(name) || request.Allocatable(at.id) > 0 {
		return nil
	}
	_, equipped := node.Status.Allocatable[name]
	for key, value := range node.Labels {
		hints := strings.HasPrefix(key, string(name)) || strings.HasSuffix(string(name), "/gpu") && strings.Contains(key, "accelerator")
		equipped = equipped || hints && value != "false"
	}
	if !equipped && !at.node.Tainted(string(name)) {
		return nil
	}
	description := words.Say("get the device plugin on %s to advertise %s", words.Node(node.Name), words.Resource(name))
	return onCluster(RepairNode, "advertise "+string(name), 2, description,
		mutate("", node.Name, func(node *corev1.Node) { setQuantity(&node.Status.Allocatable, name, *request.Quantity()) }),
	).costs(Little, words.Say("work on the node, which seems to have the device"))
}

// admitMorePods is for a node that has as many pods as its kubelet allows.
func (at site) admitMorePods(request rules.Request) *edit {
	if request.Name != corev1.ResourcePods {
		return nil
	}
	name, most := at.node.Name, request.With(request.Allocatable(at.id)-request.Free(at.id)+request.Value)
	description := words.Say("raise maxPods of the kubelet of %s to at least %d", words.Node(name), most.Value)
	return onCluster(RepairNode, "maxPods", 3, description,
		mutate("", name, func(node *corev1.Node) { setQuantity(&node.Status.Allocatable, request.Name, *most.Quantity()) }),
	).costs(Margin, words.Say("a restart of that kubelet, and the network must have an address for each pod")).ifAllElseFails()
}

func (at site) upgradeKubelet(feature rules.Feature) *edit {
	description := words.Say("upgrade or configure the kubelet of %s to declare %s", words.Node(at.node.Name), words.Plain(feature.Name))
	return onCluster(RepairNode, "feature "+feature.Name, 3, description, mutate("", at.node.Name, func(node *corev1.Node) {
		node.Status.DeclaredFeatures = slices.Sorted(slices.Values(append(node.Status.DeclaredFeatures, feature.Name)))
	})).costs(Little, words.Say("a restart of that kubelet"))
}
