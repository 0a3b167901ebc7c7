package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/words"
)

// DevicePart is the Cause of a condition that is one part of a pod's need for devices.
type DevicePart struct {
	Kind DevicePartKind
	// Claim is the pod's entry. It is nil for the devices that stand for an extended resource.
	Claim *devices.Claim
	// Request is a position in the claim's requests, or for a Constraint in its constraints.
	Request int
	// Term is the part of a selector that a DeviceTerm is.
	Term string
	// Uses returns the claims on those of a node's devices that would help.
	Uses func(cluster.NodeID) []cluster.Use
	// Taint is what a DeviceTaint has against a node, and Free how many devices a node could give.
	Taint func(cluster.NodeID) *resourcev1.DeviceTaint
	Free  func(cluster.NodeID) int
	// Overall, if it is set, sums up some nodes, which a text names. It is empty if that would not tell why they all fail.
	Overall func(nodes cluster.NodeSet, name words.Text) words.Text
	// Option is what is asked, and Devices are those of a node that came as far as this part.
	Option  *devices.Option
	Devices func(cluster.NodeID) []devices.Device
}

// DevicePartKind is a sort of part.
type DevicePartKind int

// The sorts, in the order that they narrow a request's devices.
const (
	DeviceClaim DevicePartKind = iota // the claim cannot be used at all
	DeviceFault                       // allocating it ends in an error
	DeviceReach                       // it has devices already
	DeviceClass
	DeviceTerm
	DeviceTaint
	DeviceCapacity
	DeviceCount
	DeviceAlternatives
	DeviceConstraint
	DevicesTogether
)

func entryPath(c *devices.Claim) string { return "spec.resourceClaims[" + c.Entry + "]" }

func anywhere(text words.Text) func(cluster.NodeSet, words.Text) words.Text {
	return func(cluster.NodeSet, words.Text) words.Text { return text }
}

func (p *Plan) describeVeto(c *devices.Claim) Condition {
	return Condition{
		Path: entryPath(c), Text: words.Say("a usable claim %s", words.Name(c.Entry)), Fact: always(c.Why),
		Cause: DevicePart{Kind: DeviceClaim, Claim: c, Overall: anywhere(c.Why)},
	}
}

func (p *Plan) describeFault() []Condition {
	d := p.devices
	fact := func(n cluster.NodeID) words.Text {
		if !d.failing[devices.Fault].Has(n) {
			n = d.faultAt
		}
		return words.Say("allocating on %s ends in an error, after which kube-scheduler tries no node: %s", words.Node(p.s.Node(n).Name), p.faultOn(n))
	}
	part := DevicePart{Kind: DeviceFault}
	if d.aborted {
		overall := fact(d.faultAt)
		part.Overall, fact = anywhere(overall), always(overall)
	}
	return only(Condition{Path: "spec.resourceClaims", Text: words.Say("claims that can be allocated without an error"), Fact: fact, Cause: part})
}

func (p *Plan) describeReach(c *devices.Claim) Condition {
	name, allocation := words.Name(c.Object.Name), c.Object.Status.Allocation
	fact := words.Say("claim %s has a device that could not be attached", name)
	if _, failed := devices.Binding(c.Object); !failed && allocation.NodeSelector != nil {
		where := words.Each(allocation.NodeSelector.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) words.Text {
			if f := term.MatchFields; len(f) == 1 && f[0].Key == metav1.ObjectNameField && f[0].Operator == corev1.NodeSelectorOpIn {
				return words.Say("on %s", words.List(words.Each(f[0].Values, words.Node)))
			}
			return words.Say("where %s", words.Join(words.Each(slices.Concat(term.MatchExpressions, term.MatchFields), describeRequirement), " and "))
		})
		fact = words.Say("claim %s has its devices already, %s", name, words.Join(where, ", or "))
		if users := p.UsersOf([]cluster.Use{{Claim: c.Object}}); users != nil {
			fact = words.Say("%s, shared with %s", fact, listPods(users))
		}
	}
	return Condition{Path: entryPath(c), Text: words.Say("the devices of claim %s", name), Fact: always(fact), Cause: DevicePart{Kind: DeviceReach, Claim: c}}
}
