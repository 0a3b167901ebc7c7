package engine

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/manifest"
)

func steps(fix Fix) string {
	var descriptions []string
	for _, edit := range fix.Edits {
		descriptions = append(descriptions, edit.Description)
	}
	return strings.Join(descriptions, "; ")
}

// fixWith returns the first fix whose steps mention a text.
func fixWith(t *testing.T, e *Explanation, text string) Fix {
	t.Helper()
	var all []string
	for _, fix := range e.Fixes {
		if all = append(all, steps(fix)); strings.Contains(steps(fix), text) {
			return fix
		}
	}
	t.Fatalf("%s\nno fix has %q: %q", e.Summary, text, all)
	return Fix{}
}

func TestThreeFaultsGetOneFix(t *testing.T) {
	s := inventoryOf(t, nodeYAML("n1", "", "taints: [{key: team, value: red, effect: NoSchedule}]"))
	fix := fixWith(t, explanationOf(t, s, questionOf(t, podYAML("p", "nodeSelector: {disk: nvme}, "+asking("cpu: 10")))), "prefer")
	expect(t, "steps", steps(fix),
		"lower the cpu request of app from 10 to 8; prefer disk=nvme instead of requiring it; tolerate team=red:NoSchedule")
	expectIn(t, fix.Patch.JSON, `"value":[{"effect":"NoSchedule","key":"team","operator":"Equal","value":"red"}]`)
}

func TestPatchesGoToTheOwner(t *testing.T) {
	large := asking("cpu: 9")
	job := "restartPolicy: Never, " + large
	ofCron := strings.Replace(controllerYAML("Job", "", job), "name: web}",
		"name: web-1, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: web, controller: true}]}", 1)
	onN1 := strings.Replace(requiring(is("metadata.name", "n1")), "matchExpressions", "matchFields", 1)
	const inTemplate, inPod = "/spec/template/spec/containers/0/resources/requests/cpu", "/spec/containers/0/resources/requests"
	for _, c := range []struct {
		objects      []string
		target, path string
		recreate     bool
		stale        string
	}{
		{
			objects: []string{controllerYAML("Deployment", "", large), revisionYAML("abc", 1, "", large), ownedPodYAML("web-0", "ReplicaSet/web-abc", "", large)},
			target:  "Deployment/default/web", path: inTemplate,
		},
		{
			objects: []string{controllerYAML("StatefulSet", "", large), ownedPodYAML("web-0", "StatefulSet/web", "", large)},
			target:  "StatefulSet/default/web", path: inTemplate, stale: "web-0",
		},
		{
			objects: []string{controllerYAML("DaemonSet", "", large), ownedPodYAML("web-0", "DaemonSet/web", "", onN1+large)},
			target:  "DaemonSet/default/web", path: inTemplate,
		},
		{
			objects: []string{controllerYAML("CronJob", "", job), ofCron, ownedPodYAML("web-0", "Job/web-1", "", job)},
			target:  "CronJob/default/web", path: "/spec/jobTemplate" + inTemplate,
		},
		{
			objects: []string{controllerYAML("Job", "", job), ownedPodYAML("web-0", "Job/web", "", job)},
			target:  "Job/default/web", path: inTemplate, recreate: true,
		},
		{objects: []string{podYAML("web-0", large)}, target: "Pod/default/web-0", path: inPod, recreate: true},
	} {
		t.Run(c.target, func(t *testing.T) {
			value := map[bool]string{true: `{"cpu":"8"}`, false: `"8"`}[c.path == inPod]
			fix := fixWith(t, explanationOf(t, lab(t, c.objects...), questionAbout("Pod/default/web-0")), "lower")
			expect(t, "patch", *fix.Patch, fixes.Patch{
				Target: manifest.ParseKey(c.target), Recreate: c.recreate, StalePod: c.stale,
				JSON: fmt.Sprintf(`[{"op":"add","path":%q,"value":%s}]`, c.path, value),
			})
		})
	}
}

func TestAnEditReplacesPendingPodsWhoseOwnerIsNotInTheInventory(t *testing.T) {
	large := asking("cpu: 9")
	s := lab(t, ownedPodYAML("web-abc-x", "ReplicaSet/web-abc", "pod-template-hash: abc", large))
	fix := fixWith(t, explanationOf(t, s, questionOf(t, controllerYAML("Deployment", "", large))), "from 9 to 8")
	expect(t, "submitted", fix.Patch.Submitted, true)
}

func TestAPodThatIsCreatedAgainMustPassAdmission(t *testing.T) {
	s := lab(t, "{apiVersion: v1, kind: LimitRange, metadata: {name: floor}, spec: {limits: [{type: Container, min: {cpu: 9}}]}}",
		withStatus(podYAML("p", asking("cpu: 10")), "qosClass: Burstable"))
	for _, fix := range explanationOf(t, s, questionAbout("Pod/default/p")).Fixes {
		if fix.Patch != nil {
			t.Errorf("no request is both at least 9 and at most 8, but a fix is: %s", steps(fix))
		}
	}
}

func TestOnlyTheRequestsThatMatterAreLowered(t *testing.T) {
	initially := func(fields, cpu string) string {
		return "initContainers: [{name: setup, image: app, " + fields + " resources: {requests: {cpu: " + cpu + "}}}], "
	}
	for spec, want := range map[string]string{
		initially("", "1") + asking("cpu: 10"):                       "of app from 10 to 8",
		initially("", "10") + asking("cpu: 1"):                       "of setup from 10 to 8",
		initially("restartPolicy: Always,", "4") + asking("cpu: 12"): "of setup from 4 to 2, and of app from 12 to 6",
	} {
		fix := fixWith(t, explanationOf(t, lab(t), questionOf(t, podYAML("p", spec))), "lower")
		expect(t, spec, steps(fix), "lower the cpu request "+want)
	}
}

func TestIsolationIsMarked(t *testing.T) {
	const guarded = "node-restriction.kubernetes.io/pci"
	for name, c := range map[string]struct {
		node, spec, step string
		crosses          bool
	}{
		"control plane":          {node: "taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]", step: "tolerate", crosses: true},
		"dedicated":              {node: "taints: [{key: dedicated, value: red, effect: NoExecute}]", step: "tolerate", crosses: true},
		"setting a guarded":      {spec: "nodeSelector: {" + guarded + ": in}, ", step: "label n1", crosses: true},
		"dropping a guarded":     {spec: "nodeSelector: {" + guarded + ": in}, ", step: "prefer", crosses: true},
		"an ordinary label":      {spec: "nodeSelector: {disk: nvme}, ", step: "label n1"},
		"a look-alike of guards": {spec: "nodeSelector: {my" + guarded + ": in}, ", step: "label n1"},
		"a cordon":               {node: "unschedulable: true", step: "uncordon"},
	} {
		got := explanationOf(t, inventoryOf(t, nodeYAML("n1", "", c.node)), questionOf(t, podYAML("p", c.spec+anyContainer)))
		expect(t, name, fixWith(t, got, c.step).Edits[0].Isolation != "", c.crosses)
	}
}

func TestAQuotaIsRaisedForEveryReplica(t *testing.T) {
	s := lab(t, "{apiVersion: v1, kind: ResourceQuota, metadata: {name: compute}, spec: {hard: {requests.cpu: 5, pods: 4, requests.memory: 8Gi}}}",
		podYAML("other", "nodeName: n1, "+asking("cpu: 500m, memory: 1Gi")))
	got := explanationOf(t, s, questionOf(t, controllerYAML("Deployment", "replicas: 5,", asking("cpu: 2, memory: 1Gi"))))
	expectIn(t, got.Summary, "default/web-2 is never created", "requested: requests.cpu=2, used: requests.cpu=4500m, limited: requests.cpu=5")
	fix := fixWith(t, got, "quota")
	expect(t, "steps", steps(fix), "in quota compute, raise pods by 2 to 6, and requests.cpu by 5500m to 10500m")
	expect(t, "placed", fix.Placed, 5)
}

func TestANodeThatNoSourceHasIsDescribedAndNotAdvised(t *testing.T) {
	s := inventoryOf(t, fileText(t, "testdata/exports/all.yaml"))
	got := explanationOf(t, s, questionAbout("Deployment/shop/search"))
	expect(t, "more nodes", got.MoreNodes, fixes.OnlyOfNewKind)
	expectIn(t, strings.Join(got.NoNode, "\n"), "a new kind of node", "placement.example.com/disk=nvme")
	for _, fix := range got.Fixes {
		expect(t, steps(fix), strings.Contains(steps(fix), "add a node"), false)
	}

	// The pod's requests are the whole of a node, so that a copy would be too small.
	s = lab(t, strings.ReplaceAll(controllerYAML("DaemonSet", "", asking("cpu: 100m")), "web", "agent"), podYAML("a", "nodeName: n1, "+asking("cpu: 100m")))
	got = explanationOf(t, s, questionOf(t, podYAML("p", "nodeSelector: {disk: nvme}, "+asking("cpu: 8"))))
	expectIn(t, strings.Join(got.NoNode, "\n"), "like n1", "9 cpu allocatable")
}

func TestWhetherMoreNodesWouldHelp(t *testing.T) {
	const stranded = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [lab-c]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
  spec: {volumeName: pv}, status: {phase: Bound}}`
	using := func(claim string) string {
		return "volumes: [{name: v, persistentVolumeClaim: {claimName: " + claim + "}}], " + anyContainer
	}
	for name, c := range map[string]struct {
		spec string
		want fixes.MoreNodes
	}{
		"the nodes are full":            {asking("cpu: 8"), fixes.OfExistingKind},
		"the nodes are too small":       {asking("cpu: 9"), fixes.OnlyOfNewKind},
		"none has both labels":          {"nodeSelector: {zone: lab-b, disk: nvme}, " + anyContainer, fixes.OnlyOfNewKind},
		"every zone has a replica":      {apartBy("zone") + anyContainer, fixes.OnlyOfNewKind},
		"the volume's zone has no node": {using("data"), fixes.OnlyOfNewKind},
		"the claim is missing":          {using("lost"), fixes.WouldNotHelp},
		"the selector contradicts":      {"nodeSelector: {zone: lab-a}, " + requiring(is("zone", "lab-b")) + anyContainer, fixes.WouldNotHelp},
		"all fit":                       {anyContainer, 0},
	} {
		got := explanationOf(t, lab(t, stranded), questionOf(t, controllerYAML("Deployment", "replicas: 4,", c.spec)))
		expect(t, name, got.MoreNodes, c.want)
	}
}

func TestEveryRecordedFailureHasAFix(t *testing.T) {
	files, _ := filepath.Glob("testdata/cases/*/cluster.yaml") // TestRecordedCases counts them
	for _, file := range files {
		got := explanationOf(t, inventoryOf(t, fileText(t, file)), questionOf(t, fileText(t, filepath.Dir(file), "workload.yaml")))
		expect(t, file+" has fixes", len(got.Fixes) > 0, got.Decision.Outcome != Placed)
	}
}
