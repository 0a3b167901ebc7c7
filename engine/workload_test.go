package engine

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

const anyContainer = "containers: [{name: app, image: app}]"

func nodeYAML(name, labels, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, %s}}, spec: {%s},
  status: {allocatable: {cpu: 8, memory: 8Gi, pods: 110}}}`, name, labels, spec)
}

// controllerYAML returns a controller called web, of pods labelled app=web.
func controllerYAML(kind, spec, podSpec string) string {
	version, body := "apps/v1", fmt.Sprintf("%s template: {metadata: {labels: {app: web}}, spec: {%s}}", spec, podSpec)
	switch kind {
	case "Job":
		version = "batch/v1"
	case "CronJob":
		version, body = "batch/v1", "schedule: '@daily', jobTemplate: {spec: {"+body+"}}"
	case "ReplicationController":
		version = "v1"
	default:
		body += ", selector: {matchLabels: {app: web}}"
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: web}, spec: {%s}}", version, kind, body)
}

// ownedPodYAML returns a pod labelled app=web. owner is "Kind/name".
func ownedPodYAML(name, owner, labels, spec string) string {
	key, version := manifest.ParseKey(owner), "apps/v1"
	if key.Kind == "Job" {
		version = "batch/v1"
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: web, %s},
  ownerReferences: [{apiVersion: %s, kind: %s, name: %s, controller: true}]}, spec: {%s}}`, name, labels, version, key.Kind, key.Name, spec)
}

// revisionYAML returns one of web's ReplicaSets.
func revisionYAML(hash string, revision int, annotations, podSpec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-%s, annotations: {deployment.kubernetes.io/revision: "%d"},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web, pod-template-hash: %[1]s}, annotations: {%[3]s}}, spec: {%[4]s}}}}`, hash, revision, annotations, podSpec)
}

func withStatus(object, status string) string {
	return strings.TrimSuffix(object, "}") + ", status: {" + status + "}}"
}

func expansionOf(t *testing.T, s *Snapshot, q Question) (pods []workload.Pod, notes string) {
	t.Helper()
	ss, r, err := s.open(q)
	if err != nil {
		t.Fatal(err)
	}
	return r.pods, strings.Join(ss.Notes, "\n")
}

func TestPodsThatAWorkloadLacks(t *testing.T) {
	const onA, changed = "nodeName: a, " + anyContainer, "containers: [{name: app, image: next}]"
	var (
		web     = func(kind, spec string) string { return controllerYAML(kind, spec, anyContainer) }
		replica = func(name, spec string) string {
			return ownedPodYAML(name, "ReplicaSet/web-h1", "pod-template-hash: h1", spec)
		}
		running = []string{web("Deployment", "replicas: 2,"), replica("web-h1-run", onA), replica("web-h1-wait", anyContainer)}
		bare    = "{apiVersion: v1, kind: Pod, metadata: {name: web-0, labels: {app: web}}, spec: {" + onA + "}}"
		worker  = ownedPodYAML("web-x", "Job/web", "", onA)
	)
	for name, c := range map[string]struct {
		inventory  []string
		workload   string
		replicas   *int32
		want, note string
	}{
		"one replica by default":       {workload: web("Deployment", ""), want: "web-0"},
		"no replicas":                  {workload: web("Deployment", "replicas: 0,"), note: "wants no pods"},
		"replicas overridden":          {workload: web("Deployment", "replicas: 0,"), replicas: new(int32(2)), want: "web-0 web-1"},
		"pending pods first":           {inventory: running, workload: web("Deployment", "replicas: 3,"), want: "web-h1-wait web-0", note: "placing the other 2"},
		"an override counts them all":  {inventory: running, workload: running[0], replicas: new(int32(4)), want: "web-h1-wait web-0 web-1"},
		"a stalled surge is mentioned": {inventory: running, workload: web("Deployment", "replicas: 1,"), note: "pod/web-h1-wait"},
		"unstated replicas are kept":   {inventory: running, workload: web("Deployment", ""), want: "web-h1-wait", note: "wants 2"},
		"a new template drops pending": {inventory: running, workload: controllerYAML("Deployment", "replicas: 2,", changed), want: "web-0", note: "rollout"},
		"pods but no controllers":      {inventory: running[1:], workload: running[0], want: "web-h1-wait"},
		"a failed pod is replaced":     {inventory: []string{withStatus(running[1], "phase: Failed")}, workload: web("Deployment", ""), want: "web-0"},
		"a terminating pod is replaced": {
			inventory: []string{strings.Replace(running[1], "labels:", "deletionTimestamp: '2026-01-01T00:00:00Z', labels:", 1)},
			workload:  web("Deployment", ""), want: "web-0",
		},
		"another Deployment's pods": {
			inventory: []string{ownedPodYAML("x", "ReplicaSet/web-canary-h1", "pod-template-hash: h1", onA)}, workload: web("Deployment", ""), want: "web-0",
		},
		"pods traced by owner alone": {
			inventory: []string{web("Deployment", ""), revisionYAML("h1", 1, "", anyContainer), ownedPodYAML("x", "ReplicaSet/web-h1", "", onA)},
			workload:  web("Deployment", "replicas: 2,"), want: "web-0",
		},
		"a rollback is a change": {
			inventory: []string{revisionYAML("h0", 1, "", anyContainer), revisionYAML("h1", 2, "", changed), running[1]},
			workload:  web("Deployment", ""), note: "rollout",
		},
		"a file's own pods":          {workload: strings.Join(append(running, revisionYAML("h1", 1, "", anyContainer)), "\n---\n"), want: "web-h1-wait"},
		"a name in use is skipped":   {inventory: []string{bare}, workload: web("Deployment", ""), want: "web-1"},
		"a ReplicaSet adopts":        {inventory: []string{bare}, workload: web("ReplicaSet", "replicas: 2,"), want: "web-1"},
		"so does its predecessor":    {inventory: []string{bare}, workload: web("ReplicationController", "replicas: 2,"), want: "web-1"},
		"a pod keeps its name":       {workload: bare, want: "web-0"},
		"a pod can be multiplied":    {workload: bare, replicas: new(int32(2)), want: "web-0-0 web-0-1"},
		"given names are kept clear": {workload: web("Deployment", "") + "\n---\n" + web("StatefulSet", ""), want: "web-1 web-0"},

		"ordinals from a start": {workload: web("StatefulSet", "replicas: 2, ordinals: {start: 5},"), want: "web-5 web-6"},
		"a gap in the ordinals": {
			inventory: []string{ownedPodYAML("web-1", "StatefulSet/web", "", onA), ownedPodYAML("web-7", "StatefulSet/web", "", onA)},
			workload:  web("StatefulSet", "replicas: 3,"), want: "web-0 web-2",
		},

		"a Job runs one pod":      {workload: web("Job", "completions: 9,"), want: "web-0"},
		"parallelism":             {workload: web("Job", "parallelism: 2,"), want: "web-0 web-1"},
		"completions cap it":      {workload: web("Job", "parallelism: 9, completions: 2,"), want: "web-0 web-1"},
		"only the work left":      {inventory: []string{worker}, workload: withStatus(web("Job", "parallelism: 4, completions: 5,"), "succeeded: 3"), want: "web-0"},
		"a work queue has ended":  {inventory: []string{worker}, workload: withStatus(web("Job", "parallelism: 4,"), "succeeded: 1")},
		"suspended":               {workload: web("Job", "suspend: true,"), note: "suspended"},
		"suspended, asked anyway": {workload: web("Job", "suspend: true,"), replicas: new(int32(1)), want: "web-0"},
		"finished":                {workload: withStatus(web("Job", ""), "conditions: [{type: Failed, status: 'True'}]"), note: "finished"},
		"a CronJob's next run":    {inventory: []string{worker}, workload: web("CronJob", "parallelism: 3, completions: 2,"), want: "web-0 web-1"},
	} {
		t.Run(name, func(t *testing.T) {
			q := questionOf(t, c.workload)
			q.Replicas = c.replicas
			pods, notes := expansionOf(t, inventoryOf(t, append([]string{nodeYAML("a", "", "")}, c.inventory...)...), q)
			var names []string
			for _, pod := range pods {
				names = append(names, pod.Name)
			}
			if got := strings.Join(names, " "); got != c.want || !strings.Contains(notes, c.note) {
				t.Errorf("got %q with notes %q, want %q with %q", got, notes, c.want, c.note)
			}
		})
	}
}

func TestMalformedWorkloads(t *testing.T) {
	for want, text := range map[string]string{
		"spec.replicas":                     controllerYAML("Deployment", "replicas: -1,", anyContainer),
		"spec.ordinals.start":               controllerYAML("StatefulSet", "ordinals: {start: -1},", anyContainer),
		"spec.completions":                  controllerYAML("Job", "completions: -1,", anyContainer),
		"spec.jobTemplate.spec.parallelism": controllerYAML("CronJob", "parallelism: -1,", anyContainer),
		"spec.selector":                     "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: web}}",
		"spec.template":                     "{apiVersion: v1, kind: ReplicationController, metadata: {name: web}}",
		"does not match template":           strings.Replace(controllerYAML("Deployment", "", anyContainer), "app: web", "app: db", 1),
	} {
		if _, err := ReadWorkload(manifest.Source{Data: []byte(text)}, new(manifest.Report)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one about %s", err, want)
		}
	}
}

func TestTooManyPods(t *testing.T) {
	multiplied := questionOf(t, ownedPodYAML("x", "Job/web", "", anyContainer))
	multiplied.Replicas = new(int32(2_000_000_000))
	for name, q := range map[string]Question{
		"Deployment":  questionOf(t, controllerYAML("Deployment", "replicas: 2000000000,", anyContainer)),
		"StatefulSet": questionOf(t, controllerYAML("StatefulSet", "replicas: 2000000000,", anyContainer)),
		"CronJob":     questionOf(t, controllerYAML("CronJob", "parallelism: 2000000000,", anyContainer)),
		"Pod":         multiplied,
		"together":    questionOf(t, controllerYAML("Job", "", anyContainer), controllerYAML("ReplicaSet", "replicas: 150000,", anyContainer)),
	} {
		if _, err := new(Snapshot).Schedule(t.Context(), q); !errors.Is(err, ErrLimit) {
			t.Errorf("%s: got error %v, want ErrLimit", name, err)
		}
	}
}

func TestDaemonSetNodes(t *testing.T) {
	s := inventoryOf(t,
		nodeYAML("plain", "", ""), nodeYAML("ssd", "disk: ssd", ""),
		nodeYAML("cordoned", "", "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]"),
		nodeYAML("tainted", "", "taints: [{key: gpu, effect: NoSchedule}]"),
		nodeYAML("offline", "", "taints: [{key: node.kubernetes.io/network-unavailable, effect: NoSchedule}]"),
		nodeYAML("served", "disk: ssd", ""), ownedPodYAML("web-x", "DaemonSet/web", "", "nodeName: served, "+anyContainer))
	for podSpec, want := range map[string]string{
		anyContainer: "cordoned plain ssd",
		anyContainer + ", nodeSelector: {disk: ssd}":                                                        "ssd",
		anyContainer + ", hostNetwork: true":                                                                "cordoned offline plain ssd",
		anyContainer + ", tolerations: [{operator: Exists}]":                                                "cordoned offline plain ssd tainted",
		"nodeSelector: {disk: ssd}, containers: [{name: app, image: app, resources: {requests: {cpu: 9}}}]": "unschedulable",
		anyContainer + ", nodeSelector: {disk: fast ssd}":                                                   "rejected",
		anyContainer + `, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
  {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Equals, values: [ssd]}]}]}}}`: "rejected",
	} {
		var got []string
		for _, d := range placementsOf(t, s, questionOf(t, controllerYAML("DaemonSet", "", podSpec))).Decisions {
			got = append(got, map[Outcome]string{Placed: d.Node, Unschedulable: "unschedulable", Rejected: "rejected"}[d.Outcome])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", podSpec, got, want)
		}
	}
}

func TestStatefulSetPodsGetClaimsAndLabels(t *testing.T) {
	pods, _ := expansionOf(t, new(Snapshot), questionOf(t, controllerYAML("StatefulSet",
		"replicas: 2, volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 1Gi}}}}],",
		anyContainer+", volumes: [{name: data, emptyDir: {}}]")))
	var got []string
	for _, pod := range pods {
		labels, volumes := pod.Template.Labels, pod.Template.Spec.Volumes
		got = append(got, fmt.Sprintf("%s %s %s %d %s", labels["statefulset.kubernetes.io/pod-name"], labels["apps.kubernetes.io/pod-index"],
			manifest.KeyOf(pod.Claims[0]).Path(), len(volumes), volumes[0].PersistentVolumeClaim.ClaimName))
	}
	if diff := cmp.Diff([]string{"web-0 0 default/data-web-0 1 data-web-0", "web-1 1 default/data-web-1 1 data-web-1"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestIndexedJobTakesTheLowestFreeIndexes(t *testing.T) {
	const index = "batch.kubernetes.io/job-completion-index"
	s := inventoryOf(t, ownedPodYAML("web-x", "Job/web", index+": '2'", "nodeName: a, "+anyContainer))
	pods, _ := expansionOf(t, s, questionOf(t, withStatus(
		controllerYAML("Job", "completionMode: Indexed, parallelism: 3, completions: 9,", anyContainer), "succeeded: 4, completedIndexes: '0,3-5'")))
	var got []string
	for _, pod := range pods {
		got = append(got, pod.Template.Labels[index])
	}
	if diff := cmp.Diff([]string{"1", "6"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRestartedDeploymentKeepsItsLatestHash(t *testing.T) {
	s := inventoryOf(t, revisionYAML("aa", 9, "", anyContainer),
		revisionYAML("bb", 10, "kubectl.kubernetes.io/restartedAt: today", anyContainer),
		revisionYAML("cc", 8, "kubectl.kubernetes.io/restartedAt: earlier", anyContainer))
	pods, _ := expansionOf(t, s, questionOf(t, controllerYAML("Deployment", "", anyContainer)))
	if got := pods[0].Template.Labels["pod-template-hash"]; got != "bb" {
		t.Errorf("the hash is %q, want bb", got)
	}
}

func TestTypedTemplateEqualsItsExport(t *testing.T) {
	const typed = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 7
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      nodeSelector: {placement.example.com/pool: general}
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: api}}}
      containers:
      - name: pause
        image: registry.k8s.io/pause:3.10
        resources: {requests: {cpu: 0.5, memory: 0.5Gi}}
`
	s := inventoryOf(t, fileText(t, "testdata/exports/all.yaml"))
	for text, wantChanged := range map[string]bool{typed: false, typed + "        env: [{name: MODE, value: fast}]": true} {
		pods, notes := expansionOf(t, s, questionOf(t, text))
		hash := pods[0].Template.Labels["pod-template-hash"]
		if len(pods) != 1 || strings.Contains(notes, "rollout") != wantChanged || (hash != "5dcbf67d8d") != wantChanged {
			t.Errorf("changed=%v: got %d pods of hash %s, with notes %q", wantChanged, len(pods), hash, notes)
		}
	}
}

func TestAFilesOwnServiceSpreadsItsPods(t *testing.T) {
	// The node with the sibling is preferred slightly, so only spreading moves the pod.
	s := inventoryOf(t, nodeYAML("a", "", ""), strings.Replace(nodeYAML("b", "", ""), "cpu: 8, memory: 8Gi", "cpu: 2, memory: 2Gi", 1),
		ownedPodYAML("sibling", "Job/other", "", "nodeName: a, "+anyContainer))
	const (
		pod     = "{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {" + anyContainer + "}}"
		service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}"
	)
	for want, texts := range map[string][]string{"a": {pod}, "b": {pod, service}} {
		if got := placementsOf(t, s, questionOf(t, texts...)).Decisions[0].Node; got != want {
			t.Errorf("with %d objects the node is %q, want %q", len(texts), got, want)
		}
	}
	if s.Count("Service") != 0 {
		t.Error("the question's Service stayed in the inventory")
	}
}

func TestAPodDoesNotCountAgainstItself(t *testing.T) {
	s := inventoryOf(t, nodeYAML("a", "", ""),
		ownedPodYAML("big", "Job/other", "", "nodeName: a, containers: [{name: app, image: app, resources: {requests: {cpu: 8}}}]"))
	if d := placementsOf(t, s, questionAbout("Pod/default/big")).Decisions[0]; d.Node != "a" {
		t.Errorf("got %q, want it on a", d.Message)
	}
}
