package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

// The expected values in this file follow from Karpenter's documentation. test/nodes has its scheduler judge generated cases.

func poolYAML(name, spec, claim string) string {
	return fmt.Sprintf("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: %s}, spec: {%s template: {spec: {%s}}}}", name, spec, claim)
}

func allowing(requirements ...string) string {
	return "requirements: [" + strings.Join(requirements, ", ") + "], "
}

// pooledNode is of the type "big", with 8 CPUs.
func pooledNode(name, pool, zone, spec string) string {
	return nodeYAML(name, fmt.Sprintf("karpenter.sh/nodepool: %s, karpenter.sh/capacity-type: on-demand, node.kubernetes.io/instance-type: big, %s: %s", pool, benchZoneKey, zone), spec)
}

func filling(node string) string { return podYAML("on-"+node, "nodeName: "+node+", "+asking("cpu: 8")) }

// kwokText has two types, each on demand in two zones, of which b is dearer, and as spot in a.
var kwokText = func() string {
	offering := func(price float64, zone, capacity string) string {
		return fmt.Sprintf(`{"Price": %g, "Available": true, "Requirements": [{"key": %q, "operator": "In", "values": [%q]},
{"key": "karpenter.sh/capacity-type", "operator": "In", "values": [%q]}]}`, price, benchZoneKey, zone, capacity)
	}
	machine := func(name string, cpu int, price float64) string {
		return fmt.Sprintf(`{"name": %q, "architecture": "amd64", "operatingSystems": ["linux"], "resources": {"cpu": "%d", "memory": "%[2]dGi"},
"offerings": [%s, %s, %s]}`, name, cpu, offering(price, "a", "on-demand"), offering(2*price, "b", "on-demand"), offering(price/2, "a", "spot"))
	}
	return "[" + machine("small", 4, 1) + ",\n" + machine("large", 16, 3) + "]\n"
}()

func catalogOf(t *testing.T, text string) *Catalog {
	t.Helper()
	catalog, err := ReadCatalog(manifest.Source{Data: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

func bought(g Growth) string {
	var parts []string
	for _, a := range g.Add {
		parts = append(parts, fmt.Sprintf("%d %s/%s/%s/%s at %g", a.Count, a.Pool, a.InstanceType, a.Zone, a.CapacityType, a.HourlyPrice))
	}
	return strings.Join(parts, ", ")
}

var onDemandOnly = is("karpenter.sh/capacity-type", "on-demand")

func TestAPlanKeepsToItsPoolsRules(t *testing.T) {
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"the cheapest":        {[]string{poolYAML("p", "", "")}, "1 p/large/a/spot at 1.5"},
		"a requirement":       {[]string{poolYAML("p", "", allowing(onDemandOnly, "{key: "+benchZoneKey+", operator: NotIn, values: [a]}"))}, "1 p/large/b/on-demand at 6"},
		"a bound":             {[]string{poolYAML("p", "", allowing("{key: karpenter.kwok.sh/instance-cpu, operator: Lte, values: ['4']}"))}, "4 p/small/a/spot at 0.5"},
		"weight before price": {[]string{poolYAML("cheap", "", ""), poolYAML("heavy", "weight: 9,", allowing(onDemandOnly))}, "1 heavy/large/a/on-demand at 3"},
		"the next pool at a limit": {
			[]string{poolYAML("light", "", ""), poolYAML("heavy", "weight: 9, limits: {cpu: 12},", allowing(onDemandOnly)), pooledNode("n1", "heavy", "a", ""), filling("n1")},
			"1 heavy/small/a/on-demand at 1, 3 light/small/a/spot at 0.5",
		},
		"a limit on nodes": {[]string{poolYAML("p", "limits: {nodes: 1},", ""), pooledNode("n1", "p", "a", ""), filling("n1")}, ""},
		"minValues":        {[]string{poolYAML("p", "", allowing("{key: node.kubernetes.io/instance-type, operator: Exists, minValues: 2}"))}, "4 p/small/a/spot at 0.5"},
		"a taint":          {[]string{poolYAML("p", "", "taints: [{key: k, effect: NoSchedule}]")}, ""},
		"a start-up taint": {[]string{poolYAML("p", "", "startupTaints: [{key: k, effect: NoSchedule}]")}, "1 p/large/a/spot at 1.5"},
		"a static pool":    {[]string{poolYAML("p", "replicas: 1,", ""), pooledNode("n1", "p", "a", ""), filling("n1")}, ""},
	} {
		q := webReplicas(t, 4, asking("cpu: 3"))
		q.Catalog = catalogOf(t, kwokText)
		expect(t, name, bought(provisioningOf(t, inventoryOf(t, c.objects...), q, nil).Growth), c.want)
	}
}

func TestNoNodeIsAddedInAZoneThatHasFailed(t *testing.T) {
	for _, pools := range [][]string{nil, {poolYAML("p", "", allowing(onDemandOnly))}} {
		s := inventoryOf(t, append(pools, pooledNode("n1", "p", "a", ""), filling("n1"), pooledNode("n2", "p", "b", ""), filling("n2"))...)
		for selector, want := range map[string]string{benchZoneKey + "=a": "1 p/big/b/on-demand at 0", "n1": "1 p/big/a/on-demand at 0"} {
			after, _, err := s.After(t.Context(), []Change{{Action: Fail, Nodes: Selection{Selector: selector}}}, nil)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, selector, bought(provisioningOf(t, after, webReplicas(t, 1, asking("cpu: 3")), nil).Growth), want)
		}
	}
}

func TestANodeThatIsStartingIsOnItsWay(t *testing.T) {
	const claim = `{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: n2, labels: {karpenter.sh/nodepool: p}},
  status: {capacity: {cpu: 8}, allocatable: {cpu: 8, pods: 9}}}`
	fallenIll := strings.Replace(pooledNode("n2", "p", "a", "taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule, timeAdded: '2026-02-01T00:00:00Z'}]"),
		"name: n2", "name: n2, creationTimestamp: '2026-01-01T00:00:00Z'", 1)
	for name, c := range map[string]struct {
		second   string
		starting []string
	}{
		"a NodeClaim":        {claim, []string{"n2"}},
		"the pool's taint":   {pooledNode("n2", "p", "a", "taints: [{key: warming, effect: NoSchedule}]"), []string{"n2"}},
		"an add-on's taint":  {nodeYAML("n2", "", "taints: [{key: node.cilium.io/agent-not-ready, effect: NoSchedule}]"), []string{"n2"}},
		"one that is broken": {fallenIll, nil},
	} {
		s := inventoryOf(t, poolYAML("p", "", "startupTaints: [{key: warming, effect: NoSchedule}]"), pooledNode("n1", "p", "a", ""), filling("n1"), c.second)
		plan := provisioningOf(t, s, webReplicas(t, 1, asking("cpu: 3")), nil)
		expect(t, name, plan.Starting, c.starting)
		expect(t, name+": nodes to add", len(plan.Add), 1-len(c.starting))
		got := autoscaled(t, s, nil, controllerYAML("Deployment", "", asking("cpu: 3")))
		expect(t, name+": with autoscaling", []any{got.Verdict, got.Growth.Starting, len(got.Growth.Add)}, []any{Yes, c.starting, 1 - len(c.starting)})
	}
	s := inventoryOf(t, poolYAML("p", "limits: {cpu: 16},", ""), pooledNode("n1", "p", "a", ""), filling("n1"), claim)
	expect(t, "a claim counts against the limit", len(provisioningOf(t, s, webReplicas(t, 2, asking("cpu: 8")), nil).Add), 0)
}

func autoscaled(t *testing.T, s *Snapshot, catalog *Catalog, applied ...string) *Consequences {
	t.Helper()
	got, err := s.WhatIf(t.Context(), []Change{{Action: Apply, Objects: questionOf(t, applied...).Objects}}, Question{Autoscale: true, Catalog: catalog})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestPoolsGrowToTheirLimitsAndSaySo(t *testing.T) {
	s := inventoryOf(t, poolYAML("p", "limits: {cpu: 24},", allowing(onDemandOnly, is("node.kubernetes.io/instance-type", "big"))), pooledNode("n1", "p", "a", ""), filling("n1"),
		appYAML("agent", controllerYAML("DaemonSet", "", asking("cpu: 1"))))
	web := func(replicas int) string {
		return controllerYAML("Deployment", fmt.Sprintf("replicas: %d,", replicas), asking("cpu: 4"))
	}
	got := autoscaled(t, s, nil, web(2))
	expect(t, "one to a node, beside the agent", []any{got.Verdict, bought(got.Growth)}, []any{Yes, "2 p/big/a/on-demand at 0"})
	got = autoscaled(t, s, nil, web(3))
	expect(t, "past the limit", []any{got.Verdict, got.Growth.Stopped}, []any{No, []string{"NodePool p adds no more: it has used 24 of its limit of 24 cpu"}})

	q := questionOf(t, web(1))
	q.Autoscale = true
	expect(t, "capacity", headroomOf(t, s, q).Replicas, 2)
}

func TestAPodThatNoPoolServesIsToldWhy(t *testing.T) {
	s := inventoryOf(t, poolYAML("p", "limits: {cpu: 8},", allowing(onDemandOnly, is("node.kubernetes.io/instance-type", "big"))), pooledNode("n1", "p", "a", ""), filling("n1"),
		appYAML("agent", controllerYAML("DaemonSet", "", asking("cpu: 1"))))
	got := explanationOf(t, s, questionOf(t, podYAML("new", asking("cpu: 4"))))
	expectIn(t, strings.Join(got.NoNode, "\n"), "NodePool p", "8 of its limit of 8 cpu")
	fix := fixWith(t, got, "add a node")
	expectIn(t, steps(fix), "raise its pool's limit to 16 cpu")
	expect(t, "the pool, the node and its agent", len(fix.Changes), 3)

	got = explanationOf(t, s, questionOf(t, podYAML("new", asking("cpu: 8"))))
	expectIn(t, strings.Join(got.NoNode, "\n"), "big, leaves 7 cpu for pods")
	got = explanationOf(t, s, questionOf(t, podYAML("new", "nodeSelector: {karpenter.sh/capacity-type: spot}, "+anyContainer)))
	expectIn(t, strings.Join(got.NoNode, "\n"), `NodePool p: a new node would not meet "karpenter.sh/capacity-type=spot"`)
}

func TestAPoolKeepsToItsSubnets(t *testing.T) {
	pool := poolYAML("p", "", allowing(onDemandOnly)+"nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: c}")
	const class = "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: c}, status: {subnets: [{zone: a}]}}"
	pod := podYAML("p", "nodeSelector: {"+benchZoneKey+": b}, "+anyContainer)
	got := autoscaled(t, inventoryOf(t, pool), catalogOf(t, kwokText), pod)
	expect(t, "with no class", got.Verdict, Yes)
	expectIn(t, strings.Join(got.Growth.Assumed, "\n"), "taken to have subnets")
	expect(t, "with it", autoscaled(t, inventoryOf(t, pool, class), catalogOf(t, kwokText), pod).Verdict, No)
}

func TestAResourceThatOnlyAPluginAdvertisesIsDoubted(t *testing.T) {
	for resource, want := range map[string]Verdict{"nvidia.com/gpu": Yes, "nvidia.com/gpu.shared": Unknown} {
		node := strings.Replace(pooledNode("n1", "p", "a", ""), "allocatable: {", "allocatable: {"+resource+": 1, ", 1)
		pod := podYAML("p", "containers: [{name: app, image: app, resources: {requests: {cpu: 1}, limits: {"+resource+": 1}}}]")
		s := inventoryOf(t, poolYAML("p", "", allowing(onDemandOnly, is("node.kubernetes.io/instance-type", "big"))), node, filling("n1"))
		expect(t, resource, autoscaled(t, s, nil, pod).Verdict, want)
	}
}

func TestSpreadTakesTheRoomThatThereIsBeforeMoreNodes(t *testing.T) {
	s := inventoryOf(t, poolYAML("p", "", allowing(onDemandOnly)), pooledNode("n1", "p", "a", ""), pooledNode("n2", "p", "b", ""), filling("n2"))
	got := autoscaled(t, s, nil, controllerYAML("Deployment", "replicas: 8,", evenlyOver(benchZoneKey)+asking("cpu: 2")))
	expect(t, "growth", []any{got.Verdict, bought(got.Growth)}, []any{Yes, "1 p/big/b/on-demand at 0"})
}

func TestAPoolWithTypesThatBerthDoesNotKnowIsNoNo(t *testing.T) {
	huge := controllerYAML("Deployment", "", asking("cpu: 30"))
	for claim, want := range map[string]Verdict{
		"": Unknown,
		allowing(is("node.kubernetes.io/instance-type", "big, bigger")):                 Unknown,
		allowing(is("node.kubernetes.io/instance-type", "big")):                         No,
		allowing("{key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ['17']}"): No,
		"taints: [{key: k, effect: NoSchedule}]":                                        No,
	} {
		expect(t, claim, autoscaled(t, inventoryOf(t, poolYAML("p", "", claim), pooledNode("n1", "p", "a", "")), nil, huge).Verdict, want)
	}
	expect(t, "a catalogue has all", autoscaled(t, inventoryOf(t, poolYAML("p", "", "")), catalogOf(t, kwokText), huge).Verdict, No)
}

func TestTheGateCountsOnNodesForASurge(t *testing.T) {
	strategy := "replicas: 1, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},"
	s := inventoryOf(t, poolYAML("p", "", allowing(onDemandOnly)), pooledNode("n1", "p", "a", ""))
	s = consequencesOf(t, s, Change{Action: Apply, Objects: questionOf(t, controllerYAML("Deployment", strategy, asking("cpu: 6"))).Objects}).Snapshot()
	for autoscale, want := range map[bool][]any{false: {No, ""}, true: {Yes, "1 p/big/a/on-demand at 0"}} {
		release := Release{Items: []ReleaseItem{{Object: questionOf(t, controllerYAML("Deployment", strategy, asking("cpu: 7"))).Objects[0]}}}
		got, err := s.Gate(t.Context(), release, Question{Autoscale: autoscale})
		if err != nil {
			t.Fatal(err)
		}
		expect(t, fmt.Sprint("autoscale ", autoscale), []any{got.Verdict, bought(got.Growth)}, want)
	}
}

const metricsText = `# HELP karpenter_cloudprovider_instance_type_cpu_cores VCPUs cores for a given instance type.
# TYPE karpenter_cloudprovider_instance_type_cpu_cores gauge
karpenter_cloudprovider_instance_type_cpu_cores{instance_type="m5.large"} 2
karpenter_cloudprovider_instance_type_cpu_cores{instance_type="m7g.large"} 2
karpenter_cloudprovider_instance_type_memory_bytes{instance_type="m5.large"} 8.589934592e+09
karpenter_cloudprovider_instance_type_memory_bytes{instance_type="m7g.large"} 8.589934592e+09
karpenter_cloudprovider_instance_type_offering_available{capacity_type="spot",instance_type="m5.large",zone="a"} 0
karpenter_cloudprovider_instance_type_offering_price_estimate{capacity_type="spot",instance_type="m5.large",zone="a"} 0.04
karpenter_cloudprovider_instance_type_offering_price_estimate{capacity_type="on-demand",instance_type="m5.large",zone="a"} 0.096
karpenter_cloudprovider_instance_type_offering_price_estimate{capacity_type="on-demand",instance_type="m7g.large",zone="a"} 0.08
go_goroutines 400`

// The provider documents 1930m, 6903Mi and 29 pods for this type.
func TestKarpentersMetricsAreACatalogue(t *testing.T) {
	s := inventoryOf(t, poolYAML("p", "", allowing(is("karpenter.k8s.aws/instance-category", "m"), is("kubernetes.io/arch", "amd64"))))
	q := webReplicas(t, 1, asking("cpu: 1"))
	q.Catalog = catalogOf(t, metricsText)
	plan := provisioningOf(t, s, q, nil)
	expect(t, "plan", bought(plan.Growth), "1 p/m5.large/a/on-demand at 0.096")
	expectIn(t, plan.Add[0].Manifest, `"allocatable":{"cpu":"1930m","ephemeral-storage":"17Gi","memory":"6903Mi","pods":"29"}`)
}

func TestACatalogueIsReadAsPeopleSaveIt(t *testing.T) {
	s := inventoryOf(t, poolYAML("p", "", ""))
	planWith := func(text string) string {
		q := webReplicas(t, 1, asking("cpu: 1"))
		q.Catalog = catalogOf(t, text)
		return bought(provisioningOf(t, s, q, nil).Growth)
	}
	for _, text := range []string{kwokText, metricsText} {
		for _, saved := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), "# prices of May\n\n" + text} {
			expect(t, saved[:30], planWith(saved), planWith(text))
		}
	}
	expect(t, "keys in another order", planWith(`[{"offerings": [{"Price": 2}], "resources": {"memory": "4Gi", "cpu": 4}, "name": "t"}]`), "1 p/t//on-demand at 2")
	for text, want := range map[string]string{
		"":                    "no instance type",
		"kind: Node":          "neither kwok's JSON",
		`[{"name": "t"}]`:     `instance type 1 ("t"): it needs a name, and resources`,
		kwokText[:200]:        "line",
		metricsText + "\n{ x": "line 12",
		strings.Replace(kwokText, `"4Gi"`, `"4GB"`, 1):                      `("small"): resources`,
		strings.Replace(kwokText, `"Price": 1,`, `"Price": -1,`, 1):         "small has the price -1",
		strings.Replace(kwokText, "large", "small", 1):                      "listed twice",
		strings.ReplaceAll(metricsText, "memory_bytes", "memory_megabytes"): `"m5.large" has a price, and no size`,
	} {
		_, err := ReadCatalog(manifest.Source{Name: "prices", Data: []byte(text)})
		expectIn(t, fmt.Sprint(err), "prices: ", want)
	}
}
