package evidence

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// mutator is a well-known program that changes pods.
type mutator struct {
	name words.Plain
	// domain ends the prefix of the annotations and labels that steer it, and its webhooks' names.
	domain string
	// trace is an annotation that it leaves on each pod that it changes.
	trace string
	// containers begins the names of those that it adds.
	containers string
	// sizes are the annotations by which a template sets its sidecar's cpu and memory.
	sizes [2]words.Plain
}

var mutators = []mutator{
	{"Istio", "istio.io", "sidecar.istio.io/status", "istio-", [...]words.Plain{"sidecar.istio.io/proxyCPU", "sidecar.istio.io/proxyMemory"}},
	{"Linkerd", "linkerd.io", "linkerd.io/proxy-version", "linkerd-", [...]words.Plain{"config.linkerd.io/proxy-cpu-request", "config.linkerd.io/proxy-memory-request"}},
	{"Vault", "vault.hashicorp.com", "vault.hashicorp.com/agent-inject-status", "vault-agent", [...]words.Plain{"vault.hashicorp.com/agent-requests-cpu", "vault.hashicorp.com/agent-requests-mem"}},
}

const podENI = "vpc.amazonaws.com/pod-eni"

// autoscalerOf names the VerticalPodAutoscaler that has set a pod's requests, if any.
func autoscalerOf(pod *corev1.Pod) string {
	rest, _ := strings.CutPrefix(pod.Annotations["vpaUpdates"], "Pod resources updated by ")
	name, _, _ := strings.Cut(rest, ":")
	return name
}

// sourceOf says who is likely to have made a change to a live pod.
func sourceOf(c *change, live *corev1.Pod, hooks []admit.Hook) *admit.Source {
	source := &admit.Source{Pod: live.Namespace + "/" + live.Name, Container: c.container, Resource: c.resource, Who: words.Say("a webhook or admission plugin")}
	known := slices.IndexFunc(mutators, func(m mutator) bool {
		_, traced := live.Annotations[m.trace]
		return traced && (c.resource == "" && strings.HasPrefix(c.container, m.containers) || c.sort == labelling && strings.Contains(c.id, m.domain))
	})
	switch autoscaler := words.Name(autoscalerOf(live)); {
	case c.resource == podENI:
		source.Who = words.Say("EKS's security groups for pods")
	case c.sort == following:
		source.Who, source.Resource = words.Say("ExtendedResourceToleration"), ""
	case autoscaler.Text != "" && c.sort == override && !cluster.IsExtended(c.resource):
		source.Who = words.Say("VerticalPodAutoscaler %s", autoscaler)
		source.Advice = func(container string, most cluster.Amount) words.Text {
			return words.Say("in VerticalPodAutoscaler %s, set maxAllowed to %s for container %s", autoscaler, admit.DescribeAmount(most), words.Name(container))
		}
	case known >= 0:
		m := mutators[known]
		source.Who = words.Say("%s", m.name)
		source.Advice = func(_ string, most cluster.Amount) words.Text {
			annotation := m.sizes[0]
			if most.Name == corev1.ResourceMemory {
				annotation = m.sizes[1]
			}
			return words.Say("give the pod template the annotation %s: %s", annotation, most)
		}
	case len(hooks) == 1 && !hooks[0].Doubt.Empty():
		source.Who = words.Say("MutatingAdmissionPolicy %s", words.Name(hooks[0].Name))
	case len(hooks) == 1 && c.sort != steering:
		source.Who = words.Say("webhook %s", words.Name(hooks[0].Name))
	}
	return source
}

// signature is equal for pods that a cluster has reason to treat alike: the same webhooks
// see them, and they ask the same of the well-known mutators.
func signature(pod *corev1.Pod, hooks []admit.Hook) string {
	return hookNames(hooks) + strings.Join(requestsTo(&pod.ObjectMeta), " ")
}

// requestsTo lists, in order, what an object asks of the well-known mutators.
func requestsTo(object *metav1.ObjectMeta) (parts []string) {
	for _, asked := range [...]map[string]string{object.Annotations, object.Labels} {
		for key, value := range asked {
			prefix, _, _ := strings.Cut(key, "/")
			// Of Vault's, only these bear on its containers. The others name secrets.
			secretive := strings.Contains(key, "agent-inject-") || strings.HasSuffix(key, "/role")
			if slices.ContainsFunc(mutators, func(m mutator) bool { return strings.HasSuffix(prefix, m.domain) && key != m.trace }) && !secretive &&
				prefix != "security.istio.io" && prefix != "service.istio.io" {
				parts = append(parts, key+"="+value)
			}
		}
	}
	slices.Sort(parts)
	return parts
}

func hookNames(hooks []admit.Hook) string {
	var names strings.Builder
	for _, hook := range hooks {
		names.WriteString(hook.Configuration + "/" + hook.Name + " ")
	}
	return names.String()
}

// passedOver reports whether Istio's injector, which changes every pod that it sees and
// that does not opt out, cannot have seen a live pod. Its namespace was labelled later.
func passedOver(hook admit.Hook, live *corev1.Pod) bool {
	_, injected := live.Annotations[mutators[0].trace]
	return strings.HasSuffix(hook.Name, "sidecar-injector.istio.io") && !injected && !live.Spec.HostNetwork &&
		live.Annotations["sidecar.istio.io/inject"] != "false"
}

// posture is equal for pods that differ only as one release does from the next, in images'
// tags, settings, sizes and placement. A validating webhook seldom tells those apart.
func posture(pod *corev1.Pod) string {
	parts := []any{pod.Spec.SecurityContext, pod.Spec.HostNetwork, pod.Spec.HostPID, pod.Spec.HostIPC, pod.Spec.ServiceAccountName, pod.Spec.PriorityClassName}
	parts = append(parts, slices.DeleteFunc(slices.Sorted(maps.Keys(pod.Labels)), workload.IsControllerLabel))
	for c := range manifest.Containers(&pod.Spec) {
		repository, _, _ := strings.Cut(c.Image, "@")
		tag := "latest"
		if colon := strings.LastIndexByte(repository, ':'); colon > strings.LastIndexByte(repository, '/') {
			repository, tag = repository[:colon], repository[colon+1:]
		}
		hostPorts := slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 })
		parts = append(parts, repository, tag == "latest" && !strings.Contains(c.Image, "@"), c.SecurityContext, hostPorts,
			slices.Sorted(maps.Keys(c.Resources.Requests)), slices.Sorted(maps.Keys(c.Resources.Limits)), c.LivenessProbe != nil, c.ReadinessProbe != nil)
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath != nil {
			parts = append(parts, volume.HostPath)
		}
	}
	return idOf(parts...)
}
