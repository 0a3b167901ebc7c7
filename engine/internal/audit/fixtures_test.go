package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// docs is YAML documents.
type docs []string

func (d docs) and(more ...string) docs { return slices.Concat(d, more) }

func (d docs) source() manifest.Source {
	return manifest.Source{Name: "app.yaml", Data: []byte(strings.Join(d, "\n---\n"))}
}

func (d docs) with(old, replacement string) (edited docs) {
	for _, text := range d {
		edited = append(edited, strings.ReplaceAll(text, old, replacement))
	}
	return edited
}

func (d docs) snapshot(t testing.TB) *engine.Snapshot {
	t.Helper()
	var report manifest.Report
	records, err := engine.Read(d.source(), &report)
	if err != nil || len(d) > 0 && len(report.Warnings()) > 0 {
		t.Fatal(err, report.Warnings())
	}
	s, _, err := new(engine.Snapshot).Apply(records)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (d docs) submitted(t *testing.T) []engine.Submitted {
	t.Helper()
	objects, err := engine.ReadSubmitted(d.source(), &manifest.Report{})
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// audit runs only the rules or groups that are named.
func (d docs) audit(t *testing.T, q engine.AuditQuestion, rules ...string) *engine.AuditResult {
	t.Helper()
	var err error
	if q.Rules, err = engine.AuditRules(rules, []string{"all"}); err != nil {
		t.Fatal(err)
	}
	result, err := d.snapshot(t).Audit(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func texts(r *engine.AuditResult) string {
	var lines []string
	for _, f := range r.Findings {
		lines = append(lines, f.Object.String()+": "+strings.Join(f.Evidence, "; "))
	}
	return strings.Join(lines, "\n")
}

const (
	zone     = "topology.kubernetes.io/zone"
	hostname = "kubernetes.io/hostname"
)

// node is in the zone that its name begins with.
func node(name, labels, taints string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%s: %[1]s, %[3]s: %s, %s}}, spec: {taints: [%s]}}",
		name, hostname, zone, name[:1], labels, taints)
}

var (
	nodes  = docs{node("a1", "disk: ssd", ""), node("a2", "", ""), node("b1", "", "")}
	pooled = nodes.and(node("b2", "pool: batch", "{key: team, value: batch, effect: NoSchedule}"))
)

const (
	container     = "containers: [{name: app, image: 'app:1'}]"
	toleratesPool = "tolerations: [{key: team, value: batch}], "
	requiresPool  = "nodeSelector: {pool: batch}, "
)

func controller(kind, spec, podSpec string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {%s selector: {matchLabels: {app: web}}, "+
		"template: {metadata: {labels: {app: web}}, spec: {%s%s}}}}", kind, spec, podSpec, container)
}

func deployment(replicas int, podSpec string) string {
	return controller("Deployment", fmt.Sprintf("replicas: %d,", replicas), podSpec)
}

func daemonSet(podSpec string) string { return controller("DaemonSet", "", podSpec) }

// podsOf returns a pod on each node, for a controller given as "KIND, name: NAME".
func podsOf(owner, podSpec string, on ...string) (pods docs) {
	for i, name := range on {
		pods = append(pods, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: web-%d, labels: {app: web, pod-template-hash: h}, "+
			"ownerReferences: [{apiVersion: apps/v1, kind: %s, controller: true}]}, spec: {nodeName: %s, %s%s}}", i, owner, name, podSpec, container))
	}
	return pods
}

// running returns a Deployment with a pod on each node.
func running(podSpec string, on ...string) docs {
	return podsOf("ReplicaSet, name: web-h", podSpec, on...).and(deployment(len(on), podSpec))
}

const podIndex = "apps.kubernetes.io/pod-index"

// stateful returns a StatefulSet's pod on each node.
func stateful(podSpec string, on ...string) docs {
	pods := podsOf("StatefulSet, name: web", podSpec, on...)
	for i := range pods {
		pods[i] = strings.Replace(pods[i], "pod-template-hash: h", fmt.Sprintf("%s: '%d'", podIndex, i), 1)
	}
	return pods
}

// web returns a Deployment of one replica, with more fields in its container.
func web(fields string) docs {
	return docs{deployment(1, "")}.with("image: 'app:1'", "image: 'app:1', "+fields)
}

func affinity(kind, key, more string) string {
	return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + key + ", labelSelector: {matchLabels: {app: web}}, " + more + "}]}}, "
}

func requiring(terms ...string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [" +
		strings.Join(terms, "]}, {matchExpressions: [") + "]}]}}}, "
}

func is(key, value string) string { return "{key: " + key + ", operator: In, values: [" + value + "]}" }

func spread(when, selector string) string {
	return "topologySpreadConstraints: [{topologyKey: " + zone + ", maxSkew: 1, whenUnsatisfiable: " + when + ", " + selector + "}], "
}

const ownPods = "labelSelector: {matchLabels: {app: web}}"

func namespace(name, level string) string {
	if level != "" {
		level = "pod-security.kubernetes.io/enforce: " + level
	}
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + ", labels: {" + level + "}}}"
}

const (
	limitRange = "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {cpu: 1, memory: 1Gi}}]}}"
	quota      = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}}"
	quietToken = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, automountServiceAccountToken: false}"
)

func binding(role, subjects string) string {
	return "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {kind: ClusterRole, name: " + role + "}, subjects: [" + subjects + "]}"
}

func granting(rule string) docs {
	return docs{"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, rules: [{" + rule + "}]}", binding("r", "{kind: User, name: ci}")}
}

func stockBinding(subjects string) docs {
	return docs{binding("cluster-admin", subjects)}.with("{name: b}", "{name: b, labels: {kubernetes.io/bootstrapping: rbac-defaults}}")
}

func policy(name, spec string) string {
	return "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: " + name + "}, spec: {" + spec + "}}"
}

func egress(name, rules string) string {
	return policy(name, "podSelector: {}, policyTypes: [Egress], egress: ["+rules+"]")
}
