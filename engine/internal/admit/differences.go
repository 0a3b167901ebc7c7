package admit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// differences lists what somebody has set in a pod, of all that bears on where it runs.
func differences(before, after *corev1.Pod, who words.Text) (injected []Injection) {
	set := func(path string, value words.Text, container string, resource corev1.ResourceName) {
		injected = append(injected, Injection{Path: path, Value: value, Source: &Source{Who: who, Container: container, Resource: resource}})
	}
	was, is := &before.Spec, &after.Spec
	containers := func(field string, old, list []corev1.Container) {
		for i, c := range list {
			path := fmt.Sprintf("spec.%s[%d]", field, i)
			own := slices.IndexFunc(old, func(other corev1.Container) bool { return other.Name == c.Name })
			if own < 0 {
				set(path, DescribeContainer(&c), c.Name, "")
				continue
			}
			amounts := func(field string, old, list corev1.ResourceList) {
				for _, amount := range cluster.AmountsOf(list) {
					if had, stated := old[amount.Name]; !stated || !had.Equal(list[amount.Name]) {
						set(fmt.Sprintf("%s.resources.%s[%s]", path, field, amount.Name), words.Say("%s", amount), c.Name, amount.Name)
					}
				}
			}
			amounts("requests", old[own].Resources.Requests, c.Resources.Requests)
			amounts("limits", old[own].Resources.Limits, c.Resources.Limits)
		}
	}
	containers("initContainers", was.InitContainers, is.InitContainers)
	containers("containers", was.Containers, is.Containers)

	entries := func(path string, old, now map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(now)) {
			if had, stated := old[key]; !stated || had != now[key] {
				set(path+"["+key+"]", words.Say("%s", words.ValueOf(key, now[key])), "", "")
			}
		}
	}
	entries("metadata.labels", before.Labels, after.Labels)
	entries("spec.nodeSelector", was.NodeSelector, is.NodeSelector)
	for i, t := range is.Tolerations {
		if !HasToleration(was.Tolerations, t) {
			set(fmt.Sprintf("spec.tolerations[%d]", i), DescribeToleration(t), "", "")
		}
	}

	field := func(name string, old, now any, value words.Text) {
		if !equality.Semantic.DeepEqual(old, now) {
			set("spec."+name, value, "", "")
		}
	}
	name := func(path, old, now string) { field(path, old, now, words.Say("%s", words.Name(now))) }
	name("schedulerName", was.SchedulerName, is.SchedulerName)
	name("priorityClassName", was.PriorityClassName, is.PriorityClassName)
	name("runtimeClassName", ptr.Deref(was.RuntimeClassName, ""), ptr.Deref(is.RuntimeClassName, ""))
	had, has, changed := ptr.Deref(was.Affinity, corev1.Affinity{}), ptr.Deref(is.Affinity, corev1.Affinity{}), words.Say("changed")
	field("affinity.nodeAffinity", had.NodeAffinity, has.NodeAffinity, changed)
	field("affinity.podAffinity", had.PodAffinity, has.PodAffinity, changed)
	field("affinity.podAntiAffinity", had.PodAntiAffinity, has.PodAntiAffinity, changed)
	field("topologySpreadConstraints", was.TopologySpreadConstraints, is.TopologySpreadConstraints, changed)
	return injected
}

// DescribeContainer writes its name and its requests.
func DescribeContainer(c *corev1.Container) words.Text {
	what := words.Say("container %s", words.Name(c.Name))
	if requests := cluster.AmountsOf(c.Resources.Requests); len(requests) > 0 {
		return words.Say("%s (%s)", what, words.Join(words.Each(requests, DescribeAmount), ", "))
	}
	return what
}

// DescribeAmount writes "100m cpu".
func DescribeAmount(amount cluster.Amount) words.Text {
	return words.Say("%s %s", amount, words.Resource(amount.Name))
}
