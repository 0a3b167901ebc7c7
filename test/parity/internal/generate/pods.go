package generate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berthproject/berth/engine/manifest"
)

var epoch = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// pod returns a pending pod, as admission leaves it.
func (g *generator) pod() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: named(g.namespace(), "")}
	pod.Labels = g.podLabels()
	g.christen(pod)
	pod.Status.QOSClass = corev1.PodQOSBurstable // the mark of admission; no rule reads it
	if g.plays(controllers, 60) {
		pod.OwnerReferences = g.owner(pod.Labels["app"])
	}

	spec := &pod.Spec
	spec.Priority = new(int32(0))
	if g.playing[priorities] {
		spec.Priority = new(pick[int32](g.dice, -5, 0, 0, 10, 10, 100))
	}
	g.addContainers(spec)
	g.addPodResources(spec)
	g.addVolumes(spec)
	g.addFeatures(spec)
	if g.plays(taints, 60) {
		spec.Tolerations = several(g.dice, 3, g.toleration)
	}
	if g.plays(nodeAffinity, 20) {
		spec.NodeSelector = g.nodeSelector()
	}
	if g.plays(spread, 60) {
		spec.TopologySpreadConstraints = g.spreadConstraints()
	}
	spec.Affinity = g.affinity()
	return pod
}

func podName(serial int) string { return fmt.Sprint("pod-", serial) }

func (g *generator) christen(pod *corev1.Pod) {
	pod.Name = podName(g.next())
	pod.UID = types.UID(pod.Name)
	g.labelAsItsOwn(pod)
}

func (g *generator) replica(template *corev1.Pod) *corev1.Pod {
	pod := template.DeepCopy()
	g.christen(pod)
	return pod
}

// asked returns a pod to ask about.
func (g *generator) asked() *corev1.Pod {
	pod := g.pod()
	g.addDevices(pod)
	if g.plays(priorities, 50) {
		pod.Spec.Priority = new(pick[int32](g.dice, 10, 100, 1000))
		pod.Spec.PreemptionPolicy = maybe(g.dice, 20, corev1.PreemptNever, corev1.PreemptLowerPriority)
	}
	switch {
	case g.percent(1):
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/wait"}}
	case g.plays(nominations, 20):
		g.nominated(pod)
	}
	if g.percent(1) || g.profile == "two-schedulers" && g.percent(40) {
		pod.Spec.SchedulerName = "second-scheduler"
	}
	return pod
}

func (g *generator) nominated(pod *corev1.Pod) *corev1.Pod {
	pod.Status.NominatedNodeName = g.nodeName()
	return pod
}

// running binds a pod, whether or not it fits.
func (g *generator) running(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.NodeName, pod.DeletionTimestamp = g.nodeName(), nil
	if g.profile != "two-schedulers" { // or Berth would take it that the cluster runs another
		pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	}
	if !g.takePorts(pod) {
		for c := range manifest.Containers(&pod.Spec) {
			c.Ports = nil
		}
	}
	// Start times are distinct, and in an order that is not that of the names.
	started := epoch.Add(time.Duration(g.IntN(100)*10_000+g.next()) * time.Second)
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, QOSClass: pod.Status.QOSClass, StartTime: &metav1.Time{Time: started}}
	if g.percent(4) || g.plays(nominations, 15) {
		g.terminate(pod)
	}
	if g.plays(oddResources, 20) {
		g.resize(pod)
	}
	return g.withOwnClaims(pod)
}

// takePorts reports whether no other pod on the node has had the very same port. No
// kubelet would run two such, and the scheduler frees the port when either leaves.
func (g *generator) takePorts(pod *corev1.Pod) bool {
	own, taken := hostPorts(pod), g.takenPorts[pod.Spec.NodeName]
	if own.Intersection(taken).Len() > 0 {
		return false
	}
	g.takenPorts[pod.Spec.NodeName] = own.Union(taken)
	return true
}

func hostPorts(pod *corev1.Pod) sets.Set[corev1.ContainerPort] {
	taken := sets.New[corev1.ContainerPort]()
	for c := range manifest.Containers(&pod.Spec) {
		for _, port := range c.Ports {
			if port.HostPort != 0 || pod.Spec.HostNetwork {
				taken.Insert(corev1.ContainerPort{
					HostPort: cmp.Or(port.HostPort, port.ContainerPort),
					HostIP:   cmp.Or(port.HostIP, "0.0.0.0"),
					Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP),
				})
			}
		}
	}
	return taken
}

func (g *generator) terminate(pod *corev1.Pod) {
	pod.DeletionTimestamp = &metav1.Time{Time: epoch}
	if g.percent(80) {
		setCondition(pod, corev1.DisruptionTarget, pick(g.dice, corev1.PodReasonPreemptionByScheduler, corev1.PodReasonPreemptionByScheduler, "EvictionByEvictionAPI"))
	}
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, reason string) {
	others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	pod.Status.Conditions = slices.Concat(others, []corev1.PodCondition{{Type: kind, Status: corev1.ConditionTrue, Reason: reason}})
}

func (g *generator) addContainers(spec *corev1.PodSpec) {
	for i := range pick(g.dice, 1, 1, 1, 2) {
		spec.Containers = append(spec.Containers, g.container(fmt.Sprint("main-", i)))
	}
	if !g.percent(8) && !g.plays(oddResources, 35) {
		return
	}
	for i := range g.between(1, 3) {
		c := g.container(fmt.Sprint("init-", i))
		c.RestartPolicy = maybe(g.dice, 45, corev1.ContainerRestartPolicyAlways)
		spec.InitContainers = append(spec.InitContainers, c)
	}
}

func (g *generator) container(name string) corev1.Container {
	c := corev1.Container{Name: name, Image: pick(g.dice, imageReferences...), Resources: g.requirements()}
	if g.plays(ports, 40) {
		c.Ports = several(g.dice, 2, func() corev1.ContainerPort {
			return corev1.ContainerPort{
				ContainerPort: 80,
				HostPort:      pick[int32](g.dice, 0, 80, 80, 443),
				HostIP:        pick(g.dice, "", "", "0.0.0.0", "10.0.0.1", "10.0.0.2"),
				Protocol:      pick(g.dice, "", corev1.ProtocolTCP, corev1.ProtocolUDP),
			}
		})
	}
	return c
}

// addFeatures uses what only some kubelets declare.
func (g *generator) addFeatures(spec *corev1.PodSpec) {
	c := &spec.Containers[0]
	if len(spec.InitContainers) > 0 && g.percent(50) {
		c = &spec.InitContainers[0]
	}
	if g.plays(features, 20) {
		c.RestartPolicyRules = []corev1.ContainerRestartRule{{
			Action:    pick(g.dice, corev1.ContainerRestartRuleActionRestartAllContainers, corev1.ContainerRestartRuleActionRestart),
			ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: corev1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{42}},
		}}
	}
	if g.plays(features, 25) {
		spec.HostNetwork, spec.HostUsers = g.percent(70), maybe(g.dice, 80, false, false, true)
	}
	if g.plays(features, 12) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "scratch"})
		c.VolumeMounts = []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch", BindMountOptions: []string{"noexec"}}}
	}
}
