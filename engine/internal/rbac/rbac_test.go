package rbac_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

func read(objects ...string) ([]manifest.Record, error) {
	text := "{apiVersion: rbac.authorization.k8s.io/v1, " + strings.Join(objects, "}\n---\n{apiVersion: rbac.authorization.k8s.io/v1, ") + "}"
	return engine.Read(manifest.Source{Data: []byte(text)}, &manifest.Report{})
}

func policyOf(t testing.TB, objects ...string) *engine.Snapshot {
	t.Helper()
	records, err := read(objects...)
	if err != nil {
		t.Fatal(err)
	}
	s, _, err := new(engine.Snapshot).Apply(records)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func clusterRole(name, more string) string {
	return "kind: ClusterRole, metadata: {name: '" + name + "', labels: {part: '" + strings.TrimRight(name, "0123456789") + "'}}, " + more
}

func boundTo(role, subjects string) string {
	return "kind: ClusterRoleBinding, metadata: {name: 'to: " + role + "'}, roleRef: {kind: ClusterRole, name: '" + role + "'}, subjects: [" + subjects + "]"
}

func onPods(verb string) string {
	return "rules: [{verbs: [" + verb + "], apiGroups: [''], resources: [pods]}]"
}

const userU = "{kind: User, name: u}"

func TestRules(t *testing.T) {
	type op = engine.Operation
	pods, log := op{Verb: "get", Resource: "pods"}, op{Verb: "get", Resource: "pods", Subresource: "log"}
	named := op{Verb: "get", Resource: "pods", Name: "one"}
	url := func(path string) op { return op{Verb: "get", URL: path} }
	for rule, c := range map[string]struct{ allows, refuses []op }{
		"apiGroups: [''], resources: [pods]": {
			[]op{pods, named}, []op{log, {Verb: "list", Resource: "pods"}, {Verb: "*", Resource: "pods"}, {Verb: "get", APIGroup: "apps", Resource: "pods"}},
		},
		"apiGroups: ['*'], resources: ['*']":                         {[]op{pods, log, {Verb: "get", APIGroup: "apps", Resource: "*"}}, []op{url("/healthz")}},
		"apiGroups: [''], resources: [pods/log]":                     {[]op{log}, []op{pods}},
		"apiGroups: [''], resources: ['*/log']":                      {[]op{log}, []op{pods}},
		"apiGroups: [''], resources: ['pods/*']":                     {nil, []op{pods, log}},
		"apiGroups: [''], resources: [pods], resourceNames: [one]":   {[]op{named}, []op{pods}},
		"apiGroups: [''], resources: [pods], resourceNames: ['*']":   {nil, []op{pods, named}},
		"nonResourceURLs: [/healthz, '/logs/*', '/debug/*/profile']": {[]op{url("/healthz"), url("/logs/a/b")}, []op{url("/healthz/etcd"), url("/logs"), url("/debug/x/profile")}},
		"nonResourceURLs: ['*']":                                     {[]op{url("/")}, []op{pods}},
	} {
		s := policyOf(t, clusterRole("r", "rules: [{verbs: [get], "+rule+"}]"), boundTo("r", userU))
		for i, op := range slices.Concat(c.allows, c.refuses) {
			if _, allowed := s.CanI(engine.User{Name: "u"}, op); allowed != (i < len(c.allows)) {
				t.Errorf("%s: %+v is allowed: %t", rule, op, allowed)
			}
		}
	}
}

func TestSubjectsAndNamespaces(t *testing.T) {
	s := policyOf(t,
		clusterRole("reader", "rules: [{verbs: [get], apiGroups: [''], resources: [pods]}, {verbs: [get], nonResourceURLs: [/x]}]"),
		"kind: Role, metadata: {name: own, namespace: b}, "+onPods("get"),
		"kind: RoleBinding, metadata: {name: local, namespace: a}, roleRef: {kind: ClusterRole, name: reader}, subjects: [{kind: ServiceAccount, name: app}, "+userU+"]",
		"kind: RoleBinding, metadata: {name: astray, namespace: a}, roleRef: {kind: Role, name: own}, subjects: [{kind: User, name: v}]",
		"kind: RoleBinding, metadata: {name: own, namespace: b}, roleRef: {kind: Role, name: own}, subjects: [{kind: Group, name: 'system:authenticated'}]",
		boundTo("reader", "{kind: Group, name: 'system:serviceaccounts:ops'}"))
	for _, c := range []struct{ user, group, namespace, want string }{
		{"u", "", "a", "RoleBinding/a/local"},
		{"u", "", "", ""},
		{"u", "", "ab", ""},
		{"v", "", "a", ""}, // its Role is in another namespace
		{"v", "", "b", "RoleBinding/b/own"},
		{"system:anonymous", "", "b", ""},
		{"system:serviceaccount:a:app", "", "a", "RoleBinding/a/local"},
		{"system:serviceaccount:c:app", "", "a", ""},
		{"app", "", "a", ""},
		{"system:serviceaccount:ops:any", "", "", "ClusterRoleBinding/to: reader"},
		{"system:serviceaccount:ops:any", "other", "", ""}, // a stated group displaces an account's own
		{"system:serviceaccount:ops:not:one", "", "", ""},
		{"v", "system:masters", "", "/"},
	} {
		user, got := engine.User{Name: c.user, Groups: strings.Fields(c.group)}.WithImplicitGroups(), ""
		if grant, allowed := s.CanI(user, engine.Operation{Verb: "get", Resource: "pods", Namespace: c.namespace}); allowed {
			got = grant.Binding.String()
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	if _, allowed := s.CanI(engine.User{Name: "u"}, engine.Operation{Verb: "get", URL: "/x", Namespace: "a"}); allowed {
		t.Error("a RoleBinding grants a URL")
	}

	inA := engine.Operation{Verb: "get", Resource: "pods", Namespace: "a"}
	var who []string
	for _, g := range s.WhoCan(inA) {
		who = append(who, g.Subject.Namespace+"/"+g.Subject.Name)
	}
	if want := []string{"/system:masters", "/system:serviceaccounts:ops", "a/app", "/u"}; !slices.Equal(who, want) {
		t.Errorf("who can: got %q, want %q", who, want)
	}
	if got := fmt.Sprint(s.MissingRoles(&engine.User{Name: "v"}, inA), s.MissingRoles(&engine.User{Name: "u"}, inA)); got != "[Role/a/own] []" {
		t.Errorf("missing roles: %s", got)
	}
}

func TestAggregation(t *testing.T) {
	of := func(parts string) string {
		return "aggregationRule: {clusterRoleSelectors: [{matchExpressions: [{key: part, operator: In, values: [" + parts + "]}]}]}, "
	}
	s := policyOf(t,
		clusterRole("top", of("middle, top")+onPods("overwritten")), clusterRole("middle", of("leaf, top")+"rules: []"),
		clusterRole("leaf1", onPods("get")), clusterRole("leaf2", onPods("list")), clusterRole("other", onPods("delete")),
		clusterRole("alone", of("none")+onPods("watch")), boundTo("top", userU), boundTo("alone", userU))
	for verb, want := range map[string]string{"get": "top leaf1", "list": "top leaf2", "watch": "alone alone", "delete": " ", "overwritten": " "} {
		grant, _ := s.CanI(engine.User{Name: "u"}, engine.Operation{Verb: verb, Resource: "pods"})
		if got := grant.Role.Name + " " + grant.Source.Name; got != want {
			t.Errorf("%s: the role and the source are %q, want %q", verb, got, want)
		}
	}
}

func TestWhatTheAPIServerRefusesIsNotRead(t *testing.T) {
	for object, want := range map[string]string{
		"kind: ClusterRole, metadata: {name: a/b}":                                              "may not contain '/'",
		clusterRole("r", "rules: [{verbs: [get], resources: [pods]}]"):                          "rules[0].apiGroups: Required",
		clusterRole("r", "aggregationRule: {}"):                                                 "clusterRoleSelectors: Required",
		"kind: Role, metadata: {name: r}, rules: [{verbs: [get], nonResourceURLs: [/x]}]":       "namespaced rules cannot apply",
		boundTo("r", "{kind: ServiceAccount, name: app}"):                                       "subjects[0].namespace: Required",
		boundTo("r", "{kind: user, name: u}"):                                                   "subjects[0].kind: Unsupported",
		"kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {kind: Role, name: elsewhere}": "roleRef.kind: Unsupported",
	} {
		if _, err := read(object); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", object, err, want)
		}
	}
}

func TestResourcesAreReadAsByKubectl(t *testing.T) {
	for text, want := range map[string]string{
		"po": "{pods  true false}", "Node": "{nodes  true true}", "pods.v1": "{pods  true false}", "events": "{events  true false}",
		"deployments.v1.apps": "{deployments apps true false}", "ingress": "{ingresses networking.k8s.io true false}",
		"networkpolicy": "{networkpolicies networking.k8s.io true false}", "events.events.k8s.io": "{events events.k8s.io true false}",
		"nodes.metrics.k8s.io": "{nodes metrics.k8s.io false false}", "backups.velero.io": "{backups velero.io false false}", "*": "{*  false false}",
	} {
		if got := fmt.Sprint(engine.ParseResource(text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// The last of 100 bindings is the one that grants.
func BenchmarkCanI(b *testing.B) {
	var objects []string
	for i := range 100 {
		role := fmt.Sprintf("r%02d", i)
		objects = append(objects, clusterRole(role, onPods("get")), boundTo(role, fmt.Sprintf("{kind: User, name: u%d}", i)))
	}
	s := policyOf(b, objects...)
	for b.Loop() {
		if _, allowed := s.CanI(engine.User{Name: "u99"}, engine.Operation{Verb: "get", Resource: "pods"}); !allowed {
			b.Fatal("refused")
		}
	}
}
