package engine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	netutils "k8s.io/utils/net"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/network"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Endpoint is one end of a connection. It needs one of its fields, and may have both.
type Endpoint struct {
	// Workload is a pod in the inventory, or a controller, which stands for its pods.
	Workload manifest.Key
	// IP is what ipBlock peers are compared with. The inventory keeps no pod's.
	IP string
}

// Connection is the question of CanReach.
type Connection struct {
	From, To Endpoint
	// Port is a number, or the name of one of the destination's container ports.
	Port string
	// Protocol is TCP, UDP or SCTP, in any case. Empty means TCP.
	Protocol string
}

// PolicyVerdict is what the NetworkPolicies at one end of a connection say.
type PolicyVerdict = network.Verdict

// Reach is the answer of CanReach.
type Reach struct {
	Allowed         bool
	Port            int32
	Protocol        string
	Egress, Ingress PolicyVerdict
	// Notes say what the answer leaves to the network plugin.
	Notes []string
}

// CanReach reports whether NetworkPolicies let a connection be opened. It returns
// ErrUnread if that turns on objects that could not be read.
func (s *Snapshot) CanReach(c Connection) (*Reach, error) {
	flow, err := s.flowOf(c)
	if err != nil {
		return nil, err
	}
	r := &Reach{Port: flow.Port, Protocol: string(flow.Protocol), Egress: flow.Egress(&s.state), Ingress: flow.Ingress(&s.state)}
	if c.From.Workload == c.To.Workload && c.To.Workload.Kind == manifest.Pod {
		r.Egress, r.Ingress = PolicyVerdict{Allowed: true}, PolicyVerdict{Allowed: true}
		r.Notes = append(r.Notes, "no policy can keep a pod from itself")
	} else if err := s.knowsPolicies(flow, r); err != nil {
		return nil, words.Errorf("there is no telling, as %w", err)
	}
	r.Allowed = r.Egress.Allowed && r.Ingress.Allowed
	if r.Egress.ByAddress || r.Ingress.ByAddress {
		r.Notes = append(r.Notes, "an ipBlock opens this port, and some plugins match those against pods: give the pod's address to have it compared")
	}
	if slices.ContainsFunc([]*corev1.Pod{flow.From.Pod, flow.To.Pod}, func(p *corev1.Pod) bool { return p != nil && p.Spec.HostNetwork }) {
		r.Notes = append(r.Notes, "one end is on the host's network: most plugins take its traffic for its node's, and apply no pod selector to it")
	}
	r.Notes = append(r.Notes, "enforcement depends on the network plugin: some ignore NetworkPolicy, and some add policies of their own")
	return r, nil
}

func (s *Snapshot) knowsPolicies(flow network.Flow, r *Reach) error {
	// Policies select peers by the labels of their namespaces too.
	if flow.From.Pod != nil && flow.To.Pod != nil && len(r.Egress.Isolating)+len(r.Ingress.Isolating) > 0 {
		return s.needs("Namespace", "NetworkPolicy")
	}
	return s.needs("NetworkPolicy")
}

func (s *Snapshot) flowOf(c Connection) (flow network.Flow, err error) {
	if flow.From, err = s.endOf(c.From); err != nil {
		return flow, err
	}
	if flow.To, err = s.endOf(c.To); err != nil {
		return flow, err
	}
	if flow.From.Pod == nil && flow.To.Pod == nil {
		return flow, words.Errorf("NetworkPolicy is about pods: at least one end must be a pod or a workload")
	}
	flow.Protocol = cmp.Or(corev1.Protocol(strings.ToUpper(c.Protocol)), corev1.ProtocolTCP)
	if !slices.Contains([]corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP}, flow.Protocol) {
		return flow, words.Errorf("the protocol is %q, not TCP, UDP or SCTP", c.Protocol)
	}
	number, _ := strconv.ParseUint(c.Port, 10, 64) // 0 for a name
	switch named := flow.To.PortsNamed(c.Port, flow.Protocol); {
	case 0 < number && number <= 65535:
		flow.Port = int32(number)
	case c.Port != "" && named != nil:
		flow.Port = named[0]
	default:
		return flow, words.Errorf("the port is %q, which is neither from 1 to 65535 nor the name of a %s port of the destination", c.Port, flow.Protocol)
	}
	return flow, nil
}

func (s *Snapshot) endOf(e Endpoint) (end network.End, err error) {
	end.IP = netutils.ParseIPSloppy(e.IP)
	if end.IP == nil && e.IP != "" {
		return end, words.Errorf("%q is not an IP address", e.IP)
	}
	switch object := s.state.Object(e.Workload); {
	case e == Endpoint{}:
		err = words.Errorf("each end needs a workload or an IP address")
	case e.Workload == manifest.Key{}:
	case object == nil:
		err = cmp.Or(s.needs(e.Workload.Kind), cluster.NotFound(e.Workload))
	case !workload.Is(object):
		err = words.Errorf("%s is not a pod and makes none: policies apply to pods, so name a pod or its controller", e.Workload)
	default:
		end.Pod = workload.In(&s.state, object).Sample()
	}
	return end, err
}
