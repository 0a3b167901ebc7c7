package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/engine/manifest"
)

const (
	rollingSmall    = "containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]"
	rollingHostPort = "containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}]}]"
	rollingByHash   = "matchLabelKeys: [pod-template-hash], "
)

// rollingLab has n1, n2 and n3, of 8 cpu and each in a zone of its own, and the
// controller web with a pod on each of the nodes listed. "-" is a pending pod, and
// "n1!" one that is not ready.
func rollingLab(t *testing.T, kind, spec, podSpec, nodes string, more ...string) *Snapshot {
	t.Helper()
	owner, labels := kind+"/web", ""
	if kind == "Deployment" {
		owner, labels = "ReplicaSet/web-old", "pod-template-hash: old"
	}
	// The API server merges matchLabelKeys into a stored pod's selector.
	stored := strings.ReplaceAll(podSpec, rollingByHash+"labelSelector: {", "labelSelector: {matchExpressions: ["+is("pod-template-hash", "old")+"], ")
	for i, node := range strings.Fields(nodes) {
		name, status := strings.Trim(node, "-!"), "qosClass: Burstable"
		if strings.HasSuffix(node, "!") {
			status += ", phase: Running, conditions: [{type: Ready, status: 'False'}]"
		}
		more = append(more, withStatus(ownedPodYAML(fmt.Sprint("web-", i), owner, labels, "nodeName: '"+name+"', "+stored), status))
	}
	return inventoryOf(t, append(more, controllerYAML(kind, spec, podSpec),
		nodeYAML("n1", "zone: a", ""), nodeYAML("n2", "zone: b", ""), nodeYAML("n3", "zone: c", ""))...)
}

func nextVersion(kind, spec, podSpec string) string {
	return strings.ReplaceAll(controllerYAML(kind, spec, podSpec), "image: app", "image: next")
}

func rollingBy(surge, unavailable string) string {
	return "strategy: {rollingUpdate: {maxSurge: " + surge + ", maxUnavailable: " + unavailable + "}},"
}

func progressOf(t *testing.T, s *Snapshot, q Question) *Progress {
	t.Helper()
	p, err := s.Rollout(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "a stall is explained", p.Stalled != nil, !p.Completes)
	return p
}

// rolloutCourse gives the old, new and waiting pods after each step, and the end.
func rolloutCourse(p *Progress) (course string) {
	for _, step := range p.Steps {
		course += fmt.Sprintf("%d/%d/%d ", step.Old, step.New, step.Waiting)
	}
	if p.Completes {
		return course + "completes"
	}
	return course + "stalls"
}

func TestRolloutSteps(t *testing.T) {
	const (
		three, ten = "replicas: 3,", "replicas: 10,"
		each       = "n1 n2 n3"
		tenPods    = "n1 n2 n3 n1 n2 n3 n1 n2 n3 n1"
		parallel   = "podManagementPolicy: Parallel,"
	)
	apart, huge := apartBy("kubernetes.io/hostname")+rollingSmall, asking("cpu: 9")
	apartByHash := strings.Replace(apart, "labelSelector", rollingByHash+"labelSelector", 1)
	updating := func(limits string) string { return "updateStrategy: {rollingUpdate: {" + limits + "}}," }
	surging := updating("maxSurge: 1, maxUnavailable: 0")
	for _, c := range []struct {
		name, kind, spec, pod, nodes string
		nextSpec, nextPod            string // if they differ
		want, warning                string
		peak                         int
	}{
		// A real cluster gave the ends of the first five.
		{name: "apart, by default", spec: three, pod: apart, want: "3/0/1 stalls"},
		{name: "apart, 1 and 0", spec: three + rollingBy("1", "0"), pod: apart, want: "3/0/1 stalls"},
		{name: "apart, 0 and 1", spec: three + rollingBy("0", "1"), pod: apart, want: "2/1/0 1/2/0 0/3/0 completes"},
		{name: "apart, 1 and 1", spec: three + rollingBy("1", "1"), pod: apart, want: "2/1/1 1/2/1 0/3/0 completes"},
		{name: "apart by revision", spec: three, pod: apartByHash, want: "3/1/0 2/2/0 1/3/0 0/3/0 completes", peak: 1},
		{name: "old pods still repel when matchLabelKeys is new", spec: three, pod: apart, nextPod: apartByHash, want: "3/0/1 stalls"},

		{name: "Recreate", spec: three + "strategy: {type: Recreate},", pod: apart, want: "0/3/0 completes"},
		{name: "Recreate leaves nothing", spec: three + "strategy: {type: Recreate},", nextPod: huge, want: "0/0/3 stalls"},
		{name: "25% of 10 is 3 more and 2 fewer", spec: ten, nodes: tenPods, want: "8/5/0 3/10/0 0/10/0 completes", peak: 3},
		{name: "a stall leaves 2 of 10 down", spec: ten, nodes: tenPods, nextPod: huge, want: "8/0/5 stalls"},
		{name: "rounding both to 0 lets one go", spec: three + rollingBy("0", "10%"), want: "2/1/0 1/2/0 0/3/0 completes"},
		{name: "fewer replicas", spec: three, nextSpec: "replicas: 1,", want: "1/1/0 0/1/0 completes"},
		{name: "no replicas", spec: three, nextSpec: "replicas: 0,", want: "0/0/0 completes"},
		{name: "more replicas than nodes", spec: three, nextSpec: "replicas: 4,", pod: apart, want: "3/0/2 stalls"},
		{name: "an unready pod is not spare", spec: three, nodes: "n1 n2! n3", pod: apart, want: "3/0/1 stalls"},
		{name: "pending pods use up the surge", spec: three, nodes: "- - -", pod: huge, nextPod: rollingSmall, want: "0/1/0 0/2/0 0/3/0 0/3/0 completes"},
		{name: "paused", spec: "paused: true,", nodes: "n1", want: "1/1/0 0/1/0 completes", warning: "paused", peak: 1},

		{name: "one at a time", kind: "StatefulSet", spec: three, pod: apart, want: "2/1/0 1/2/0 0/3/0 completes"},
		{name: "the first stops the rest", kind: "StatefulSet", spec: three, nextPod: huge, want: "2/0/1 stalls"},
		{name: "partition", kind: "StatefulSet", spec: three + updating("partition: 2"), want: "2/1/0 completes", warning: "leaves 2 of its 3"},
		{name: "partition past the end", kind: "StatefulSet", spec: three + updating("partition: 9"), want: "completes", warning: "leaves 3 of its 3"},
		{name: "OnDelete", kind: "StatefulSet", spec: three + "updateStrategy: {type: OnDelete},", want: "2/1/0 1/2/0 0/3/0 completes", warning: "OnDelete"},
		{name: "90% of 3 is 2", kind: "StatefulSet", spec: three + parallel + updating("maxUnavailable: 90%"), want: "1/2/0 0/3/0 completes"},
		{name: "a new ordinal comes first", kind: "StatefulSet", spec: three, nextSpec: "replicas: 4,", pod: apart, want: "3/0/1 stalls"},
		{name: "fewer ordinals", kind: "StatefulSet", spec: three, nextSpec: "replicas: 2,", want: "1/1/0 0/2/0 completes"},
		{
			name: "a pending pod holds up its own cure", kind: "StatefulSet", spec: "replicas: 1,", nodes: "-", pod: huge, nextPod: rollingSmall,
			want: "stalls", warning: "delete it",
		},
		{name: "but not in parallel", kind: "StatefulSet", spec: "replicas: 1," + parallel, nodes: "-", pod: huge, nextPod: rollingSmall, want: "0/1/0 completes"},
		{name: "an unready pod", kind: "StatefulSet", spec: "replicas: 1,", nodes: "n1!", want: "stalls"},

		{name: "a host port", kind: "DaemonSet", pod: rollingHostPort, want: "2/1/0 1/2/0 0/3/0 completes"},
		{name: "a host port and a surge", kind: "DaemonSet", spec: surging, pod: rollingHostPort, want: "3/0/1 stalls"},
		{name: "a surge", kind: "DaemonSet", spec: surging, want: "3/1/0 2/2/0 1/3/0 0/3/0 completes", peak: 1},
		{name: "34% of 3 is 2", kind: "DaemonSet", spec: updating("maxUnavailable: 34%"), want: "1/2/0 0/3/0 completes"},
		{name: "the unready go first", kind: "DaemonSet", nodes: "n1 n2! n3!", nextPod: huge, want: "1/0/2 stalls"},
		{name: "fewer nodes", kind: "DaemonSet", nextPod: "nodeSelector: {zone: a}, " + rollingSmall, want: "0/1/0 completes"},
		{name: "an invalid template", kind: "DaemonSet", nextPod: asking("cpu: -1"), want: "3/0/1 stalls"},
	} {
		kind, pod := cmp.Or(c.kind, "Deployment"), cmp.Or(c.pod, rollingSmall)
		t.Run(kind+"/"+c.name, func(t *testing.T) {
			s := rollingLab(t, kind, c.spec, pod, cmp.Or(c.nodes, each))
			next := nextVersion(kind, cmp.Or(c.nextSpec, c.spec), cmp.Or(c.nextPod, pod))
			p := progressOf(t, s, questionOf(t, next))
			expect(t, "course", rolloutCourse(p), c.want)
			expect(t, "peak", p.PeakPods, c.peak)
			expect(t, "peak cpu", p.PeakRequests["cpu"], int64(c.peak)*1000)
			expect(t, "warned", len(p.Warnings) > 0, c.warning != "")
			expectIn(t, strings.Join(p.Warnings, "\n"), c.warning)
			provenRemedies(t, s, next, p)
		})
	}
}

// provenRemedies applies each remedy's patch to the manifest as it was written.
func provenRemedies(t *testing.T, s *Snapshot, text string, p *Progress) (descriptions string) {
	t.Helper()
	for _, remedy := range p.Remedies {
		var tree any
		var operations []struct {
			Op, Path string
			Value    any
		}
		if err := errors.Join(yaml.Unmarshal([]byte(text), &tree), json.Unmarshal([]byte(remedy.Patch.JSON), &operations)); err != nil {
			t.Fatal(err)
		}
		for _, o := range operations {
			expect(t, "operation", o.Op, "add")
			parent, path := tree, strings.Split(o.Path, "/")
			for _, step := range path[1 : len(path)-1] {
				if i, err := strconv.Atoi(step); err == nil {
					parent = parent.([]any)[i]
				} else {
					parent = parent.(map[string]any)[step]
				}
			}
			parent.(map[string]any)[path[len(path)-1]] = o.Value
		}
		patched, _ := json.Marshal(tree) // it came from JSON
		expect(t, remedy.Description, progressOf(t, s, questionOf(t, string(patched))).Completes, true)
		descriptions += remedy.Description + "\n"
	}
	return descriptions
}

func TestRolloutRemedies(t *testing.T) {
	// With fewer zones than minDomains, one pod in each is the most allowed.
	spread := "topologySpreadConstraints: [{maxSkew: 1, minDomains: 4, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}], "
	for name, c := range map[string]struct {
		kind, spec, pod, nextPod string
		want                     []string
	}{
		"anti-affinity":    {"Deployment", "replicas: 3,", apartBy("zone") + rollingSmall, "", []string{"maxSurge 0", "Recreate"}},
		"spread":           {"Deployment", "replicas: 3,", spread + rollingSmall, "", []string{"matchLabelKeys", "maxSurge 0", "Recreate"}},
		"host port":        {"DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},", rollingHostPort, "", []string{"maxSurge 0"}},
		"no strategy will": {"Deployment", "replicas: 3,", rollingSmall, asking("cpu: 9"), nil},
	} {
		s, next := rollingLab(t, c.kind, c.spec, c.pod, "n1 n2 n3"), nextVersion(c.kind, c.spec, cmp.Or(c.nextPod, c.pod))
		p := progressOf(t, s, questionOf(t, next))
		expect(t, name, len(p.Remedies), len(c.want))
		expectIn(t, provenRemedies(t, s, next, p), c.want...)
	}
}

// On a real cluster 10 of 12 such rollouts ended outside maxSkew, and none with
// matchLabelKeys.
func TestRolloutWithHardSpread(t *testing.T) {
	for _, keys := range []string{"", rollingByHash} {
		pod := "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, " + keys +
			"labelSelector: {matchLabels: {app: web}}}], " + rollingSmall
		p := progressOf(t, rollingLab(t, "Deployment", "replicas: 6,", pod, "n1 n2 n3 n1 n2 n3"), questionOf(t, nextVersion("Deployment", "replicas: 6,", pod)))
		expect(t, "completes", p.Completes, true)
		expect(t, "warned", strings.Contains(strings.Join(p.Warnings, "\n"), "can end outside maxSkew"), keys == "")
		on := map[string]int{}
		for _, step := range p.Steps {
			for _, d := range step.Created {
				on[d.Node]++
			}
		}
		skew := max(on["n1"], on["n2"], on["n3"]) - min(on["n1"], on["n2"], on["n3"])
		expect(t, "skew", int(p.Skews[0].Skew), skew)
		if keys != "" {
			expect(t, "skew by revision", skew, 0)
		}
	}
}

func TestRolloutUnderAQuota(t *testing.T) {
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: compute}, spec: {hard: {requests.cpu: 3}}}"
	s := rollingLab(t, "Deployment", "replicas: 3,", rollingSmall, "n1 n2 n3", quota)
	for strategy, c := range map[string]struct {
		course string
		hit    bool
	}{
		"":                  {"3/0/1 stalls", true},
		rollingBy("1", "1"): {"2/1/1 1/2/1 0/3/0 completes", true},
		rollingBy("0", "1"): {"2/1/0 1/2/0 0/3/0 completes", false},
	} {
		next := nextVersion("Deployment", "replicas: 3,"+strategy, rollingSmall)
		p := progressOf(t, s, questionOf(t, next))
		expect(t, strategy, rolloutCourse(p), c.course)
		expect(t, strategy+" hits", strings.Contains(p.QuotaHit, "exceeded quota: compute"), c.hit)
		expect(t, strategy+" has remedies", provenRemedies(t, s, next, p) != "", !p.Completes)
	}

	s = rollingLab(t, "Deployment", "replicas: 3,", "nodeSelector: {zone: none}, "+rollingSmall, "- - -", quota)
	p := progressOf(t, s, questionOf(t, nextVersion("Deployment", "replicas: 3,", rollingSmall)))
	expect(t, "pending pods hold the quota", rolloutCourse(p), "0/0/1 stalls")
}

func TestTheFixesOfAStalledRolloutPatchTheWorkload(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		s, q := rollingLab(t, kind, "", rollingSmall, "n1"), questionOf(t, nextVersion(kind, "", asking("cpu: 9")))
		q.Detail.Fixes = true
		applied, err := s.WhatIf(t.Context(), []Change{{Action: Apply, Objects: q.Objects}}, Question{Detail: q.Detail})
		if err != nil {
			t.Fatal(err)
		}
		for _, stall := range []*Explanation{progressOf(t, s, q).Stalled, applied.Stranded[0].Explanation} {
			patch := fixWith(t, stall, "lower").Patch
			expect(t, kind, *patch, Patch{Target: manifest.ParseKey(kind + "/default/web"), Submitted: true, JSON: patch.JSON})
		}
	}
}

func TestAStatefulSetRollsFromItsLastOrdinal(t *testing.T) {
	s := rollingLab(t, "StatefulSet", "replicas: 3,", rollingSmall, "n1 n2 n3")
	p := progressOf(t, s, questionOf(t, nextVersion("StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {maxUnavailable: 2}},", asking("cpu: 9"))))
	expect(t, "deleted", p.Steps[0].Deleted, []string{"default/web-2", "default/web-1"})
	expect(t, "waits for", p.Stalled.Decision.Pod, "default/web-1")
}

func TestAnUnchangedTemplateIsRestarted(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		p := progressOf(t, rollingLab(t, kind, map[bool]string{true: "replicas: 3,"}[kind != "DaemonSet"], rollingSmall, "n1 n2 n3"), questionAbout(kind+"/default/web"))
		expectIn(t, rolloutCourse(p), "0/3/0 completes")
		expectIn(t, strings.Join(p.Warnings, "\n"), "rollout restart")
	}
}

func TestNewPodsAreANewRevisionInAnExportOfPodsAlone(t *testing.T) {
	pod := strings.Replace(apartBy("zone"), "labelSelector", rollingByHash+"labelSelector", 1) + rollingSmall
	s, _, err := rollingLab(t, "Deployment", "replicas: 3,", pod, "n1 n2 n3").Apply([]manifest.Record{{Key: manifest.ParseKey("Deployment/default/web")}})
	if err != nil {
		t.Fatal(err)
	}
	expectIn(t, rolloutCourse(progressOf(t, s, questionOf(t, nextVersion("Deployment", "replicas: 3,", pod)))), "0/3/0 completes")
}

func TestARolloutUnderWayIsCarriedOn(t *testing.T) {
	updated := func(name, status string) string {
		return withStatus(ownedPodYAML(name, "ReplicaSet/web-new", "pod-template-hash: new", "nodeName: n3, "+anyContainer), status)
	}
	s := rollingLab(t, "Deployment", "replicas: 3,", rollingSmall, "n1 n2", revisionYAML("new", 2, "", anyContainer),
		updated("a", ""), updated("b", "phase: Running, conditions: [{type: Ready, status: 'False'}]"))
	for spec, want := range map[string]string{"replicas: 3,": "stalls", "replicas: 1,": "0/1/0 completes"} {
		p := progressOf(t, s, questionOf(t, controllerYAML("Deployment", spec, anyContainer)))
		expectIn(t, rolloutCourse(p), want)
		if !p.Completes { // three are ready, and none may be unavailable
			expectIn(t, p.Stalled.Summary, "default/b waits for a person: it is not ready")
		}
	}
}

func TestRolloutsThatCannotStart(t *testing.T) {
	for _, c := range [][3]string{
		{"Deployment", rollingBy("0%", "0"), "spec.strategy: maxSurge and maxUnavailable cannot both be 0"},
		{"Deployment", rollingBy("many", "1"), `maxSurge is "many"`},
		{"Deployment", rollingBy("'2'", "1"), `maxSurge is "2"`},
		{"Deployment", rollingBy("1", "-1"), `maxUnavailable is "-1"`},
		{"Deployment", rollingBy("200%", "101%"), "maxUnavailable is 101%"},
		{"Deployment", "strategy: {type: Canary},", `"Canary"`},
		{"Deployment", "strategy: {type: Recreate, rollingUpdate: {}},", "takes no rollingUpdate"},
		{"Deployment", "replicas: 150001,", "150,000"},
		{"StatefulSet", "updateStrategy: {rollingUpdate: {partition: -1}},", "partition"},
		{"StatefulSet", "updateStrategy: {rollingUpdate: {maxUnavailable: 0}},", "cannot be 0"},
		{"DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 1}},", "must be set to 0"},
		{"DaemonSet", "updateStrategy: {rollingUpdate: {maxUnavailable: 0}},", "cannot both be 0"},
		{"ReplicaSet", "", "has no rollouts"},
	} {
		_, err := lab(t).Rollout(t.Context(), questionOf(t, controllerYAML(c[0], c[1], anyContainer)))
		expectIn(t, fmt.Sprint(err), c[2])
	}
}

func TestARolloutStopsWhenItsCallerDoes(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		_, err := lab(t).Rollout(ctx, questionOf(t, controllerYAML(kind, "", anyContainer)))
		expect(t, kind, errors.Is(err, context.Canceled), true)
	}
}
