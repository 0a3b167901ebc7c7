package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

func removalOf(t *testing.T, s *Snapshot, among Selection) *Removal {
	t.Helper()
	removal, err := s.Consolidate(t.Context(), among, Question{})
	if err != nil {
		t.Fatal(err)
	}
	return removal
}

// replicaOn returns a pod of the ReplicaSet app.
func replicaOn(node, app string, number int, spec string) string {
	return appYAML(app, ownedPodYAML(fmt.Sprint("web-", number), "ReplicaSet/web", "", "nodeName: "+node+", "+spec))
}

func budgetOver(app, limit string) string {
	return appYAML(app, "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {"+limit+", selector: {matchLabels: {app: web}}}}")
}

func TestWhatKeepsANode(t *testing.T) {
	small := asking("cpu: 1")
	for name, c := range map[string]struct {
		objects []string
		why     string
	}{
		"an empty node goes":   {},
		"a replica moves":      {objects: []string{replicaOn("n1", "web", 0, small)}},
		"a daemon stays put":   {objects: []string{ownedPodYAML("agent", "DaemonSet/agent", "", "nodeName: n1, "+asking("cpu: 8"))}},
		"a budget with a pod":  {objects: []string{replicaOn("n1", "web", 0, small), budgetOver("web", "maxUnavailable: 1")}},
		"a budget without one": {[]string{replicaOn("n1", "web", 0, small), budgetOver("web", "minAvailable: 1")}, "disruption budget default/web"},
		"a bare pod":           {[]string{podYAML("bare", "nodeName: n1, "+small)}, "default/bare has no controller"},
		"a selector":           {[]string{replicaOn("n1", "web", 0, "nodeSelector: {disk: nvme}, "+small)}, "default/web-0 would be stranded"},
		"a drained zone still counts for spread": {[]string{
			replicaOn("n1", "web", 0, evenlyOver("zone")+small), replicaOn("n2", "web", 1, evenlyOver("zone")+small),
		}, "topology spread"},
		"no preemption": {[]string{
			"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}",
			replicaOn("n1", "web", 0, "priorityClassName: high, "+small), replicaOn("n2", "low", 0, asking("cpu: 8")), replicaOn("n3", "low", 1, asking("cpu: 8")),
		}, "Insufficient cpu"},
	} {
		t.Run(name, func(t *testing.T) {
			removal := removalOf(t, lab(t, c.objects...), Selection{Names: []string{"n1"}})
			if c.why == "" {
				expect(t, "removed", removal.Remove, []string{"n1"})
				expect(t, "the saving on 8 CPUs and 8Gi", removal.Saving, 9)
				return
			}
			expect(t, "removed", removal.Remove, nil)
			expectIn(t, fmt.Sprint(removal.Kept), c.why)
		})
	}
}

func TestConsolidateLeavesTheControlPlaneAndRoomForAll(t *testing.T) {
	texts := []string{nodeYAML("cp", "node-role.kubernetes.io/control-plane: ''", "taints: [{key: cp, effect: NoSchedule}]")}
	for i := range 6 {
		texts = append(texts, nodeYAML(fmt.Sprint("n", i), "", ""), replicaOn(fmt.Sprint("n", i), "web", i, asking("cpu: 2")))
	}
	removal := removalOf(t, inventoryOf(t, texts...), Selection{})
	expect(t, "removed and kept", []int{len(removal.Remove), len(removal.Kept)}, []int{4, 2})
	expect(t, "the control plane goes", slices.Contains(removal.Remove, "cp"), false)
}

// Either node has room for the other's pod.
func TestConsolidateMovesThePodWithoutAVolume(t *testing.T) {
	s := inventoryOf(t, nodeYAML("n0", "", ""), nodeYAML("n1", "", ""),
		"{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {claimRef: {namespace: default, name: data}}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: v}}",
		replicaOn("n0", "db", 0, "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], "+asking("cpu: 1")),
		replicaOn("n1", "web", 0, asking("cpu: 2")))
	expect(t, "what goes", removalOf(t, s, Selection{}).Remove, []string{"n1"})
	expect(t, "what could", removalOf(t, s, Selection{Names: []string{"n0"}}).Remove, []string{"n0"})
}

func TestConsolidateStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := lab(t).Consolidate(ctx, Selection{}, Question{}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

// Each pod is checked on the node that it is promised, in a cluster built without
// a what-if: the removed nodes cordoned, and their pods gone.
func TestConsolidatedNodesCanBeDrainedTogether(t *testing.T) {
	removed, moved := 0, 0
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 2))
		nodeText := func(i int, spec string) string {
			return nodeYAML(fmt.Sprint("n", i), fmt.Sprintf("zone: z%d, disk: d%d", i%3, i%2), spec)
		}
		type replica struct{ path, node, text string }
		var replicas []replica
		inTurn := map[string]bool{} // its budget keeps it on its node until the one before has been replaced
		var before, after, pinned []string
		const nodes = 8
		for a := range 5 {
			app, limit := fmt.Sprint("app", a), []string{"maxUnavailable: 0", "maxUnavailable: 1", "minAvailable: 0", "maxUnavailable: 50%"}[r.IntN(4)]
			spec := []string{"", "nodeSelector: {disk: d0}, ", evenlyOver("zone"), apartBy("kubernetes.io/hostname")}[r.IntN(4)] +
				asking(fmt.Sprintf("cpu: %dm", 400*(1+r.IntN(4))))
			before = append(before, budgetOver(app, limit))
			for i, n := range r.Perm(nodes)[:1+r.IntN(5)] {
				node := fmt.Sprint("n", n)
				inTurn[fmt.Sprintf("default/%s-%d", app, i)] = limit == "maxUnavailable: 1"
				replicas = append(replicas, replica{fmt.Sprintf("default/%s-%d", app, i), node, replicaOn(node, app, i, spec)})
				if before = append(before, replicas[len(replicas)-1].text); limit == "maxUnavailable: 0" {
					pinned = append(pinned, node)
				}
			}
		}
		for i := range nodes {
			before = append(before, nodeText(i, ""))
		}
		removal := removalOf(t, inventoryOf(t, before...), Selection{})
		expect(t, "nodes accounted for", len(removal.Remove)+len(removal.Kept), nodes)

		for i := range nodes {
			goes := slices.Contains(removal.Remove, fmt.Sprint("n", i))
			after = append(after, nodeText(i, fmt.Sprint("unschedulable: ", goes)))
			if goes && slices.Contains(pinned, fmt.Sprint("n", i)) {
				t.Errorf("seed %d: n%d goes, though a budget allows none of its pods to be evicted", seed, i)
			}
		}
		leaving := map[string]replica{}
		for _, pod := range replicas {
			goes := slices.Contains(removal.Remove, pod.node)
			if goes {
				leaving[pod.path] = pod
			}
			if !goes || inTurn[pod.path] {
				after = append(after, pod.text)
			}
		}
		expect(t, "displaced pods", len(removal.Displaced), len(leaving))
		s := inventoryOf(t, after...)
		for _, d := range removal.Displaced {
			pod := leaving[d.Pod]
			q := questionOf(t, strings.Replace(pod.text, "nodeName: "+pod.node+", ", "", 1))
			q.Candidates = []string{d.Node}
			if got := placementsOf(t, s, q).Decisions[0]; got.Node != d.Node || got.Outcome != Placed {
				t.Fatalf("seed %d: %s is promised %q: %s", seed, d.Pod, d.Node, got.Message)
			}
			bound := inventoryOf(t, strings.Replace(pod.text, "nodeName: "+pod.node, "nodeName: "+d.Node, 1))
			var err error
			if s, _, err = s.Apply(slices.Collect(bound.List("", "", manifest.Key{}))); err != nil {
				t.Fatal(err)
			}
		}
		removed, moved = removed+len(removal.Remove), moved+len(leaving)
	}
	if removed < 60 || moved < 60 {
		t.Errorf("%d nodes went and %d pods moved: the test needs more", removed, moved)
	}
}

func TestConsolidatingWithoutTheBudgetsIsUnknown(t *testing.T) {
	s := inventoryOf(t, nodeYAML("a", "", ""), nodeYAML("b", "", ""),
		ownedPodYAML("p", "ReplicaSet/web", "", "nodeName: a, "+anyContainer), ownedPodYAML("q", "ReplicaSet/web", "", "nodeName: b, "+anyContainer))
	expect(t, "with them", removalOf(t, s, Selection{}).Verdict, Yes)
	got := removalOf(t, s.Lacking([]manifest.Kind{"PodDisruptionBudget"}), Selection{})
	expect(t, "without", got.Verdict, Unknown)
	expectIn(t, got.Causes[0].Message, "poddisruptionbudgets")
}

func TestConsolidationHeedsTheAutoscalersConventions(t *testing.T) {
	const autoscaler = "cluster-autoscaler.kubernetes.io/"
	annotated := func(text, annotation string) string {
		return strings.Replace(text, "metadata: {", "metadata: {annotations: {"+annotation+"}, ", 1)
	}
	node, pod := pooledNode("n1", "p", "a", ""), replicaOn("n1", "web", 0, anyContainer)
	scratch := replicaOn("n1", "web", 0, "volumes: [{name: tmp, emptyDir: {}}], "+anyContainer)
	for name, c := range map[string]struct {
		objects []string
		why     string
	}{
		"a node not to disrupt":  {[]string{annotated(node, "karpenter.sh/do-not-disrupt: 'true'")}, "do-not-disrupt"},
		"a node not to scale":    {[]string{annotated(node, autoscaler+"scale-down-disabled: 'true'")}, "scale-down-disabled"},
		"a pod not to disrupt":   {[]string{node, annotated(pod, "karpenter.sh/do-not-disrupt: 30m")}, "default/web-0 has the annotation"},
		"a pod that may be":      {[]string{node, annotated(pod, "karpenter.sh/do-not-disrupt: 'false'")}, ""},
		"a pod that is not safe": {[]string{node, annotated(pod, autoscaler+"safe-to-evict: 'false'")}, "safe-to-evict"},
		"local data":             {[]string{node, scratch}, "local data in its volume tmp"},
		"local data that may go": {[]string{node, annotated(scratch, autoscaler+"safe-to-evict-local-volumes: tmp")}, ""},
		"a volume in memory":     {[]string{node, strings.Replace(scratch, "emptyDir: {}", "emptyDir: {medium: Memory}", 1)}, ""},
		"only empty nodes":       {[]string{node, pod, poolYAML("p", "disruption: {consolidationPolicy: WhenEmpty},", "")}, "WhenEmpty"},
		"and an empty one":       {[]string{node, poolYAML("p", "disruption: {consolidationPolicy: WhenEmpty},", "")}, ""},
		"never":                  {[]string{node, poolYAML("p", "disruption: {consolidateAfter: Never},", "")}, "Never"},
		"a pool's budget":        {[]string{node, pod, poolYAML("p", "disruption: {budgets: [{nodes: '0', reasons: [Underutilized]}]},", "")}, "budget of NodePool p"},
		"one for another reason": {[]string{node, pod, poolYAML("p", "disruption: {budgets: [{nodes: '0', reasons: [Drifted]}]},", "")}, ""},
	} {
		removal := removalOf(t, inventoryOf(t, append(c.objects, nodeYAML("spare", "", ""))...), Selection{Names: []string{"n1"}})
		expect(t, name, len(removal.Remove) == 1, c.why == "")
		expectIn(t, fmt.Sprint(removal.Kept), c.why)
	}
}

func TestANodeThatMustStayIsReplacedByACheaperOne(t *testing.T) {
	node := strings.Replace(pooledNode("n1", "p", "a", ""), "metadata: {", "metadata: {annotations: {berth/price: '2.5'}, ", 1)
	for cpu, want := range map[string]string{"3": "n1: small for 1, saving 1.5", "5": ""} {
		s := inventoryOf(t, poolYAML("p", "", allowing(onDemandOnly, is("node.kubernetes.io/instance-type", "small, large"))), node, replicaOn("n1", "web", 0, asking("cpu: "+cpu)))
		removal, err := s.Consolidate(t.Context(), Selection{}, Question{Catalog: catalogOf(t, kwokText)})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, r := range removal.Replace {
			got += fmt.Sprintf("%s: %s for %g, saving %g", r.Node, r.With.InstanceType, r.With.HourlyPrice, removal.HourlySaving)
		}
		expect(t, cpu+" CPUs", []any{got, removal.Verdict}, []any{want, No})
	}
}

func TestRoomIsKeptForPodsThatAreAboutToNeedIt(t *testing.T) {
	large := asking("cpu: 5")
	s := inventoryOf(t, nodeYAML("n1", "", ""), nodeYAML("n2", "", ""), replicaOn("n1", "web", 0, large), podYAML("waiting", large))
	expect(t, "a pending pod", len(removalOf(t, s, Selection{}).Remove), 0)
	s = inventoryOf(t, nodeYAML("n1", "", "taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]"), nodeYAML("n2", "", ""), replicaOn("n1", "web", 0, large))
	expect(t, "a pod on a node that is leaving", len(removalOf(t, s, Selection{}).Remove), 0)
}

func TestAPoolAtItsLimitCanHaveACheaperNode(t *testing.T) {
	node := strings.Replace(pooledNode("n1", "p", "a", ""), "metadata: {", "metadata: {annotations: {berth/price: '2'}, ", 1)
	s := inventoryOf(t, poolYAML("p", "limits: {cpu: 8},", allowing(onDemandOnly)), node, replicaOn("n1", "web", 0, asking("cpu: 1")))
	got, err := s.Consolidate(t.Context(), Selection{}, Question{Catalog: catalogOf(t, kwokText)})
	expect(t, "saving", []any{got.HourlySaving, err}, []any{1.0, nil})
}

// In each case n0 is tried first and must stay, after which a node is tried by its largest pod alone.
func TestTheLargestPodSpeaksForItsNodeOnlyAsADrainWould(t *testing.T) {
	first := []string{
		nodeYAML("n0", "", "taints: [{key: x, effect: NoSchedule}]"), nodeYAML("n1", "", ""), nodeYAML("n2", "", ""),
		podYAML("bare", "nodeName: n0, "+asking("cpu: 1")),
		replicaOn("n1", "db", 0, asking("cpu: 4")), replicaOn("n1", "web", 0, asking("cpu: 2")),
	}
	full := replicaOn("n2", "big", 0, asking("cpu: 6"))
	for name, c := range map[string]struct {
		more []string
		why  string // empty if n1 can go
	}{
		"no room":  {[]string{full}, "default/db-0 would be stranded"},
		"a budget": {[]string{full, budgetOver("db", "minAvailable: 1")}, "disruption budget default/db"},
		"room that another controller is about to make": {more: []string{
			"{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web}, spec: {replicas: 1, selector: {matchLabels: {app: web}}, " +
				"template: {metadata: {labels: {app: web}}, spec: {" + asking("cpu: 2") + "}}}}",
			replicaOn("n2", "web", 1, asking("cpu: 2")), replicaOn("n2", "web", 2, asking("cpu: 2")), replicaOn("n2", "web", 3, asking("cpu: 2")),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r, why := removalOf(t, inventoryOf(t, slices.Concat(first, c.more)...), Selection{Names: []string{"n0", "n1"}}), ""
			for _, kept := range r.Kept {
				if kept.Node == "n1" {
					why = kept.Why
				}
			}
			if !strings.HasPrefix(why, c.why) || slices.Contains(r.Remove, "n1") != (c.why == "") {
				t.Errorf("%v go, and n1 is kept as %q; want %q", r.Remove, why, c.why)
			}
		})
	}
}
