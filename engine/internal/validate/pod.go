package validate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// containersPresent asks for what a pod needs to run. A sketched inventory may
// leave it out.
func (c *checker) containersPresent(spec *corev1.PodSpec) {
	if len(spec.Containers) == 0 {
		c.add(field.Required(specPath.Child("containers"), ""))
	}
	var names []string
	check := func(list string, containers []corev1.Container) {
		for i := range containers {
			name := containers[i].Name
			at := func(child string) *field.Path { return specPath.Child(list).Index(i).Child(child) }
			switch {
			case name == "":
				c.add(field.Required(at("name"), ""))
			case slices.Contains(names, name):
				c.add(field.Duplicate(at("name"), name))
			case !plain(name, false):
				c.invalid(at("name"), name, validation.IsDNS1123Label(name)...)
			}
			names = append(names, name)
			if containers[i].Image == "" {
				c.add(field.Required(at("image"), ""))
			}
		}
	}
	check("containers", spec.Containers)
	check("initContainers", spec.InitContainers)
}

func (c *checker) podSpec(spec *corev1.PodSpec, path *field.Path) {
	for i := range spec.Volumes {
		v, at := &spec.Volumes[i], path.Child("volumes").Index(i)
		c.volume(&v.VolumeSource, at)
		if slices.ContainsFunc(spec.Volumes[:i], func(other corev1.Volume) bool { return other.Name == v.Name }) {
			c.add(field.Duplicate(at.Child("name"), v.Name))
		}
	}
	c.containers(spec.Containers, spec.HostNetwork, path.Child("containers"))
	for i := range spec.InitContainers { // one at a time, so they may reuse a host port
		c.container(&spec.InitContainers[i], false, new([]string), path.Child("initContainers").Index(i))
	}
	if spec.Resources != nil {
		c.podResources(spec, path.Child("resources"))
	}
	if len(spec.NodeSelector) > 0 {
		c.labels(spec.NodeSelector, path.Child("nodeSelector"))
	}
	if spec.Affinity != nil {
		c.affinity(spec.Affinity, path.Child("affinity"))
	}
	for i, gate := range spec.SchedulingGates {
		at := path.Child("schedulingGates").Index(i)
		if c.labelKey(gate.Name, at); slices.Contains(spec.SchedulingGates[:i], gate) {
			c.add(field.Duplicate(at, gate.Name))
		}
	}
	for i := range spec.TopologySpreadConstraints {
		c.spread(spec.TopologySpreadConstraints[i:], path.Child("topologySpreadConstraints").Index(i))
	}
	if name := spec.NodeName; name != "" && !plain(name, true) {
		c.invalid(path.Child("nodeName"), name, validation.IsDNS1123Subdomain(name)...)
	}
	if seconds := spec.ActiveDeadlineSeconds; seconds != nil && (*seconds < 1 || *seconds > math.MaxInt32) {
		c.invalid(path.Child("activeDeadlineSeconds"), *seconds, validation.InclusiveRangeError(1, math.MaxInt32))
	}
	for i := range spec.Tolerations {
		c.toleration(&spec.Tolerations[i], func(child string) *field.Path { return path.Child("tolerations").Index(i).Child(child) })
	}
	if policy := spec.PreemptionPolicy; policy != nil && *policy != corev1.PreemptLowerPriority {
		oneOf(c, path.Child("preemptionPolicy"), *policy, corev1.PreemptLowerPriority, corev1.PreemptNever)
	}
	if spec.NodeName != "" && len(spec.SchedulingGates) > 0 {
		c.add(field.Forbidden(path.Child("nodeName"), "cannot be set until all schedulingGates have been cleared"))
	}
}

func (c *checker) volume(v *corev1.VolumeSource, path *field.Path) {
	if v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == "" {
		c.add(field.Required(path.Child("persistentVolumeClaim", "claimName"), ""))
	}
	if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate == nil {
		c.add(field.Required(path.Child("ephemeral", "volumeClaimTemplate"), ""))
	}
}

func (c *checker) containers(containers []corev1.Container, hostNetwork bool, path *field.Path) {
	var taken []string
	for i := range containers {
		c.container(&containers[i], hostNetwork, &taken, path.Index(i))
	}
}

func (c *checker) container(container *corev1.Container, hostNetwork bool, taken *[]string, path *field.Path) {
	for i, port := range container.Ports {
		at := path.Child("ports").Index(i)
		if port.ContainerPort == 0 {
			c.add(field.Required(at.Child("containerPort"), ""))
		} else {
			c.invalid(at.Child("containerPort"), port.ContainerPort, validation.IsValidPortNum(int(port.ContainerPort))...)
		}
		oneOf(c, at.Child("protocol"), port.Protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
		if port.HostPort == 0 {
			continue
		}
		at = at.Child("hostPort")
		c.invalid(at, port.HostPort, validation.IsValidPortNum(int(port.HostPort))...)
		address := fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort)
		if slices.Contains(*taken, address) {
			c.add(field.Duplicate(at, address))
		}
		*taken = append(*taken, address)
		if hostNetwork && port.HostPort != port.ContainerPort {
			c.invalid(at, port.HostPort, "must match `containerPort` when `hostNetwork` is true")
		}
	}
	c.requirements(&container.Resources, containerResource, path.Child("resources"))
	if policy := container.RestartPolicy; policy != nil { // it makes an init container a sidecar
		oneOf(c, path.Child("restartPolicy"), *policy,
			corev1.ContainerRestartPolicyAlways, corev1.ContainerRestartPolicyNever, corev1.ContainerRestartPolicyOnFailure)
	}
}

var effects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

func (c *checker) toleration(t *corev1.Toleration, at func(child string) *field.Path) {
	if t.Key != "" && !plainKey(t.Key) {
		c.labelKey(t.Key, at("key"))
	}
	if t.Key == "" && t.Operator != corev1.TolerationOpExists {
		c.invalid(at("operator"), t.Operator, "operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
	}
	if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
		c.invalid(at("effect"), t.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")
	}
	switch t.Operator {
	case corev1.TolerationOpEqual, "":
		if complaints := validation.IsValidLabelValue(t.Value); len(complaints) > 0 {
			c.invalid(at("operator"), t.Value, strings.Join(complaints, ";"))
		}
	case corev1.TolerationOpExists:
		if t.Value != "" {
			c.invalid(at("operator"), t.Value, "value must be empty when `operator` is 'Exists'")
		}
	case corev1.TolerationOpLt, corev1.TolerationOpGt: // behind a feature gate that is off, yet listed
		c.add(field.NotSupported(at("operator"), t.Operator,
			[]corev1.TolerationOperator{corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpLt, corev1.TolerationOpGt}))
	default:
		oneOf(c, at("operator"), t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
	}
	if t.Effect != "" && !slices.Contains(effects, t.Effect) {
		oneOf(c, at("effect"), t.Effect, effects...)
	}
}

func (c *checker) taints(taints []corev1.Taint, path *field.Path) {
	for i, taint := range taints {
		at := path.Index(i)
		c.labelKey(taint.Key, at.Child("key"))
		c.labelValue(taint.Value, at.Child("value"))
		oneOf(c, at.Child("effect"), taint.Effect, effects...)
		if slices.ContainsFunc(taints[:i], func(other corev1.Taint) bool { return taint.MatchTaint(&other) }) {
			c.invalid(at, taint.ToString(), "taints must be unique by key and effect pair")
		}
	}
}
