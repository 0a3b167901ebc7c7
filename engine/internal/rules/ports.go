package rules

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

func filterPorts(p *Plan) {
	for _, port := range p.shape.Ports {
		c := &Check{Rule: NodePorts, Reason: words.Say("node(s) didn't have free ports for the requested pod ports"), Fails: p.newSet()}
		takes := func(other *cluster.Shape) bool {
			for _, taken := range other.Ports {
				if PortsClash(port, taken) {
					return true
				}
			}
			return false
		}
		c.try = p.alone(takes)
		c.describe = func() []Condition {
			name, owners := words.Say("host port %d/%s", port.HostPort, words.Plain(port.Protocol)), p.clashing(takes)
			return only(Condition{
				Path: p.portPath(port), Text: words.Say("%s free", name), Cause: HostPort{port}, Blockers: owners,
				Fact: func(n cluster.NodeID) words.Text { return words.Say("%s is taken by %s", name, listPods(owners(n))) },
			})
		}
		c.refresh = func() {
			clear(c.Fails)
			for _, other := range p.s.ShapesOnPort(port) {
				if takes(other) {
					p.addNodesRunning(c.Fails, other)
				}
			}
		}
		p.add(c)
	}
}

func (p *Plan) portPath(port corev1.ContainerPort) string {
	for path, c := range p.containers() {
		if i := slices.Index(c.Ports, port); i >= 0 {
			return fmt.Sprintf("%s.ports[%d].hostPort", path, i)
		}
	}
	return ""
}

// PortsClash reports whether one node cannot give both.
func PortsClash(a, b corev1.ContainerPort) bool {
	everyAddress := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	return a.HostPort == b.HostPort && a.Protocol == b.Protocol &&
		(a.HostIP == b.HostIP || everyAddress(a.HostIP) || everyAddress(b.HostIP))
}

// addNodesRunning adds to a set the nodes that run pods of a shape.
func (p *Plan) addNodesRunning(set cluster.NodeSet, shape *cluster.Shape) {
	for n := range p.s.NodesRunning(shape) {
		if p.all.Has(n) {
			set.Add(n)
		}
	}
}
