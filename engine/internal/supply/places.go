package supply

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// FailedWithZone is the annotation by which a question tells that it has failed a node's
// whole zone. Only a zone of one node needs it.
const FailedWithZone = "berth/failed-with-zone"

type label struct{ key, value string }

// downPlaces returns the zones and regions whose every node is unreachable.
func downPlaces(s *cluster.Snapshot) (down []label) {
	failed := s.NewSet()
	for _, tainted := range s.Taints() {
		if tainted.Taint.Key == corev1.TaintNodeUnreachable {
			tainted.Nodes.AddTo(failed)
		}
	}
	others, seen := s.AllNodes(), map[label]bool{}
	others.Subtract(failed)
	for n := range failed.All() {
		node := s.Node(n)
		for key, value := range node.Labels {
			place := label{key, value}
			if !IsOfPlace(key) || seen[place] {
				continue
			}
			seen[place] = true
			nodes := labelled(s, key, value)
			if !nodes.Meets(others) && (nodes.Len() > 1 || cluster.Get[*corev1.Node](s, "", node.Name).Annotations[FailedWithZone] != "") {
				down = append(down, place)
			}
		}
	}
	return down
}

// zonesOf returns the labels that go with each zone, as its nodes show them.
func zonesOf(s *cluster.Snapshot) map[string]map[string]string {
	zones, all, topology := map[string]map[string]string{}, s.AllNodes(), s.Topology(corev1.LabelTopologyZone)
	for zone, d := range topology.Domains() {
		zones[zone] = maps.Clone(firstOf(s, topology.Members(d), all).Labels)
		maps.DeleteFunc(zones[zone], func(key, _ string) bool { return !IsOfPlace(key) })
	}
	return zones
}

// anywhere returns the offerings of a machine that no catalogue lists. It is taken to be
// sold in every way, in the zones that its pool names or else in those that have nodes.
func (m *Market) anywhere(p *Pool) (offerings []offering) {
	places := []map[string]string{{}}
	zones, confined := p.requirements.listed(corev1.LabelTopologyZone)
	if !confined {
		zones = slices.Sorted(maps.Keys(m.zones))
	}
	if len(zones) > 0 {
		places = vary(places, corev1.LabelTopologyZone, zones)
	}
	for _, labels := range vary(places, capacityTypeLabel, []string{spot, onDemand}) {
		offerings = append(offerings, offering{labels: labels})
	}
	return offerings
}

// zoneLabels returns what a node in a zone has besides. Of a zone with no nodes, only the region is known.
func (m *Market) zoneLabels(zone string) map[string]string {
	if labels := m.zones[zone]; labels != nil || len(m.zones) == 0 {
		return labels
	}
	return m.region
}
