// Package network says what the NetworkPolicies of a snapshot make of a connection.
// That is what the API promises; enforcing it is up to the network plugin.
package network

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	netutils "k8s.io/utils/net"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// End is one end of a connection: a pod, an address, or a pod with its address.
type End struct {
	Pod *corev1.Pod
	IP  []byte
}

// Flow is a connection to judge.
type Flow struct {
	From, To End
	Protocol corev1.Protocol
	Port     int32
}

// Verdict is what the policies at one end say.
type Verdict struct {
	Allowed bool
	// Isolating are the policies that select the pod for this direction. With none,
	// everything is allowed.
	Isolating []manifest.Key
	// Policy is the first of them that allows the flow, and Rule the path of its rule.
	Policy manifest.Key
	Rule   string
	// ByAddress says that the flow is not allowed, but that an ipBlock might take
	// in the other pod, whose address is not known.
	ByAddress bool
}

// Egress judges a flow as it leaves.
func (f *Flow) Egress(s *cluster.Snapshot) Verdict {
	return f.judge(s, networkingv1.PolicyTypeEgress, f.From.Pod, f.To)
}

// Ingress judges a flow as it arrives.
func (f *Flow) Ingress(s *cluster.Snapshot) Verdict {
	return f.judge(s, networkingv1.PolicyTypeIngress, f.To.Pod, f.From)
}

// rule is an ingress or an egress rule. An empty list stands for all.
type rule struct {
	ports []networkingv1.NetworkPolicyPort
	peers []networkingv1.NetworkPolicyPeer
}

func rulesOf(policy *networkingv1.NetworkPolicy, direction networkingv1.PolicyType) (rules []rule, path string) {
	if direction == networkingv1.PolicyTypeIngress {
		for _, r := range policy.Spec.Ingress {
			rules = append(rules, rule{r.Ports, r.From})
		}
		return rules, "spec.ingress"
	}
	for _, r := range policy.Spec.Egress {
		rules = append(rules, rule{r.Ports, r.To})
	}
	return rules, "spec.egress"
}

func (f *Flow) judge(s *cluster.Snapshot, direction networkingv1.PolicyType, pod *corev1.Pod, other End) (v Verdict) {
	if pod == nil {
		return Verdict{Allowed: true}
	}
	for policy := range cluster.List[*networkingv1.NetworkPolicy](s, pod.Namespace) {
		if !slices.Contains(policy.Spec.PolicyTypes, direction) || !cluster.SelectorOf(&policy.Spec.PodSelector).Matches(pod.Labels) {
			continue
		}
		v.Isolating = append(v.Isolating, manifest.KeyOf(policy))
		rules, path := rulesOf(policy, direction)
		for i, r := range rules {
			if v.Allowed || len(r.ports) > 0 && !slices.ContainsFunc(r.ports, f.uses) {
				continue
			}
			if len(r.peers) == 0 || slices.ContainsFunc(r.peers, func(p networkingv1.NetworkPolicyPeer) bool { return other.is(s, p, pod.Namespace) }) {
				v.Allowed, v.Policy, v.Rule = true, manifest.KeyOf(policy), fmt.Sprintf("%s[%d]", path, i)
			}
			v.ByAddress = v.ByAddress || slices.ContainsFunc(r.peers, func(p networkingv1.NetworkPolicyPeer) bool { return p.IPBlock != nil })
		}
	}
	v.Allowed = v.Allowed || v.Isolating == nil
	v.ByAddress = v.ByAddress && !v.Allowed && other.IP == nil
	return v
}

func (f *Flow) uses(p networkingv1.NetworkPolicyPort) bool {
	switch {
	case *p.Protocol != f.Protocol:
		return false
	case p.Port == nil:
		return true
	case p.Port.Type == intstr.String: // in either direction, the name is the destination's
		return slices.Contains(f.To.PortsNamed(p.Port.StrVal, f.Protocol), f.Port)
	case p.EndPort != nil:
		return p.Port.IntVal <= f.Port && f.Port <= *p.EndPort
	}
	return p.Port.IntVal == f.Port
}

// PortsNamed returns the container ports that have a name.
func (e End) PortsNamed(name string, protocol corev1.Protocol) (ports []int32) {
	if e.Pod == nil {
		return nil
	}
	for c := range manifest.Containers(&e.Pod.Spec) {
		for _, p := range c.Ports {
			if p.Name == name && p.Protocol == protocol {
				ports = append(ports, p.ContainerPort)
			}
		}
	}
	return ports
}

// is reports whether an end is a peer of a policy in a namespace.
func (e End) is(s *cluster.Snapshot, peer networkingv1.NetworkPolicyPeer, namespace string) bool {
	switch {
	case peer.IPBlock != nil:
		return e.within(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, e.within)
	case e.Pod == nil, peer.PodSelector != nil && !cluster.SelectorOf(peer.PodSelector).Matches(e.Pod.Labels):
		return false
	case peer.NamespaceSelector == nil:
		return e.Pod.Namespace == namespace
	}
	return cluster.SelectorOf(peer.NamespaceSelector).Matches(s.NamespaceLabels(e.Pod.Namespace))
}

func (e End) within(cidr string) bool {
	_, block, err := netutils.ParseCIDRSloppy(cidr)
	return err == nil && e.IP != nil && block.Contains(e.IP)
}
