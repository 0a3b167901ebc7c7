package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// generator makes policies and the objects for them to judge.
type generator struct {
	*rand.Rand
	namespace string

	// Of the pair in hand:
	name                 string
	pod                  string // an expression for the pod or its template
	variables            []tree
	hasParameters, blind bool
}

func choose[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// sometimes sets a field.
func (g *generator) sometimes(percent int, t tree, field string, value any) {
	if g.chance(percent) {
		t[field] = value
	}
}

func (g *generator) parameter(name, most string) tree {
	return tree{"apiVersion": "v1", "kind": "LimitRange", "spec": tree{"limits": []tree{}},
		"metadata": tree{"name": name, "labels": tree{"size": name}, "annotations": tree{"most": most}}}
}

func (g *generator) container(name string) tree {
	c, resources := tree{"name": name, "image": choose(g, "registry.example/app:1", "app:latest", "app")}, tree{}
	g.sometimes(70, resources, "requests", tree{"cpu": choose(g, "100m", "0.5", "2")})
	g.sometimes(40, resources, "limits", choose(g, tree{"memory": "1Gi"}, tree{"cpu": "4", "memory": "512Mi"}))
	g.sometimes(90, c, "resources", resources)
	g.sometimes(40, c, "securityContext", tree{"runAsNonRoot": g.chance(60)})
	g.sometimes(30, c, "ports", []tree{{"containerPort": choose(g, 80, 8080)}})
	g.sometimes(30, c, "env", []tree{{"name": choose(g, "DEBUG", "MODE"), "value": "1"}})
	g.sometimes(20, c, "args", []string{"--fast"})
	return c
}

func (g *generator) object(isDeployment bool) tree {
	containers := []tree{g.container("app")}
	if g.chance(40) {
		containers = append(containers, g.container("helper"))
	}
	spec, labels := tree{"containers": containers}, tree{"app": "web"}
	g.sometimes(25, spec, "initContainers", []tree{g.container("setup")})
	g.sometimes(30, spec, "nodeSelector", tree{"pool": choose(g, "a", "b")})
	g.sometimes(20, spec, "tolerations", []tree{{"key": "spot", "operator": "Exists"}})
	g.sometimes(25, spec, "volumes", []tree{choose(g, tree{"name": "v", "hostPath": tree{"path": "/data"}}, tree{"name": "v"})})
	g.sometimes(20, spec, "automountServiceAccountToken", false)
	g.sometimes(60, labels, "team", choose(g, "red", "blue"))
	metadata := tree{"labels": labels}
	g.sometimes(40, metadata, "annotations", tree{"owner": "ops"})
	if isDeployment {
		outer := tree{"replicas": 1 + g.IntN(5), "selector": tree{"matchLabels": tree{"app": "web"}}, "template": tree{"metadata": metadata, "spec": spec}}
		return tree{"apiVersion": "apps/v1", "kind": "Deployment", "spec": outer,
			"metadata": tree{"name": g.name, "namespace": g.namespace, "labels": tree{"case": g.name}}}
	}
	metadata["name"], metadata["namespace"], labels["case"] = g.name, g.namespace, g.name
	return tree{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
}

// Conditions on POD. Some are errors for some pods.
var (
	plainConditions = []string{
		"POD.spec.containers.size() < 2",
		"POD.spec.containers.all(c, c.image.startsWith('registry.example/'))",
		"POD.spec.containers.exists(c, c.imagePullPolicy == 'Always')",
		"POD.spec.containers.all(c, has(c.resources.limits) && 'memory' in c.resources.limits)",
		"POD.spec.containers.all(c, quantity(c.resources.requests.cpu).isLessThan(quantity('1')))",
		"POD.spec.containers.exists_one(c, c.?resources.?requests.?cpu.orValue('') == '500m')",
		"POD.spec.containers.all(c, c.?securityContext.?runAsNonRoot.orValue(false))",
		"POD.spec.containers[0].securityContext.runAsNonRoot == true",
		"POD.spec.containers.all(c, !has(c.ports) || c.ports.all(p, p.containerPort > 1024 && p.protocol == 'TCP'))",
		"POD.spec.containers.map(c, c.name).join(',').matches('^app(,helper)?$')",
		"(POD.spec.containers + POD.spec.?initContainers.orValue([])).filter(c, c.name != 'app').size() == 1",
		"POD.spec.volumes.all(v, !has(v.hostPath))",
		"POD.spec.containers.all(c, has(c.volumeMounts) && c.volumeMounts.all(m, m.readOnly))",
		"has(POD.spec.serviceAccountName) && POD.spec.serviceAccountName == 'default'",
		"has(POD.spec.tolerations) && POD.spec.tolerations.exists(t, t.?tolerationSeconds.orValue(0) == 300)",
		"POD.spec.?priority.orValue(-1) == 0 && POD.spec.?enableServiceLinks.orValue(false)",
		"POD.spec.restartPolicy == 'Always' && POD.spec.terminationGracePeriodSeconds == 30",
		"POD.spec.nodeSelector.pool == 'a'",
		"'team' in POD.metadata.labels", "POD.metadata.labels.team in ['red']", "POD.metadata.labels.all(k, k.size() < 4 || k == 'case')",
		"has(POD.metadata.annotations)", "object.metadata.name.endsWith('0')", "request.name == object.metadata.name",
		"object.kind == 'Pod' && object.apiVersion == 'v1'", "object.spec.replicas <= 3",
		"oldObject == null", "object != null", "request.operation == 'CREATE' && request.resource.resource == 'pods'",
		"namespaceObject.metadata.labels.stage == 'prod'", "request.namespace == object.metadata.namespace",
	}
	blindConditions = []string{
		"POD.spec.containers.all(c, !has(c.env))", "POD.spec.containers.exists(c, 'args' in c)",
		"POD.spec.containers.all(c, c.?env.orValue([]).all(e, e.name != 'DEBUG'))", "POD.spec.containers[0].exists(field, field == 'env')",
		"request.userInfo.username == 'admin'", "authorizer.group('').resource('nodes').check('get').allowed()",
	}
	parameterConditions = []string{
		"POD.spec.containers.size() <= int(params.metadata.annotations.most)", "params.metadata.name == 'small'",
	}
)

func (g *generator) condition(depth int) string {
	switch roll := g.IntN(100); {
	case depth > 0 && roll < 40:
		return "(" + g.condition(depth-1) + choose(g, " && ", " || ", " || ") + g.condition(depth-1) + ")"
	case depth > 0 && roll < 50:
		return "!(" + g.condition(depth-1) + ")"
	case roll < 60 && len(g.variables) > 0:
		return fmt.Sprintf("variables.v%d == true", g.IntN(len(g.variables)))
	case roll < 75 && g.hasParameters:
		return g.about(choose(g, parameterConditions...))
	case roll > 96:
		g.blind = true
		return g.about(choose(g, blindConditions...))
	}
	return g.about(choose(g, plainConditions...))
}

func (g *generator) about(expression string) string {
	return "(" + strings.ReplaceAll(expression, "POD", g.pod) + ")"
}

func (g *generator) validation(n int) tree {
	v := tree{"expression": g.condition(2)}
	g.sometimes(50, v, "message", fmt.Sprint("rule ", n, " is broken"))
	g.sometimes(40, v, "messageExpression", choose(g, "'computed for ' + object.metadata.name", "'team ' + "+g.about("POD.metadata.labels.team"), "' '"))
	g.sometimes(20, v, "reason", "Forbidden")
	return v
}

var (
	jsonPatches = []string{
		`JSONPatch{op: 'add', path: '/metadata/labels/extra', value: object.metadata.labels.?extra.orValue('') + 'x'}`,
		`JSONPatch{op: 'add', path: '/spec/nodeSelector/pool', value: 'c'}`,
		`JSONPatch{op: 'remove', path: '/spec/nodeSelector'}`,
		`JSONPatch{op: 'add', path: '/spec/tolerations/-', value: Object.spec.tolerations{key: 'gpu', operator: 'Exists'}}`,
		`JSONPatch{op: 'replace', path: '/spec/containers/0/resources/requests/cpu', value: '0.05'}`,
		`JSONPatch{op: 'test', path: '/spec/containers/0/image', value: 'app'}, JSONPatch{op: 'add', path: '/metadata/labels/team', value: 'green'}`,
		`JSONPatch{op: 'copy', from: '/metadata/labels/team', path: '/metadata/labels/extra'}`,
		`JSONPatch{op: 'add', path: '/spec/containers/0/env', value: [{'name': 'PROXY', 'value': 'on'}]}`,
	}
	configurations = []string{
		`Object{spec: Object.spec{containers: [Object.spec.containers{name: 'proxy', image: 'proxy:1', resources: Object.spec.containers.resources{limits: {'cpu': '250m'}}}]}}`,
		`Object{spec: Object.spec{initContainers: [Object.spec.initContainers{name: 'proxy-init', image: 'proxy:1', restartPolicy: 'Always'}]}}`,
		`Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, resources: Object.spec.containers.resources{requests: {'cpu': '300m'}}})}}`,
		`Object{metadata: Object.metadata{labels: {'extra': object.metadata.labels.?extra.orValue('') + 'x'}}}`,
		`Object{metadata: Object.metadata{labels: {'team': string(object.metadata.annotations.owner)}}}`,
		`Object{spec: Object.spec{nodeSelector: {'pool': 'c'}}}`, // which is atomic
	}
)

func (g *generator) mutation() tree {
	if g.chance(50) {
		expression := choose(g, configurations...)
		if g.chance(30) {
			expression = g.condition(1) + " ? " + expression + " : Object{}"
		}
		return tree{"patchType": "ApplyConfiguration", "applyConfiguration": tree{"expression": expression}}
	}
	operations := choose(g, jsonPatches...)
	if g.chance(5) {
		operations, g.blind = `JSONPatch{op: 'add', path: '/spec/containers/0/env/-', value: Object.spec.containers.env{name: 'A'}}`, true
	}
	return tree{"patchType": "JSONPatch", "jsonPatch": tree{"expression": "[" + operations + "]"}}
}

func several(count int, one func(n int) tree) (list []tree) {
	for n := range count {
		list = append(list, one(n))
	}
	return list
}

func (g *generator) pair(n int) pair {
	mutates := n%3 == 0
	isDeployment := !mutates && g.chance(25)
	g.name, g.pod, g.variables, g.hasParameters, g.blind = fmt.Sprint("case-", n), "object", nil, g.chance(20), false
	if isDeployment {
		g.pod = "object.spec.template"
	}
	spec, binding := g.matching(isDeployment), tree{}
	if g.hasParameters {
		reference := choose(g, tree{"name": "small"}, tree{"name": "large", "namespace": g.namespace}, tree{"selector": tree{"matchLabels": tree{"size": "small"}}})
		if g.blind = g.chance(10); g.blind {
			reference = tree{"name": "absent"}
		}
		reference["parameterNotFoundAction"] = choose(g, "Allow", "Deny")
		spec["paramKind"], binding["paramRef"] = tree{"apiVersion": "v1", "kind": "LimitRange"}, reference
	}
	g.sometimes(25, spec, "failurePolicy", "Ignore")
	g.sometimes(15, binding, "matchResources", choose(g,
		tree{"objectSelector": tree{"matchLabels": tree{"team": "red"}}},
		tree{"namespaceSelector": tree{"matchLabels": tree{"stage": choose(g, "prod", "dev")}}},
		tree{"excludeResourceRules": []tree{rule("*", "*", choose(g, "CREATE", "UPDATE"))}},
		tree{"resourceRules": []tree{{"apiGroups": []string{"*"}, "apiVersions": []string{"*"}, "resources": []string{"*"}, "operations": []string{"CREATE"},
			"resourceNames": []string{choose(g, g.name, "other")}}}}))
	spec["matchConditions"] = several(choose(g, 0, 0, 0, 1, 2), func(n int) tree { return tree{"name": fmt.Sprint("c", n), "expression": g.condition(1)} })
	for n := range g.IntN(3) {
		g.variables = append(g.variables, tree{"name": fmt.Sprint("v", n), "expression": g.condition(1)})
	}
	spec["variables"] = g.variables
	if mutates {
		spec["mutations"], spec["reinvocationPolicy"] = several(1+g.IntN(3), func(int) tree { return g.mutation() }), choose(g, "Never", "IfNeeded")
	} else {
		spec["validations"] = several(1+g.IntN(2), g.validation)
		g.sometimes(10, spec, "auditAnnotations", []tree{{"key": "team", "valueExpression": "string(" + g.about("POD.metadata.labels.team") + ")"}})
		binding["validationActions"] = choose(g, []string{"Deny"}, []string{"Deny", "Audit"}, []string{"Deny"}, []string{"Warn"}, []string{"Audit"})
	}
	both := policyWith(g.name, spec, binding)
	return pair{both[0], both[1], g.object(isDeployment), g.blind}
}

func rule(group, resource, operation string) tree {
	return tree{"apiGroups": []string{group}, "apiVersions": []string{"v1"}, "resources": []string{resource}, "operations": []string{operation}}
}

// matching begins the spec of a policy for the object of the pair in hand.
func (g *generator) matching(isDeployment bool) tree {
	covered := rule("", "pods", "CREATE")
	if isDeployment {
		covered = rule("apps", "deployments", "*")
	}
	constraints := tree{"resourceRules": []tree{covered}, "namespaceSelector": tree{"matchLabels": tree{"kubernetes.io/metadata.name": g.namespace}}}
	if g.name != "" {
		constraints["objectSelector"] = tree{"matchLabels": tree{"case": g.name}}
	}
	return tree{"matchConstraints": constraints}
}

// policyWith returns a policy and its binding.
func policyWith(name string, spec, binding tree) []tree {
	version, kind := "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"
	if spec["mutations"] != nil {
		version, kind = version+"beta1", "MutatingAdmissionPolicy"
	}
	binding["policyName"] = name
	return []tree{
		{"apiVersion": version, "kind": kind, "metadata": tree{"name": name}, "spec": spec},
		{"apiVersion": version, "kind": kind + "Binding", "metadata": tree{"name": name + "-binding"}, "spec": binding},
	}
}

// lastPolicies label the pod called last, and tell what each pod has become.
func (g *generator) lastPolicies() []tree {
	g.name = "last"
	label := g.matching(false)
	label["reinvocationPolicy"], label["paramKind"] = "Never", tree{"apiVersion": "v1", "kind": "LimitRange"}
	label["mutations"] = []tree{{"patchType": "ApplyConfiguration", "applyConfiguration": tree{"expression": "Object{metadata: Object.metadata{labels: {'extra': 'last'}}}"}}}
	g.name = ""
	report := g.matching(false)
	report["paramKind"], report["validations"] = label["paramKind"], []tree{{"expression": "false", "messageExpression": `
		'containers=' + (object.spec.?initContainers.orValue([]) + object.spec.containers).map(c,
			c.name + ':' + c.?resources.?requests.?cpu.orValue('') + ':' + string(c.?volumeMounts.orValue([]).size())).join(',') +
		' pool=' + object.spec.?nodeSelector.?pool.orValue('') + ' tolerations=' + object.spec.tolerations.map(t, t.key).join(',') +
		' team=' + object.metadata.labels.?team.orValue('') + ' extra=' + object.metadata.labels.?extra.orValue('')`}}
	small := tree{"name": "small", "parameterNotFoundAction": "Deny"}
	return append(policyWith("last", label, tree{"paramRef": small}), policyWith("report", report, tree{"paramRef": small, "validationActions": []string{"Warn"}})...)
}
