package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/evidence"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// live is a running pod. Its metadata and labels end in commas.
type live struct {
	spec, metadata, labels string
	day                    int // of January, on which it was made; the 20th if zero
}

// runningDeployment returns a Deployment, its ReplicaSet, and its pods, which are on node a.
func runningDeployment(name, annotations, template string, pods ...live) []string {
	deployment := strings.Replace(controllerYAML("Deployment", fmt.Sprintf("replicas: %d,", len(pods)), template), "labels: {app: web}}, spec", "labels: {app: web}, annotations: {"+annotations+"}}, spec", 1)
	objects := []string{deployment, strings.Replace(revisionYAML("h", 1, annotations, template), "spec: {selector", fmt.Sprintf("spec: {replicas: %d, selector", len(pods)), 1)}
	for i, pod := range pods {
		if pod.day == 0 {
			pod.day = 20
		}
		objects = append(objects, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: web-h-%d, %s creationTimestamp: "2026-01-%02dT00:00:00Z",
  labels: {%s app: web, pod-template-hash: h}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-h, controller: true}]},
  spec: {nodeName: a, %s}, status: {phase: Running, qosClass: Burstable, startTime: "2026-01-%02[3]dT00:00:00Z", conditions: [{type: Ready, status: "True"}]}}`,
			i, pod.metadata, pod.day, pod.labels, pod.spec))
	}
	for i := range objects {
		objects[i] = strings.ReplaceAll(objects[i], "web", name)
	}
	return objects
}

// webhookYAML returns a configuration, made on January 10, of one webhook for pods.
func webhookYAML(kind, name, more string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: c%s, creationTimestamp: "2026-01-10T00:00:00Z"},
  webhooks: [{name: h%[2]s.example.com, rules: [%s], %s}]}`, kind, name, forPods, more)
}

var (
	oneCPU    = asking("cpu: 1")
	withProxy = proxied("1")
	injector  = webhookYAML("Mutating", "", "")
)

func proxied(cpu string) string {
	return strings.TrimSuffix(oneCPU, "]") + ", {name: proxy, image: proxy, resources: {requests: {cpu: " + cpu + "}}}]"
}

func clusterOf(t *testing.T, parts ...[]string) *Snapshot {
	t.Helper()
	return inventoryOf(t, append(slices.Concat(parts...), nodeYAML("a", "", ""))...)
}

func newcomer(t *testing.T, podSpec string) Question {
	t.Helper()
	return questionOf(t, strings.ReplaceAll(controllerYAML("Deployment", "", podSpec), "web", "new"))
}

// learnt lists what a decision has from live pods.
func learnt(d Decision) (texts []string) {
	for _, i := range d.Injected {
		if i.ShownBy != "" {
			texts = append(texts, i.Path+": "+i.Value)
		}
	}
	return texts
}

func oneMore(t *testing.T, s *Snapshot, name string) *Placements {
	t.Helper()
	q := questionAbout("Deployment/default/" + name)
	q.Replicas = new(int32(9))
	return placementsOf(t, s, q)
}

func TestWhatIsLearnt(t *testing.T) {
	const required = "requiredDuringSchedulingIgnoredDuringExecution"
	for name, c := range map[string]struct {
		pod  live
		want string
	}{
		"a container":      {live{spec: withProxy}, "spec.containers[1]: container proxy (1 cpu)"},
		"a native sidecar": {live{spec: "initContainers: [{name: proxy, image: proxy, restartPolicy: Always}], " + oneCPU}, "spec.initContainers[0]: container proxy"},
		"a request":        {live{spec: asking("cpu: 1, memory: 1Gi")}, "spec.containers[0].resources.requests[memory]: a request of 1Gi memory for app"},
		"a larger request": {live{spec: asking("cpu: 2")}, "spec.containers[0].resources.requests[cpu]: a request of 2 cpu for app"},
		"a toleration":     {live{spec: "tolerations: [{key: spot, operator: Exists}], " + oneCPU}, "spec.tolerations[2]: a toleration of spot"},
		"a selector":       {live{spec: "nodeSelector: {pool: x}, " + oneCPU}, "spec.nodeSelector[pool]: the node selector pool=x"},
		"node affinity": {
			live{spec: requiring(is("pool", "x")) + oneCPU}, "spec.affinity.nodeAffinity." + required + ".nodeSelectorTerms[0].matchExpressions[0]: a node affinity for pool=x",
		},
		"anti-affinity": {
			live{spec: "affinity: {podAntiAffinity: {" + required + ": [{topologyKey: zone}]}}, " + oneCPU}, "spec.affinity.podAntiAffinity." + required + "[0]: an anti-affinity",
		},
		"a label":     {live{spec: oneCPU, labels: "mesh: in,"}, "metadata.labels[mesh]: the label mesh=in"},
		"a scheduler": {live{spec: "schedulerName: other, " + oneCPU}, "spec.schedulerName: schedulerName other"},
		"a priority":  {live{spec: "priorityClassName: high, priority: 9, " + oneCPU}, "spec.priorityClassName: priorityClassName high"},

		"not what a LimitRange once gave": {live{spec: asking("cpu: 1, ephemeral-storage: 1Gi")}, ""},
		"not its node's zone":             {live{spec: oneCPU, labels: "topology.kubernetes.io/zone: z,"}, ""},
		"not a pod of another template":   {live{spec: "containers: [{name: other, image: other}]"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := clusterOf(t, runningDeployment("web", "", oneCPU, c.pod), []string{
				injector, "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}",
				"{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: {ephemeral-storage: 2Gi}}]}}",
			})
			expect(t, "learnt", strings.Join(learnt(oneMore(t, s, "web").Decisions[0]), "\n"), c.want)
		})
	}
}

// Node a has 8 CPUs, and each pod takes 2 with its sidecar.
func TestEveryInventedPodGetsWhatIsLearnt(t *testing.T) {
	pod := live{spec: withProxy}
	s := clusterOf(t, runningDeployment("web", "", oneCPU, pod, pod, pod), []string{injector})
	stored := questionAbout("Deployment/default/web")

	headroom := headroomOf(t, s, stored)
	expect(t, "capacity", [2]int{headroom.Replicas, int(headroom.Verdict)}, [2]int{1, int(Yes)})
	expect(t, "the first that does not fit", learnt(*headroom.Limiting.Decision), []string{"spec.containers[1]: container proxy (1 cpu)"})
	expect(t, "new replicas", fatesByWorkload(consequencesOf(t, s, scalingOf("Deployment/default/web", 5)).Created)["web"], [2]int{1, 1})

	replacement := consequencesOf(t, s, deletionOf("Pod/default/web-h-0")).Displaced[0]
	shown := replacement.Injected[slices.IndexFunc(replacement.Injected, func(i schedule.Injection) bool { return i.ShownBy != "" })]
	expect(t, "a replacement", shown, schedule.Injection{By: "webhook h.example.com", Path: "spec.containers[1]", Value: "container proxy (1 cpu)", ShownBy: "default/web-h-0"})

	release := controllerYAML("Deployment", "replicas: 3,", strings.Replace(oneCPU, "image: app", "image: 'app:2'", 1))
	progress := progressOf(t, s, questionOf(t, release))
	expect(t, "a rollout's peak", progress.PeakRequests["cpu"], 2000)
	expect(t, "cpu after a release", consequencesOf(t, s, applying(t, release)).UsageAfter[0].Requested, 6000)

	stored.Replicas = new(int32(12))
	plan, err := s.Provision(t.Context(), stored, nil)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "nodes for twelve", plan.Add[0].Count, 2)

	stored.Replicas, stored.NoLearning = nil, true
	headroom = headroomOf(t, s, stored)
	expect(t, "without learning", [2]int{headroom.Replicas, int(headroom.Verdict)}, [2]int{2, int(Unknown)})
}

func TestWhichEvidenceSettlesAWebhook(t *testing.T) {
	meshed, plain := live{spec: withProxy}, live{spec: oneCPU}
	for name, c := range map[string]struct {
		pods             []live
		sidecar, settled bool
	}{
		"none":                                {nil, false, false},
		"pods that agree":                     {[]live{meshed, meshed}, true, true},
		"pods that it left alone":             {[]live{plain}, false, true},
		"pods that disagree":                  {[]live{{spec: oneCPU, day: 15}, meshed}, true, false},
		"sidecars of two sizes":               {[]live{{spec: proxied("2"), day: 15}, meshed}, true, false},
		"a pod older than the webhook":        {[]live{{spec: oneCPU, day: 5}}, false, false},
		"such a one is no contradiction":      {[]live{{spec: oneCPU, day: 5}, meshed}, true, true},
		"nor is one behind three that concur": {[]live{{spec: oneCPU, day: 15}, meshed, meshed, meshed}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			d := oneMore(t, clusterOf(t, runningDeployment("web", "", oneCPU, c.pods...), []string{injector}), "web").Decisions[0]
			expect(t, "sidecar and settled", [2]bool{learnt(d) != nil, d.Unknowns == nil}, [2]bool{c.sidecar, c.settled})
		})
	}
}

func TestANewWorkloadBorrows(t *testing.T) {
	const sidecar = "spec.containers[1]: container proxy (1 cpu)"
	model := func(name string, pod live) []string { return runningDeployment(name, "", oneCPU, pod) }
	meshed, hook := model("one", live{spec: withProxy}), []string{injector}
	for name, c := range map[string]struct {
		inventory [][]string
		want      string
		verdict   Verdict
	}{
		"from those that agree":  {[][]string{hook, meshed, model("two", live{spec: withProxy})}, sidecar, Yes},
		"not if they disagree":   {[][]string{hook, meshed, model("two", live{spec: oneCPU})}, "", Unknown},
		"not from an older one":  {[][]string{hook, meshed, model("two", live{spec: oneCPU, day: 5})}, sidecar, Yes},
		"nor one that opts out":  {[][]string{hook, meshed, runningDeployment("two", "sidecar.istio.io/inject: 'false'", oneCPU, live{spec: oneCPU})}, sidecar, Yes},
		"not a template's sizes": {[][]string{hook, model("one", live{spec: asking("cpu: 2")})}, "", Unknown},
		"nor its name":           {[][]string{hook, model("one", live{spec: withProxy, labels: "service: one,"})}, sidecar, Yes},
		"not under other webhooks": {
			[][]string{hook, meshed, {webhookYAML("Mutating", "2", "objectSelector: {matchLabels: {app: new}}")}}, "", Unknown,
		},
		"not from another namespace": {
			[][]string{hook, {strings.ReplaceAll("---\n"+strings.Join(meshed, "\n---\n"), "metadata: {name: ", "metadata: {namespace: other, name: ")}}, "", Unknown,
		},
		"not where no webhook is known": {[][]string{meshed}, "", Yes},
		"unless the namespace is meshed": {
			[][]string{meshed, {"{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {istio-injection: enabled}}}"}}, sidecar, Yes,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := placementsOf(t, clusterOf(t, c.inventory...), newcomer(t, asking("cpu: 500m")))
			expect(t, "learnt", strings.Join(learnt(got.Decisions[0]), "\n"), c.want)
			expect(t, "verdict", got.Verdict, c.verdict)
		})
	}

	s := clusterOf(t, hook, meshed, model("old", live{spec: oneCPU, day: 5}))
	expect(t, "one whose own pods are older than the webhook", learnt(oneMore(t, s, "old").Decisions[0]), []string{sidecar})
	s = clusterOf(t, hook, model("one", live{spec: asking("cpu: 1, memory: 1Gi")}))
	expect(t, "one without containers", placementsOf(t, s, newcomer(t, "")).Decisions[0].Outcome, Rejected)
}

func TestATolerationFollowsItsResource(t *testing.T) {
	gpu := "containers: [{name: app, image: app, resources: {limits: {example.com/gpu: 1}}}]"
	s := clusterOf(t, runningDeployment("web", "", gpu, live{spec: "tolerations: [{key: example.com/gpu, operator: Exists, effect: NoSchedule}], " + gpu}))
	for spec, want := range map[string][]string{
		gpu: {"spec.tolerations[2]: a toleration of example.com/gpu:NoSchedule"}, oneCPU: nil, strings.Replace(gpu, "gpu", "fpga", 1): nil,
	} {
		q := questionOf(t, strings.Replace(podYAML("p", spec), "name: p", "name: p, namespace: other", 1))
		expect(t, spec, learnt(placementsOf(t, s, q).Decisions[0]), want)
	}
}

func TestAnAutoscalerOverwritesANewTemplate(t *testing.T) {
	s := clusterOf(t, runningDeployment("web", "", oneCPU, live{spec: asking("cpu: 3"), metadata: "annotations: {vpaUpdates: 'Pod resources updated by v: container 0'},"}))
	release := controllerYAML("Deployment", "", "containers: [{name: app, image: app, resources: {limits: {cpu: 2}}}]")
	got := headroomOf(t, s, questionOf(t, release))
	expect(t, "pods of 3 CPUs in the 5 that are free", got.Replicas, 1)
}

func TestAFixGoesToWhoeverSetTheField(t *testing.T) {
	large := strings.Replace(proxied("4"), "name: proxy", "name: istio-proxy", 1)
	s := clusterOf(t, runningDeployment("web", "", oneCPU, live{spec: large, metadata: "annotations: {sidecar.istio.io/status: x},"}))
	q := questionAbout("Deployment/default/web")
	q.Replicas = new(int32(2))
	var edits []string
	for _, fix := range explanationOf(t, s, q).Fixes {
		edits = append(edits, fix.Edits[0].Description)
	}
	expectIn(t, strings.Join(edits, "\n"), "give the pod template the annotation sidecar.istio.io/proxyCPU: 2")
}

func TestWhatAPolicyDoesIsNotLearntAsWell(t *testing.T) {
	setsCPU := patching("op: 'add', path: '/spec/containers/0/resources/requests/cpu', value: '2'")
	for name, c := range map[string]struct {
		policy, live string
		cpu          int64
		learnt       int
	}{
		"its sidecar":                             {addsProxy, withProxy, 2000, 0},
		"a sidecar that it has since shrunk":      {addsProxy, proxied("3"), 2000, 0},
		"a pod from before it":                    {setsCPU, oneCPU, 2000, 0},
		"such a pod, with a webhook's sidecar":    {addsProxy, strings.Replace(withProxy, "name: proxy", "name: mesh", 1), 3000, 1},
		"but what it cannot be run for is learnt": {"matchConditions: [{name: c, expression: \"request.userInfo.username != ''\"}], " + addsProxy, withProxy, 2000, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := clusterOf(t, runningDeployment("web", "", oneCPU, live{spec: c.live}), []string{policyYAML("p", forPods, c.policy, "")})
			key := manifest.ParseKey("Deployment/default/web")
			got := admit.Witnessed(&s.state, workload.Of(s.state.Object(key)).Sample(), evidence.In(&s.state).For(key))
			expect(t, "cpu", s.state.ShapeOf(got.Pod).Requests.Of("cpu"), c.cpu)
			d := oneMore(t, s, "web").Decisions[0]
			expect(t, "changes learnt, and unknowns", [2]int{len(learnt(d)), len(d.Unknowns)}, [2]int{c.learnt, 0})
		})
	}
}

func TestALivePodSpeaksForValidatorsOnlyWhileItsTemplateIsAlike(t *testing.T) {
	running := runningDeployment("web", "", oneCPU, live{spec: oneCPU})
	same := controllerYAML("Deployment", "replicas: 2,", oneCPU)
	releases := []string{
		same,
		strings.Replace(same, "image: app", "image: app, env: [{name: A}]", 1),
		strings.Replace(same, "labels: {app: web}}, spec", "labels: {app: web, tier: front}}, spec", 1),
		strings.Replace(same, "image: app", "image: app, securityContext: {privileged: true}", 1),
	}
	for validator, want := range map[string][]Verdict{
		webhookYAML("Validating", "", ""):                                              {Yes, Yes, Unknown, Unknown},
		policyYAML("p", forPods, demanding("!has(object.spec.containers[0].env)"), ""): {Yes, Unknown, Unknown, Unknown},
	} {
		s := clusterOf(t, running, []string{validator})
		var got []Verdict
		for _, release := range releases {
			q := questionOf(t, release)
			q.Accept = []string{"changed-template"}
			got = append(got, placementsOf(t, s, q).Verdict)
		}
		expect(t, validator, got, want)
	}
}

func TestAMeshsLabelsDoNotSetAReplacementApart(t *testing.T) {
	pod := live{spec: withProxy, labels: "linkerd.io/proxy-deployment: web,"}
	s := clusterOf(t, runningDeployment("web", "", oneCPU, pod, pod), []string{
		injector, webhookYAML("Validating", "", ""), policyYAML("p", forPods, demanding("request.userInfo.username != ''"), ""),
	})
	expect(t, "causes", consequencesOf(t, s, deletionOf("Pod/default/web-h-0")).Causes, nil)
}

func TestAPolicyDoesNotRefuseWhatAWebhookIsSeenToMend(t *testing.T) {
	policy := policyYAML("p", forPods, demanding("object.spec.?securityContext.?runAsNonRoot.orValue(false) == true"), "")
	for spec, want := range map[string]Outcome{"securityContext: {runAsNonRoot: true}, " + oneCPU: Placed, oneCPU: Rejected} {
		s := clusterOf(t, runningDeployment("web", "", oneCPU, live{spec: spec}), []string{injector, policy})
		expect(t, spec, oneMore(t, s, "web").Decisions[0].Outcome, want)
	}
}
