package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// test/e2e holds what policies do to the real API server. These tests are of what it cannot
// show: what Berth does not know, and what each question makes of a policy's verdict.

const (
	forPods        = `{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}`
	forDeployments = `{operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}`
	addsProxy      = `mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/containers/-',
  value: Object.spec.containers{name: 'proxy', image: 'proxy', resources: Object.spec.containers.resources{requests: {'cpu': '1'}}}}]"}}]`
)

// policyYAML returns a policy and its binding, called NAME-binding.
func policyYAML(name, rule, spec, binding string) string {
	kind := "Mutating"
	if !strings.Contains(spec, "mutations") {
		kind = "Validating"
		if !strings.Contains(binding, "validationActions") {
			binding += " validationActions: [Deny]"
		}
	}
	return fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: %sAdmissionPolicy, metadata: {name: %s}, spec: {matchConstraints: {resourceRules: [%s]}, %s}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: %[1]sAdmissionPolicyBinding, metadata: {name: %[2]s-binding}, spec: {policyName: %[2]s, %[5]s}}`,
		kind, name, rule, spec, binding)
}

func demanding(expression string) string {
	return fmt.Sprintf("validations: [{expression: %q, message: not so}]", expression)
}

func patching(operation string) string {
	return fmt.Sprintf("mutations: [{patchType: JSONPatch, jsonPatch: {expression: %q}}]", "[JSONPatch{"+operation+"}]")
}

func unknownsOf(j Judgement) (messages []string) {
	for _, cause := range j.Causes {
		if cause.Kind.Verdict() == Unknown {
			messages = append(messages, cause.Message)
		}
	}
	return messages
}

func TestAPolicyThatReadsWhatBerthLacksGivesUnknown(t *testing.T) {
	const (
		user      = "request.userInfo.username == 'admin'"
		configMap = "paramKind: {apiVersion: v1, kind: ConfigMap}, "
	)
	condition := func(expression string) string {
		return fmt.Sprintf("matchConditions: [{name: c, expression: %q}], ", expression)
	}
	reference := func(action string) string {
		return "paramRef: {name: limits, parameterNotFoundAction: " + action + "},"
	}
	for name, c := range map[string]struct {
		spec, binding string
		want          Verdict
		why           string
	}{
		"env":                         {demanding("object.spec.containers.all(c, !has(c.env))"), "", Unknown, "it reads env"},
		"env, optionally":             {demanding("object.spec.containers[0].?env.orValue([]).size() == 0"), "", Unknown, "it reads env"},
		"args, as a key":              {demanding("!('args' in object.spec.containers[0])"), "", Unknown, "it reads args"},
		"a command, by a variable":    {"variables: [{name: v, expression: 'object.spec.containers[0].command'}], " + demanding("size(variables.v) > 0"), "", Unknown, "it reads command"},
		"errors being ignored":        {"failurePolicy: Ignore, " + demanding("!has(object.spec.containers[0].env)"), "", Unknown, "it reads env"},
		"a container's every field":   {demanding("object.spec.containers[0].all(field, field != 'env')"), "", Unknown, "the whole of an object"},
		"two lists of containers":     {demanding("object.spec.containers == object.spec.containers"), "", Unknown, "the whole of an object"},
		"the user":                    {demanding(user), "", Unknown, "the requesting user"},
		"the authorizer":              {demanding("authorizer.requestResource.check('get').allowed()"), "", Unknown, "the authorizer"},
		"a generated name":            {demanding("object.metadata.name.size() < 20"), "", Unknown, "the pod's name"},
		"a namespace that is missing": {demanding("'team' in namespaceObject.metadata.labels"), "", Unknown, "the Namespace"},
		"kubectl's annotation":        {demanding("'kubernetes.io/change-cause' in object.metadata.?annotations.orValue({})"), "", Unknown, "an annotation of kubectl's"},
		"a newer library":             {demanding("object.newFunction()"), "", Unknown, "cannot compile"},
		"a parameter that must exist": {configMap + demanding("true"), reference("Deny"), Unknown, "lacks the ConfigMap"},
		"a parameter that may":        {configMap + demanding("params.data.a == 'b'"), reference("Allow"), Unknown, "lacks the ConfigMap"},
		"a denial that may not apply": {condition(user) + demanding("false"), "", Unknown, "the requesting user"},
		"a patch that may not apply":  {condition(user) + addsProxy, "", Unknown, "the requesting user"},
		"a variable, read twice": {
			`variables: [{name: v, expression: request.userInfo.uid}], validations: [{expression: "variables.v == '' || true"}, {expression: "variables.v == ''"}]`,
			"", Unknown, "the requesting user",
		},
		"an annotation that may fail":  {"auditAnnotations: [{key: a, valueExpression: 'string(object.spec.containers[0].args[0])'}], " + demanding("true"), "", Unknown, "it reads args"},
		"a patch within env":           {patching("op: 'add', path: '/spec/containers/0/env/-', value: {'name': 'A'}"), "", Unknown, "it reads env"},
		"a patch that tests args":      {patching("op: 'test', path: '/spec/containers/0/args', value: ['a']"), "", Unknown, "it reads args"},
		"a copy of a container":        {patching("op: 'add', path: '/spec/containers/-', value: object.spec.containers[0]"), "", Unknown, "the whole of an object"},
		"a patch that renames the pod": {patching("op: 'add', path: '/metadata/namespace', value: 'other'"), "", Unknown, "it renames the object"},
		"containers, applied": {
			`mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{initContainers: object.spec.containers}}"}}]`,
			"", Unknown, "the whole of an object",
		},

		"true whoever asks":                         {demanding(user + " || object.spec.containers.size() == 1"), "", Yes, ""},
		"passes if it applies":                      {condition(user) + demanding("true"), "", Yes, ""},
		"does not apply anyway":                     {condition(user+" && false") + demanding("false"), "", Yes, ""},
		"passes with any parameter":                 {configMap + demanding("true"), reference("Allow"), Yes, ""},
		"can only warn":                             {demanding(user), "validationActions: [Warn]", Yes, ""},
		"writes the user down":                      {"auditAnnotations: [{key: a, valueExpression: request.userInfo.username}], " + demanding("true"), "", Yes, ""},
		"sets env outright":                         {patching("op: 'add', path: '/spec/containers/0/env', value: [{'name': 'A'}]"), "", Yes, ""},
		"sees no marks of Berth's":                  {demanding("!has(object.metadata.annotations)"), "", Yes, ""},
		"false whoever asks":                        {demanding(user + " && object.spec.containers.size() == 2"), "", No, ""},
		"an error after a read that did not matter": {fmt.Sprintf(`validations: [{expression: %q}, {expression: "object.absent == 1"}]`, user+" || true"), "", No, ""},
		"another validation is sure":                {fmt.Sprintf(`validations: [{expression: %q}, {expression: "false"}]`, user), "", No, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := inventoryOf(t, nodeYAML("a", "", ""), policyYAML("p", forPods, c.spec, c.binding))
			q := questionOf(t, controllerYAML("Deployment", "", "containers: [{name: app, image: app, env: [{name: A}]}]"))
			got := placementsOf(t, s, q)
			expect(t, "verdict", got.Verdict, c.want)
			if c.want == Unknown {
				expectIn(t, strings.Join(unknownsOf(got.Judgement), "\n"), `admission policy "p" matches this pod`, c.why)
				q.Accept = []string{"p-binding"}
				expect(t, "once it is accepted", placementsOf(t, s, q).Verdict, Yes)
			}
		})
	}
}

func TestADenialIsInDoubtIfAnUnjudgedPolicyMayMendThePod(t *testing.T) {
	s := inventoryOf(t, nodeYAML("a", "", ""), policyYAML("needs", forPods, demanding("'owner' in object.metadata.labels"), ""),
		policyYAML("gives", forPods, patching("op: 'add', path: '/metadata/labels/owner', value: request.userInfo.username"), ""))
	expect(t, "verdict", placementsOf(t, s, questionOf(t, controllerYAML("Deployment", "", anyContainer))).Verdict, Unknown)
}

func TestAPolicyKnowsThePodsWhoseNamesAreGiven(t *testing.T) {
	s := inventoryOf(t, nodeYAML("a", "", ""), policyYAML("p", forPods, demanding("object.metadata.name != 'web-1'"), ""))
	got := placementsOf(t, s, questionOf(t, controllerYAML("StatefulSet", "replicas: 3, podManagementPolicy: Parallel,", anyContainer)))
	expect(t, "landings", landings(got.Decisions), []string{"default/web-0 on a", "default/web-1 nowhere", "default/web-2 on a"})
	expect(t, "message", got.Decisions[1].Message, `pods "web-1" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'p-binding' denied request: not so`)
	expect(t, "unknowns", unknownsOf(got.Judgement), nil)
}

func TestAPolicyHasTheAPIServersCostLimit(t *testing.T) {
	list := "[" + strings.Repeat("1,", 199) + "1]"
	s := inventoryOf(t, policyYAML("p", forPods, demanding(fmt.Sprintf("%s.all(a, %[1]s.all(b, %[1]s.all(c, a == c)))", list)), ""))
	expectIn(t, placementsOf(t, s, questionOf(t, podYAML("p", anyContainer))).Decisions[0].Message, "resulted in error: operation cancelled: actual cost limit exceeded")
}

func TestAPatchCannotGrowWithoutBound(t *testing.T) {
	var copies []string
	for i := range 40 {
		copies = append(copies, fmt.Sprintf("op: 'copy', from: '/spec', path: '/spec/%d'", i))
	}
	s := inventoryOf(t, policyYAML("p", forPods, patching(strings.Join(copies, "}, JSONPatch{")), ""))
	expectIn(t, placementsOf(t, s, questionOf(t, podYAML("p", anyContainer))).Decisions[0].Message, "exceeding the limit 3145728")
}

func TestAWebhooksMatchConditions(t *testing.T) {
	for rest, want := range map[string]Verdict{
		`"object.metadata.labels.app == 'web'"}]`:                        Unknown,
		`"object.metadata.labels.app == 'db'"}]`:                         Yes,
		`"request.userInfo.username != 'admin'"}]`:                       Unknown,
		`"object.metadata.labels.absent == ''"}]`:                        No,
		`"object.metadata.labels.absent == ''"}], failurePolicy: Ignore`: Yes,
	} {
		for _, kind := range []string{"Mutating", "Validating"} {
			s := inventoryOf(t, nodeYAML("a", "", ""), webhookYAML(kind, "", "matchConditions: [{name: c, expression: "+rest))
			expect(t, kind+" "+rest, placementsOf(t, s, questionOf(t, controllerYAML("Deployment", "", anyContainer))).Verdict, want)
		}
	}
}

func TestEveryQuestionHeedsAPolicyOnTheWorkloadItself(t *testing.T) {
	const denial = `deployments.apps "web" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'p-binding' denied request: not so`
	running := append(runningDeployment("web", "", anyContainer, live{spec: anyContainer}, live{spec: anyContainer}), nodeYAML("a", "", ""))
	web := func(replicas int) string {
		return controllerYAML("Deployment", fmt.Sprintf("replicas: %d,", replicas), anyContainer)
	}
	for expression, want := range map[string]Verdict{
		"object.spec.replicas <= 3":                           No,
		"object.spec.replicas <= oldObject.spec.replicas + 1": No,
		"request.operation == 'UPDATE'":                       Yes,
		"object.spec.strategy.type == 'RollingUpdate'":        Unknown,
		"!has(object.spec.template.spec.containers[0].env)":   Unknown,
	} {
		t.Run(expression, func(t *testing.T) {
			s := inventoryOf(t, append(slices.Clone(running), policyYAML("p", forDeployments, demanding(expression), ""))...)
			placements, headroom := placementsOf(t, s, questionOf(t, web(4))), headroomOf(t, s, questionOf(t, web(4)))
			progress, consequences := progressOf(t, s, questionOf(t, web(4))), consequencesOf(t, s, applying(t, web(4)))
			provisioning, err := s.Provision(t.Context(), questionOf(t, web(4)), nil)
			if err != nil {
				t.Fatal(err)
			}
			explanation := explanationOf(t, s, questionOf(t, web(4)))
			gate, err := gateOf(t, s, Release{}, Question{}, web(4))
			if err != nil {
				t.Fatal(err)
			}
			got := []Verdict{gate.Verdict, placements.Verdict, explanation.Verdict, headroom.Verdict, progress.Verdict, consequences.Verdict, provisioning.Verdict}
			expect(t, "verdicts", got, slices.Repeat([]Verdict{want}, len(got)))
			expect(t, "what is stored is not judged again", placementsOf(t, s, questionAbout("Deployment/default/web")).Verdict, Yes)
			if want == No {
				messages := []string{gate.Workloads[0].Findings[0].Message, placements.Decisions[0].Message, headroom.Limiting.Decision.Message, progress.Stalled.Decision.Message, consequences.Notes[0]}
				expect(t, "messages", messages, slices.Repeat([]string{denial}, len(messages)))
				expect(t, "pods after it", consequences.Snapshot().Count(manifest.Pod), 2)
				expect(t, "fixes", len(explanation.Fixes), 0)
			}
		})
	}
	s := inventoryOf(t, append(running, policyYAML("p", forDeployments, demanding("object.spec.replicas > 1"), ""))...)
	expect(t, "a refusal with no pod to place", placementsOf(t, s, questionOf(t, web(1))).Verdict, No)
}

func TestAReleaseMeetsItsOwnPolicies(t *testing.T) {
	release := applying(t, controllerYAML("Deployment", "", anyContainer)+"\n"+policyYAML("p", forDeployments, demanding("false"), ""))
	expect(t, "verdict", consequencesOf(t, inventoryOf(t, nodeYAML("a", "", "")), release).Verdict, No)
}

func TestAMutatedWorkloadMakesMutatedPods(t *testing.T) {
	s := inventoryOf(t, nodeYAML("a", "", ""), policyYAML("p", forDeployments, strings.Replace(addsProxy, "/spec/", "/spec/template/spec/", 1), ""))
	got := headroomOf(t, s, questionOf(t, controllerYAML("Deployment", "", asking("cpu: 1"))))
	expect(t, "replicas", got.Replicas, 4)
	expect(t, "notes", got.Notes, []string{"Deployment/default/web: MutatingAdmissionPolicy p changes it"})
}

func TestNoFixIsOneThatAPolicyForbids(t *testing.T) {
	rule := demanding("quantity(object.spec.template.spec.containers[0].resources.requests.cpu).isGreaterThan(quantity('8'))")
	for policy, want := range map[string]bool{"": true, policyYAML("p", forDeployments, rule, ""): false} {
		e := explanationOf(t, inventoryOf(t, nodeYAML("a", "", "")+"\n"+policy), questionOf(t, controllerYAML("Deployment", "", asking("cpu: 9"))))
		expect(t, "a patch is offered", slices.ContainsFunc(e.Fixes, func(f Fix) bool { return f.Patch != nil }), want)
	}
}

func TestExplainNamesThePolicyThatSetsAField(t *testing.T) {
	s := inventoryOf(t, nodeYAML("a", "", ""), policyYAML("p", forPods, patching("op: 'add', path: '/spec/nodeSelector', value: {'pool': 'x'}"), ""))
	expectIn(t, explanationOf(t, s, questionOf(t, podYAML("p", anyContainer))).Summary, "comes from MutatingAdmissionPolicy p, not from its template")
}

func TestWhatAPolicySaysIsConcealedAndRedacted(t *testing.T) {
	const (
		parameter = "{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: other, labels: {word: swordfish}}}"
		takes     = "paramKind: {apiVersion: v1, kind: LimitRange}, "
		quotes    = takes + `validations: [{expression: "false", messageExpression: "'ask ' + params.metadata.labels.word"}]`
		reference = "paramRef: {name: l, namespace: other},"
	)
	for name, policy := range map[string]string{
		"a denial":               policyYAML("acme", forPods, quotes, reference),
		"a warning":              policyYAML("acme", forPods, quotes, reference+" validationActions: [Warn]"),
		"a Deployment's denial":  policyYAML("acme", forDeployments, quotes, reference),
		"a Deployment's warning": policyYAML("acme", forDeployments, quotes, reference+" validationActions: [Warn]"),
		"an error":               policyYAML("acme", forPods, takes+demanding("object.metadata.labels[params.metadata.labels.word] == ''"), reference),
		"a failed patch":         policyYAML("acme", forPods, takes+patching("op: 'remove', path: '/' + params.metadata.labels.word"), reference),
		"a label":                policyYAML("acme", forPods, takes+patching("op: 'add', path: '/metadata/labels/w', value: params.metadata.labels.word"), reference),
	} {
		t.Run(name, func(t *testing.T) {
			s := inventoryOf(t, nodeYAML("a", "", ""), parameter, policy)
			told := func(q Question) string {
				q.Objects = questionOf(t, controllerYAML("Deployment", "", anyContainer)).Objects
				e := explanationOf(t, s, q)
				return fmt.Sprint(*e.Decision, e.Judgement, e.Remarks, e.Account)
			}
			expectIn(t, told(Question{}), "swordfish", "acme")
			expectIn(t, told(Question{ConfinedTo: []string{"default", "other"}}), "swordfish")
			if text := told(Question{ConfinedTo: []string{"default"}}); strings.Contains(text, "swordfish") || !strings.Contains(text, "acme") {
				t.Errorf("a tenant is told %s", text)
			}
			if text := told(Question{Redact: true}); strings.Contains(text, "swordfish") || strings.Contains(text, "acme") {
				t.Errorf("redacted, it is %s", text)
			}
		})
	}
}

func TestADryRunHasTheLastWord(t *testing.T) {
	s := inventoryOf(t, nodeYAML("a", "", ""), webhookYAML("Mutating", "", ""))
	ask := func(run func(*corev1.Pod) (Trial, error), more ...string) *Headroom {
		q := questionOf(t, append(more, controllerYAML("Deployment", "", asking("cpu: 1")))...)
		q.DryRun = func(workload manifest.Key, object manifest.Object) (Trial, error) {
			expect(t, "workload", workload.String(), "Deployment/default/web")
			return run(object.(*corev1.Pod).DeepCopy())
		}
		return headroomOf(t, s, q)
	}
	doubles := func(pod *corev1.Pod) (Trial, error) {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy", Resources: pod.Spec.Containers[0].Resources})
		return Trial{Object: pod}, nil
	}
	got := ask(doubles)
	expect(t, "admitted", [2]int{got.Replicas, int(got.Verdict)}, [2]int{4, int(Yes)})

	got = ask(func(*corev1.Pod) (Trial, error) { return Trial{Refusal: "not today"}, nil })
	expect(t, "refused", [2]any{got.Limiting.Decision.Message, got.Verdict}, [2]any{"not today", No})

	got = ask(func(*corev1.Pod) (Trial, error) { return Trial{}, errors.New("it is away") })
	expect(t, "failed", unknownsOf(got.Judgement), []string{`mutating webhook "h.example.com" matches this pod`, "the dry run, as it is away"})

	got = ask(doubles, "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {memory: 1Mi}}]}}")
	expectIn(t, strings.Join(unknownsOf(got.Judgement), "\n"), "the question changes how the pod is admitted")
}
