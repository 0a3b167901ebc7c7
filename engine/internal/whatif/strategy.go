package whatif

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/words"
)

// strategy is how a service replaces a pool's nodes.
type strategy struct {
	service words.Plain
	// surge is how many new nodes may be there before the old have gone, and atOnce how many drain together.
	surge, atOnce int
	// closesAll says that no old node takes pods once the upgrade has begun.
	closesAll bool
	order     []string
}

// strategyFor takes the defaults of the service that the first node's labels show.
func strategyFor(s *cluster.Snapshot, names []string, r UpgradeRequest) (*strategy, error) {
	labelsOf := func(name string) map[string]string {
		n, _ := s.NodeNamed(name)
		return s.Node(n).Labels
	}
	zones, turns := map[string]int{}, map[string]int{}
	for _, name := range names {
		zone := labelsOf(name)[corev1.LabelTopologyZone]
		turns[name] = zones[zone]
		zones[zone]++
	}
	surge, errSurge := amountOfNodes("the surge", r.MaxSurge, len(names), true)
	unavailable, errUnavailable := amountOfNodes("the number unavailable", r.MaxUnavailable, len(names), false)
	if err := cmp.Or(errSurge, errUnavailable); err != nil {
		return nil, err
	}
	how, usual, labels := &strategy{service: "a surge upgrade", order: slices.Clone(names)}, 1, labelsOf(names[0])
	switch {
	case labels[supply.NodePoolLabel] != "":
		how.service = "Karpenter"
		if pool := supply.PoolsOf(s).Of(labels); pool != nil {
			usual = max(pool.Disruption.AtOnce("Drifted", len(names)), 1)
		}
	case labels[supply.EKSGroupLabel] != "":
		how.service, how.closesAll = "EKS", true
	case labels[supply.GKEGroupLabel] != "":
		how.service = "GKE"
	case labels[supply.AKSGroupLabel] != "":
		how.service, usual = "AKS", (len(names)+9)/10
	}
	switch {
	case surge < 0 && how.closesAll: // there the surge only adds room, and is no part of what drains
		how.atOnce = max(unavailable, 1)
		how.surge = max(2*len(zones), how.atOnce)
	case surge < 0:
		how.surge, how.atOnce = usual, usual+max(unavailable, 0)
	case surge == 0 && unavailable == 0:
		return nil, words.Errorf("the surge and the number unavailable are both 0, so no node could be replaced")
	default:
		how.surge, how.atOnce = surge, max(surge+max(unavailable, 0), 1)
	}
	how.surge, how.atOnce = min(how.surge, len(names)), min(how.atOnce, len(names))
	if !how.closesAll { // the others finish one zone before they begin the next
		clear(turns)
	}
	slices.SortStableFunc(how.order, func(a, b string) int {
		return cmp.Or(turns[a]-turns[b], strings.Compare(labelsOf(a)[corev1.LabelTopologyZone], labelsOf(b)[corev1.LabelTopologyZone]))
	})
	return how, nil
}

// amountOfNodes returns -1 for an empty text.
func amountOfNodes(what words.Plain, text string, nodes int, roundUp bool) (int, error) {
	if text == "" {
		return -1, nil
	}
	amount, err := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(text)), nodes, roundUp)
	if err != nil || amount < 0 {
		return 0, words.Errorf("%s is %q, not a number such as 2 or a percentage such as 10%%", what, words.Prose(text))
	}
	return amount, nil
}

// Words describes it.
func (how *strategy) Words() words.Text {
	return words.Say("as %s does it: %d at a time, with a surge of %d", how.service, how.atOnce, how.surge)
}
