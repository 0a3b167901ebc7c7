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

	csi  *storagev1.CSINode
	next int
}

// New prepares a template. Of an existing node it leaves out what is passing,
// and copies the daemons whose DaemonSets the inventory lacks.
func New(s *cluster.Snapshot, template *corev1.Node) *Template {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: template.Name, Labels: maps.Clone(template.Labels)}}
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, template.Name+"-new")
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(template.Spec.Taints), cluster.IsTransient)
	node.Status.Allocatable, node.Status.DeclaredFeatures = maps.Clone(template.Status.Allocatable), template.Status.DeclaredFeatures
	if _, stated := node.Status.Allocatable[corev1.ResourcePods]; !stated && node.Status.Allocatable != nil {
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110") // the kubelet's default
	}
	n, exists := s.NodeNamed(template.Name)
	if _, stated := node.Labels[corev1.LabelOSStable]; !stated && !exists {
		node.Labels[corev1.LabelOSStable] = "linux" // every kubelet sets it, and most DaemonSets select it
	}
	t := &Template{Node: node, Daemons: workload.DaemonsFor(s, node), csi: cluster.Get[*storagev1.CSINode](s, "", template.Name)}
	if exists {
		for _, pod := range s.Node(n).Pods {
			owner := pod.Controller.In(pod.Namespace)
			if workload.IsDaemon(pod.Shape) && !pod.Terminating && s.Record(owner).Data == nil {
				t.Daemons = append(t.Daemons, workload.Pod{Source: owner, Template: workload.Afresh(s.Object(pod.Key()).(*corev1.Pod))})
			}
		}
		slices.SortFunc(t.Daemons, func(a, b workload.Pod) int { return strings.Compare(a.Source.String(), b.Source.String()) })
	}
	return t
}

// Add puts one more node in a fork, as TEMPLATE-new-0 and so on, and returns its
// name and the daemons to schedule.
func (t *Template) Add(fork *cluster.Fork) (name string, daemons []workload.Pod) {
	name = t.AddNode(fork)
	return name, t.DaemonsOn(name)
}

// DaemonsOn returns the daemons to schedule on a node that AddNode made.
func (t *Template) DaemonsOn(node string) []workload.Pod { return workload.Pin(t.Daemons, node) }

// AddNode is Add without the daemons.
func (t *Template) AddNode(fork *cluster.Fork) (name string) {
	for name == "" || fork.View().Record(manifest.Key{Kind: manifest.Node, Name: name}).Data != nil {
		name = t.Node.Name + "-new-" + strconv.Itoa(t.next)
		t.next++
	}
	node := *t.Node
	node.Name, node.Labels = name, maps.Clone(node.Labels)
	node.Labels[corev1.LabelHostname] = name
	fork.PutObject(&node)
	if t.csi != nil {
		fork.PutObject(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: t.csi.Annotations}, Spec: t.csi.Spec})
	}
	return name
}

// Restart makes Add number from zero again, for another fork.
func (t *Template) Restart() { t.next = 0 }
