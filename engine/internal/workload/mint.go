package workload

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/manifest"
)

// Passing reports whether a taint says that a node is unwell or leaving, rather
// than what it is for.
func Passing(taint corev1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || strings.HasPrefix(taint.Key, "node.cloudprovider.kubernetes.io/") ||
		taint.Key == "ToBeDeletedByClusterAutoscaler" || taint.Key == "karpenter.sh/disrupted"
}

// Mint makes new nodes from a template, which may be an existing node.
type Mint struct {
	// Node is what each new node is like, but for its name and hostname.
	Node *corev1.Node
	// Daemons are the pods that each gets, before they are pinned to it.
	Daemons []Pod

	csi  *storagev1.CSINode
	next int
}

// NewMint prepares a template. Of an existing node it leaves out what is passing,
// and copies the daemons whose DaemonSets the inventory lacks.
func NewMint(s *cluster.Snapshot, template *corev1.Node) *Mint {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: template.Name, Labels: maps.Clone(template.Labels)}}
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, template.Name+"-new")
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(template.Spec.Taints), Passing)
	node.Status.Allocatable, node.Status.DeclaredFeatures = maps.Clone(template.Status.Allocatable), template.Status.DeclaredFeatures
	if _, stated := node.Status.Allocatable[corev1.ResourcePods]; !stated && node.Status.Allocatable != nil {
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110") // the kubelet's default
	}
	n, exists := s.NodeNamed(template.Name)
	if _, stated := node.Labels[corev1.LabelOSStable]; !stated && !exists {
		node.Labels[corev1.LabelOSStable] = "linux" // every kubelet sets it, and most DaemonSets select it
	}
	m := &Mint{Node: node, Daemons: daemonsFor(s, node), csi: cluster.Get[*storagev1.CSINode](s, "", template.Name)}
	if exists {
		for _, pod := range s.Node(n).Pods {
			owner := manifest.Key{Kind: "DaemonSet", Namespace: pod.Namespace, Name: pod.Controller.Name}
			if pod.Controller.Kind == "DaemonSet" && !pod.Terminating && s.Record(owner).Data == nil {
				m.Daemons = append(m.Daemons, Pod{Source: owner, Template: afresh(s.Object(pod.Key()).(*corev1.Pod))})
			}
		}
		slices.SortFunc(m.Daemons, func(a, b Pod) int { return strings.Compare(a.Source.String(), b.Source.String()) })
	}
	return m
}

// Add puts one more node in a fork, as TEMPLATE-new-0 and so on, and returns its
// name and the daemons to schedule.
func (m *Mint) Add(fork *cluster.Fork) (name string, daemons []Pod) {
	name = m.AddNode(fork)
	return name, m.DaemonsOn(name)
}

// DaemonsOn returns the daemons to schedule on a node that AddNode made.
func (m *Mint) DaemonsOn(node string) []Pod { return pin(m.Daemons, node) }

// AddNode is Add without the daemons.
func (m *Mint) AddNode(fork *cluster.Fork) (name string) {
	for name == "" || fork.View().Record(manifest.Key{Kind: manifest.Node, Name: name}).Data != nil {
		name = m.Node.Name + "-new-" + strconv.Itoa(m.next)
		m.next++
	}
	node := *m.Node
	node.Name, node.Labels = name, maps.Clone(node.Labels)
	node.Labels[corev1.LabelHostname] = name
	fork.PutObject(&node)
	if m.csi != nil {
		fork.PutObject(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: m.csi.Annotations}, Spec: m.csi.Spec})
	}
	return name
}

// Restart makes Add number from zero again, for another fork.
func (m *Mint) Restart() { m.next = 0 }

// Daemons returns the pods that the DaemonSets would make for a node.
func Daemons(s *cluster.Snapshot, node *corev1.Node) []Pod {
	return pin(daemonsFor(s, node), node.Name)
}

func daemonsFor(s *cluster.Snapshot, node *corev1.Node) (pods []Pod) {
	if s.Count("DaemonSet") == 0 {
		return nil
	}
	alone := new(cluster.Snapshot).Fork()
	alone.PutObject(node)
	for set := range cluster.List[*appsv1.DaemonSet](s, "") {
		c := &controller{object: set}
		pod := c.newPod(c.asOwner("apps/v1"), nil)
		tolerateNodeConditions(&pod.Spec)
		plan := rules.Compile(alone.View(), rules.DaemonSetProfile, pod, s.ShapeOf(pod))
		if !plan.Filter("", nil).Empty() {
			pods = append(pods, Pod{Source: manifest.KeyOf(set), Template: pod})
		}
		plan.Release()
	}
	return pods
}

func pin(daemons []Pod, node string) []Pod {
	pinned := make([]Pod, len(daemons))
	for i, d := range daemons {
		pinned[i] = Pod{Name: d.Source.Name + "-" + node, Source: d.Source, Template: pinnedTo(d.Template, node)}
	}
	return pinned
}
