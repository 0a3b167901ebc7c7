package audit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/network"
	"github.com/berthproject/berth/engine/manifest"
)

// nameServers returns a flow to each of the cluster's, or if the snapshot shows
// none, to one as kubeadm installs it.
func (a *auditor) nameServers() (flows []network.Flow) {
	to := func(pod *corev1.Pod) network.Flow {
		return network.Flow{To: network.End{Pod: pod}, Protocol: corev1.ProtocolUDP, Port: 53}
	}
	for _, w := range a.workloads {
		_, openShift := w.pod.Labels["dns.operator.openshift.io/daemonset-dns"]
		if openShift || slices.Contains([]string{"kube-dns", "coredns", "node-local-dns"}, w.pod.Labels["k8s-app"]) {
			flow := to(w.pod)
			if ports := flow.To.PortsNamed("dns", flow.Protocol); ports != nil { // policies see the port behind the Service
				flow.Port = ports[0]
			}
			flows = append(flows, flow)
		}
	}
	if flows != nil {
		return flows
	}
	return []network.Flow{to(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Labels: map[string]string{"k8s-app": "kube-dns"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "dns", ContainerPort: 53, Protocol: corev1.ProtocolUDP}}}}},
	})}
}

// cutting returns the policies that keep a pod from every name server. An ipBlock
// on the right port gets the benefit of the doubt.
func (a *auditor) cutting(pod *corev1.Pod, servers []network.Flow) (policies []manifest.Key) {
	if pod.Spec.HostNetwork || pod.Spec.DNSPolicy == corev1.DNSNone || pod.Spec.DNSPolicy == corev1.DNSDefault {
		return nil
	}
	for _, flow := range servers {
		flow.From.Pod = pod
		verdict := flow.Egress(a.s)
		policies = verdict.Isolating
		if verdict.Allowed || verdict.ByAddress {
			return nil
		}
	}
	return policies
}

func (a *auditor) egressCutsDNS(found report) {
	servers, victims := a.nameServers(), map[manifest.Key][]string{}
	for _, w := range a.workloads {
		policies := a.cutting(w.pod, servers)
		for _, policy := range policies {
			victims[policy] = append(victims[policy], w.key.String()+" cannot reach the cluster's DNS")
		}
		if policies != nil && !slices.ContainsFunc(policies, a.inScope) {
			found(w.key, policies[0].String()+" keeps it from the cluster's DNS")
		}
	}
	for policy := range cluster.List[*networkingv1.NetworkPolicy](a.s, "") {
		key := manifest.KeyOf(policy)
		// A policy is often written before the pods that it is for.
		future := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: policy.Namespace, Labels: policy.Spec.PodSelector.MatchLabels}}
		if victims[key] == nil && !a.selectsAny(policy) && slices.Contains(a.cutting(future, servers), key) {
			found(key, "the pods that it comes to select will not reach the cluster's DNS")
		}
		found(key, victims[key]...)
	}
}

// idlePolicies passes over a policy for all of a namespace, which cannot be misspelt.
func (a *auditor) idlePolicies(found report) {
	for policy := range cluster.List[*networkingv1.NetworkPolicy](a.s, "") {
		if selector := cluster.SelectorOf(&policy.Spec.PodSelector); !selector.Everything() && !a.selectsAny(policy) {
			found(manifest.KeyOf(policy), fmt.Sprintf("no pod or template in %s has %s", policy.Namespace, selector))
		}
	}
}

func (a *auditor) selectsAny(policy *networkingv1.NetworkPolicy) bool {
	selector := cluster.SelectorOf(&policy.Spec.PodSelector)
	for shape := range a.s.Find(new(cluster.NewQuery(selector, policy.Namespace))) {
		if !shape.Finished {
			return true
		}
	}
	first, _ := slices.BinarySearchFunc(a.workloads, manifest.Key{Namespace: policy.Namespace}, func(w *subject, key manifest.Key) int { return compareKeys(w.key, key) })
	for _, w := range a.workloads[first:] {
		if w.key.Namespace != policy.Namespace {
			break
		}
		if selector.Matches(w.pod.Labels) {
			return true
		}
	}
	return false
}
