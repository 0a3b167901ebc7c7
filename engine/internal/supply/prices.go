package supply

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// The annotations of a template.
const (
	PriceAnnotation    = "berth/price"
	maxCountAnnotation = "berth/max-count"
)

// HoursInAMonth is a twelfth of a year's, as clouds bill.
const HoursInAMonth = 730

// PriceOf returns a node's price for an hour, from its annotation or else from the catalogue,
// which may be nil. If neither has one, its size stands in.
func (c *Catalog) PriceOf(node *corev1.Node) (price float64, priced bool, err error) {
	if text, stated := node.Annotations[PriceAnnotation]; stated {
		if price, err = strconv.ParseFloat(text, 64); err != nil || !isPrice(price) {
			return 0, false, words.Errorf("Node/%s: annotation %s is %q, not a number such as 0.34", node.Name, PriceAnnotation, text)
		}
		return price, true, nil
	}
	if price, priced = c.priceOf(node.Labels); priced {
		return price, true, nil
	}
	return SizeOf(cluster.AmountsOf(node.Status.Allocatable)), false, nil
}

// SizeOf counts 1 for a CPU, for 8 GiB, and for an eighth of a device.
func SizeOf(allocatable cluster.Amounts) (size float64) {
	for _, amount := range allocatable {
		switch value := float64(amount.Value); {
		case amount.Name == corev1.ResourceCPU:
			size += value / 1000
		case amount.Name == corev1.ResourceMemory:
			size += value / (8 << 30)
		case cluster.IsExtended(amount.Name) && amount.Name != "vpc.amazonaws.com/pod-eni":
			size += 8 * min(value, 16) // some plugins advertise a thousand of nothing
		}
	}
	return size
}

// Size returns that of its nodes, as SizeOf counts.
func (o *Offer) Size() float64 { return SizeOf(o.allocatable) }

// estimatePrices makes the offers that have no price comparable with those that have: they
// cost the usual amount for their size.
func estimatePrices(offers []*Offer) {
	var rates []float64
	for _, o := range offers {
		if size := o.Size(); o.Priced && size > 0 {
			rates = append(rates, o.Price/size)
		}
	}
	if len(rates) == 0 || len(rates) == len(offers) {
		return
	}
	slices.Sort(rates)
	for _, o := range offers {
		if !o.Priced {
			o.Price *= rates[len(rates)*3/4] // spot prices would pull the median down
		}
	}
}

// Growth is the nodes that an answer counts on, beyond those that are ready.
type Growth struct {
	Add []Addition
	// Starting are the nodes and NodeClaims that are on their way already.
	Starting []string
	// Stopped says which pools a limit holds back.
	Stopped []string
	// Assumed says what was taken for granted about instance types.
	Assumed []string
}

// HourlyCost returns that of the nodes that have a price, and whether all have.
func (g *Growth) HourlyCost() (cost float64, whole bool) {
	whole = true
	for _, a := range g.Add {
		cost, whole = cost+float64(a.Count)*a.HourlyPrice, whole && a.HourlyPrice == a.Price
	}
	return cost, whole
}

// Include adds a later growth.
func (g *Growth) Include(more Growth) {
	for _, a := range more.Add {
		same := func(old Addition) bool {
			return old.Pool == a.Pool && old.InstanceType == a.InstanceType && old.Zone == a.Zone && old.CapacityType == a.CapacityType && (a.InstanceType != "" || old.Template == a.Template)
		}
		if i := slices.IndexFunc(g.Add, same); i >= 0 {
			g.Add[i].Count += a.Count
		} else {
			g.Add = append(g.Add, a)
		}
	}
	g.Starting, g.Stopped, g.Assumed = union(g.Starting, more.Starting), union(g.Stopped, more.Stopped), union(g.Assumed, more.Assumed)
}

func union(texts, more []string) []string {
	for _, text := range more {
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}
