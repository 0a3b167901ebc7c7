// Package supply knows where new nodes come from: templates, the node groups that labels
// show, and Karpenter's NodePools with their instance types. All three become offers.
package supply

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/nodetemplate"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
)

// Sources says which offers a market has.
type Sources struct {
	// Catalog, if not nil, has more instance types than the nodes show, and prices.
	Catalog *Catalog
	// Templates, unless nil, are the only offers.
	Templates []*corev1.Node
	// PoolsOnly leaves out node groups, of which Berth cannot tell whether or how far they grow.
	PoolsOnly bool
	// NotLike has nodes that are not worth copying. It may be nil.
	NotLike cluster.NodeSet
}

// Want is a pod that needs a node, as admission left it.
type Want struct {
	Pod     *corev1.Pod
	Shape   *cluster.Shape
	Profile *rules.Profile
}

// Market is the nodes that can be had for some pods. It belongs to one goroutine.
type Market struct {
	Pools Pools
	// Offers are in the order of their sources, and Shelves has each of them once.
	Offers  []*Offer
	Shelves []*Shelf
	// Dimensions are the resources that the pods request, of which the first counts pods.
	Dimensions []corev1.ResourceName
	// Allowance must be cloned before anything is taken of it.
	Allowance Allowance
	// Assumed says what was taken for granted about instance types.
	Assumed []words.Text

	s         *cluster.Snapshot
	catalog   *Catalog
	interests *interests
	zones     map[string]map[string]string
	region    map[string]string
	down      []label
	groups    map[string]*Pool
	byPool    map[*Pool][]*Offer // those in zones that are down too
	named     map[string]bool
	values    map[label][]string // by pool and key
	probes    *probes
}

// Shelf is the offers of one pool that the pods can tell apart only by size and price.
type Shelf struct {
	Pool   *Pool
	Offers []*Offer // the cheapest first
	Index  int      // in the market

	daemons *nodetemplate.Daemons
}

// Label returns a value that stands for those of all its offers.
func (s *Shelf) Label(key string) (value string, labelled bool) { return s.Offers[0].Label(key) }

// Meets reports whether its nodes match a term of one of the pods.
func (s *Shelf) Meets(term *corev1.NodeSelectorTerm) bool {
	return !slices.ContainsFunc(term.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool {
		return !(&requirement{NodeSelectorRequirement: e}).allows(s.Label(e.Key))
	})
}

// Open gathers the offers. None is in a zone that is down.
func Open(ctx context.Context, s *cluster.Snapshot, from Sources, wants []Want) (*Market, error) {
	m := &Market{
		Pools: PoolsOf(s), Dimensions: dimensionsOf(wants), s: s, catalog: from.Catalog, interests: interestsOf(s, wants), down: downPlaces(s),
		groups: map[string]*Pool{}, byPool: map[*Pool][]*Offer{}, named: map[string]bool{}, values: map[label][]string{},
	}
	m.Allowance = allowanceOf(s, m.Pools)
	m.chargeClaims()
	copied := from.Templates
	if copied == nil {
		if err := m.readPools(ctx); err != nil {
			return nil, err
		}
		if !from.PoolsOnly {
			copied = m.kinds(from.NotLike)
		}
	}
	if err := limit.Check(len(from.Templates), limit.Templates, "node templates"); err != nil {
		return nil, err
	}
	for _, node := range copied {
		o, err := m.copyOf(node)
		if err = cmp.Or(err, pace.Yield(ctx)); err != nil {
			return nil, err
		}
		m.Offers = append(m.Offers, o)
	}
	m.Offers = slices.DeleteFunc(m.Offers, m.isDown)
	if from.Templates == nil {
		estimatePrices(m.Offers)
	}
	return m, m.shelve(ctx)
}

func (m *Market) readPools(ctx context.Context) error {
	if len(m.Pools) == 0 {
		return nil
	}
	m.zones = zonesOf(m.s.Observed())
	if regions := m.s.Observed().Topology(corev1.LabelTopologyRegion); regions.Size() == 1 {
		for region := range regions.Domains() {
			m.region = map[string]string{corev1.LabelTopologyRegion: region}
		}
	}
	for _, p := range m.Pools {
		if !p.Halted.Empty() {
			continue
		}
		offers, err := m.offersOf(p)
		m.byPool[p], m.Offers = offers, append(m.Offers, offers...)
		if err = cmp.Or(err, pace.Yield(ctx), m.s.Afford(len(m.Offers)*pace.OfferBytes)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Market) isDown(o *Offer) bool {
	return slices.ContainsFunc(m.down, func(place label) bool {
		value, _ := o.Label(place.key)
		return value == place.value
	})
}

func (m *Market) assume(text words.Text) { m.Assumed = append(m.Assumed, text) }

func dimensionsOf(wants []Want) []corev1.ResourceName {
	dimensions := []corev1.ResourceName{corev1.ResourcePods}
	for _, w := range wants {
		for _, request := range w.Shape.Requests {
			if request.Value > 0 && !slices.Contains(dimensions, request.Name) && !w.Profile.Ignores(request.Name) {
				dimensions = append(dimensions, request.Name)
			}
		}
	}
	return dimensions
}

// SizeOf returns what a pod takes, by Dimensions.
func (m *Market) SizeOf(w Want) []int64 {
	size := make([]int64, len(m.Dimensions))
	for d, name := range m.Dimensions {
		size[d] = w.Shape.Requests.Of(name)
	}
	size[0] = 1
	return size
}

// shelve sorts the offers onto shelves, and works out the daemons once for each.
func (m *Market) shelve(ctx context.Context) error {
	type place struct {
		pool *Pool
		look string
	}
	shelves := map[place]*Shelf{}
	var look strings.Builder
	for _, o := range m.Offers {
		look.Reset()
		for _, key := range m.interests.keys {
			value, labelled := o.Label(key)
			look.WriteString(m.interests.classOf(key, value, labelled))
			look.WriteByte('\n')
		}
		if o.node != nil { // it has taints and daemons of its own
			look.WriteString(o.node.Name)
		}
		at := place{o.Pool, look.String()}
		if shelves[at] == nil {
			if err := cmp.Or(pace.Yield(ctx), m.s.Afford(len(shelves)*pace.TemplateBytes)); err != nil {
				return err
			}
			shelves[at] = m.newShelf(o)
			m.Shelves = append(m.Shelves, shelves[at])
		}
		m.put(o, shelves[at])
	}
	for _, shelf := range m.Shelves {
		slices.SortStableFunc(shelf.Offers, func(a, b *Offer) int { return cmp.Compare(a.Price, b.Price) })
	}
	return nil
}

func (m *Market) newShelf(first *Offer) *Shelf {
	node, model := m.describe(first)
	return &Shelf{Pool: first.Pool, Index: len(m.Shelves), daemons: nodetemplate.DaemonsOf(m.s, node, model)}
}

func (m *Market) put(o *Offer, shelf *Shelf) {
	o.Shelf, o.Room, shelf.Offers = shelf, make([]int64, len(m.Dimensions)), append(shelf.Offers, o)
	for d, name := range m.Dimensions {
		o.Room[d] = max(o.allocatable.Of(name)-shelf.daemons.Take(m.s, name), 0)
	}
}

// Free returns what an offer's nodes have left of each resource once their daemons are there.
func (m *Market) Free(o *Offer) map[corev1.ResourceName]int64 {
	free := map[corev1.ResourceName]int64{}
	for _, amount := range o.allocatable {
		free[amount.Name] = amount.Value - o.Shelf.daemons.Take(m.s, amount.Name)
	}
	return free
}

// Assumptions words what was taken for granted in choosing some offers.
func (m *Market) Assumptions(namer words.Namer, chosen []*Offer) []string {
	if len(chosen) == 0 {
		return nil
	}
	texts := slices.Clone(m.Assumed)
	if m.catalog != nil && m.catalog.rough && slices.ContainsFunc(chosen, func(o *Offer) bool { return !o.Familiar() }) {
		texts = append(texts, words.Say("for instance types that the cluster has no node of, what is allocatable is estimated from their raw sizes"))
	}
	if m.catalog == nil && slices.ContainsFunc(chosen, func(o *Offer) bool { return o.Pool.Karpenter && len(m.unknownTypes(o.Pool)) > 0 }) {
		texts = append(texts, words.Say("without a catalogue, only the instance types that the cluster has nodes of are considered"))
	}
	if slices.ContainsFunc(chosen, m.inUntriedZone) {
		texts = append(texts, words.Say("a NodePool is taken to have subnets in the zones of other pools' nodes; its EC2NodeClass would tell"))
	}
	return words.AllFor(namer, texts)
}

// inUntriedZone reports whether nothing shows that an offer's pool can start a node in its zone.
func (m *Market) inUntriedZone(o *Offer) bool {
	zone, labelled := o.Label(corev1.LabelTopologyZone)
	if _, listed := o.Pool.requirements.listed(corev1.LabelTopologyZone); listed || !labelled || o.Pool.claim.NodeClassRef.Kind != "EC2NodeClass" {
		return false
	}
	return !m.hasNodeIn(o.Pool, zone)
}

func (m *Market) hasNodeIn(p *Pool, zone string) bool {
	own := m.s.NewSet()
	labelled(m.s, NodePoolLabel, p.Name).AddTo(own)
	return firstOf(m.s, labelled(m.s, corev1.LabelTopologyZone, zone), own) != nil
}

// Unforeseen returns a resource of a pod that an offer's nodes get only from a device plugin or
// from their own settings. Karpenter does not expect it, and so starts no node for it.
func (m *Market) Unforeseen(w Want, o *Offer) corev1.ResourceName {
	for _, amount := range w.Shape.Requests {
		domain, name, _ := strings.Cut(string(amount.Name), "/")
		usual := name == "gpu" && (domain == "nvidia.com" || domain == "amd.com") || slices.Contains([]string{"aws.amazon.com", "vpc.amazonaws.com", "habana.ai"}, domain)
		listed := m.catalog.machine(o.machine.name)
		if amount.Value > 0 && cluster.IsExtended(amount.Name) && !usual && (listed == nil || listed.capacity.Of(amount.Name) == 0) {
			return amount.Name
		}
	}
	return ""
}
