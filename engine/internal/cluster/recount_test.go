package cluster

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berthproject/berth/engine/manifest"
)

// facts is what indexes say, by name and not by slot: "label zone v1 node-3" is 1.
type facts map[string]int64

func (f facts) add(amount int64, words ...any) {
	if amount != 0 {
		f[fmt.Sprintln(words...)] += amount
	}
}

func (f facts) note(words ...any) { f[fmt.Sprintln(words...)] = 1 }

// recount works out the facts with plain loops over the objects.
func recount(objects inventory) facts {
	f := facts{}
	for key, object := range objects {
		f.note("object", key)
		switch o := object.(type) {
		case *corev1.Node:
			f.recountNode(o)
		case *corev1.Pod:
			f.recountPod(o)
			f.recountSelections(o, objects)
		case *storagev1.CSINode:
			f.note("slot", o.Name)
			f.note("csi", o.Name)
		case *storagev1.VolumeAttachment:
			f.note("slot", o.Spec.NodeName)
			f.add(1, "attached", o.Name, o.Spec.NodeName)
		}
	}
	return f
}

func amounts(list corev1.ResourceList) map[corev1.ResourceName]int64 {
	values := map[corev1.ResourceName]int64{}
	for name, quantity := range list {
		if values[name] = quantity.Value(); name == corev1.ResourceCPU {
			values[name] *= 1000
		}
	}
	return values
}

func (f facts) recountNode(node *corev1.Node) {
	f.note("slot", node.Name)
	f.note("present", node.Name)
	f.note("node", node.Name, node.Labels, node.Spec.Taints)
	if node.Spec.Unschedulable {
		f.note("cordoned", node.Name)
	}
	for name, value := range amounts(node.Status.Allocatable) {
		f.add(value, "allocatable", name, node.Name)
	}
	for key, value := range node.Labels {
		f.note("has", key, node.Name)
		f.note("label", key, value, node.Name)
		f.note("domain", key, value, node.Name)
	}
	for _, taint := range node.Spec.Taints {
		f.note("taint", taint, node.Name)
	}
	for _, image := range node.Status.Images {
		for _, name := range image.Names {
			f.note("image", name, image.SizeBytes, node.Name)
		}
	}
	for _, feature := range node.Status.DeclaredFeatures {
		f.note("feature", feature, node.Name)
	}
}

func (f facts) recountPod(pod *corev1.Pod) {
	path, node, container := pod.Namespace+"/"+pod.Name, pod.Spec.NodeName, pod.Spec.Containers[0]
	f.add(1, "in", pod.Namespace)
	for _, port := range container.Ports {
		f.add(1, "port", port.HostPort)
	}
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			f.add(1, "claim", pod.Namespace+"/"+claim.ClaimName)
		} else {
			f.add(1, "disk")
		}
	}
	for _, owner := range pod.OwnerReferences {
		f.add(1, "owned", pod.Namespace+"/"+owner.Kind+"/"+owner.Name)
	}
	if pod.DeletionTimestamp != nil {
		f.note("ending", node, path)
	}
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		f.note("ending", node, path)
	case node == "":
		f.note("pending", path)
		if pod.Status.NominatedNodeName != "" {
			f.note("nominated", path, pod.Status.NominatedNodeName)
		}
	default:
		f.note("slot", node)
		f.add(1, "runs", path, node)
		f.add(1, "seats", pod.Namespace, pod.Labels, node)
		f.add(1, "family seats", pod.Namespace, CommonLabels(pod.Labels), node)
		f.add(1, "priority", *pod.Spec.Priority)
		f.add(int64(len(pod.Spec.Volumes)), "volumes", node)
		f.add(1, "requested", corev1.ResourcePods, node)
		requests := amounts(container.Resources.Requests)
		for name, value := range requests {
			f.add(value, "requested", name, node)
		}
		for name, value := range map[corev1.ResourceName]int64{corev1.ResourceCPU: 100, corev1.ResourceMemory: 200 << 20} {
			if requests[name] != 0 {
				value = requests[name]
			}
			f.add(value, "assumed", name, node)
		}
	}
}

// recountSelections finds what selects a pod, with apimachinery's selectors.
func (f facts) recountSelections(pod *corev1.Pod, objects inventory) {
	selects := func(from *metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(from)
		return err == nil && selector.Matches(labels.Set(pod.Labels))
	}
	for i, selector := range selectors {
		if selects(selector) {
			f.add(1, "found", i, pod.Namespace)
			f.add(1, "found", i, "")
		}
	}
	guarded := false
	for key, object := range objects {
		if key.Namespace != pod.Namespace {
			continue
		}
		switch o := object.(type) {
		case *policyv1.PodDisruptionBudget:
			if selects(o.Spec.Selector) {
				f.add(1, "guards", o.Name, pod.Namespace+"/"+pod.Name)
				// These selectors demand a label, and name none of a pod's own.
				guarded = guarded || o.Status.DisruptionsAllowed == 0 && slices.ContainsFunc([]int{2, 5, 6}, func(i int) bool {
					return selectors[i].String() == o.Spec.Selector.String()
				})
			}
		case *corev1.Service:
			if len(o.Spec.Selector) > 0 && selects(&metav1.LabelSelector{MatchLabels: o.Spec.Selector}) {
				f.add(1, "serves", o.Name, pod.Namespace+"/"+pod.Name)
			}
		case *corev1.Pod:
			if a := o.Spec.Affinity; a != nil && selects(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector) {
				f.add(1, "shunned", pod.Namespace+"/"+pod.Name)
			}
		}
	}
	if requests := amounts(pod.Spec.Containers[0].Resources.Requests); guarded && pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded {
		f.add(requests[corev1.ResourceCPU], "guarded cpu", pod.Spec.NodeName)
		f.add(requests[corev1.ResourceMemory], "guarded memory", pod.Spec.NodeName)
	}
}

// readIndexes gets the same facts from a snapshot.
func readIndexes(s *Snapshot) facts {
	f := facts{}
	for _, kind := range manifest.Kinds() {
		for record := range s.Records(kind, "") {
			f.note("object", record.Key)
		}
	}
	f.readSlots(s)
	f.readPostings(s)
	f.readPods(s)
	f.readShapes(s)
	return f
}

// nameAt also names a free slot, so that whatever is left in one shows.
func nameAt(s *Snapshot, n NodeID) string {
	if node := s.Node(n); node != nil {
		return node.Name
	}
	return fmt.Sprint("free slot ", n)
}

func (f facts) readSlots(s *Snapshot) {
	for n := range NodeID(s.idPool.next) {
		name := nameAt(s, n)
		for resource, columns := range s.resources.All() {
			f.add(columns.Allocatable.Get(int(n)), "allocatable", resource, name)
			f.add(columns.Requested.Get(int(n)), "requested", resource, name)
			f.add(columns.Assumed.Get(int(n)), "assumed", resource, name)
		}
		node := s.Node(n)
		if node == nil {
			continue
		}
		f.add(1, "slot", name)
		f.add(int64(node.Volumes), "volumes", name)
		f.add(node.Guarded.CPU, "guarded cpu", name)
		f.add(node.Guarded.Memory, "guarded memory", name)
		if named, exists := s.NodeNamed(name); exists && named == n || node.Labels != nil || node.Taints != nil {
			f.note("node", name, node.Labels, node.Taints)
		}
		if node.CSI != nil {
			f.note("csi", name)
		}
		for _, attachment := range node.Attachments {
			f.add(1, "attached", attachment.Name, name)
		}
		for _, pod := range node.Pods {
			if on, _ := s.NodeOf(pod); on == n {
				f.add(1, "runs", pod.Path, name)
			}
		}
	}
}

func (f facts) readPostings(s *Snapshot) {
	each := func(posting Posting, words ...any) {
		set := s.NewSet()
		posting.AddTo(set)
		for n := range set.All() {
			f.note(append(slices.Clip(words), nameAt(s, n))...)
		}
	}
	each(s.Nodes(), "present")
	each(s.Cordoned(), "cordoned")
	for key, topology := range s.labels.All() {
		each(topology.Nodes, "has", key)
		values := make([]string, topology.Limit())
		for value, domain := range topology.Domains() {
			each(topology.Members(domain), "label", key, value)
			values[domain] = value
		}
		for n := range NodeID(s.idPool.next) {
			if domain := topology.Of(n); domain != NoDomain {
				f.note("domain", key, values[domain], nameAt(s, n))
			}
		}
	}
	for _, tainted := range s.Taints() {
		each(tainted.Nodes, "taint", tainted.Taint)
	}
	for name := range s.images.All() {
		for size, nodes := range s.Image(name) {
			each(nodes, "image", name, size)
		}
	}
	for feature, nodes := range s.features.All() {
		each(nodes, "feature", feature)
	}
}

func (f facts) readPods(s *Snapshot) {
	for path := range s.Pending("") {
		f.note("pending", path)
	}
	for path, pod := range s.Nominated() {
		f.note("nominated", path, pod.Nominated)
	}
	for priority, count := range s.priorities.All() {
		f.add(int64(count), "priority", priority)
	}
	for _, pod := range s.Ending("") {
		f.note("ending", pod.Node, pod.Path)
	}
	for path, pod := range s.pods.All() {
		for _, budget := range s.BudgetsSelecting(pod.Shape) {
			f.add(1, "guards", budget.Name, path)
		}
		for service := range s.ServicesSelecting(pod.Shape) {
			f.add(1, "serves", service.Name, path)
		}
		for term := range s.TermsSelecting(pod.Shape) {
			f.add(s.Replicas(term.Owner), "shunned", path)
		}
	}
}

func (f facts) readShapes(s *Snapshot) {
	each := func(shapes iter.Seq2[string, *Shape], words ...any) {
		for _, shape := range shapes {
			f.add(s.Replicas(shape), words...)
		}
	}
	each(s.ShapesWithDisks(), "disk")
	for namespace, shapes := range s.byNamespace.All() {
		each(s.listed(shapes), "in", namespace)
	}
	for owner, shapes := range s.byOwner.All() {
		each(s.listed(shapes), "owned", owner)
	}
	for port, shapes := range s.byPort.All() {
		each(s.listed(shapes), "port", port)
	}
	for key, shape := range s.byClaim.All() {
		claim, _, _ := strings.Cut(key, " ")
		f.add(s.Replicas(shape), "claim", claim)
	}
	var groups []*group
	for _, group := range s.groups.All() {
		if groups = append(groups, group); group.ending != nil {
			groups = append(groups, group.ending)
		}
	}
	for _, group := range groups {
		for n, count := range s.NodesRunning(group.shape) {
			f.add(int64(count), "family seats", group.shape.Namespace, group.shape.Labels, nameAt(s, n))
		}
		for shape := range s.Apart(group.shape) {
			for n, count := range s.NodesRunning(shape) {
				f.add(int64(count), "seats", shape.Namespace, shape.Labels, nameAt(s, n))
			}
		}
	}
	for i, selector := range selectors {
		for _, namespace := range []string{"", "ns0", "ns1"} {
			for shape := range s.Find(new(NewQuery(SelectorOf(selector), namespace))) {
				f.add(s.Replicas(shape), "found", i, namespace)
			}
		}
	}
}
