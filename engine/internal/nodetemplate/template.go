// Package nodetemplate makes the nodes that a question adds.
package nodetemplate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Template makes new nodes like one, which may exist.
type Template struct {
	// Node is what each new node is like, but for its name and hostname.
	Node *corev1.Node
	// Daemons are the pods that each gets, before they are pinned to it.
	Daemons []workload.Pod

	ported []*corev1.Pod // those of them that take host ports, admitted
	csi    *storagev1.CSINode
	slices Slices
	next   int
}

// Model names the nodes that show what no template says. Either may be missing.
type Model struct {
	// Twin is the same machine, and so has the same devices.
	Twin string
	// Peer is set up alike, and so has the same storage drivers and daemons.
	Peer string
}

// New prepares a template. If the inventory has a node of its name, that is its model.
func New(s *cluster.Snapshot, template *corev1.Node) *Template {
	return Like(s, template, Model{template.Name, template.Name})
}

// Like is New with other models.
func Like(s *cluster.Snapshot, template *corev1.Node, model Model) *Template {
	return DaemonsOf(s, template, model).For(s, template, model)
}

// For is Like for a node that is known to get these daemons.
func (d *Daemons) For(s *cluster.Snapshot, template *corev1.Node, model Model) *Template {
	d.admit(s)
	return &Template{Node: Afresh(s, template), Daemons: d.pods, ported: d.ported, csi: cluster.Get[*storagev1.CSINode](s, "", model.Peer), slices: SlicesOf(s, model.Twin)}
}

// Afresh returns a node without what is passing, and with what every kubelet would add.
func Afresh(s *cluster.Snapshot, template *corev1.Node) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: template.Name, Labels: maps.Clone(template.Labels)}}
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, template.Name+"-new")
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(template.Spec.Taints), IsPassing)
	node.Status.Capacity, node.Status.Allocatable = template.Status.Capacity, template.Status.Allocatable
	node.Status.DeclaredFeatures = template.Status.DeclaredFeatures
	if _, stated := node.Status.Allocatable[corev1.ResourcePods]; !stated && node.Status.Allocatable != nil {
		node.Status.Allocatable = maps.Clone(node.Status.Allocatable)
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110") // the kubelet's default
	}
	_, exists := s.NodeNamed(template.Name)
	if _, stated := node.Labels[corev1.LabelOSStable]; !stated && !exists {
		node.Labels[corev1.LabelOSStable] = "linux" // most DaemonSets select it
	}
	return node
}

// IsStartup reports whether a taint is known to go once a node has started. That of not
// being ready may, or may not.
func IsStartup(taint corev1.Taint) bool {
	domain, name, _ := strings.Cut(taint.Key, "/")
	return name == "agent-not-ready" || slices.Contains([]string{"node.cloudprovider.kubernetes.io/uninitialized", "karpenter.sh/unregistered", "cni.istio.io/not-ready"}, taint.Key) ||
		slices.Contains([]string{"readiness.k8s.io", "startup-taint.cluster-autoscaler.kubernetes.io", "ignore-taint.cluster-autoscaler.kubernetes.io"}, domain)
}

// IsPassing reports whether a taint tells a node's state, and so is not on a new one.
func IsPassing(taint corev1.Taint) bool {
	return cluster.IsTransient(taint) || IsStartup(taint) || taint.Key == "DeletionCandidateOfClusterAutoscaler" ||
		strings.HasPrefix(taint.Key, "status-taint.cluster-autoscaler.kubernetes.io/")
}

// DaemonsOn returns the daemons to schedule on a node that AddNode made.
func (t *Template) DaemonsOn(node string) []workload.Pod { return workload.Pin(t.Daemons, node) }

// AddNode puts one more node in a fork, as TEMPLATE-new-0 and so on, without its daemons.
func (t *Template) AddNode(fork *cluster.Fork) (name string) {
	name = t.nextName(fork.View())
	for _, object := range t.objects(name) {
		fork.PutObject(object)
	}
	return name
}

func (t *Template) nextName(s *cluster.Snapshot) (name string) {
	for name == "" || s.Record(manifest.Key{Kind: manifest.Node, Name: name}).Data != nil {
		name = t.Node.Name + "-new-" + strconv.Itoa(t.next)
		t.next++
	}
	return name
}

// FirstName returns the name of the first node, unless that was taken.
func (t *Template) FirstName() string { return t.Node.Name + "-new-0" }

// objects returns a new node, and what comes with it.
func (t *Template) objects(name string) []manifest.Object {
	node := *t.Node
	node.Name, node.Labels = name, maps.Clone(node.Labels)
	node.Labels[corev1.LabelHostname] = name
	objects := append([]manifest.Object{&node}, t.slices.On(name)...)
	if t.csi != nil {
		objects = append(objects, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: t.csi.Annotations}, Spec: t.csi.Spec})
	}
	return objects
}

// Objects returns a node of some name, all that comes with it, and its daemons, bound.
func (t *Template) Objects(s *cluster.Snapshot, name string) []manifest.Object {
	objects := t.objects(name)
	for _, daemon := range t.Daemons {
		objects = append(objects, boundTo(admitted(s, daemon), name))
	}
	return objects
}

// AddProbe is AddNode, with the daemons that take host ports.
func (t *Template) AddProbe(fork *cluster.Fork) (name string) {
	name = t.AddNode(fork)
	for _, pod := range t.ported {
		fork.PutObject(boundTo(new(*pod), name))
	}
	return name
}

func boundTo(pod *corev1.Pod, node string) *corev1.Pod {
	pod.Name, pod.Spec.NodeName = pod.Name+"-"+node, node
	return pod
}

// Restart makes AddNode number from zero again, for another fork.
func (t *Template) Restart() { t.next = 0 }
