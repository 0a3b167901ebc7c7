package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

func consequencesOf(t *testing.T, s *Snapshot, changes ...Change) *Consequences {
	t.Helper()
	answer, err := s.WhatIf(t.Context(), changes, Question{})
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

// onNodes returns a change to a node, or to those that a selector matches.
func onNodes(action Action, selector string, edits ...string) Change {
	return Change{Action: action, Nodes: Selection{Selector: selector}, Edits: edits}
}

func deletionOf(key string) Change { return Change{Action: Delete, Key: manifest.ParseKey(key)} }

func scalingOf(key string, replicas int32) Change {
	return Change{Action: Scale, Key: manifest.ParseKey(key), Count: replicas}
}

func applying(t *testing.T, texts ...string) Change {
	t.Helper()
	return Change{Action: Apply, Objects: questionOf(t, texts...).Objects}
}

func putting(t *testing.T, text string) Change {
	t.Helper()
	return Change{Action: Write, Records: []manifest.Record{manifest.Encode(questionOf(t, text).Objects[0])}}
}

// runningSet returns a ReplicaSet and a pod of it on each node, or pending for "".
func runningSet(name, podSpec string, nodes ...string) []string {
	return runningAs("ReplicaSet", name, podSpec, nodes...)
}

func runningAs(kind, name, podSpec string, nodes ...string) []string {
	spec := map[bool]string{true: fmt.Sprintf("replicas: %d,", len(nodes))}[kind != "DaemonSet"]
	objects := []string{controllerYAML(kind, spec, podSpec)}
	for i, node := range nodes {
		objects = append(objects, ownedPodYAML(fmt.Sprint("web-", i), kind+"/web", "", fmt.Sprintf("nodeName: %q, %s", node, podSpec)))
	}
	for i := range objects {
		objects[i] = strings.ReplaceAll(objects[i], "web", name)
	}
	return objects
}

func hardSpread(key, more string) string {
	return "topologySpreadConstraints: [{topologyKey: " + key + ", maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, " + more + "}], "
}

func mirrorPodOn(node string) string {
	return strings.Replace(podYAML("static", "nodeName: "+node+", "+anyContainer), "static", "static, annotations: {kubernetes.io/config.mirror: x}", 1)
}

func landings(decisions []Decision) (texts []string) {
	for _, d := range decisions {
		switch d.Outcome {
		case Placed:
			texts = append(texts, d.Pod+" on "+d.Node)
		case Preempts:
			texts = append(texts, d.Pod+" preempts on "+d.Preemption.Node)
		default:
			texts = append(texts, d.Pod+" nowhere")
		}
	}
	return texts
}

// story lists what happens to pods, without their namespace.
func story(c *Consequences) []string {
	var stranded, lines []string
	for _, group := range c.Stranded {
		stranded = append(stranded, group.Pods...)
	}
	for what, pods := range map[string][]string{
		"displaced": landings(c.Displaced), "created": landings(c.Created), "unblocked": landings(c.Unblocked),
		"lost": c.Lost, "stuck": c.Stuck, "deleted": c.Deleted, "stranded": stranded,
	} {
		for _, pod := range pods {
			lines = append(lines, what+" "+strings.TrimPrefix(pod, "default/"))
		}
	}
	slices.Sort(lines)
	return lines
}

type storyCase struct {
	objects []string
	changes []Change
	want    []string
	pods    int // in the inventory, in the end
}

func checkStories(t *testing.T, cases map[string]storyCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			got := consequencesOf(t, lab(t, c.objects...), c.changes...)
			expect(t, "story", story(got), c.want)
			expect(t, "pods", got.Snapshot().Count(manifest.Pod), c.pods)
		})
	}
}

const (
	onNVMe      = "nodeSelector: {disk: nvme}, " // which in the lab is n1
	onSSD       = "nodeSelector: {disk: ssd}, "  // n2
	urgentClass = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 100}"
)

func TestWhatChangesToNodesDo(t *testing.T) {
	offN3 := requiring("{key: disk, operator: Exists}")
	daemonSpec := onNVMe + "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}], " + anyContainer
	residents := slices.Concat(runningSet("web", offN3+anyContainer, "n1"), runningAs("DaemonSet", "agent", daemonSpec, "n1"),
		[]string{mirrorPodOn("n1"), podYAML("bare", "nodeName: n1, "+anyContainer)})
	moved := []string{"displaced web-0 on n2", "lost bare"}
	stubborn := runningSet("web", offN3+"tolerations: [{operator: Exists, effect: NoExecute}], "+anyContainer, "n1")
	waiting := func(spec string) []string { return []string{podYAML("p", spec)} }
	pendingDaemon := []string{controllerYAML("DaemonSet", "", onNVMe+asking("cpu: 9")), ownedPodYAML("web-x", "DaemonSet/web", "",
		strings.Replace(requiring(is("metadata.name", "n1")), "matchExpressions", "matchFields", 1)+onNVMe+asking("cpu: 9"))}
	checkStories(t, map[string]storyCase{
		"a cordon moves nothing":                 {residents, []Change{onNodes(Cordon, "n1")}, nil, 4},
		"nor does NoSchedule":                    {residents, []Change{onNodes(Taint, "n1", "a=b:NoSchedule")}, nil, 4},
		"a drain leaves daemon and mirror pods":  {residents, []Change{onNodes(Drain, "n1")}, moved, 3},
		"a failure leaves them all, terminating": {residents, []Change{onNodes(Fail, "n1")}, moved, 5},
		"NoExecute takes the daemon too":         {residents, []Change{onNodes(Taint, "n1", "a:NoExecute")}, moved, 2},
		"a removal takes both":                   {residents, []Change{onNodes(Remove, "n1")}, moved, 1},
		"deleting a node removes it":             {residents, []Change{deletionOf("Node/n1")}, moved, 1},
		"a smaller node keeps its pods":          {runningSet("web", asking("cpu: 4"), "n1"), []Change{onNodes(Resize, "n1", "cpu=1")}, nil, 1},
		"only daemons follow labels": {
			residents, []Change{onNodes(Label, "n1", "disk-"), onNodes(Label, "n3", "disk=nvme")},
			[]string{"created agent-n3 on n3", "deleted agent-0"}, 4,
		},
		"a copy gets its daemons": {
			residents, []Change{onNodes(Cordon, "n1"), {Action: AddNodes, Key: manifest.ParseKey("Node/n1"), Count: 2}},
			[]string{"created agent-n1-new-0 on n1-new-0", "created agent-n1-new-1 on n1-new-1"}, 6,
		},
		"a pending daemon is not made twice": {
			pendingDaemon, []Change{onNodes(Label, "n1", "a=b"), onNodes(Resize, "n1", "cpu=9")}, []string{"unblocked web-x on n1"}, 1,
		},
		"a pending daemon goes with its label": {pendingDaemon, []Change{onNodes(Label, "n1", "disk-")}, []string{"deleted web-x"}, 0},
		"a pending daemon goes with its node":  {pendingDaemon, []Change{onNodes(Remove, "n1")}, []string{"deleted web-x"}, 0},
		"a pod that tolerates a failure":       {stubborn, []Change{onNodes(Fail, "n1")}, []string{"stuck web-0"}, 1},
		"moves once the node is removed":       {stubborn, []Change{onNodes(Fail, "n1"), onNodes(Remove, "n1")}, []string{"displaced web-0 on n2"}, 1},
		"a label unblocks":                     {waiting("nodeSelector: {a: b}, " + anyContainer), []Change{onNodes(Label, "n3", "a=b")}, []string{"unblocked p on n3"}, 1},
		"a size unblocks":                      {waiting(asking("cpu: 9")), []Change{onNodes(Resize, "n2", "cpu=9")}, []string{"unblocked p on n2"}, 1},
		"what was pending is not stranded":     {waiting(asking("cpu: 9")), []Change{onNodes(Drain, "n2")}, nil, 1},
		"changes to a node add up": {
			waiting(onSSD + anyContainer),
			[]Change{onNodes(Cordon, "n2"), onNodes(Taint, "n2", "a:NoSchedule", "a:NoExecute"), onNodes(Uncordon, "n2"), onNodes(Taint, "n2", "a-")},
			[]string{"unblocked p on n2"}, 1,
		},
		"a replacement comes from the template": {
			[]string{runningSet("web", onSSD+anyContainer, "n1")[0], runningSet("web", onNVMe+anyContainer, "n1")[1]},
			[]Change{onNodes(Drain, "n1")}, []string{"displaced web-0 on n2"}, 1,
		},
		"or else from the pod, less its node": {
			runningSet("web", offN3+anyContainer, "n1")[1:], []Change{onNodes(Drain, "n1")}, []string{"displaced web-0 on n2"}, 1,
		},
		"a replacement preempts": {
			slices.Concat([]string{urgentClass}, runningSet("web", "priorityClassName: urgent, "+offN3+asking("cpu: 5"), "n1"), runningSet("low", asking("cpu: 5"), "n2")),
			[]Change{onNodes(Drain, "n1")}, []string{"displaced low-0 on n3", "displaced web-0 preempts on n2"}, 2,
		},
	})
}

func TestWhatChangesToWorkloadsDo(t *testing.T) {
	const set = "ReplicaSet/default/web"
	web := runningSet("web", onSSD+anyContainer, "n2", "n2")
	deployment := func(replicas int, spec string) string {
		return controllerYAML("Deployment", fmt.Sprintf("replicas: %d,", replicas), spec)
	}
	deployed := func(spec string) []string {
		return []string{deployment(1, spec), revisionYAML("abc", 1, "", spec), ownedPodYAML("web-abc-x", "ReplicaSet/web-abc", "pod-template-hash: abc", "nodeName: n2, "+spec)}
	}
	checkStories(t, map[string]storyCase{
		"scale up":              {web, []Change{scalingOf(set, 3)}, []string{"created web-2 on n2"}, 3},
		"the last scale counts": {web, []Change{scalingOf(set, 5), scalingOf(set, 0), scalingOf(set, 3)}, []string{"created web-2 on n2"}, 3},
		"scale down takes pending pods, then crowded ones": {
			runningSet("web", anyContainer, "n1", "n2", "n2", ""), []Change{scalingOf(set, 2)}, []string{"deleted web-1", "deleted web-3"}, 2,
		},
		"a StatefulSet gives up its last": {
			runningAs("StatefulSet", "web", anyContainer, "n1", "n1", "n2"), []Change{scalingOf("StatefulSet/default/web", 2)}, []string{"deleted web-2"}, 2,
		},
		"what is scaled away does not move": {web, []Change{onNodes(Drain, "n2"), scalingOf(set, 0)}, []string{"deleted web-0", "deleted web-1"}, 0},
		"a deleted pod is replaced":         {web, []Change{deletionOf("Pod/default/web-0")}, []string{"displaced web-0 on n2"}, 2},
		"unless its controller goes too":    {web, []Change{deletionOf("Pod/default/web-0"), deletionOf(set)}, []string{"deleted web-0", "deleted web-1"}, 0},
		"daemon and mirror pods come back": {
			append(runningAs("DaemonSet", "web", onNVMe+anyContainer, "n1"), mirrorPodOn("n1")),
			[]Change{deletionOf("Pod/default/web-0"), deletionOf("Pod/default/static")}, []string{"displaced web-0 on n1"}, 2,
		},
		"a deletion makes room": {
			append(deployed(onSSD+asking("cpu: 5")), podYAML("p", onSSD+asking("cpu: 5"))),
			[]Change{deletionOf("Deployment/default/web")}, []string{"deleted web-abc-x", "unblocked p on n2"}, 1,
		},
		"a Deployment makes its ReplicaSet again": {
			deployed(onSSD + anyContainer), []Change{deletionOf("ReplicaSet/default/web-abc")}, []string{"created web-0 on n2", "deleted web-abc-x"}, 1,
		},
		"a namespace takes its pods": {
			append(slices.Clone(web), "{apiVersion: v1, kind: Namespace, metadata: {name: default}}"),
			[]Change{deletionOf("Namespace/default")}, []string{"deleted web-0", "deleted web-1"}, 0,
		},
		"apply": {
			nil, []Change{applying(t, deployment(2, onSSD+asking("cpu: 5")))}, []string{"created web-0 on n2", "created web-1 nowhere", "stranded web-1"}, 2,
		},
		"apply what is there":   {deployed(onSSD + anyContainer), []Change{applying(t, deployment(1, onSSD+anyContainer))}, nil, 1},
		"apply an export":       {nil, []Change{applying(t, deployed(onSSD+anyContainer)...)}, nil, 1},
		"apply a pod that runs": {[]string{podYAML("p", "nodeName: n3, "+anyContainer)}, []Change{applying(t, podYAML("p", anyContainer))}, nil, 1},
		"delete it first": {
			[]string{podYAML("p", "nodeName: n3, "+anyContainer)}, []Change{deletionOf("Pod/default/p"), applying(t, podYAML("p", onSSD+anyContainer))},
			[]string{"created p on n2", "deleted p"}, 1,
		},
		"apply a node with a taint": {
			web, []Change{applying(t, nodeYAML("n2", "disk: ssd", "taints: [{key: a, effect: NoExecute}]")), scalingOf(set, 1)},
			[]string{"deleted web-0", "displaced web-1 nowhere", "stranded web-1"}, 1,
		},
		"apply, then scale": {
			nil, []Change{applying(t, deployment(3, onSSD+anyContainer)), scalingOf("Deployment/default/web", 1)}, []string{"created web-0 on n2"}, 1,
		},
		"put, then scale": {
			nil, []Change{putting(t, deployment(3, onSSD+anyContainer)), scalingOf("Deployment/default/web", 1)}, []string{"created web-0 on n2"}, 1,
		},
		"apply, then delete": {nil, []Change{applying(t, deployment(3, anyContainer)), deletionOf("Deployment/default/web")}, nil, 0},
		"a replacement that is preempted is listed once": {
			append(runningSet("web", requiring("{key: disk, operator: Exists}")+asking("cpu: 5"), "n1"), urgentClass),
			[]Change{onNodes(Drain, "n1"), applying(t, podYAML("p", "priorityClassName: urgent, "+onSSD+asking("cpu: 5")))},
			[]string{"created p preempts on n2", "displaced web-0 nowhere", "stranded web-0"}, 2,
		},
	})

	got := consequencesOf(t, lab(t, deployed(onSSD+anyContainer)...), onNodes(Drain, "n2"), applying(t, deployment(1, onNVMe+anyContainer)))
	expect(t, "stranded, once a rollout has replaced it", len(got.Stranded), 0)
	got = consequencesOf(t, lab(t, append(deployed(onSSD+asking("cpu: 5")), podYAML("p", onSSD+asking("cpu: 5")))...), applying(t, deployment(1, onSSD+asking("cpu: 1"))))
	expect(t, "unblocked by a rollout", landings(got.Unblocked), []string{"default/p on n2"})
}

func TestAnOrderedStatefulSetWaitsForAStrandedPod(t *testing.T) {
	for policy, want := range map[string]Outcome{"OrderedReady": NotCreated, "Parallel": Placed} {
		objects := runningAs("StatefulSet", "web", anyContainer, "n1", "n1")
		objects[0] = controllerYAML("StatefulSet", "replicas: 2, podManagementPolicy: "+policy+", volumeClaimTemplates: [{metadata: {name: data}, "+claimSpec("disks")+"}],", anyContainer)
		objects = append(objects, classYAML("disks", "disk.example.com", "WaitForFirstConsumer"),
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-web-0}, "+claimSpec("missing")+"}")
		got := consequencesOf(t, lab(t, objects...), onNodes(Drain, "n1"))
		outcomes := map[string]Outcome{}
		for _, d := range got.Displaced {
			outcomes[d.Pod] = d.Outcome
		}
		expect(t, policy, outcomes, map[string]Outcome{"default/web-0": Unschedulable, "default/web-1": want})
	}
}

func TestLocalDataIsLeftBehind(t *testing.T) {
	spec := "volumes: [{name: scratch, emptyDir: {}}, {name: host, hostPath: {path: /x}}, {name: config, configMap: {name: c}}], " + anyContainer
	got := consequencesOf(t, lab(t, runningSet("web", spec, "n1", "n2", "")...), onNodes(Drain, "n1"), deletionOf("Pod/default/web-2"))
	expect(t, "local data", fmt.Sprint(got.LocalData), "[{default/web-0 [scratch host]}]")
	expect(t, "a local volume", fmt.Sprint(consequencesOf(t, labExport(t), onNodes(Remove, "node-a")).LocalData), "[{shop/db-0 [data]}]")
}

func TestUsageIsOfTheNodesInService(t *testing.T) {
	got := consequencesOf(t, lab(t, runningSet("web", asking("cpu: 2"), "n1", "n2")...), onNodes(Fail, "n1"), onNodes(Resize, "n3", "cpu=4"))
	cpu := func(all []Usage) Usage {
		return all[slices.IndexFunc(all, func(u Usage) bool { return u.Resource == "cpu" })]
	}
	expect(t, "before", cpu(got.UsageBefore), Usage{Resource: "cpu", Allocatable: 24000, Requested: 4000})
	expect(t, "after", cpu(got.UsageAfter), Usage{Resource: "cpu", Allocatable: 12000, Requested: 4000})
}

func TestAViewLeavesPendingPodsToBeAskedAbout(t *testing.T) {
	s := lab(t, podYAML("p", asking("cpu: 9")))
	after, warnings, err := s.After(t.Context(), []Change{
		onNodes(Resize, "n3", "cpu=9"), putting(t, podYAML("odd", "nodeName: n1, priorityClassName: missing, "+anyContainer)),
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "its node", after.state.Pod("default/p").Node, "")
	expect(t, "the answer", landings(placementsOf(t, after, questionAbout("Pod/default/p")).Decisions), []string{"default/p on n3"})
	expectIn(t, fmt.Sprint(warnings), "odd", "missing")
}

func TestMemoryPressureOrder(t *testing.T) {
	pod := func(name, more, resources string) string {
		return podYAML(name, "nodeName: n1, "+more+"containers: [{name: app, image: app, resources: {"+resources+"}}]")
	}
	s := lab(t, urgentClass, mirrorPodOn("n1"), pod("critical", "priorityClassName: system-node-critical, ", ""),
		pod("guaranteed", "", "limits: {cpu: 1, memory: 1Gi}"), pod("burstable", "", "requests: {memory: 1Gi}, limits: {memory: 3Gi}"),
		pod("besteffort", "", ""), pod("urgent", "priorityClassName: urgent, ", ""),
		pod("sidecar", "initContainers: [{name: proxy, image: proxy, restartPolicy: Always}], ", "limits: {memory: 1Gi}"))
	order := func(usage map[string]string) (texts []string) {
		pods, err := s.MemoryPressure("n1", usage)
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range pods {
			texts = append(texts, fmt.Sprint(strings.TrimPrefix(p.Pod, "default/"), " ", p.QOSClass, " ", p.UsageBytes>>20, map[bool]string{true: "?"}[p.WorstCase]))
		}
		return texts
	}
	expect(t, "at worst", order(nil), []string{
		"besteffort BestEffort 8192?", "sidecar Burstable 8192?", "burstable Burstable 3072?", "urgent BestEffort 8192?", "guaranteed Guaranteed 1024?",
	})
	expect(t, "as used", order(map[string]string{"default/besteffort": "10Mi", "default/burstable": "2Gi", "default/urgent": "4Gi", "default/sidecar": "0"}), []string{
		"burstable Burstable 2048", "besteffort BestEffort 10", "urgent BestEffort 4096", "guaranteed Guaranteed 1024?", "sidecar Burstable 0",
	})
	for _, usage := range []map[string]string{{"default/urgent": "tieBreaks"}, {"default/urgent": "-1"}, {"urgent": "1Gi"}} {
		_, err := s.MemoryPressure("n1", usage)
		expectIn(t, fmt.Sprint(err), "usage", "urgent")
	}
	_, err := s.MemoryPressure("n9", nil)
	expect(t, "a missing node", errors.Is(err, ErrNotFound), true)
}

func TestMalformedChanges(t *testing.T) {
	s, n1 := lab(t, slices.Concat(runningSet("web", anyContainer, "n1"), runningAs("DaemonSet", "agent", anyContainer))...), manifest.ParseKey("Node/n1")
	for _, c := range []struct {
		change Change
		want   string
	}{
		{Change{}, "no action"},
		{onNodes(Drain, ""), "selects no nodes"},
		{onNodes(Drain, " "), "selects no nodes"},
		{onNodes(Drain, "zone=lab-z"), `no node has the name or labels "zone=lab-z"`},
		{onNodes(Drain, "zone in"), "not a node's name or a label selector"},
		{Change{Action: Fail, Nodes: Selection{Names: []string{"n9"}}}, "Node/n9 is " + ErrNotFound.Error()},
		{onNodes(Label, "n1"), "at least one edit"},
		{onNodes(Label, "n1", "disk"), "not a label edit"},
		{onNodes(Label, "n1", "disk=very fast"), "metadata.labels"},
		{onNodes(Taint, "n1", "a=b"), "not a taint edit"},
		{onNodes(Taint, "n1", "a=b:Never"), "NoSchedule"},
		{onNodes(Taint, "n1", "a:Never-"), "NoSchedule"},
		{onNodes(Taint, "n1", ":NoSchedule"), "key"},
		{onNodes(Resize, "n1", "cpu=many"), "not a size"},
		{onNodes(Resize, "n1", "cpu=-1"), "status.allocatable"},
		{onNodes(Resize, "n1", "mem=1Gi"), `"mem" is not a resource`},
		{Change{Action: AddNodes}, "no Node to add"},
		{Change{Action: AddNodes, Key: manifest.ParseKey("Node/n9")}, "Node/n9 is " + ErrNotFound.Error()},
		{Change{Action: AddNodes, Key: n1, Count: -1}, "cannot add -1"},
		{Change{Action: AddNodes, Key: n1, Count: 10_001}, "10001 new nodes, and the limit is 10000"},
		{scalingOf("ReplicaSet/default/web", -1), "cannot be scaled to -1"},
		{scalingOf("ReplicaSet/default/web", 1<<30), "150,000 pods"},
		{scalingOf("DaemonSet/default/agent", 1), "cannot be scaled"},
		{scalingOf("Deployment/default/web", 1), ErrNotFound.Error()},
		{deletionOf("Pod/default/gone"), ErrNotFound.Error()},
	} {
		_, err := s.WhatIf(t.Context(), []Change{c.change}, Question{})
		expectIn(t, fmt.Sprint(err), c.want)
	}
}
