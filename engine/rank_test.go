package engine

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func offerOf(t *testing.T, count int, o nodeOffer) Offer {
	t.Helper()
	return Offer{Template: offeredTemplates(t, o)[0].(*corev1.Node), Count: count}
}

func standingsOf(t *testing.T, s *Snapshot, q Question, offers ...Offer) []Standing {
	t.Helper()
	ranking, err := s.RankOffers(t.Context(), q, offers)
	if err != nil {
		t.Fatal(err)
	}
	return ranking.Standings
}

func TestOffersRankByPodsThenCostThenWaste(t *testing.T) {
	s := inventoryOf(t, appYAML("agent", controllerYAML("DaemonSet", "", asking("cpu: 1"))))
	got := standingsOf(t, s, webReplicas(t, 3, asking("cpu: 3")),
		offerOf(t, 1, nodeOffer{name: "short", cpu: 9, gib: 1, price: 0.01}),
		offerOf(t, 1, nodeOffer{name: "dear", cpu: 10, gib: 1, price: 0.4}),
		offerOf(t, 1, nodeOffer{name: "loose", cpu: 20, gib: 1, price: 0.3}),
		offerOf(t, 3, nodeOffer{name: "small", cpu: 4, gib: 1, price: 0.1}),
		offerOf(t, 1, nodeOffer{name: "exact", cpu: 10, gib: 1, price: 0.3}))
	expect(t, "standings", got, []Standing{ // no memory is requested, which is half of the waste
		{Rank: 5, Placed: 2, Cost: 0.01, Waste: 0.611111111},
		{Rank: 4, Placed: 3, Cost: 0.4, Waste: 0.5},
		{Rank: 3, Placed: 3, Cost: 0.3, Waste: 0.75},
		{Rank: 1, Placed: 3, Cost: 0.3, Waste: 0.5},
		{Rank: 1, Placed: 3, Cost: 0.3, Waste: 0.5},
	})
}

func TestOffersFollowTheSpreadOfPendingPods(t *testing.T) {
	const zone = "topology.kubernetes.io/zone"
	replica := func(i int, spec string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: web-%d, labels: {app: web},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u, controller: true}]}, spec: {%s}}`, i, spec+asking("cpu: 2"))
	}
	crowded, empty := nodeOffer{name: "a", labels: zone + ": a", cpu: 2, gib: 1, price: 1}, nodeOffer{name: "b", labels: zone + ": b", cpu: 1, gib: 1, price: 1}
	for spread, placedInCrowded := range map[string]int{"": 1, evenlyOver(zone): 0} {
		s := inventoryOf(t, crowded.yaml("n1"), empty.yaml("n2"), replica(0, "nodeName: n1, "), replica(1, spread))
		roomy := empty
		roomy.cpu = 2
		got := standingsOf(t, s, Question{}, offerOf(t, 1, crowded), offerOf(t, 1, roomy))
		expect(t, "ranks", [2]int{got[0].Rank, got[1].Rank}, [2]int{2, 1})
		expect(t, "placed", [2]int{got[0].Placed, got[1].Placed}, [2]int{placedInCrowded, 1})
		expect(t, "siblings", [2]int{got[0].ZoneSiblings, got[1].ZoneSiblings}, [2]int{1, 0})
	}
}

func TestOffersAreBounded(t *testing.T) {
	small := nodeOffer{name: "small", cpu: 1, gib: 1}
	for want, offers := range map[string][]Offer{
		"no offers": nil, "nodes, not -1": {offerOf(t, -1, small)}, "10001 new nodes, and the limit is 10000": {offerOf(t, 10_001, small)},
	} {
		_, err := lab(t).RankOffers(t.Context(), Question{}, offers)
		expectIn(t, fmt.Sprint(err), want)
	}
}
