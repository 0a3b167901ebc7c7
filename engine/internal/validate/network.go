package validate

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
)

func (c *checker) networkPolicy(spec *networkingv1.NetworkPolicySpec) {
	c.labelSelector(&spec.PodSelector, specPath.Child("podSelector"))
	for i, direction := range spec.PolicyTypes {
		oneOf(c, specPath.Child("policyTypes").Index(i), direction, networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress)
	}
	for i, rule := range spec.Ingress {
		path := specPath.Child("ingress").Index(i)
		c.policyPorts(rule.Ports, path.Child("ports"))
		c.peers(rule.From, path.Child("from"))
	}
	for i, rule := range spec.Egress {
		path := specPath.Child("egress").Index(i)
		c.policyPorts(rule.Ports, path.Child("ports"))
		c.peers(rule.To, path.Child("to"))
	}
}

func (c *checker) policyPorts(ports []networkingv1.NetworkPolicyPort, list *field.Path) {
	for i, p := range ports {
		path := list.Index(i)
		oneOf(c, path.Child("protocol"), *p.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
		switch {
		case p.Port == nil:
		case p.Port.Type == intstr.String:
			c.invalid(path.Child("port"), p.Port.StrVal, validation.IsValidPortName(p.Port.StrVal)...)
		default:
			c.invalid(path.Child("port"), p.Port.IntVal, validation.IsValidPortNum(int(p.Port.IntVal))...)
		}
		switch end := path.Child("endPort"); {
		case p.EndPort == nil:
		case p.Port == nil:
			c.invalid(end, *p.EndPort, "may not be specified when `port` is not specified")
		case p.Port.Type == intstr.String:
			c.invalid(end, *p.EndPort, "may not be specified when `port` is non-numeric")
		case *p.EndPort < p.Port.IntVal:
			c.invalid(end, *p.EndPort, "must be greater than or equal to `port`")
		default:
			c.invalid(end, *p.EndPort, validation.IsValidPortNum(int(*p.EndPort))...)
		}
	}
}

func (c *checker) peers(peers []networkingv1.NetworkPolicyPeer, list *field.Path) {
	for i, peer := range peers {
		path := list.Index(i)
		c.labelSelector(peer.PodSelector, path.Child("podSelector"))
		c.labelSelector(peer.NamespaceSelector, path.Child("namespaceSelector"))
		switch selects := peer.PodSelector != nil || peer.NamespaceSelector != nil; {
		case peer.IPBlock == nil:
			c.require(selects, path, "must specify a peer")
		case selects:
			c.add(field.Forbidden(path, "may not specify both ipBlock and another peer"))
		default:
			c.ipBlock(peer.IPBlock, path.Child("ipBlock"))
		}
	}
}

func (c *checker) ipBlock(block *networkingv1.IPBlock, path *field.Path) {
	const notCIDR = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)"
	_, whole, err := netutils.ParseCIDRSloppy(block.CIDR)
	if err != nil {
		c.invalid(path.Child("cidr"), block.CIDR, notCIDR)
		return
	}
	for i, text := range block.Except {
		switch _, part, err := netutils.ParseCIDRSloppy(text); {
		case err != nil:
			c.invalid(path.Child("except").Index(i), text, notCIDR)
		case !whole.Contains(part.IP) || string(part.Mask) <= string(whole.Mask):
			c.invalid(path.Child("except").Index(i), text, "must be a strict subset of `cidr`")
		}
	}
}
