package evidence

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// change is one thing that a cluster did to a pod.
type change struct {
	// id is the same for the same change to another pod.
	id   string
	what words.Text
	// apply makes it, and returns the path that it set, or "" if it does not suit the pod.
	apply func(*corev1.Pod) string

	container string
	resource  corev1.ResourceName
	value     string // of a label
	sort      sort
}

// sort says how far a change carries.
type sort int

const (
	addition  sort = iota // only a webhook makes it
	steering              // a plugin of the API server may too
	following             // a toleration that comes with a resource
	override              // of a value in the template, which says nothing of other templates
	labelling             // it may have come later, and pods may differ in it
)

func idOf(parts ...any) string {
	data, _ := json.Marshal(parts) // API types always encode
	return string(data)
}

// between returns what makes a live pod of one that Berth admitted unaided from its
// template, sent. It reports false if the live pod cannot be of that template.
func between(sent, unaided, live *corev1.Pod) (changes []change, related bool) {
	for own := range manifest.Containers(&sent.Spec) {
		if containerOf(live, own.Name) == nil && containerOf(unaided, own.Name) != nil {
			return nil, false
		}
	}
	for key, value := range sent.Spec.NodeSelector {
		if live.Spec.NodeSelector[key] != value {
			return nil, false
		}
	}
	return slices.Concat(containers(unaided, live), amounts(sent, unaided, live), tolerations(unaided, live),
		selectors(unaided, live), affinities(unaided, live), classes(sent, unaided, live), labels(unaided, live)), true
}

func containerOf(pod *corev1.Pod, name string) *corev1.Container {
	for c := range manifest.Containers(&pod.Spec) {
		if c.Name == name {
			return c
		}
	}
	return nil
}

func pathOf(pod *corev1.Pod, name string) string {
	named := func(c corev1.Container) bool { return c.Name == name }
	if i := slices.IndexFunc(pod.Spec.InitContainers, named); i >= 0 {
		return fmt.Sprintf("spec.initContainers[%d]", i)
	}
	return fmt.Sprintf("spec.containers[%d]", slices.IndexFunc(pod.Spec.Containers, named))
}

// containers keeps an init container before the template's if it was: a sidecar among
// them counts towards each that follows. Others go last.
func containers(unaided, live *corev1.Pod) (changes []change) {
	leading := 0
	for i, c := range slices.Concat(live.Spec.InitContainers, live.Spec.Containers) {
		if containerOf(unaided, c.Name) != nil {
			continue
		}
		c.VolumeMounts, c.VolumeDevices = nil, nil
		isInit, place := i < len(live.Spec.InitContainers), -1
		if isInit && i == leading {
			place, leading = leading, leading+1
		}
		changes = append(changes, change{id: idOf(c.Name, isInit, c.Resources, c.RestartPolicy), what: admit.DescribeContainer(&c), container: c.Name, apply: func(pod *corev1.Pod) string {
			switch spec := &pod.Spec; {
			case containerOf(pod, c.Name) != nil:
				return ""
			case !isInit:
				spec.Containers = append(spec.Containers, *c.DeepCopy())
			case place < 0:
				spec.InitContainers = append(spec.InitContainers, *c.DeepCopy())
			default:
				spec.InitContainers = slices.Insert(spec.InitContainers, min(place, len(spec.InitContainers)), *c.DeepCopy())
			}
			return pathOf(pod, c.Name)
		}})
	}
	return changes
}

func listOf(c *corev1.Container, isLimit bool) *corev1.ResourceList {
	if isLimit {
		return &c.Resources.Limits
	}
	return &c.Resources.Requests
}

func setAmount(c *corev1.Container, isLimit bool, name corev1.ResourceName, quantity resource.Quantity) {
	list := listOf(c, isLimit)
	if *list == nil {
		*list = corev1.ResourceList{}
	}
	(*list)[name] = quantity
}

// amounts finds the requests and limits of the template's own containers that differ. One
// that a LimitRange or a policy gives is left to that of today, unless an autoscaler set it.
func amounts(sent, unaided, live *corev1.Pod) (changes []change) {
	autoscaled := autoscalerOf(live) != ""
	for own := range manifest.Containers(&unaided.Spec) {
		name, first := own.Name, own.Name == sent.Spec.Containers[0].Name
		if containerOf(sent, name) == nil {
			continue
		}
		for _, isLimit := range [...]bool{false, true} {
			has := *listOf(containerOf(live, name), isLimit)
			for _, amount := range cluster.AmountsOf(has) {
				before, had := (*listOf(own, isLimit))[amount.Name]
				asWritten, written := (*listOf(containerOf(sent, name), isLimit))[amount.Name]
				quantity, byAutoscaler := has[amount.Name], autoscaled && !cluster.IsExtended(amount.Name)
				if given := !written || before.Cmp(asWritten) != 0; had && (before.Cmp(quantity) == 0 || given && !byAutoscaler) {
					continue
				}
				noun, field := words.Plain("request"), "requests"
				if isLimit {
					noun, field = "limit", "limits"
				}
				c := change{id: idOf(name, field, amount.Name, quantity), container: name, resource: amount.Name, sort: override}
				c.what = words.Say("a %s of %s for %s", noun, admit.DescribeAmount(amount), words.Name(name))
				if first && !had && !byAutoscaler { // a webhook that knows no names takes the first container
					c.id, c.sort = idOf(field, amount.Name, quantity), addition
				}
				c.apply = func(pod *corev1.Pod) string {
					target := containerOf(pod, name)
					if target == nil && c.sort == addition && len(pod.Spec.Containers) > 0 {
						target = &pod.Spec.Containers[0]
					}
					if target == nil {
						return ""
					}
					// Only an autoscaler is known to overwrite whatever the template says.
					if now, stated := (*listOf(target, isLimit))[amount.Name]; !byAutoscaler && (stated != had || now.Cmp(before) != 0) {
						return ""
					}
					setAmount(target, isLimit, amount.Name, quantity)
					if limit, limited := target.Resources.Limits[amount.Name]; byAutoscaler && limited && limit.Cmp(quantity) < 0 {
						setAmount(target, true, amount.Name, quantity) // it never leaves a limit below the request
					}
					return fmt.Sprintf("%s.resources.%s[%s]", pathOf(pod, target.Name), field, amount.Name)
				}
				changes = append(changes, c)
			}
		}
	}
	return changes
}

func requests(pod *corev1.Pod, name corev1.ResourceName) bool {
	for c := range manifest.Containers(&pod.Spec) {
		if _, asked := c.Resources.Requests[name]; asked {
			return true
		}
	}
	return false
}

func tolerations(unaided, live *corev1.Pod) (changes []change) {
	for _, t := range live.Spec.Tolerations {
		// API servers differ in how long they let pods stay on a failed node.
		if admit.HasToleration(unaided.Spec.Tolerations, t) || t.TolerationSeconds != nil && strings.HasPrefix(t.Key, "node.kubernetes.io/") {
			continue
		}
		c := change{id: idOf(t), what: words.Say("a toleration of %s", admit.DescribeToleration(t)), sort: steering}
		if name := corev1.ResourceName(t.Key); cluster.IsExtended(name) && requests(live, name) {
			c.sort, c.resource = following, name
		}
		c.apply = func(pod *corev1.Pod) string {
			if admit.HasToleration(pod.Spec.Tolerations, t) || c.sort == following && !requests(pod, c.resource) {
				return ""
			}
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, t)
			return fmt.Sprintf("spec.tolerations[%d]", len(pod.Spec.Tolerations)-1)
		}
		changes = append(changes, c)
	}
	return changes
}

// entries finds the keys that a map has gained.
func entries(before, after map[string]string, of func(*corev1.Pod) *map[string]string, path string, noun words.Plain, s sort) (changes []change) {
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if _, had := before[key]; had {
			continue
		}
		changes = append(changes, change{id: idOf(path, key, after[key]), what: words.Say("%s %s", noun, words.Label(key, after[key])), value: after[key], sort: s, apply: func(pod *corev1.Pod) string {
			own := of(pod)
			if _, has := (*own)[key]; has {
				return ""
			}
			if *own == nil {
				*own = map[string]string{}
			}
			(*own)[key] = after[key]
			return path + "[" + key + "]"
		}})
	}
	return changes
}

func selectors(unaided, live *corev1.Pod) []change {
	of := func(pod *corev1.Pod) *map[string]string { return &pod.Spec.NodeSelector }
	return entries(unaided.Spec.NodeSelector, live.Spec.NodeSelector, of, "spec.nodeSelector", "the node selector", steering)
}

// labels leaves out those that a pod gets from its node.
func labels(unaided, live *corev1.Pod) []change {
	gained := maps.Clone(live.Labels)
	delete(gained, corev1.LabelTopologyZone)
	delete(gained, corev1.LabelTopologyRegion)
	return entries(unaided.Labels, gained, func(pod *corev1.Pod) *map[string]string { return &pod.Labels }, "metadata.labels", "the label", labelling)
}

// classes finds a scheduler, priority or runtime that the template does not name.
func classes(sent, unaided, live *corev1.Pod) (changes []change) {
	field := func(name words.Plain, of func(*corev1.PodSpec) string, set func(*corev1.PodSpec, string)) {
		before, after := of(&unaided.Spec), of(&live.Spec)
		// A default class that has changed since is no webhook's doing.
		if before == after || after == "" || of(&sent.Spec) != before {
			return
		}
		changes = append(changes, change{id: idOf(name, after), what: words.Say("%s %s", name, words.Name(after)), apply: func(pod *corev1.Pod) string {
			if of(&pod.Spec) != before {
				return ""
			}
			set(&pod.Spec, after)
			return "spec." + string(name)
		}})
	}
	field("schedulerName", func(s *corev1.PodSpec) string { return s.SchedulerName }, func(s *corev1.PodSpec, name string) { s.SchedulerName = name })
	field("runtimeClassName", func(s *corev1.PodSpec) string { return ptr.Deref(s.RuntimeClassName, "") },
		func(s *corev1.PodSpec, name string) { s.RuntimeClassName = &name })
	field("priorityClassName", func(s *corev1.PodSpec) string { return s.PriorityClassName }, func(s *corev1.PodSpec, name string) {
		s.PriorityClassName, s.Priority, s.PreemptionPolicy = name, nil, nil
	})
	return changes
}
