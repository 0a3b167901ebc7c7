package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The expected values here follow from the controllers' source. test/controllers
// has the real programs judge the same behaviours.

const (
	notReady    = "phase: Running, conditions: [{type: Ready, status: 'False'}]"
	unreachable = "taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}, {key: node.kubernetes.io/unreachable, effect: NoExecute}]"
)

// fates gives the outcome of each pod that must move or is new.
func fates(c *Consequences) map[string]Outcome {
	all := map[string]Outcome{}
	for _, d := range slices.Concat(c.Displaced, c.Created) {
		all[strings.TrimPrefix(d.Pod, "default/")] = d.Outcome
	}
	return all
}

// expectNo also checks that a client which knows no verdicts sees the harm.
func expectNo(t *testing.T, c *Consequences, says ...string) {
	t.Helper()
	expect(t, "verdict", c.Verdict, No)
	var all []string
	for _, group := range c.Stranded {
		all = append(all, group.Explanation.Summary)
	}
	for _, budget := range c.Budgets {
		all = append(all, budget.Why)
	}
	for _, stay := range c.Stays {
		all = append(all, stay.Why)
	}
	expect(t, "stranded, stuck or held by a budget", len(c.Stranded)+len(c.Stuck)+len(c.Budgets) > 0, true)
	expectIn(t, strings.Join(all, "\n"), says...)
}

func terminating(pod string) string {
	return strings.Replace(pod, "metadata: {", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z', ", 1)
}

func TestWhatABudgetExpects(t *testing.T) {
	drain, three := onNodes(Drain, "n1"), runningSet("web", anyContainer, "n1", "n2", "n3")
	short := append([]string{controllerYAML("ReplicaSet", "replicas: 4,", anyContainer), quotaOf("pods: 3")}, three[1:]...)
	finished := append(slices.Clone(three), controllerYAML("Job", "", anyContainer),
		withStatus(ownedPodYAML("done", "Job/web", "", "nodeName: n2, "+anyContainer), "phase: Succeeded"))
	oneDown := budgetOfWeb("maxUnavailable: 1")
	for name, c := range map[string]struct {
		objects []string
		changes []Change
		blocks  string
	}{
		"a replica that a quota refuses": {append(slices.Clone(short), oneDown), nil, "wants 3 healthy, and has 3 of the 4"},
		"and room for it in the budget":  {append(slices.Clone(short), budgetOfWeb("maxUnavailable: 2")), nil, ""},
		"a finished pod of a Job":        {append(slices.Clone(finished), oneDown), nil, "Job/default/web, which has no scale"},
		"until the Job is deleted":       {append(slices.Clone(finished), oneDown), []Change{deletionOf("Job/default/web")}, ""},
		"or its node is drained too":     {append(slices.Clone(finished), oneDown), []Change{onNodes(Drain, "n2")}, ""},
		"a number needs no scale":        {append(slices.Clone(finished), budgetOfWeb("minAvailable: 2")), nil, ""},
		"an owner that is not there":     {append(slices.Clone(three[1:]), oneDown), nil, ""},
		"whose scale the status knows":   {append(slices.Clone(three[1:]), withStatus(oneDown, "expectedPods: 4")), nil, "has 3 of the 4"},
		"or could not find": {
			append(slices.Clone(three[1:]), withStatus(oneDown, "conditions: [{type: DisruptionAllowed, status: 'False', reason: SyncFailed}]")), nil, "its status says",
		},
		"two budgets": {append(slices.Clone(three), oneDown, strings.Replace(oneDown, "name: web", "name: other", 1)), nil, "more than one budget selects default/web-0 (other and web)"},
	} {
		t.Run(name, func(t *testing.T) {
			got := consequencesOf(t, lab(t, c.objects...), append(c.changes, drain)...)
			if c.blocks == "" {
				expect(t, "verdict", got.Verdict, Yes)
				expect(t, "fate", fates(got)["web-0"], Placed)
				return
			}
			expectNo(t, got, c.blocks)
			expect(t, "displaced", len(got.Displaced), 0)
			expect(t, "stays", len(got.Stays), 1)
		})
	}
}

func TestAJobDoesNotAlwaysReplace(t *testing.T) {
	const ignoring = "podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]},"
	onCodes := func(action, codes string) string {
		return "podFailurePolicy: {rules: [{action: " + action + ", onExitCodes: {operator: In, values: [" + codes + "]}}]},"
	}
	drain, fail, remove := onNodes(Drain, "n1"), onNodes(Fail, "n1"), deletionOf("Pod/default/web-0")
	for name, c := range map[string]struct {
		spec, status string
		change       Change
		want         Outcome
		says         string
	}{
		"a retry is left":                {"backoffLimit: 2,", "failed: 1", drain, Placed, ""},
		"none is":                        {"backoffLimit: 1,", "failed: 1", drain, NotCreated, "failure number 2, and its backoffLimit is 1"},
		"six by default":                 {"", "failed: 6", drain, NotCreated, "backoffLimit is 6"},
		"a policy ignores an eviction":   {"backoffLimit: 0," + ignoring, "", drain, Placed, ""},
		"but not a deletion":             {"backoffLimit: 0," + ignoring, "", remove, NotCreated, "backoffLimit"},
		"either signal is ignored":       {"backoffLimit: 0," + onCodes("Ignore", "137, 143"), "", drain, Placed, ""},
		"only one is":                    {"backoffLimit: 0," + onCodes("Ignore", "143"), "", drain, NotCreated, "backoffLimit"},
		"a signal fails the Job":         {onCodes("FailJob", "137"), "", drain, NotCreated, "podFailurePolicy"},
		"a failed node":                  {"", "", fail, Placed, ""},
		"where the pod must have failed": {"podReplacementPolicy: Failed,", "", fail, WaitsForPerson, "n1 is unreachable"},
		"as any policy demands":          {ignoring, "", fail, WaitsForPerson, "out-of-service"},
		"a work queue that is empty":     {"parallelism: 2,", "succeeded: 1", drain, NotCreated, "queue"},
		"an index with no retry":         {"completions: 1, completionMode: Indexed, backoffLimitPerIndex: 0,", "", drain, NotCreated, "index has no retry"},
		"an index with one":              {"completions: 1, completionMode: Indexed, backoffLimitPerIndex: 1,", "failed: 9", drain, Placed, ""},
	} {
		t.Run(name, func(t *testing.T) {
			job := withStatus(controllerYAML("Job", c.spec, "restartPolicy: Never, "+anyContainer), c.status)
			got := consequencesOf(t, lab(t, job, ownedPodYAML("web-0", "Job/web", "batch.kubernetes.io/job-completion-index: '0'", "nodeName: n1, "+anyContainer)), c.change)
			expect(t, "fates", fates(got), map[string]Outcome{"web-0": c.want})
			if c.want != Placed {
				expectNo(t, got, c.says)
			}
		})
	}
}

func TestAJobThatAnotherControllerManagesIsUnknown(t *testing.T) {
	for manager, want := range map[string]Verdict{"example.com/dispatcher": Unknown, "kubernetes.io/job-controller": Yes} {
		job := controllerYAML("Job", "managedBy: "+manager+",", anyContainer)
		placements := placementsOf(t, lab(t), questionOf(t, job))
		expect(t, manager, placements.Verdict, want)
		expect(t, "it has a pod", len(placements.Decisions) == 1, want == Yes)
		expect(t, "applied", consequencesOf(t, lab(t), applying(t, job)).Verdict, want)
	}
}

func TestAStatefulSetKeepsItsOrderAndItsNames(t *testing.T) {
	set := runningAs("StatefulSet", "web", anyContainer, "n1", "n2", "n3")
	ailing := slices.Clone(set)
	ailing[2] = withStatus(ailing[2], notReady)
	expectNo(t, consequencesOf(t, lab(t, ailing...), onNodes(Drain, "n3")), "default/web-2 is not created", "waits for default/web-1 to be ready")
	expect(t, "before the unready pod", fates(consequencesOf(t, lab(t, ailing...), onNodes(Drain, "n1"))), map[string]Outcome{"web-0": Placed})

	failed := consequencesOf(t, lab(t, set...), onNodes(Fail, "n1"))
	expectNo(t, failed, "default/web-0 waits for a person", "n1 is unreachable", "force-delete")
	expect(t, "asked afterwards", explanationOf(t, failed.Snapshot(), questionAbout("StatefulSet/default/web")).Decision.Outcome, WaitsForPerson)
	for _, release := range []Change{onNodes(Remove, "n1"), onNodes(Taint, "n1", "node.kubernetes.io/out-of-service:NoExecute")} {
		expect(t, "released at once", fates(consequencesOf(t, lab(t, set...), onNodes(Fail, "n1"), release)), map[string]Outcome{"web-0": Placed})
		expect(t, "released later", len(consequencesOf(t, failed.Snapshot(), release).Unblocked), 1)
	}
	expectNo(t, consequencesOf(t, failed.Snapshot(), onNodes(Drain, "n1")), "the drain waits")
}

func TestAPodBelowThePartitionKeepsItsRevision(t *testing.T) {
	pod := func(ordinal int, revision, cpu string) string {
		return ownedPodYAML(fmt.Sprint("web-", ordinal), "StatefulSet/web", "controller-revision-hash: "+revision, fmt.Sprintf("nodeName: n%d, %s", ordinal+1, asking("cpu: "+cpu)))
	}
	set := withStatus(controllerYAML("StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}},", asking("cpu: 8")), "currentRevision: old, updateRevision: new")
	s := lab(t, set, pod(0, "old", "1"), pod(1, "old", "1"), pod(2, "new", "8"))
	expect(t, "below", fates(consequencesOf(t, s, onNodes(Drain, "n1"))), map[string]Outcome{"web-0": Placed})
	expect(t, "above", fates(consequencesOf(t, s, onNodes(Drain, "n3"))), map[string]Outcome{"web-2": Unschedulable})
}

func TestAStatefulSetRollsAsItsVersionDoes(t *testing.T) {
	const spec = "replicas: 3, updateStrategy: {rollingUpdate: {maxUnavailable: 3}}, podManagementPolicy: Parallel,"
	for version, want := range map[string]string{"1.34": "2/1/0 1/2/0 0/3/0 completes", "v1.37.1": "0/3/0 completes"} {
		s, err := rollingLab(t, "StatefulSet", spec, rollingSmall, "n1 n2 n3").As(version)
		expect(t, "error", err, nil)
		expect(t, version, rolloutCourse(progressOf(t, s, questionOf(t, nextVersion("StatefulSet", spec, rollingSmall)))), want)
	}
	_, err := lab(t).As("latest")
	expect(t, "not a version", errors.Is(err, ErrInvalid), true)
}

func TestTheNodeControllerHoldsBack(t *testing.T) {
	cluster := func(size int) *Snapshot {
		objects := append(runningSet("web", anyContainer, "a0", "a1", "a2"), nodeYAML("b", "topology.kubernetes.io/zone: b", ""))
		for i := range size {
			objects = append(objects, nodeYAML(fmt.Sprint("a", i), fmt.Sprintf("topology.kubernetes.io/zone: a, number: '%d'", i), ""))
		}
		return inventoryOf(t, objects...)
	}
	failing := func(count int) Change { return onNodes(Fail, fmt.Sprint("number<", count)) }
	for _, c := range []struct{ size, down, replaced int }{{4, 2, 2}, {4, 3, 0}, {4, 4, 3}, {6, 3, 3}, {20, 11, 0}, {50, 28, 0}, {51, 29, 3}} {
		got := consequencesOf(t, cluster(c.size), failing(c.down))
		expect(t, fmt.Sprintf("replaced when %d of %d fail", c.down, c.size), len(got.Displaced), c.replaced)
		if c.replaced == 0 {
			expectNo(t, got, fmt.Sprintf("%d of the %d nodes of zone a are down", c.down, c.size))
		}
	}
	expectIn(t, fmt.Sprint(consequencesOf(t, cluster(51), failing(29)).Notes), "48 minutes") // 50 s, and 100 for each of 28
	expectNo(t, consequencesOf(t, cluster(4), onNodes(Fail, "topology.kubernetes.io/zone")), "every node is down")
}

func TestResilienceTellsAnOutageThatHeals(t *testing.T) {
	const patient = "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}], "
	s := lab(t, append(runningSet("web", patient+anyContainer, "n1", "n1"), runningAs("StatefulSet", "db", anyContainer, "n1", "n1")...)...)
	got := map[string][3]any{}
	for _, impact := range lossesOf(t, s, ByNode)[0].Workloads {
		got[impact.Workload.Name] = [3]any{impact.Harmed, impact.Heals, impact.HealSeconds}
	}
	expect(t, "harmed, heals and when", got, map[string][3]any{"web": {true, true, int64(350)}, "db": {true, false, int64(0)}})
}

func TestAVolumeAttachesToOneNode(t *testing.T) {
	const mounting = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], "
	storage := func(mode, driver string) []string {
		return []string{
			"{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {" + driver + "}}",
			"{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {accessModes: [" + mode + "], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: v}}}",
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, " +
				"spec: {accessModes: [" + mode + "], volumeName: v, resources: {requests: {storage: 1Gi}}}, status: {phase: Bound}}",
		}
	}
	once, large := storage("ReadWriteOnce", ""), mounting+asking("cpu: 5")
	for name, c := range map[string]struct {
		storage   []string
		spec, pod string
		completes bool
	}{
		"the new pod goes elsewhere": {once, "", large, false},
		"it has to stay":             {once, "", mounting + only("n1") + anyContainer, true},
		"the old pod goes first":     {once, "strategy: {type: Recreate},", large, true},
		"or may go meanwhile":        {once, rollingBy("1", "1"), large, true},
		"a shared volume":            {storage("ReadWriteMany", ""), "", large, true},
		"one that is not attached":   {storage("ReadWriteOnce", "attachRequired: false"), "", large, true},
	} {
		t.Run(name, func(t *testing.T) {
			p := progressOf(t, rollingLab(t, "Deployment", c.spec, c.pod, "n1", c.storage...), questionOf(t, nextVersion("Deployment", c.spec, c.pod)))
			expect(t, "completes", p.Completes, c.completes)
			if !c.completes {
				expectIn(t, p.Stalled.Summary, "cannot start", "ReadWriteOnce", "attached to n1")
				expect(t, "a released client finds no node", p.Stalled.Decision.Node, "")
				expectIn(t, fmt.Sprint(p.Remedies), "Recreate", "maxSurge 0")
			}
		})
	}
	s := rollingLab(t, "Deployment", "", large, "n1", once...)
	expect(t, "more replicas", headroomOf(t, s, questionAbout("Deployment/default/web")).Replicas, 0)
	expect(t, "drained", fates(consequencesOf(t, s, onNodes(Drain, "n1"))), map[string]Outcome{"web-0": Placed})
	expectNo(t, consequencesOf(t, s, onNodes(Fail, "n1")), "cannot start", "out-of-service")
}

func TestAKubeletHasItsOwnSay(t *testing.T) {
	node := func(name, more, spec string) string {
		return strings.Replace(nodeYAML(name, "kubernetes.io/os: linux", spec), "pods: 110", "pods: 110"+more, 1)
	}
	sized := func(name, resources string) string {
		return podYAML(name, "nodeName: full, containers: [{name: app, image: app, resources: {"+resources+"}}]")
	}
	s := inventoryOf(t, node("plain", "", ""), node("few", ", example.com/dongle: 1", ""), node("full", "", ""), node("silent", "", unreachable),
		node("pressed", "", "taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]"),
		sized("guaranteed", "limits: {cpu: 4, memory: 1Gi}"), sized("large", "requests: {cpu: 3}"), sized("small", "requests: {cpu: 1}"))
	const critical, dongles = "priorityClassName: system-node-critical, ", "containers: [{name: app, image: app, resources: {limits: {example.com/dongle: 2}}}]"
	for spec, want := range map[string]string{
		"nodeName: plain, os: {name: linux}, " + anyContainer:                  "runs",
		"nodeName: plain, os: {name: windows}, " + anyContainer:                "cannot start",
		"os: {name: windows}, " + anyContainer:                                 "cannot start",
		"nodeName: plain, " + dongles:                                          "runs",
		"nodeName: few, " + dongles:                                            "no room",
		"nodeName: full, " + asking("cpu: 1"):                                  "no room",
		"nodeName: full, " + critical + asking("cpu: 1"):                       "evicts [default/small]",
		"nodeName: full, " + critical + asking("cpu: 2"):                       "evicts [default/large]",
		"nodeName: full, " + critical + asking("cpu: 5"):                       "evicts [default/guaranteed default/small]",
		"nodeName: full, " + critical + asking("cpu: 9"):                       "no room",
		"nodeName: pressed, " + anyContainer:                                   "cannot start",
		"nodeName: pressed, " + critical + anyContainer:                        "runs",
		"nodeName: silent, tolerations: [{operator: Exists}], " + anyContainer: "cannot start",
	} {
		d := placementsOf(t, s, questionOf(t, podYAML("p", spec))).Decisions[0]
		got := map[Outcome]string{Placed: "runs", CannotStart: "cannot start", Unschedulable: "no room"}[d.Outcome]
		if d.Outcome == Preempts {
			got = fmt.Sprint("evicts ", d.Preemption.Victims)
		}
		expect(t, spec, got, want)
	}
	tuned := podYAML("p", "securityContext: {sysctls: [{name: net.core.somaxconn, value: '1024'}]}, "+anyContainer)
	expect(t, "an unsafe sysctl", placementsOf(t, s, questionOf(t, tuned)).Verdict, Unknown)
}

func TestScalingDownHeedsDeletionCosts(t *testing.T) {
	objects := runningSet("web", anyContainer, "n1", "n2", "n2")
	objects[1] = strings.Replace(objects[1], "metadata: {", "metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: '-1'}, ", 1)
	expect(t, "deleted", consequencesOf(t, lab(t, objects...), scalingOf("ReplicaSet/default/web", 2)).Deleted, []string{"default/web-0"})
}

func TestRecreateWaitsForAPodOnADeadNode(t *testing.T) {
	const recreate = "strategy: {type: Recreate},"
	s := rollingLab(t, "Deployment", recreate, anyContainer, "n1", nodeYAML("dead", "", unreachable),
		terminating(ownedPodYAML("left", "ReplicaSet/web-old", "pod-template-hash: old", "nodeName: dead, "+anyContainer)))
	p := progressOf(t, s, questionOf(t, nextVersion("Deployment", recreate, anyContainer)))
	expect(t, "course", rolloutCourse(p), "0/0/0 stalls")
	expectIn(t, p.Stalled.Summary, "default/left cannot finish terminating")
}

func TestWhatWasPendingIsStillListed(t *testing.T) {
	got := consequencesOf(t, lab(t, append(runningSet("web", anyContainer, "n1"), podYAML("p", asking("cpu: 9")))...), onNodes(Drain, "n1"))
	expect(t, "verdict", got.Verdict, Yes)
	expect(t, "still pending", got.StillPending, []string{"default/p"})
}

// Recreate makes no ReplicaSet for its template while an old pod is left.
func TestRecreateKnowsThatItsTemplateHasNoSetYet(t *testing.T) {
	web := strings.Replace(controllerYAML("Deployment", "strategy: {type: Recreate},", asking("cpu: 1")),
		"name: web", "name: web, annotations: {deployment.kubernetes.io/revision: '1'}", 1)
	s := inventoryOf(t, nodeYAML("n1", "", unreachable), nodeYAML("n2", "", ""), web,
		strings.Replace(revisionYAML("old", 1, "", anyContainer), "spec: {selector", "spec: {replicas: 0, selector", 1),
		terminating(ownedPodYAML("web-old-a", "ReplicaSet/web-old", "pod-template-hash: old", "nodeName: n1, "+anyContainer)))
	expectNo(t, consequencesOf(t, s, applying(t, web)), "web-old-a cannot finish terminating")
}
