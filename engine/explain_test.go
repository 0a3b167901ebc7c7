package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func explanationOf(t *testing.T, s *Snapshot, q Question) *Explanation {
	t.Helper()
	q.Detail.Fixes = true
	answer, err := s.Explain(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func podYAML(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s}}", name, spec)
}

func asking(requests string) string {
	return "containers: [{name: app, image: app, resources: {requests: {" + requests + "}}}]"
}

// requiring returns node affinity with a term for each list of expressions.
func requiring(terms ...string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [" +
		strings.Join(terms, "]}, {matchExpressions: [") + "]}]}}}, "
}

func is(key, value string) string { return "{key: " + key + ", operator: In, values: [" + value + "]}" }

func apartBy(key string) string {
	return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + key +
		", labelSelector: {matchLabels: {app: web}}}]}}, "
}

// lab has zone lab-b and disk nvme, but not on one node.
func lab(t *testing.T, more ...string) *Snapshot {
	t.Helper()
	return inventoryOf(t, append(more,
		nodeYAML("n1", "zone: lab-a, disk: nvme, arch: arm", ""),
		nodeYAML("n2", "zone: lab-b, disk: ssd, arch: arm", ""),
		nodeYAML("n3", "zone: lab-b, arch: arm", ""))...)
}

func conflictPaths(e *Explanation) (conflicts [][]string) {
	for _, conflict := range e.Conflicts {
		var paths []string
		for _, clause := range conflict.Clauses {
			_, short, inTerm := strings.Cut(clause.Path, "nodeSelectorTerms")
			paths = append(paths, map[bool]string{true: short, false: clause.Path}[inTerm])
		}
		conflicts = append(conflicts, paths)
	}
	return conflicts
}

func TestConflicts(t *testing.T) {
	for name, c := range map[string]struct {
		spec          string
		want          [][]string
		contradiction bool
	}{
		"labels that exist on different nodes": {
			spec: "nodeSelector: {zone: lab-b, disk: nvme, arch: arm}, ",
			want: [][]string{{"spec.template.spec.nodeSelector[disk]", "spec.template.spec.nodeSelector[zone]"}},
		},
		"every alternative has a part": {
			spec: requiring(is("arch", "arm")+", "+is("zone", "lab-b")+", "+is("disk", "nvme"), is("zone", "lab-c")),
			want: [][]string{{"[0].matchExpressions[1]", "[0].matchExpressions[2]", "[1].matchExpressions[0]"}},
		},
		"one alternative is enough": {spec: requiring(is("zone", "lab-c"), is("disk", "ssd"))},
		"a selector against itself": {
			spec:          "nodeSelector: {zone: lab-a}, " + requiring("{key: zone, operator: NotIn, values: [lab-a]}"),
			want:          [][]string{{"spec.template.spec.nodeSelector[zone]", "[0].matchExpressions[0]"}},
			contradiction: true,
		},
		"no label is negative": {
			spec: requiring(`{key: rank, operator: Lt, values: ["0"]}`), want: [][]string{{"[0].matchExpressions[0]"}}, contradiction: true,
		},
		"a long name is no contradiction": {
			spec: strings.Replace(requiring(is("metadata.name", strings.Repeat("far.", 20)+"example")), "matchExpressions", "matchFields", 1),
			want: [][]string{{"[0].matchFields[0]"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := explanationOf(t, lab(t), questionOf(t, controllerYAML("Deployment", "", c.spec+anyContainer)))
			expect(t, "conflicts", conflictPaths(got), c.want)
			expect(t, "contradiction", c.want != nil && got.Conflicts[0].Contradiction, c.contradiction)
			expect(t, "the summary names one", strings.Contains(got.Summary, "contradicts itself"), c.contradiction)
		})
	}
}

func TestFunnel(t *testing.T) {
	spec := "nodeSelector: {zone: lab-b}, " + requiring(is("disk", "nvme"), is("disk", "ssd")) + asking("cpu: 9")
	var steps []string
	for _, step := range explanationOf(t, lab(t), questionOf(t, podYAML("p", spec))).Funnel {
		steps = append(steps, fmt.Sprintf("%s: %d left, %d alone", step.Text, step.Remaining, step.Alone))
	}
	expect(t, "funnel", steps, []string{"zone=lab-b: 2 left, 2 alone", "disk=nvme, or disk=ssd: 1 left, 2 alone", "9 cpu free: 0 left, 0 alone"})
}

func TestAWorkloadThatPartlyFits(t *testing.T) {
	got := explanationOf(t, lab(t), questionOf(t, controllerYAML("Deployment", "replicas: 5,", apartBy("kubernetes.io/hostname")+anyContainer)))
	expect(t, "pod, placed, pods", fmt.Sprint(got.Decision.Pod, " ", got.Placed, got.Pods), "default/web-3 3 5")
	var placed []int
	for _, fix := range got.Fixes {
		placed = append(placed, fix.Placed)
	}
	expect(t, "pods placed by one node more, and by a preference", placed, []int{4, 5})
}

func TestWhyNotThere(t *testing.T) {
	about := func(node string, candidates ...string) Question {
		q := questionOf(t, podYAML("p", "nodeSelector: {zone: lab-b}, "+asking("cpu: 4, memory: 1Gi")))
		q.Detail.Node, q.Candidates = node, candidates
		return q
	}
	s := lab(t, podYAML("big", "nodeName: n1, "+asking("cpu: 7")), podYAML("small", "nodeName: n3, "+asking("cpu: 2, memory: 4Gi")))
	got := explanationOf(t, s, about("n1"))
	expect(t, "a node that fails", got.Summary, "default/p does not fit n1: has zone=lab-a; cpu: 4 requested, 1 free of 8.")
	expect(t, "nodes", []string{got.Nodes[0].Name, got.Nodes[1].Name}, []string{"n2", "n1"})
	expectIn(t, explanationOf(t, s, about("n3")).Summary, "goes to n2", "it leads n3 by", "from NodeResourcesFit")
	expectIn(t, explanationOf(t, s, about("n3", "n2")).Summary, "n3, which is not among the candidates")
	if _, err := s.Explain(t.Context(), about("n4")); !errors.Is(err, ErrNotFound) {
		t.Errorf("a node that does not exist: %v", err)
	}
}

func TestLastResorts(t *testing.T) {
	first := func(s *Snapshot, q Question) string {
		t.Helper()
		fixes := explanationOf(t, s, q).Fixes
		if len(fixes) == 0 {
			t.Fatal("there is no fix")
		}
		return fixes[0].Edits[0].Description
	}
	daemon := "{apiVersion: v1, kind: Pod, metadata: {name: agent, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: a, controller: true}]}, spec: {nodeName: n1, " + anyContainer + "}}"
	full := inventoryOf(t, strings.Replace(nodeYAML("n1", "", ""), "pods: 110", "pods: 1", 1), daemon)
	expect(t, "a node that its daemons fill", first(full, questionOf(t, podYAML("p", anyContainer))), "raise maxPods of the kubelet of n1 to at least 2")

	const byZone = configHeader + `profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List,
  defaultConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}]}}]}]`
	zoneless := inventoryOf(t, nodeYAML("n1", "", ""))
	expectIn(t, first(zoneless, configured(t, byZone, questionOf(t, controllerYAML("Deployment", "", anyContainer)))), "a spread over topology.kubernetes.io/zone of its own")
}

func TestBoundsAreReported(t *testing.T) {
	// Each of 20 nodes is kept from the pod by a taint of its own and by its size.
	var nodes, labels []string
	for i := range 20 {
		nodes = append(nodes, nodeYAML(fmt.Sprint("n", i), "", fmt.Sprintf("taints: [{key: node.kubernetes.io/ill-%d, effect: NoSchedule}]", i)))
		labels = append(labels, fmt.Sprintf("wish-%d: granted", i))
	}
	limits := func(s *Snapshot, texts ...string) string {
		return strings.Join(explanationOf(t, s, questionOf(t, texts...)).Limits, "\n")
	}
	expectIn(t, limits(inventoryOf(t, nodes...), podYAML("p", asking("cpu: 9"))), "the 16 nearest groups")
	expectIn(t, limits(lab(t), podYAML("p", "nodeSelector: {"+strings.Join(labels, ", ")+"}, "+anyContainer)), "more than the 5 conflicts", "up to 6 edits")
	expectIn(t, limits(lab(t), controllerYAML("Deployment", "replicas: 20000,", "nodeSelector: {zone: lab-b, disk: nvme}, "+anyContainer)),
		"bound of 32 proofs or 20000 decisions")
	expect(t, "limits of a small search", limits(lab(t), podYAML("p", asking("cpu: 9"))), "")
}

func TestPendingPodsAreGroupedByWorkloadAndCause(t *testing.T) {
	large, picky := asking("cpu: 9"), "nodeSelector: {zone: lab-c}, "+anyContainer
	s := lab(t, controllerYAML("Deployment", "replicas: 4,", large), revisionYAML("new", 2, "", large), revisionYAML("old", 1, "", picky),
		ownedPodYAML("web-a", "ReplicaSet/web-old", "", picky),
		ownedPodYAML("web-b", "ReplicaSet/web-new", "", large),
		ownedPodYAML("web-c", "ReplicaSet/web-new", "", large),
		ownedPodYAML("web-d", "ReplicaSet/web-old", "", "nodeName: n1, "+anyContainer),
		podYAML("alone", large))
	groups, err := s.ExplainPending(t.Context(), "", Question{Detail: Detail{Fixes: true}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, group := range groups {
		got = append(got, fmt.Sprint(group.Workload, " ", group.Pods))
	}
	expect(t, "groups", got, []string{
		"Deployment/default/web [default/web-b default/web-c]", "Pod/default/alone [default/alone]", "Deployment/default/web [default/web-a]",
	})
	if slices.ContainsFunc(groups, func(g PendingGroup) bool { return g.Explanation.Fixes == nil && g.Explanation.NoNode == nil }) {
		t.Error("a group has no advice")
	}
	if groups, err := s.ExplainPending(t.Context(), "other", Question{}); len(groups) > 0 || err != nil {
		t.Errorf("in another namespace: %v, %v", groups, err)
	}
}
