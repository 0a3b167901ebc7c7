package engine

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/internal/operators"
	"github.com/berthproject/berth/engine/manifest"
)

// customs has a manifest of each kind, written from its published schema. Its annotation
// "pods" was worked out by hand: the pods' names less their numbers, with the CPU that each requests.
func customs(t *testing.T) []manifest.Object {
	t.Helper()
	text, err := os.ReadFile("testdata/customs.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return questionOf(t, string(text)).Objects
}

func roomyCluster(t *testing.T, objects []manifest.Object) *Snapshot {
	t.Helper()
	s := inventoryOf(t,
		"{apiVersion: v1, kind: Node, metadata: {name: big}, status: {allocatable: {cpu: 64, memory: 256Gi, pods: 99, devices.kubevirt.io/kvm: 9, example.com/gpu: 9}}}",
		"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: example.com/disk, volumeBindingMode: WaitForFirstConsumer}")
	var records []manifest.Record
	for _, object := range objects {
		records = append(records, manifest.Encode(object))
	}
	s, _, err := s.Apply(records)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

var anyOperator = []string{"volcano", "Cluster", "KafkaNodePool", "Prometheus", "VirtualMachine"}

// podsIn sums up the pods on nodes, as the annotation does.
func podsIn(s *Snapshot) string {
	counts := map[string]int{}
	for record := range s.List(manifest.Pod, "", manifest.Key{}) {
		if pod := s.state.Pod(record.Key.Path()); pod.Node != "" {
			counts[fmt.Sprintf("%s %dm", strings.TrimRight(pod.Name(), "-0123456789"), pod.Requests.Of("cpu"))]++
		}
	}
	var parts []string
	for pod, count := range counts {
		parts = append(parts, fmt.Sprint(count, " ", pod))
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

func TestEachCustomKindMakesItsPods(t *testing.T) {
	all, tested := customs(t), map[string]bool{}
	others := slices.DeleteFunc(slices.Clone(all), func(o manifest.Object) bool { return o.GetAnnotations()["pods"] != "" })
	for _, object := range all {
		key, want := manifest.KeyOf(object), object.GetAnnotations()["pods"]
		if want == "" {
			continue
		}
		tested[string(key.Kind)] = true
		t.Run(key.Kind.Name()+"/"+key.Name, func(t *testing.T) {
			s, q := roomyCluster(t, others), Question{Accept: anyOperator}
			got, err := s.WhatIf(t.Context(), []Change{{Action: Apply, Objects: []manifest.Object{copyOf(object)}}}, q)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, "causes", got.Causes, nil)
			expect(t, "pods", podsIn(got.Snapshot()), want)

			q.Stored = []manifest.Key{key}
			stored := roomyCluster(t, append(slices.Clone(others), object))
			expect(t, "pods to schedule", len(placementsOf(t, stored, q).Decisions), len(got.Created))
			expect(t, "pods that it lacks once they run", len(placementsOf(t, got.Snapshot(), q).Decisions), 0)
			expect(t, "has room for more", headroomOf(t, stored, q).Replicas > 0, true)

			text, _ := exportOf(t, stored, true)
			redacted := inventoryOf(t, text)
			expect(t, "names in a redacted export", strings.Contains(text, "acme"), false)
			pods := 0
			for record := range redacted.List(key.Kind, "", manifest.Key{}) {
				pods += len(placementsOf(t, redacted, Question{Stored: []manifest.Key{record.Key}}).Decisions)
			}
			expect(t, "pods in a redacted export", pods, len(got.Created))

			gone := consequencesOf(t, got.Snapshot(), Change{Action: Delete, Key: key})
			expect(t, "pods once it is deleted", podsIn(gone.Snapshot()), "")
		})
	}
	for _, row := range operators.Current().Rows {
		if len(row.Roles) > 0 && !tested[row.Qualified()] && row.GroupVersion().Group != "example.com" {
			t.Errorf("testdata/customs.yaml has no %s", row.Qualified())
		}
	}
}

func argoRollout(strategy, image string) string {
	return `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {replicas: 4, strategy: {` + strategy + `},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: ` + image + `, resources: {requests: {cpu: 4}}}]}}}}`
}

// runningRollout takes 16 of the lab's 24 CPUs, which leaves room for two more pods.
func runningRollout(strategy string) []string {
	objects := []string{argoRollout(strategy, "app")}
	for i, node := range []string{"n1", "n1", "n2", "n2"} {
		objects = append(objects, ownedPodYAML(fmt.Sprint("web-abc-", i), "ReplicaSet/web-abc", "rollouts-pod-template-hash: abc", "nodeName: "+node+", "+asking("cpu: 4")))
	}
	return objects
}

func TestArgoNeedsItsPeakRoom(t *testing.T) {
	for strategy, want := range map[string]struct {
		completes bool
		peak      int
	}{
		"canary: {}": {true, 1},
		"canary: {maxSurge: 2, maxUnavailable: 0}":   {true, 2},
		"canary: {trafficRouting: {nginx: {}}}":      {false, 2},
		"blueGreen: {activeService: web}":            {false, 2},
		"canary: {maxSurge: 0, maxUnavailable: 25%}": {true, 0},
	} {
		got := consequencesOf(t, lab(t, runningRollout(strategy)...), applying(t, argoRollout(strategy, "next")))
		expect(t, strategy+": completes", got.Rollouts[0].Completes, want.completes)
		expect(t, strategy+": extra pods", got.Rollouts[0].PeakPods, want.peak)

		same := consequencesOf(t, lab(t, runningRollout(strategy)...), applying(t, argoRollout(strategy, "app")))
		expect(t, strategy+": unchanged", len(same.Rollouts)+len(same.Created), 0)
	}
}

func TestACanaryOfItsOwnSizeIsNotJudged(t *testing.T) {
	const strategy = "canary: {steps: [{setWeight: 10}, {setCanaryScale: {replicas: 12}}]}"
	got := consequencesOf(t, lab(t, runningRollout(strategy)...), applying(t, argoRollout(strategy, "next")))
	expect(t, "verdict", got.Verdict, Unknown)
}

func TestAPodIsKnownByItsOperatorsName(t *testing.T) {
	got := consequencesOf(t, lab(t, runningRollout("canary: {}")...), onNodes(Drain, "n1"))
	expect(t, "verdict", got.Verdict, Yes)
	expect(t, "workload", got.Displaced[0].Workload.Brief(), "Rollout/default/web")
}

func TestARolloutFollowsTheDeploymentThatItRefersTo(t *testing.T) {
	const rollout = `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: app},
  spec: {replicas: 2, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	expect(t, "without it", consequencesOf(t, lab(t), applying(t, rollout)).Verdict, Unknown)
	running := consequencesOf(t, lab(t), applying(t, rollout, controllerYAML("Deployment", "replicas: 0,", asking("cpu: 1"))))
	expect(t, "pods", podsIn(running.Snapshot()), "2 app 1000m")

	text, _ := exportOf(t, running.Snapshot(), false)
	got := consequencesOf(t, inventoryOf(t, text), applying(t, controllerYAML("Deployment", "replicas: 0,", asking("cpu: 9"))))
	expectNo(t, got, "9 cpu")
}

func database(instances int, cpu string) string {
	return fmt.Sprintf(`{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db}, spec: {instances: %d, resources: {requests: {cpu: %s}}}}`, instances, cpu)
}

func TestAKindWithoutATemplateGoesByALivePod(t *testing.T) {
	s := lab(t, database(1, "1"), `{apiVersion: v1, kind: Pod, metadata: {name: db-1, uid: u, creationTimestamp: '2026-01-01T00:00:00Z',
  labels: {cnpg.io/cluster: db, cnpg.io/podRole: instance}, ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: db, controller: true}]},
  spec: {nodeName: n1, containers: [{name: postgres, image: pg, resources: {requests: {cpu: 1}}}, {name: backup, image: b, resources: {requests: {cpu: 500m}}}]},
  status: {phase: Running, qosClass: Burstable}}`)
	for manifest, want := range map[string]string{database(3, "1"): "3 db 1500m", database(2, "2"): "2 db 2500m"} {
		got := consequencesOf(t, s, applying(t, manifest))
		expect(t, "verdict", got.Verdict, Yes)
		expect(t, "pods", podsIn(got.Snapshot()), want)
	}
	tooLarge := consequencesOf(t, s, applying(t, database(1, "8")))
	expectNo(t, tooLarge, "8500m cpu")
	with := func(field string) Change {
		return applying(t, strings.Replace(database(2, "1"), "spec: {", "spec: {"+field+", ", 1))
	}
	expectNo(t, consequencesOf(t, s, with("priorityClassName: missing")), "no PriorityClass with name missing")
	expectNo(t, consequencesOf(t, s, with("schedulerName: missing")), "missing")
	expect(t, "a field that is not followed", consequencesOf(t, s, with("plugins: [{name: backup}]")).Verdict, Unknown)

	expect(t, "with no live pod", consequencesOf(t, lab(t), applying(t, database(3, "1"))).Verdict, Unknown)
	expect(t, "nor room", consequencesOf(t, lab(t), applying(t, database(3, "9"))).Verdict, No)
}

func TestAFixGoesWhereTheCustomKindHasTheField(t *testing.T) {
	const ray = `{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: ray}, spec: {headGroupSpec: {template: {spec: {%s}}},
  workerGroupSpecs: [{groupName: a, replicas: 1, template: {spec: {%[1]s}}}, {groupName: b, replicas: 1, template: {spec: {%s}}}]}}`
	for object, path := range map[string]string{
		fmt.Sprintf(ray, anyContainer, asking("cpu: 9")): "/spec/workerGroupSpecs/1/template/spec/containers/0/resources/requests/cpu",
		database(1, "9"): "/spec/resources/requests",
	} {
		e := explanationOf(t, lab(t), questionOf(t, object))
		i := slices.IndexFunc(e.Fixes, func(f Fix) bool { return f.Patch != nil })
		if i < 0 {
			t.Fatalf("no patch for %s: %v", object, e.Fixes)
		}
		expectIn(t, e.Fixes[i].Patch.JSON, `[{"op":"add","path":"`+path+`","value":`)
		expect(t, "operations", strings.Count(e.Fixes[i].Patch.JSON, `"op"`), 1)
	}
}

func TestAGangFitsWholeOrNotAtAll(t *testing.T) {
	// The lab has room for three of its pods.
	for least, placed := range map[string]int{"": 0, "minAvailable: 4,": 0, "minAvailable: 3,": 3} {
		job := `{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: train}, spec: {` + least + ` schedulerName: default-scheduler,
  tasks: [{name: w, replicas: 4, template: {spec: {` + asking("cpu: 5") + `}}}]}}`
		got := consequencesOf(t, lab(t), applying(t, job))
		expect(t, "verdict", got.Verdict, No)
		for _, decisions := range [][]Decision{got.Created, placementsOf(t, lab(t), questionOf(t, job)).Decisions} {
			expect(t, least+" placed", fatesByWorkload(decisions)["train"], [2]int{placed, 4 - placed})
		}
		if placed == 0 {
			expectIn(t, got.Stranded[0].Explanation.Summary, "only with 4 pods at once, and 3 fit", "Insufficient cpu")
		}
		expectIn(t, explanationOf(t, lab(t), questionOf(t, job)).Summary, "5 cpu")
	}
}

func TestKueueSaysWhyAJobWaits(t *testing.T) {
	job := strings.Replace(controllerYAML("Job", "suspend: true,", asking("cpu: 9")), "name: web", "name: web, labels: {kueue.x-k8s.io/queue-name: team}", 1)
	for status, want := range map[string]string{
		"{type: QuotaReserved, status: 'False', reason: Pending, message: 2 more needed}":      "waiting for quota in queue team: 2 more needed",
		"{type: QuotaReserved, status: 'False', reason: Inadmissible, message: no such queue}": "queue team cannot admit it: no such queue",
		"{type: QuotaReserved, status: 'True'}":                                                "waits for admission checks",
		"{type: Evicted, status: 'True', message: preempted}":                                  "has evicted it, and it waits in queue team again: preempted",
	} {
		s := lab(t, job, `{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: job-web-1, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: web}]},
  spec: {queueName: team}, status: {conditions: [`+status+`]}}`)
		got := placementsOf(t, s, questionAbout("Job/default/web"))
		expectIn(t, strings.Join(got.Notes, "\n"), "suspended", want)
		expect(t, "verdict", got.Verdict, Unknown)
	}
	expectNo(t, consequencesOf(t, lab(t), applying(t, job)), "9 cpu")
}

func autoscalerYAML(least, most int) string {
	return fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: %d, maxReplicas: %d}}`, least, most)
}

func TestAutoscalersSetTheCount(t *testing.T) {
	const keda = `{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web}, spec: {scaleTargetRef: {name: web}, minReplicaCount: 5}}`
	web := func(spec string) string { return controllerYAML("Deployment", spec, asking("cpu: 4")) }
	running := consequencesOf(t, lab(t), applying(t, web("replicas: 2,"))).Snapshot()
	for name, c := range map[string]struct {
		in      *Snapshot
		objects []string
		created int
	}{
		"a minimum":                    {lab(t), []string{web(""), autoscalerYAML(3, 9)}, 3},
		"in the inventory":             {lab(t, autoscalerYAML(3, 9)), []string{web("")}, 3},
		"a maximum":                    {lab(t), []string{web("replicas: 5,"), autoscalerYAML(1, 2)}, 2},
		"no replicas turn it off":      {lab(t), []string{web("replicas: 0,"), autoscalerYAML(3, 9)}, 0},
		"KEDA, before its own":         {lab(t, autoscalerYAML(1, 9)), []string{keda, web("")}, 5},
		"an autoscaler alone":          {running, []string{autoscalerYAML(6, 9)}, 4},
		"the first version of the API": {lab(t), []string{web(""), strings.Replace(autoscalerYAML(3, 9), "v2", "v1", 1)}, 3},
	} {
		expect(t, name, len(consequencesOf(t, c.in, applying(t, c.objects...)).Created), c.created)
	}

	// The lab has room for six.
	scaled := consequencesOf(t, running, applying(t, autoscalerYAML(1, 9))).Snapshot()
	const reach = "HorizontalPodAutoscaler/default/web can reach 6 pods, of its maximum of 9"
	expect(t, "capacity's notes", headroomOf(t, scaled, questionAbout("Deployment/default/web")).Notes, []string{reach})
	rules, _ := AuditRules([]string{"no-room-to-scale"}, []string{"all"})
	audit, err := scaled.Audit(t.Context(), AuditQuestion{Rules: rules})
	if err != nil || len(audit.Findings) != 1 {
		t.Fatal(audit, err)
	}
	expect(t, "the audit's evidence", audit.Findings[0].Evidence[0], reach)
}

func TestABadCustomWorkloadIsRefusedWithItsField(t *testing.T) {
	for object, want := range map[string]string{
		strings.Replace(argoRollout("", "app"), "replicas: 4", "replicas: four", 1): `spec.replicas: "four" is not a number`,
		strings.Replace(argoRollout("", "app"), "cpu: 4", "cpu: lots", 1):           "spec.template: spec.containers[0].resources.requests.cpu",
		strings.Replace(argoRollout("", "app"), "template:", "tempalte:", 1):        "spec.template is missing",
		argoRollout("canary: {maxSurge: many}", "app"):                              `"many", not a number of pods`,

		strings.Replace(argoRollout("", "app"), "containers:", "tolerations: ["+strings.Repeat("{operator: Exists},", 1001)+"], containers:", 1): "tolerations",
	} {
		_, err := ReadWorkload(manifest.Source{Data: []byte(object)}, new(manifest.Report))
		expectIn(t, fmt.Sprint(err), want)
	}
	_, err := lab(t).WhatIf(t.Context(), []Change{applying(t, database(2_000_000, "1"))}, Question{})
	expect(t, "is past the limit", errors.Is(err, ErrLimit), true)
}
