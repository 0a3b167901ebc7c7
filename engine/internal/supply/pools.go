package supply

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Karpenter's kinds.
const (
	NodePool  manifest.Kind = "NodePool.karpenter.sh"
	NodeClaim manifest.Kind = "NodeClaim.karpenter.sh"
	nodeClass manifest.Kind = "EC2NodeClass.karpenter.k8s.aws"
)

// Pool is a NodePool or, with no rules, a node group.
type Pool struct {
	Name      string // empty for templates and nodes that no label groups
	Karpenter bool
	Weight    int
	// Halted, unless empty, is why it makes no node for any pod.
	Halted words.Text
	// Static says that it keeps a number of nodes, whatever pods there are.
	Static     bool
	Disruption Disruption
	// Forces says that it ends a drain after a time, whatever protects a pod.
	Forces bool

	limits       cluster.Amounts
	labels       map[string]string
	requirements requirements
	claim        claimSpec
}

// Disruption is when a NodePool lets its nodes be taken away.
type Disruption struct {
	ConsolidationPolicy string   `json:"consolidationPolicy"`
	ConsolidateAfter    string   `json:"consolidateAfter"`
	Budgets             []budget `json:"budgets"`
}

type budget struct {
	Nodes    intstr.IntOrString `json:"nodes"`
	Schedule string             `json:"schedule"`
	Duration metav1.Duration    `json:"duration"`
	Reasons  []string           `json:"reasons"`
}

// always is true of a budget with no schedule, or with one that begins each day and lasts for one.
func (b *budget) always() bool {
	daily := b.Schedule == "@daily" || b.Schedule == "@midnight" || b.Schedule == "@hourly" || strings.HasSuffix(b.Schedule, " * * *")
	return b.Schedule == "" || daily && b.Duration.Hours() >= 24
}

// AtOnce returns how many of some nodes may go together for a reason, such as "Drifted".
// Berth has no clock, so it leaves out budgets that hold only at times.
func (d *Disruption) AtOnce(reason string, nodes int) int {
	if len(d.Budgets) == 0 {
		return (nodes + 9) / 10
	}
	most := nodes
	for _, b := range d.Budgets {
		if b.always() && (len(b.Reasons) == 0 || slices.Contains(b.Reasons, reason)) {
			allowed, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(b.Nodes.String())), nodes, true) // Karpenter takes a bad one for 0
			most = min(most, allowed)
		}
	}
	return most
}

// claimSpec is the spec of a NodeClaim, and of a NodePool's template.
type claimSpec struct {
	Taints                 []corev1.Taint `json:"taints"`
	StartupTaints          []corev1.Taint `json:"startupTaints"`
	Requirements           []requirement  `json:"requirements"`
	TerminationGracePeriod string         `json:"terminationGracePeriod"`
	NodeClassRef           struct {
		Group string `json:"group"`
		Kind  string `json:"kind"`
		Name  string `json:"name"`
	} `json:"nodeClassRef"`
	Resources struct {
		Requests corev1.ResourceList `json:"requests"`
	} `json:"resources"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

type nodePool struct {
	Spec struct {
		Weight     int                 `json:"weight"`
		Replicas   *int                `json:"replicas"`
		Limits     corev1.ResourceList `json:"limits"`
		Disruption Disruption          `json:"disruption"`
		Template   struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     claimSpec         `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

// Pools are NodePools, in the order that Karpenter tries them.
type Pools []*Pool

// PoolsOf reads those of an inventory.
func PoolsOf(s *cluster.Snapshot) (pools Pools) {
	for object := range s.Customs(NodePool, "") {
		p := newPool(object)
		p.keepToSubnets(s)
		pools = append(pools, p)
	}
	slices.SortFunc(pools, func(a, b *Pool) int { return cmp.Or(b.Weight-a.Weight, strings.Compare(b.Name, a.Name)) })
	return pools
}

// Of returns the NodePool that a node's labels name, or nil.
func (pools Pools) Of(labels map[string]string) *Pool {
	for _, p := range pools {
		if p.Name == labels[NodePoolLabel] {
			return p
		}
	}
	return nil
}

func newPool(object *manifest.Custom) *Pool {
	read, err := manifest.Convert[nodePool](object.Object)
	spec := &read.Spec
	p := &Pool{
		Name: object.GetName(), Karpenter: true, Weight: spec.Weight, Static: spec.Replicas != nil, Disruption: spec.Disruption,
		Forces: spec.Template.Spec.TerminationGracePeriod != "",
		limits: cluster.AmountsOf(spec.Limits), claim: spec.Template.Spec, requirements: requirements{},
		labels: map[string]string{NodePoolLabel: object.GetName(), registeredLabel: "true", initializedLabel: "true"},
	}
	if class := p.claim.NodeClassRef; class.Group != "" {
		p.labels[class.Group+"/"+strings.ToLower(class.Kind)] = class.Name
	}
	p.requirements.add(p.claim.Requirements...)
	for key, value := range spec.Template.Metadata.Labels {
		p.labels[key] = value
		p.requirements.add(oneOf(key, value))
	}
	switch {
	case err != nil:
		p.Halted = words.Say("it cannot be read: %s", words.Prose(err.Error()))
	case p.Static:
		p.Halted = words.Say("it keeps a fixed number of nodes")
	case object.GetDeletionTimestamp() != nil:
		p.Halted = words.Say("it is being deleted")
	case slices.ContainsFunc(read.Status.Conditions, func(c condition) bool { return c.Type == "Ready" && c.Status != "True" }):
		p.Halted = words.Say("it is not ready")
	}
	return p
}

// keepToSubnets confines it to the zones of its EC2NodeClass, if the inventory has that.
func (p *Pool) keepToSubnets(s *cluster.Snapshot) {
	class, _ := s.Object(manifest.Key{Kind: nodeClass, Name: p.claim.NodeClassRef.Name}).(*manifest.Custom)
	if class == nil {
		return
	}
	type subnet struct {
		Zone string `json:"zone"`
	}
	read, _ := manifest.Convert[struct {
		Subnets []subnet `json:"subnets"`
	}](class.Object["status"])
	if len(read.Subnets) > 0 {
		p.requirements.add(oneOf(corev1.LabelTopologyZone, words.Each(read.Subnets, func(s subnet) string { return s.Zone })...))
	}
}

// Words names a NodePool.
func (p *Pool) Words() words.Text { return words.Say("NodePool %s", words.Name(p.Name)) }

// Taints returns those that its nodes keep.
func (p *Pool) Taints() []corev1.Taint { return p.claim.Taints }

// Values returns those of a label that a pool's requirements on that label allow, whether or not
// it could start a node there. Karpenter takes them all for domains to spread over.
func (m *Market) Values(p *Pool, key string) []string {
	key = canonical(key)
	if values, known := m.values[label{p.Name, key}]; known {
		return values
	}
	values, _ := p.requirements.listed(key)
	note := func(value string, labelled bool) {
		if labelled && !slices.Contains(values, value) && p.requirements.allow(key, value, true) {
			values = append(values, value)
		}
	}
	for _, shelf := range m.Shelves {
		if shelf.Pool == p {
			note(shelf.Label(key))
		}
	}
	for _, machine := range machinesOf(m.s, m.catalog, p.Name) {
		value, labelled := machine.labels[key]
		note(value, labelled)
		for _, o := range machine.offerings {
			value, labelled := o.labels[key]
			note(value, labelled)
		}
	}
	m.values[label{p.Name, key}] = values
	return values
}

// Flexible reports whether a choice of its offers meets its minValues.
func (p *Pool) Flexible(offers func(yield func(*Offer) bool)) bool {
	for key, all := range p.requirements {
		for _, r := range all {
			if r.MinValues > 1 && !spans(offers, key, r.MinValues) {
				return false
			}
		}
	}
	return true
}

// spans counts what the offers' instance types could be bought as, as Karpenter does: a
// claim for one zone still spans all the zones that its types are sold in.
func spans(offers func(yield func(*Offer) bool), key string, wanted int) bool {
	seen := map[string]bool{}
	for o := range offers {
		if value, labelled := o.Label(key); labelled {
			seen[value] = true
		}
		for _, other := range o.machine.offerings {
			if value, labelled := other.labels[key]; labelled {
				seen[value] = true
			}
		}
		if len(seen) >= wanted {
			return true
		}
	}
	return false
}

// HasMinValues reports whether Flexible can be false.
func (p *Pool) HasMinValues() bool { return !p.Flexible(func(func(*Offer) bool) {}) }
