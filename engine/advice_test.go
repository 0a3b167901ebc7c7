package engine

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/manifest"
)

// What is expected here is what an operator would do, or be told: it is model-labelled.

func allSteps(e *Explanation) (all []string) {
	for _, fix := range e.Fixes {
		all = append(all, steps(fix))
	}
	return all
}

// advice is what to expect of an explanation. Patterns that are empty are not checked.
type advice struct {
	headline  string // the whole of it
	first     string // a pattern for the steps of the first fix
	last      string
	never     string // for those of any
	noFix     string
	conflicts int // one, unless it is set
}

func (a advice) check(t *testing.T, e *Explanation) {
	t.Helper()
	all := allSteps(e)
	if a.headline != "" {
		expect(t, "headline", e.Headline, a.headline)
	}
	matches := func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	if a.first != "" && (all == nil || !matches(a.first, all[0])) || a.last != "" && (all == nil || !matches(a.last, all[len(all)-1])) ||
		a.never != "" && matches(a.never, strings.Join(all, "\n")) || !matches(a.noFix, e.NoFix) {
		t.Errorf("want %+v, got %q and %q", a, all, e.NoFix)
	}
	for i, fix := range e.Fixes {
		if fix.Cost == "" || i > 0 && fix.CostClass < e.Fixes[i-1].CostClass {
			t.Errorf("%q has no cost, or is out of order", all[i])
		}
	}
}

func sized(node, size string) string { return strings.Replace(node, "cpu: 8, memory: 8Gi", size, 1) }

func priorityClass(name string, value int) string {
	return fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d}", name, value)
}

func TestAdviceFollowsIntent(t *testing.T) {
	all, one := slices.Concat[[]string], func(objects ...string) []string { return objects }
	const (
		host        = "kubernetes.io/hostname"
		oneGPU      = "containers: [{name: app, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]"
		toleratesIt = "tolerations: [{key: nvidia.com/gpu, operator: Exists}], "
	)
	gpuNode := func(labels string) []string {
		return one(sized(nodeYAML("gpu", "nvidia.com/gpu.product: NVIDIA-A10G, "+labels, tainted(noSchedule("nvidia.com/gpu", "true"))), "cpu: 8, memory: 64Gi, nvidia.com/gpu: 1"))
	}
	payments := one(nodeYAML("own", "pool: payments", tainted(noSchedule("dedicated", "pci"))))
	fargate := one(nodeYAML("fargate-1", "eks.amazonaws.com/compute-type: fargate", tainted(noSchedule("eks.amazonaws.com/compute-type", "fargate"))))
	crowded := all(inZones("a", "b"), runningSet("shop", asking("cpu: 3"), "n1", "n1"))
	for name, c := range map[string]struct {
		objects []string
		advice
	}{
		"its architecture's pool is full": {
			all(workers("kubernetes.io/arch: arm64", "kubernetes.io/arch: amd64"), waiting("nodeSelector: {kubernetes.io/arch: arm64}, "+asking("cpu: 5"), "n1")),
			advice{headline: "it asks for 5 cpu, and the only node with kubernetes.io/arch=arm64 has 3 free", first: "^add [^;]*$", last: "^prefer", never: "label|did you mean"},
		},
		"no node has its model of GPU": {
			all(workers(""), gpuNode(""), waiting("nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100}, "+toleratesIt+oneGPU)),
			advice{headline: "no node has nvidia.com/gpu.product=NVIDIA-H100, only NVIDIA-A10G", first: "^prefer", never: "label|did you mean"},
		},
		"it forgot its pool's toleration": {
			all(workers(""), payments, waiting("nodeSelector: {pool: payments}, "+anyContainer)),
			advice{headline: "it does not tolerate dedicated=pci:NoSchedule, the taint of the only node with pool=payments", first: "^tolerate [^;]*$", never: "prefer"},
		},
		"it forgot the toleration of a pool that is full": {
			all(workers(""), payments, one(podYAML("big", "nodeName: own, "+asking("cpu: 7"))), waiting("nodeSelector: {pool: payments}, "+asking("cpu: 4"))),
			advice{first: "^tolerate [^;]*; add a node[^;]*$", conflicts: 2},
		},
		"it forgot its device's toleration": {all(workers(""), gpuNode(""), waiting(oneGPU)), advice{first: "^tolerate [^;]*$"}},
		"only another's pool is large enough": {
			all(workers("", ""), gpuNode(""), waiting(asking("memory: 12Gi"))),
			advice{headline: "it asks for 12Gi memory, and the largest of the 2 usable nodes has 8Gi in all", first: "^lower", never: "tolerate"},
		},
		"a misspelt value": {
			all(workers("karpenter.sh/capacity-type: on-demand", "karpenter.sh/capacity-type: spot"), waiting("nodeSelector: {karpenter.sh/capacity-type: ondemand}, "+anyContainer)),
			advice{first: `^did you mean on-demand\? Select karpenter.sh/capacity-type=on-demand$`, never: "label"},
		},
		"a misspelt pool, and no toleration": {
			all(workers(""), payments, waiting("nodeSelector: {pool: paymnets}, "+anyContainer)),
			advice{first: `^did you mean payments\?[^;]*; tolerate dedicated=pci:NoSchedule$`, never: "label"},
		},
		"another cloud's key": {
			all(workers("karpenter.sh/capacity-type: on-demand"), waiting("nodeSelector: {eks.amazonaws.com/capacityType: ON_DEMAND}, "+anyContainer)),
			advice{first: `Select karpenter.sh/capacity-type=on-demand$`},
		},
		"a zone that has no node is no slip": {
			all(inZones("us-east-1a"), waiting("nodeSelector: {"+zoneKey+": us-east-1d}, "+anyContainer)), advice{never: "did you mean|label"},
		},
		"an old topology key": {
			all(inZones("a"), waiting(hardSpread("failure-domain.beta.kubernetes.io/zone", "")+anyContainer)), advice{first: `^did you mean ` + zoneKey},
		},
		"a misspelt device": {
			all(gpuNode(""), waiting(toleratesIt+strings.Replace(oneGPU, "gpu", "gpus", 1))), advice{first: `^did you mean nvidia.com/gpu\?`},
		},
		"a count of cores is no slip": {all(workers(""), waiting(asking("cpu: 32"))), advice{first: "^lower", never: "did you mean"}},
		"company in another namespace": {
			all(workers(""), one(strings.Replace(podYAML("db", "nodeName: n1, "+anyContainer), "name: db", "name: db, namespace: data, labels: {app: db}", 1)),
				waiting("affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "+host+", labelSelector: {matchLabels: {app: db}}}]}}, "+anyContainer)),
			advice{first: `^did you mean the pods in namespace data\?`},
		},
		"a class that does not exist": {
			all(workers(""), one(classOfStorage("gp3", "ebs.csi.aws.com", "WaitForFirstConsumer", true), unboundClaim("data", "storageClassName: gp2")), waitingMember(mounting("data")+anyContainer)),
			advice{first: `^did you mean gp3\?`, last: "^create a storage class gp2 like gp3$"},
		},
		"a daemon's node is full": {
			all(crowded, waitingDaemon("n1", asking("cpu: 3"))),
			advice{headline: "it can run only on n1; it asks for 3 cpu, and that node has 2 free", first: `^move default/shop-\d off n1$`, never: "add |prefer"},
		},
		"a budget keeps the pods in a daemon's way": {
			all(crowded, one(strings.ReplaceAll(budgetOfWeb("minAvailable: 2"), "web", "shop")), waitingDaemon("n1", asking("cpu: 3"))), advice{first: "^lower|^set priority", never: "move"},
		},
		"its volume's zone is full": {
			all(crowded, boundAt("data", zoneKey, "a"), one(priorityClass("high", 100)), waitingMember(mounting("data")+asking("cpu: 3"))),
			advice{headline: "the volume of claim data is in a; it asks for 3 cpu, and the only node there has 2 free", first: "^move", never: "delete claim|system-node"},
		},
		"its volume's zone has no GPU": {
			all(inZones("a"), gpuNode(zoneKey+": b"), boundAt("data", zoneKey, "a"), waitingMember(mounting("data")+toleratesIt+oneGPU)),
			advice{headline: "the volume of claim data is in a, where no node has nvidia.com/gpu", last: "^delete claim data"},
		},
		"more replicas than zones": {
			all(inZones("a", "b", "c", "c"), waiting(apartBy(zoneKey)+anyContainer, "n1", "n2", "n3")),
			advice{headline: "its anti-affinity allows one pod per zone: 4 replicas, 3 zones", first: "^make the anti-affinity", never: "evict"},
		},
		"its spread leaves a full zone": {
			all(inZones("a", "b"), one(podYAML("big", "nodeName: n2, "+asking("cpu: 7"))), waiting(hardSpread(zoneKey, "")+asking("cpu: 2"), "n1")),
			advice{headline: "its topology spread leaves only b; it asks for 2 cpu, and that node has 1 free"},
		},
		"its template is mended already": {
			all(workers(""), one(withStatus(controllerYAML("StatefulSet", "", anyContainer), "updateRevision: new"),
				withStatus(ownedPodYAML("web-0", "StatefulSet/web", "controller-revision-hash: old", asking("cpu: 9")), "qosClass: Burstable"))),
			advice{first: "^delete default/web-0, so that it is made again[^;]*$"},
		},
		"there is only Fargate": {all(fargate, waiting(anyContainer)), advice{never: ".", noFix: "Fargate profile"}},
	} {
		t.Run(name, func(t *testing.T) {
			groups, err := inventoryOf(t, c.objects...).ExplainPending(t.Context(), "", Question{Detail: Detail{Fixes: true}})
			if err != nil || len(groups) != 1 {
				t.Fatalf("%d groups: %v", len(groups), err)
			}
			c.check(t, groups[0].Explanation)
			expect(t, "conflicts", len(groups[0].Explanation.Conflicts), max(c.conflicts, 1))
		})
	}
}

func TestSlipsInWhatAdmissionRefuses(t *testing.T) {
	s := lab(t, priorityClass("business-critical", 100), classOfStorage("gp3", "ebs.csi.aws.com", "WaitForFirstConsumer", true),
		"{apiVersion: v1, kind: ResourceQuota, metadata: {name: compute}, spec: {hard: {requests.cpu: 20}}}")
	for spec, first := range map[string]string{
		asking("cpu: 75"): `^did you mean 75m\?`,
		"priorityClassName: busines-critical, " + asking("cpu: 1"):                                                      `^did you mean business-critical\?`,
		"containers: [{name: app, image: app, resources: {requests: {cpu: 1, memory: 256Mi}, limits: {memory: 512m}}}]": `^did you mean 512Mi\?`,
	} {
		advice{first: first}.check(t, explanationOf(t, s, questionOf(t, controllerYAML("Deployment", "", spec))))
	}
	claims := "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: gp2, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],"
	fix := fixWith(t, explanationOf(t, s, questionOf(t, controllerYAML("StatefulSet", claims, asking("cpu: 1")))), "did you mean gp3")
	expect(t, "patch", fix.Patch.JSON, `[{"op":"add","path":"/spec/volumeClaimTemplates/0/spec/storageClassName","value":"gp3"}]`)
}

func TestNoFixTakesBackWhatTheQuestionSupposes(t *testing.T) {
	large := runningSet("web", asking("cpu: 5"), "n1", "n2", "n3")
	const full = "it asks for 5 cpu, and the most free on the 2 usable nodes is 3"
	for name, c := range map[string]struct {
		s       *Snapshot
		changes []Change
		advice
	}{
		"a drain":   {lab(t, large...), []Change{onNodes(Drain, "n1")}, advice{headline: full, first: "^add ", never: "uncordon|tolerate"}},
		"a failure": {lab(t, large...), []Change{onNodes(Fail, "n1")}, advice{headline: full, first: "^add ", never: "mend|tolerate"}},
		"a taint":   {lab(t, large...), []Change{onNodes(Taint, "n1", "repair:NoExecute")}, advice{headline: full, never: "tolerate"}},
		"a drain of a cordoned node": {
			inventoryOf(t, append(workers(""), nodeYAML("n2", "", "unschedulable: true"), strings.Join(runningSet("web", asking("cpu: 5"), "n1", "n2"), "\n---\n"))...),
			[]Change{onNodes(Drain, "n2")}, advice{first: "^add ", never: "uncordon"},
		},
		"a label removed": {
			inventoryOf(t, append(workers("tier: gold"), runningSet("web", "nodeSelector: {tier: gold}, "+anyContainer, "n1")...)...),
			[]Change{onNodes(Label, "n1", "tier-"), deletionOf("Pod/default/web-0")}, advice{never: "label n1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.s.WhatIf(t.Context(), c.changes, Question{Detail: Detail{Fixes: true}})
			if err != nil || len(got.Stranded) != 1 {
				t.Fatalf("%v: %v", got, err)
			}
			c.check(t, got.Stranded[0].Explanation)
		})
	}
}

func TestNoFixEditsAFact(t *testing.T) {
	facts := []string{
		"kubernetes.io/arch", "kubernetes.io/os", zoneKey, "topology.ebs.csi.aws.com/zone", "node.kubernetes.io/instance-type", "nvidia.com/gpu.product",
		"karpenter.sh/capacity-type", "karpenter.k8s.aws/instance-family", "eks.amazonaws.com/nodegroup", "cloud.google.com/gke-accelerator", "agentpool",
		"feature.node.kubernetes.io/cpu-cpuid.AVX512F", controlPlaneRole, "example.com/gpu-model", "accelerator", "zone", "rack", "arch",
	}
	keys, values, labelled := append([]string{"tier", "example.com/ingress", "search"}, facts...), []string{"red", "green", "blue"}, 0
	random := rand.New(rand.NewPCG(1, 0))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	for range 300 {
		inPlay, nodes := []string{pick(keys), pick(keys), pick(keys[:3])}, make([]string, 3)
		for i := range nodes {
			nodes[i] = nodeYAML(fmt.Sprint("n", i), pick([]string{"", pick(inPlay) + ": " + pick(values), pick(inPlay) + ": " + pick(values)}), "")
		}
		s := inventoryOf(t, nodes...)
		spec := requiring(fmt.Sprintf("{key: %s, %s}", pick(inPlay), pick([]string{"operator: Exists", "operator: In, values: [red]", "operator: NotIn, values: [red, blue]"})))
		spec += pick([]string{"", "nodeSelector: {" + pick(inPlay) + ": " + pick(values) + "}, ", hardSpread(pick(inPlay), "")})
		for _, fix := range explanationOf(t, s, questionOf(t, controllerYAML("Deployment", "", spec+anyContainer))).Fixes {
			for _, record := range fix.Changes {
				if record.Key.Kind != manifest.Node || s.Get(record.Key).Data == nil {
					continue
				}
				labelled++
				before, after := s.state.Object(record.Key).GetLabels(), decoded[*corev1.Node](t, record).Labels
				for _, key := range keys {
					if before[key] != after[key] && (before[key] != "" || slices.Contains(facts, key)) {
						t.Fatalf("%q changes %s from %q to %q", steps(fix), key, before[key], after[key])
					}
				}
			}
		}
	}
	if labelled == 0 {
		t.Error("no fix labelled a node")
	}
}

func decoded[T manifest.Object](t *testing.T, record manifest.Record) T {
	t.Helper()
	object, err := record.Decode()
	if err != nil {
		t.Fatal(err)
	}
	return object.(T)
}

func TestACutCostsMoreTheDeeperItIs(t *testing.T) {
	for cpu, want := range map[string]fixes.CostClass{"8500m": fixes.Little, "12": fixes.Margin, "24": fixes.Need} {
		expect(t, cpu, fixWith(t, explanationOf(t, lab(t), questionOf(t, podYAML("p", asking("cpu: "+cpu)))), "lower").CostClass, want)
	}
}

func TestCapacityCountsWhatPreemptionFrees(t *testing.T) {
	// Of 24 CPUs, placeholders have 6, a batch job 5 and an equal 4.
	s := lab(t, slices.Concat(
		[]string{priorityClass("spare", -10), priorityClass("batch", -1), strings.Replace(priorityClass("patient", 0), "value", "preemptionPolicy: Never, value", 1)},
		runningSet("headroom", "priorityClassName: spare, "+strings.Replace(asking("cpu: 3"), "image: app", "image: pause", 1), "n1", "n2"),
		runningSet("report", "priorityClassName: batch, "+asking("cpu: 5"), "n3"), runningSet("shop", asking("cpu: 4"), "n1"))...)
	for class, want := range map[string][3]int{"": {9, 6, 11}, "priorityClassName: batch, ": {9, 6, 6}, "priorityClassName: patient, ": {9, 0, 0}} {
		got := headroomOf(t, s, questionOf(t, controllerYAML("Deployment", "", class+asking("cpu: 1"))))
		expect(t, class, [3]int{got.Replicas, got.OverPlaceholders, got.Preempting}, want)
	}
}
