package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

// The lab has three nodes of 8 CPUs: n1 in one zone, and n2 and n3 in another.

func deploymentOf(name string, replicas int, spec, podSpec string) string {
	return strings.ReplaceAll(controllerYAML("Deployment", fmt.Sprintf("replicas: %d, %s", replicas, spec), podSpec), "web", name)
}

func annotatedWith(object, annotations string) string {
	return strings.Replace(object, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
}

// settled returns the lab once some objects have been applied, as its export has it.
func settled(t *testing.T, objects ...string) *Snapshot {
	t.Helper()
	if len(objects) == 0 {
		return lab(t)
	}
	text, _ := exportOf(t, consequencesOf(t, lab(t), applying(t, objects...)).Snapshot(), false)
	return inventoryOf(t, text)
}

func gateOf(t *testing.T, s *Snapshot, release Release, q Question, objects ...string) (*GateAnswer, error) {
	t.Helper()
	var (
		report manifest.Report
		err    error
	)
	if release.Items, err = ReadRelease(manifest.Source{Name: "release.yaml", Data: []byte(strings.Join(objects, "\n---\n"))}, &report); err != nil {
		t.Fatal(err)
	}
	q.Strangers = report.Strangers
	return s.Gate(t.Context(), release, q)
}

// gateLines has each workload's name, verdict and findings' rules.
func gateLines(a *GateAnswer) (lines []string) {
	for _, w := range a.Workloads {
		line := []string{map[Verdict]string{Yes: "PASS", No: "FAIL", Unknown: "UNKNOWN"}[w.Verdict], w.Name[strings.LastIndexByte(w.Name, '/')+1:]}
		for _, f := range w.Findings {
			line = append(line, f.Rule)
		}
		lines = append(lines, strings.Join(line, " "))
	}
	return lines
}

func TestTheGate(t *testing.T) {
	const (
		surging = "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},"
		urgent  = "priorityClassName: high, "
		classes = `{apiVersion: v1, kind: List, items: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10},
  {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: spare}, value: -1}]}`
		account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, labels: {release: r}}}"
	)
	var (
		whole, half = asking("cpu: 8"), asking("cpu: 4")
		next        = func(podSpec string) string { return strings.Replace(podSpec, "image: app", "image: next", 1) }
		job         = func(annotations, podSpec string) string {
			return annotatedWith(strings.ReplaceAll(controllerYAML("Job", "", podSpec), "web", "migrate"), annotations)
		}
		released = func(object string) string {
			return strings.Replace(object, "metadata: {", "metadata: {labels: {release: r}, ", 1)
		}
		full   = deploymentOf("web", 3, surging, whole)
		idler  = "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web}, spec: {scaleTargetRef: {name: web}, maxReplicaCount: 2}}"
		queued = func(replicas int) string {
			return strings.Replace(deploymentOf("web", replicas, "", half), "metadata: {", "metadata: {labels: {kueue.x-k8s.io/queue-name: q}, ", 1)
		}
		ray = func(worker string) string {
			return `{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: ray}, spec: {headGroupSpec: {template: {spec: {` + half + `}}},
  workerGroupSpecs: [{groupName: w, replicas: 1, template: {spec: {` + worker + `}}}]}}`
		}
	)
	for name, c := range map[string]struct {
		before, release []string
		options         Release
		want            []string
	}{
		"it fits":            {release: []string{full}, want: []string{"PASS web"}},
		"it does not":        {release: []string{deploymentOf("web", 4, "", whole)}, want: []string{"FAIL web pods-do-not-run"}},
		"not both":           {release: []string{deploymentOf("a", 2, "", whole), deploymentOf("b", 2, "", whole)}, want: []string{"FAIL b pods-do-not-run", "PASS a"}},
		"no workload":        {release: []string{quotaOf("pods: 9")}},
		"no room to surge":   {before: []string{full}, release: []string{next(full)}, want: []string{"FAIL web rollout-stalls"}},
		"nothing changes":    {before: []string{full}, release: []string{full}, want: []string{"PASS web"}},
		"already short":      {before: []string{deploymentOf("web", 4, "", whole)}, release: []string{deploymentOf("web", 4, "", whole)}, want: []string{"PASS web already-failing"}},
		"and shorter":        {before: []string{deploymentOf("web", 4, "", whole)}, release: []string{deploymentOf("web", 5, "", whole)}, want: []string{"FAIL web pods-do-not-run"}},
		"another is short":   {before: []string{deploymentOf("other", 1, "", asking("cpu: 9"))}, release: []string{full}, want: []string{"PASS web"}},
		"a selector changes": {before: []string{full}, release: []string{strings.ReplaceAll(full, "app: web", "app: new")}, want: []string{"FAIL web update-refused"}},
		"a Job changes":      {before: []string{job("", half)}, release: []string{job("", next(half))}, want: []string{"FAIL migrate update-refused"}},
		"a hook changes":     {before: []string{job("", half)}, release: []string{job("argocd.argoproj.io/hook: PreSync", next(half))}, want: []string{"PASS migrate"}},

		"a surge takes the room that another needs": {
			before:  []string{deploymentOf("a", 2, "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},", whole)},
			release: []string{deploymentOf("b", 1, "", whole), deploymentOf("a", 2, surging, next(whole))},
			want:    []string{"FAIL a rollout-stalls", "PASS b"},
		},
		"unless it comes in an earlier wave": {
			before:  []string{deploymentOf("a", 2, surging, whole)},
			release: []string{annotatedWith(deploymentOf("b", 1, "", whole), "argocd.argoproj.io/sync-wave: '1'"), deploymentOf("a", 2, surging, next(whole))},
			want:    []string{"PASS b", "PASS a"},
		},
		"a hook has ended before the rest": {release: []string{full, job("helm.sh/hook: 'pre-install, pre-upgrade'", whole)}, want: []string{"PASS web", "PASS migrate"}},
		"or comes too late":                {release: []string{full, job("helm.sh/hook: post-install", whole)}, want: []string{"FAIL migrate pods-do-not-run", "PASS web"}},
		"or is for another occasion":       {release: []string{full, job("helm.sh/hook: 'post-upgrade,test'", whole)}, want: []string{"PASS web", "PASS migrate"}},
		"a hook lacks what comes later": {
			release: []string{classes, job("helm.sh/hook: pre-install", urgent+half)}, want: []string{"FAIL migrate pods-do-not-run"},
		},
		"a CronJob's run": {release: []string{strings.ReplaceAll(controllerYAML("CronJob", "", whole), "web", "cron"), full}, want: []string{"FAIL cron pods-do-not-run", "PASS web"}},

		"a hook that does not end": {
			release: []string{annotatedWith(deploymentOf("db", 1, "", whole), "helm.sh/hook: pre-install"), full}, want: []string{"FAIL web pods-do-not-run", "PASS db"},
		},
		"a role whose pods keep their template": {before: []string{ray(half)}, release: []string{ray(asking("cpu: 9"))}, want: []string{"FAIL ray next-pod-fails"}},
		"scaled to zero": {
			before: []string{deploymentOf("web", 0, "", half), idler}, release: []string{deploymentOf("web", 0, "", asking("cpu: 9")), idler}, want: []string{"FAIL web next-pod-fails"},
		},
		"a queued workload grows": {before: []string{queued(1)}, release: []string{queued(2)}, want: []string{"UNKNOWN web not-judged"}},
		"or does not":             {before: []string{queued(1)}, release: []string{queued(1)}, want: []string{"PASS web"}},

		"a victim is stranded": {
			before: []string{classes, deploymentOf("other", 3, "", whole)}, release: []string{deploymentOf("web", 1, "", urgent+whole)},
			want: []string{"FAIL web preempts", "FAIL other displaced"},
		},
		"a victim runs again": {
			before: []string{classes, deploymentOf("other", 3, "", half)}, release: []string{deploymentOf("web", 1, "", urgent+whole)}, want: []string{"PASS web preempts"},
		},
		"a victim is a placeholder": {
			before:  []string{classes, deploymentOf("other", 3, "", "priorityClassName: spare, "+strings.Replace(whole, "image: app", "image: pause", 1))},
			release: []string{deploymentOf("web", 1, "", whole)}, want: []string{"PASS web preempts"},
		},
		"a quota below what another uses": {before: []string{deploymentOf("other", 2, "", half)}, release: []string{quotaOf("pods: 1")}, want: []string{"FAIL other next-pod-fails"}},
		"or just enough":                  {before: []string{deploymentOf("other", 2, "", half)}, release: []string{quotaOf("pods: 2")}},
		"a template that no pod takes yet": {
			before: []string{controllerYAML("ReplicaSet", "replicas: 1,", half)}, release: []string{controllerYAML("ReplicaSet", "replicas: 1,", asking("cpu: 9"))},
			want: []string{"FAIL web next-pod-fails"},
		},

		"without pruning": {before: []string{released(deploymentOf("old", 3, "", whole))}, release: []string{full}, want: []string{"FAIL web pods-do-not-run"}},
		"with it": {
			before: []string{released(deploymentOf("old", 3, "", whole))}, release: []string{full}, options: Release{Prune: "release=r"}, want: []string{"PASS web", "PASS old"},
		},
		"of what is to be kept": {
			before:  []string{annotatedWith(released(deploymentOf("old", 3, "", whole)), "helm.sh/resource-policy: keep")},
			release: []string{full}, options: Release{Prune: "release=r"}, want: []string{"FAIL web pods-do-not-run"},
		},
		"of an account in use": {
			before:  []string{fmt.Sprintf(account, "default"), fmt.Sprintf(account, "robot"), deploymentOf("other", 1, "", "serviceAccountName: robot, "+half)},
			release: []string{fmt.Sprintf(account, "default")}, options: Release{Prune: "release=r"}, want: []string{"FAIL other next-pod-fails"},
		},

		"a minimum that cannot run": {release: []string{deploymentOf("web", 1, "", whole), autoscalerYAML(4, 9)}, want: []string{"FAIL web pods-do-not-run"}},
		"a maximum that cannot":     {release: []string{deploymentOf("web", 1, "", whole), autoscalerYAML(2, 9)}, want: []string{"PASS web no-room-to-scale"}},

		"it survives a node": {release: []string{deploymentOf("web", 2, "", whole)}, options: Release{Survive: ByNode}, want: []string{"PASS web"}},
		"and not a zone":     {release: []string{deploymentOf("web", 2, "", whole)}, options: Release{Survive: "zone"}, want: []string{"FAIL web does-not-survive"}},
		"nor did it ever":    {before: []string{full}, release: []string{full}, options: Release{Survive: ByNode}, want: []string{"PASS web already-failing"}},
		"it takes the reserve": {
			before: []string{deploymentOf("other", 2, "", whole)}, release: []string{deploymentOf("web", 1, "", whole)}, options: Release{Survive: ByNode},
			want: []string{"FAIL web does-not-survive", "FAIL other does-not-survive"},
		},

		"a kind with signs of pods": {release: []string{"{apiVersion: example.org/v1, kind: Cache, metadata: {name: c}, spec: {replicas: 3}}"}, want: []string{"UNKNOWN c not-judged"}},
		"a misspelt kind":           {release: []string{strings.Replace(full, "Deployment", "Deploymnet", 1)}, want: []string{"UNKNOWN web not-judged"}},
		"one without": {release: []string{
			"{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: c}, spec: {secretName: c}}",
			"{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: c}, spec: {selector: {matchLabels: {app: web}}}}",
		}},
		"one that owns some": {
			before:  []string{strings.Replace(deploymentOf("web", 1, "", half), "metadata: {", "metadata: {ownerReferences: [{apiVersion: example.org/v1, kind: Cache, name: c, controller: true}], ", 1)},
			release: []string{"{apiVersion: example.org/v1, kind: Cache, metadata: {name: c}, spec: {size: large}}"}, want: []string{"UNKNOWN c not-judged"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := gateOf(t, settled(t, c.before...), c.options, Question{}, c.release...)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, "workloads", gateLines(got), c.want)
			want := Yes
			if len(c.want) > 0 {
				want = map[byte]Verdict{'P': Yes, 'F': No, 'U': Unknown}[c.want[0][0]]
			}
			expect(t, "verdict", got.Verdict, want)
		})
	}
}

func TestTheGateFixesTheWorkloadThatTheUserHas(t *testing.T) {
	full := deploymentOf("web", 3, "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},", asking("cpu: 8"))
	limits := "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: 4}}]}}"
	for want, c := range map[string][2]string{
		`"path":"/spec/strategy"`:                                      {full, strings.Replace(full, "image: app", "image: next", 1)},
		`"path":"/spec/template/spec/containers/0/resources/requests"`: {limits, full},
	} {
		got, err := gateOf(t, settled(t, c[0]), Release{}, Question{}, c[1])
		if err != nil {
			t.Fatal(err)
		}
		patch := got.Workloads[0].Findings[0].Fix.Patch
		expect(t, "target", patch.Target.String(), "Deployment/default/web")
		expect(t, "submitted", patch.Submitted, true)
		expectIn(t, patch.JSON, want)
	}
}

func TestTheGateNamesOnlyWhatItsReaderMayKnow(t *testing.T) {
	elsewhere := func(object string) string {
		return strings.Replace(object, "metadata: {", "metadata: {namespace: secret, ", 1)
	}
	s := settled(t, "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}",
		elsewhere(deploymentOf("secret", 3, "", asking("cpu: 8"))), elsewhere(deploymentOf("web", 0, "", anyContainer)))
	web := deploymentOf("web", 1, "", "priorityClassName: high, "+asking("cpu: 8"))

	open, _ := gateOf(t, s, Release{Survive: ByNode}, Question{}, web)
	expect(t, "has a hint", slices.ContainsFunc(gateLines(open), func(line string) bool { return strings.HasSuffix(line, "namesake") }), true)
	confined, err := gateOf(t, s, Release{Survive: ByNode}, Question{ConfinedTo: []string{"default"}}, web)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "verdict", confined.Verdict, No)
	text := fmt.Sprint(confined.Causes, confined.Notes)
	for _, w := range confined.Workloads {
		text += fmt.Sprint(w.Name, w.Findings, w.Causes)
		if w.Sample != nil {
			text += fmt.Sprint(*w.Sample, w.Sample.Preemption)
		}
	}
	expectIn(t, text, "(hidden)")
	expect(t, "names another namespace in "+text, strings.Contains(text, "secret"), false)
}

func TestTheGateRefusesWhatItCannotOrder(t *testing.T) {
	web := deploymentOf("web", 1, "", anyContainer)
	_, wave := gateOf(t, lab(t), Release{}, Question{}, annotatedWith(web, "argocd.argoproj.io/sync-wave: first"))
	_, prune := gateOf(t, lab(t), Release{Prune: " "}, Question{}, web)
	_, survive := gateOf(t, lab(t), Release{Survive: "rack"}, Question{}, web)
	for want, err := range map[string]error{`sync-wave is "first"`: wave, "not a label selector": prune, "no node has the label rack": survive} {
		expectIn(t, fmt.Sprint(err), want)
		expect(t, "is the caller's", errors.Is(err, ErrInvalid), true)
	}
}

func TestTheGateSeesChangesThatLeaveThePodAsItWas(t *testing.T) {
	full := deploymentOf("api", 3, "strategy: {rollingUpdate: {maxUnavailable: 0}}, ", asking("cpu: 8"))
	restarted := func(at string) string {
		return strings.Replace(full, "template: {metadata: {", "template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "+at+"}, ", 1)
	}
	cron := func(suspend string) string {
		return "{apiVersion: batch/v1, kind: CronJob, metadata: {name: api}, spec: {schedule: '@daily', suspend: " + suspend +
			", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, " + asking("cpu: 50") + "}}}}}}"
	}
	for name, c := range map[string]struct {
		live, next string
		want       Verdict
	}{
		"a restart":                  {full, restarted("today"), No},
		"another":                    {restarted("earlier"), restarted("today"), No},
		"the same one":               {restarted("today"), restarted("today"), Yes},
		"the manifest, after one":    {restarted("today"), full, Yes},
		"a CronJob that is resumed":  {cron("true"), cron("false"), No},
		"one that failed beforehand": {cron("false"), cron("false"), Yes},
	} {
		got, err := gateOf(t, settled(t, c.live), Release{}, Question{}, c.next)
		expect(t, "error", err, nil)
		expect(t, name, got.Verdict, c.want)
	}
}

func TestTheGateExplainsThePodThatOthersWaitFor(t *testing.T) {
	got, err := gateOf(t, settled(t), Release{}, Question{}, strings.Replace(deploymentOf("db", 5, "", asking("cpu: 9")), "Deployment", "StatefulSet", 1))
	expect(t, "error", err, nil)
	if f := got.Workloads[0].Findings[0]; !strings.Contains(f.Message, "db-0 fits no node") || f.Fix == nil {
		t.Errorf("got %q, with the fix %v", f.Message, f.Fix)
	}
}
