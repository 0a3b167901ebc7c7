package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

func provisioningOf(t *testing.T, s *Snapshot, q Question, templates []manifest.Object) *Provisioning {
	t.Helper()
	plan, err := s.Provision(t.Context(), q, templates)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// expectPlan compares a plan with a text such as "2 small, 1 large; 3 unhelped".
func expectPlan(t *testing.T, plan *Provisioning, want string) {
	t.Helper()
	var parts []string
	for _, add := range plan.Add {
		parts = append(parts, fmt.Sprint(add.Count, " ", add.Template))
	}
	got, unhelped := strings.Join(parts, ", "), 0
	for _, group := range plan.Unhelped {
		unhelped += len(group.Pods)
	}
	if unhelped > 0 {
		got += fmt.Sprintf("; %d unhelped", unhelped)
	}
	expect(t, "plan", got, want)
}

func webReplicas(t *testing.T, replicas int, spec string) Question {
	t.Helper()
	return questionOf(t, controllerYAML("Deployment", fmt.Sprintf("replicas: %d,", replicas), spec))
}

func TestATemplateOfExactlyThePodsSizeLosesToItsDaemonSet(t *testing.T) {
	s := inventoryOf(t, fileText(t, "testdata/exports/all.yaml"))
	const labels = "placement.example.com/disk: nvme, topology.kubernetes.io/zone: lab-a"
	exact := nodeOffer{name: "exact", labels: labels, cpu: 3, gib: 6, price: 1}
	roomy := nodeOffer{name: "roomy", labels: labels, cpu: 4, gib: 8, price: 2}
	expectPlan(t, provisioningOf(t, s, Question{}, offeredTemplates(t, exact)), "; 1 unhelped")
	plan := provisioningOf(t, s, Question{}, offeredTemplates(t, exact, roomy))
	expectPlan(t, plan, "1 roomy")
	expect(t, "node", plan.Decisions[0].Node, "roomy-new-0")
}

func TestPricesAndMaxCountsChooseTemplates(t *testing.T) {
	for _, c := range []struct {
		largePrice           float64
		mostSmall, mostLarge int
		want                 string
		cost                 float64
	}{
		{largePrice: 3, want: "1 small, 2 large", cost: 7},
		{largePrice: 5, want: "9 small", cost: 9},
		{largePrice: 0, want: "3 large", cost: 0},
		{largePrice: 3, mostLarge: 1, want: "5 small, 1 large", cost: 8},
		{largePrice: 5, mostSmall: 6, want: "5 small, 1 large", cost: 10},
		{largePrice: 3, mostSmall: 2, mostLarge: 1, want: "2 small, 1 large; 3 unhelped", cost: 5},
	} {
		plan := provisioningOf(t, new(Snapshot), webReplicas(t, 9, asking("cpu: 2")), offeredTemplates(t,
			nodeOffer{name: "small", cpu: 2, gib: 8, price: 1, most: c.mostSmall},
			nodeOffer{name: "large", cpu: 8, gib: 8, price: c.largePrice, most: c.mostLarge}))
		expectPlan(t, plan, c.want)
		expect(t, c.want, plan.Cost, c.cost)
	}
}

func TestWasteIsWhatTheNewNodesHaveLeft(t *testing.T) {
	s := lab(t, appYAML("agent", controllerYAML("DaemonSet", "", asking("cpu: 1"))))
	plan := provisioningOf(t, s, webReplicas(t, 2, asking("cpu: 9")), offeredTemplates(t, nodeOffer{name: "large", cpu: 16, gib: 1, price: 1}))
	expectPlan(t, plan, "2 large")
	expect(t, "waste", plan.Waste, []Usage{
		{Resource: "cpu", Allocatable: 32_000, Requested: 20_000}, {Resource: "memory", Allocatable: 2 << 30}, {Resource: "pods", Allocatable: 220, Requested: 4},
	})
}

func TestTheDefaultTemplatesAreTheInventorysKinds(t *testing.T) {
	expectPlan(t, provisioningOf(t, lab(t), webReplicas(t, 3, asking("cpu: 8")), nil), "")
	expectPlan(t, provisioningOf(t, lab(t), webReplicas(t, 3, "nodeSelector: {disk: ssd}, "+asking("cpu: 8")), nil), "2 n2")

	cordoned := nodeYAML("n1", "", "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]")
	expectPlan(t, provisioningOf(t, inventoryOf(t, cordoned), webReplicas(t, 1, anyContainer), nil), "1 n1")

	// Nobody adds to the control plane to make room, tainted or not.
	s := inventoryOf(t, nodeYAML("a", "node-role.kubernetes.io/control-plane: ''", ""), nodeYAML("b", "", ""))
	expectPlan(t, provisioningOf(t, s, webReplicas(t, 3, asking("cpu: 8")), nil), "1 b")
}

func TestANewNodeRunsLinuxUnlessItSaysOtherwise(t *testing.T) {
	s := inventoryOf(t, appYAML("agent", controllerYAML("DaemonSet", "", "nodeSelector: {kubernetes.io/os: linux}, "+asking("cpu: 1"))))
	for labels, want := range map[string]string{"": "2 t", "kubernetes.io/os: windows": "1 t"} {
		expectPlan(t, provisioningOf(t, s, webReplicas(t, 2, asking("cpu: 2")), offeredTemplates(t, nodeOffer{name: "t", labels: labels, cpu: 4, gib: 1})), want)
	}
}

func zonalTemplates(t *testing.T) []manifest.Object {
	t.Helper()
	return offeredTemplates(t,
		nodeOffer{name: "a", labels: "zone: a", cpu: 8, gib: 8, price: 1},
		nodeOffer{name: "b", labels: "zone: b", cpu: 8, gib: 8, price: 2},
		nodeOffer{name: "c", labels: "zone: c", cpu: 8, gib: 8, price: 3})
}

func TestANewNodeIsInItsVolumesZone(t *testing.T) {
	s := lab(t, `{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [`+is("zone", "c")+`]}]}}}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
  spec: {volumeName: pv}, status: {phase: Bound}}`,
		podYAML("db", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], "+anyContainer))
	expectPlan(t, provisioningOf(t, s, Question{}, zonalTemplates(t)), "1 c")
}

// Pending replicas differ in small ways, such as the name of their token's volume.
func TestPendingReplicasAreKeptApartHoweverManyTheyAre(t *testing.T) {
	full := func(zone string) string {
		return nodeYAML("old-"+zone, "zone: "+zone, "") + "\n---\n" + podYAML("on-"+zone, "nodeName: old-"+zone+", "+asking("cpu: 8"))
	}
	const ports = "containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 1}}}]"
	for spec, want := range map[string]string{
		apartBy("kubernetes.io/hostname") + asking("cpu: 1"): "72 a",
		ports:                                 "72 a",
		evenlyOver("zone") + asking("cpu: 1"): "3 a, 3 b, 3 c",
		apartBy("zone") + asking("cpu: 1"):    "1 a, 1 b, 1 c; 69 unhelped",
	} {
		texts := []string{full("a"), full("b"), full("c")}
		for i := range 72 {
			texts = append(texts, ownedPodYAML(fmt.Sprint("web-", i), "ReplicaSet/web", "", fmt.Sprintf("volumes: [{name: token-%d, emptyDir: {}}], %s", i, spec)))
		}
		expectPlan(t, provisioningOf(t, inventoryOf(t, texts...), Question{}, zonalTemplates(t)), want)
	}
}

func TestAPodFollowsTheCompanyThatItNeeds(t *testing.T) {
	const near = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: db}}}]}}, "
	q := questionOf(t, appYAML("db", controllerYAML("Deployment", "", "nodeSelector: {zone: c}, "+asking("cpu: 8"))),
		controllerYAML("Deployment", "replicas: 4,", near+asking("cpu: 4")))
	expectPlan(t, provisioningOf(t, new(Snapshot), q, zonalTemplates(t)), "3 c")
}

// The first pod takes the only node that the second can use, unless it is offered
// an emptier one.
func TestANodeIsAddedToMakeWay(t *testing.T) {
	q := questionOf(t, podYAML("first", asking("cpu: 4")), podYAML("second", "nodeSelector: {disk: nvme}, "+asking("cpu: 8")))
	s := inventoryOf(t, nodeYAML("n1", "disk: nvme", ""))
	expectPlan(t, provisioningOf(t, s, q, offeredTemplates(t, nodeOffer{name: "plain", cpu: 16, gib: 16, price: 1})), "1 plain")
}

func TestAPodThatNoTemplateHelpsIsToldWhatNodeItNeeds(t *testing.T) {
	q := questionOf(t, podYAML("odd", "nodeSelector: {disk: tape}, "+asking("cpu: 12")), podYAML("plain", "nodeSelector: {zone: b}, "+anyContainer))
	q.Detail.Fixes = true
	plan := provisioningOf(t, lab(t), q, zonalTemplates(t))
	expectPlan(t, plan, "1 b; 1 unhelped")
	expectIn(t, strings.Join(plan.Unhelped[0].Explanation.NoNode, "\n"), "disk=tape", "12 cpu")
}

func TestProvisionStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := lab(t).Provision(ctx, webReplicas(t, 9, asking("cpu: 8")), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

func TestBadTemplatesAreRefused(t *testing.T) {
	annotated := func(annotation string) string {
		return strings.Replace(nodeYAML("t", "", ""), "labels:", "annotations: {"+annotation+"}, labels:", 1)
	}
	for template, want := range map[string]string{
		annotated("berth/price: $3"):                        `Node/t: annotation berth/price is "$3", not a number`,
		annotated("berth/price: '-1'"):                      `berth/price is "-1"`,
		annotated("berth/price: 'NaN'"):                     `berth/price is "NaN"`,
		annotated("berth/price: '1e308'"):                   `berth/price is "1e308"`,
		annotated("berth/max-count: '1.5'"):                 `Node/t: annotation berth/max-count is "1.5", not a whole number`,
		annotated("berth/max-count: '-1'"):                  `berth/max-count is "-1"`,
		"{apiVersion: v1, kind: Node, metadata: {name: t}}": "Node/t has no status.allocatable",
		podYAML("p", anyContainer):                          "no Node among them",
	} {
		_, err := lab(t).Provision(t.Context(), Question{}, questionOf(t, template).Objects)
		expectIn(t, fmt.Sprint(err), want)
	}
	_, err := new(Snapshot).Provision(t.Context(), Question{}, nil)
	expectIn(t, fmt.Sprint(err), "no node templates")
}

func TestAddingNodesWithoutTheDaemonSetsIsUnknown(t *testing.T) {
	s := inventoryOf(t, nodeYAML("a", "", "")).Lacking([]manifest.Kind{"DaemonSet"})
	verdictOn := func(replicas int, accept ...string) Verdict {
		q := webReplicas(t, replicas, asking("cpu: 8"))
		q.Accept = accept
		return provisioningOf(t, s, q, nil).Verdict
	}
	expect(t, "no node is added", verdictOn(1), Yes)
	expect(t, "one is", verdictOn(2), Unknown)
	expect(t, "accepted", verdictOn(2, "DaemonSet"), Yes)
}
