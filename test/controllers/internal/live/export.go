package live

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/internal/recorded"
)

// Case returns the export and the action, with names that do not tell the site.
func (r *Run) Case() (*recorded.Case, error) {
	c := &recorded.Case{Action: r.Action}
	c.Cluster = append(c.Cluster, encode(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: string(r.site)}}))
	for _, o := range r.shared {
		c.Cluster = append(c.Cluster, encode(o))
	}
	for _, o := range r.Before.all {
		c.Cluster = append(c.Cluster, encode(o))
	}
	data, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	renamed := new(recorded.Case)
	return renamed, json.Unmarshal([]byte(r.plain(string(data))), renamed)
}

func (r *Run) plain(text string) string {
	return strings.NewReplacer(r.site.Name(""), "", string(r.site), "lab").Replace(text)
}

// Start describes the cluster before the action, less the names that are left to chance.
// The outcomes of runs with equal starts are outcomes of one cluster.
func (r *Run) Start() string {
	var lines []string
	for _, node := range r.Before.Nodes {
		lines = append(lines, fmt.Sprint(node.Name, len(node.Spec.Taints)))
	}
	for _, pod := range r.Before.Pods {
		lines = append(lines, fmt.Sprintln(
			pod.Spec.Containers[0].Image, pod.Spec.NodeName, recorded.StateOf(pod), pod.Labels[appsv1.PodIndexLabel],
			pod.Annotations[corev1.PodDeletionCost], strings.HasSuffix(r.Action.Key, "/"+pod.Name),
		))
	}
	slices.Sort(lines)
	return r.plain(fmt.Sprint(lines, r.Action.Nodes))
}
