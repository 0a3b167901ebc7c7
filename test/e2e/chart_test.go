package e2e_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/berthproject/berth/clients/berth"
	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const chart = "../../deploy/chart"

// everythingOn takes the address of etcd.
const everythingOn = `
replicas: 2
etcd: {endpoints: [%q], prefix: /charted, tlsSecret: etcd}
schedulerConfig: |
  apiVersion: kubescheduler.config.k8s.io/v1
  kind: KubeSchedulerConfiguration
otlp: {endpoint: "http://collector.example:4318"}
monitoring: {serviceMonitor: true, alerts: true, dashboard: true, labels: {release: prometheus}}
extender: {enabled: true, mode: enforce, clientCASecret: scheduler, extraArgs: [--timeout=1m]}
expander: {enabled: true, prices: {standard-4: 0.19}}
webhook: {enabled: true, mode: deny, extraArgs: [--timeout=1m]}
standing: {enabled: true}
events: {enabled: true}
image: {repository: registry.example/berth, tag: "1", pullSecrets: [registry]}
storage: {className: fast}
podAnnotations: {team: platform}
nodeSelector: {node-restriction.kubernetes.io/pool: system}
tolerations: [{key: pool, value: system, effect: NoSchedule}]
extraEnv: [{name: GOGC, value: "200"}]
extraArgs: [--pprof]
extraVolumes: [{name: scratch, emptyDir: {}}]
extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
`

// installation is the chart, installed as "berth".
type installation struct {
	story
	services map[string]string // what a Service's HOST:PORT leads to, once a pod of it runs
}

func (s story) helm(args ...string) string {
	s.t.Helper()
	out, err := s.Helm(args...)
	s.must(err)
	return out
}

func (s story) install(values string) installation {
	s.t.Helper()
	s.Kubectl("label", "namespace", s.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	s.Eventually(func() error {
		_, err := s.TryKubectl("run", "plain", "--image=plain", "--dry-run=server")
		if err == nil || !strings.Contains(err.Error(), "violates PodSecurity") {
			return fmt.Errorf("a plain pod must be refused, but got %w", err)
		}
		return nil
	})
	s.t.Cleanup(func() {
		s.helm("uninstall", "berth", "--ignore-not-found")
		s.Kubectl("delete", "persistentvolumeclaims", "--all", "--wait=false")
	})
	s.helm("install", "berth", chart, "--values", s.File(values))
	return installation{s, map[string]string{}}
}

// pods waits for the controllers to make them, which Pod Security must allow.
func (r installation) pods(component string, want int) (pods []corev1.Pod) {
	r.t.Helper()
	r.Eventually(func() error {
		pods = slices.DeleteFunc(r.Pods(), func(p corev1.Pod) bool { return p.Labels["app.kubernetes.io/component"] != component })
		if len(pods) != want {
			return fmt.Errorf("the %s has %d pods, want %d", component, len(pods), want)
		}
		return nil
	})
	return pods
}

// tokenWith returns the token of a new account that has one of the chart's roles.
func (r installation) tokenWith(role string) string {
	r.t.Helper()
	name := r.Namespace + "-" + role
	r.Kubectl("create", "serviceaccount", name)
	r.Kubectl("create", "clusterrolebinding", name, "--clusterrole", role, "--serviceaccount", r.Namespace+":"+name)
	r.t.Cleanup(func() { r.Kubectl("delete", "clusterrolebinding", name) })
	return strings.TrimSpace(r.Kubectl("create", "token", name, "--audience", "berth"))
}

func (r installation) expectRefusal(err error, want string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.t.Errorf("got %v, want a refusal with %q", err, want)
	}
}

// expectSync waits until a server has read every kind that the cluster serves.
func (r installation) expectSync(server *container, token string) {
	r.t.Helper()
	client := r.Dial(server.ports["grpc"], berth.WithTLS(server.ca), berth.WithToken(token))
	r.Eventually(func() error {
		status, err := client.Inventory().Status(r.t.Context(), &berthv1.StatusRequest{})
		if err != nil {
			return err
		}
		state := status.GetMirror().GetState()
		forbidden := slices.ContainsFunc(state.GetUnread(), func(k *berthv1.UnreadKind) bool {
			return k.GetReason() == berthv1.UnreadReason_UNREAD_REASON_FORBIDDEN
		})
		if !status.GetReady() || state.GetStale() || forbidden || status.GetObjects()["Node"] != 1 {
			return fmt.Errorf("it has not synced: %v", status)
		}
		return nil
	})
}

func TestTheChartWorksAsItComes(t *testing.T) {
	r := newStory(t).install("")
	r.addNodes("n1")
	server := r.run(r.pods("server", 1)[0])
	reader := r.tokenWith("berth-read")
	r.expectSync(server, reader)

	apply := "https://" + server.ports["https"] + "/berth.v1.InventoryService/Apply"
	_, err := server.fetch(apply, "", "{}")
	r.expectRefusal(err, "401")
	_, err = server.fetch(apply, reader, "{}")
	r.expectRefusal(err, "403")

	// This also covers the kinds that this API server is too old to serve.
	want, got := []string{"create subjectaccessreviews.authorization.k8s.io", "create tokenreviews.authentication.k8s.io"}, []string(nil)
	for _, kind := range manifest.Kinds() {
		want = append(want, "list,watch "+kind.Resource().Resource+"."+kind.Resource().Group)
	}
	var role rbacv1.ClusterRole
	r.must(r.Call(http.MethodGet, "/apis/rbac.authorization.k8s.io/v1/clusterroles/berth-server", nil, &role))
	for _, rule := range role.Rules {
		for _, resource := range append(rule.Resources, rule.NonResourceURLs...) {
			got = append(got, strings.Join(rule.Verbs, ",")+" "+resource+"."+strings.Join(rule.APIGroups, ","))
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("the server's role (-what it needs +what it has):\n%s", diff)
	}

	before := r.secret("berth-tls")
	r.helm("upgrade", "berth", chart, "--set", "history.age=24h")
	if !cmp.Equal(before, r.secret("berth-tls")) {
		t.Error("an upgrade has replaced the certificate that callers trust")
	}
}

func TestTheChartWorksWithEverythingOn(t *testing.T) {
	s := newStory(t)
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} { // with no schema, as those are Prometheus Operator's
		s.Apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]s.monitoring.coreos.com},
  spec: {group: monitoring.coreos.com, scope: Namespaced, names: {kind: %[1]s, plural: %[2]s},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			kind, strings.ToLower(kind)+"s"))
	}
	s.Eventually(func() error {
		_, err := s.TryKubectl("get", "servicemonitors,prometheusrules")
		return err
	})
	cert, key := s.certificate()
	for _, name := range []string{"etcd", "scheduler"} {
		s.Kubectl("create", "secret", "generic", name, "--from-file=ca.crt="+cert, "--from-file=tls.crt="+cert, "--from-file=tls.key="+key)
	}
	r := s.install(fmt.Sprintf(everythingOn, s.Etcd(cert, key).Address))
	r.addNodes("n1")

	admin := r.tokenWith("berth-admin")
	var servers []*container
	for _, pod := range r.pods("server", 2) {
		server := r.run(pod)
		r.expectSync(server, admin)
		servers = append(servers, server)
	}
	r.run(r.pods("expander", 2)[0])
	extender := r.run(r.pods("extender", 2)[0])

	scheduler, err := tls.LoadX509KeyPair(cert, key)
	r.must(err)
	filter, offer := "https://"+extender.ports["https"]+"/filter",
		`{"Pod": {"metadata": {"name": "p", "namespace": "default"}, "spec": {"containers": [{"name": "c", "image": "c"}]}}, "NodeNames": ["n1"]}`
	_, err = extender.fetch(filter, "", offer)
	r.expectRefusal(err, "403")
	r.Eventually(func() error {
		if _, err := extender.fetch(filter, "", offer, scheduler); err != nil {
			return err
		}
		if !regexp.MustCompile(`\nberth_extender_nodes_total{verdict="fits"} [1-9]`).MatchString(r.scrape("berth-extender", extender)) {
			return fmt.Errorf("the extender has had no answer:\n%s", extender.Log())
		}
		return nil
	})

	webhook := r.run(r.pods("webhook", 2)[0])
	authority := r.Kubectl("get", "validatingwebhookconfiguration", "berth-webhook", "-o", "go-template={{(index .webhooks 0).clientConfig.caBundle | base64decode}}")
	webhook.ca = r.File(authority)
	const review = `{"apiVersion": "admission.k8s.io/v1", "request": {"operation": "CREATE", "namespace": "default", "object":
  {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"nodeSelector": {"no": "where"}, "containers": [{"name": "c", "image": "c"}]}}}}`
	r.Eventually(func() error {
		reply, err := webhook.fetch("https://"+webhook.ports["https"]+"/validate", "", review)
		if err == nil && !strings.Contains(reply, `"allowed":false`) {
			err = fmt.Errorf("the webhook has not denied: %s\n%s", reply, webhook.Log())
		}
		return err
	})
	r.described("pod/"+r.pods("webhook", 2)[0].Name, "StaysPending") // no node is in the chart's pool

	// Some metrics wait for a decision, or for a change in the cluster.
	schedule := "https://" + servers[0].ports["https"] + "/berth.v1.PlacementService/Schedule"
	question := fmt.Sprintf(`{"workload": {"manifests": [{"text": %q}]}}`, pod("p", "1"))
	_, err = servers[0].fetch(schedule, admin, question)
	r.must(err)
	r.Kubectl("label", "node", "n1", "changed=yes")
	r.Eventually(func() error {
		return checkMetricNames(r.scrape("berth", servers[0]) + r.scrape("berth", servers[1]) + r.scrape("berth-extender", extender) + r.scrape("berth-webhook", webhook))
	})

	scraper := string(r.secret("berth-scrape")["token"])
	_, err = servers[0].fetch(schedule, scraper, question)
	r.expectRefusal(err, "403")
	_, err = servers[0].fetch("https://"+servers[0].ports["https"]+"/debug/pprof/heap", scraper, "")
	r.expectRefusal(err, "403")
	for _, server := range servers {
		if log := server.Log(); strings.Contains(log, admin) || strings.Contains(log, scraper) {
			t.Errorf("a token is in the log:\n%s", log)
		}
	}
}

// scrape does what a ServiceMonitor tells Prometheus to.
func (r installation) scrape(monitor string, target *container) string {
	r.t.Helper()
	type reference struct{ Name, Key string }
	var endpoint struct {
		Port, Scheme string
		TLSConfig    struct {
			ServerName string
			CA         struct{ Secret reference }
		}
		Authorization struct{ Credentials reference }
	}
	r.must(json.Unmarshal([]byte(r.Kubectl("get", "servicemonitor", monitor, "-o", "jsonpath={.spec.endpoints[0]}")), &endpoint))
	read := func(from reference) string {
		if from.Name == "" {
			return ""
		}
		return string(r.secret(from.Name)[from.Key])
	}
	seen := container{service: endpoint.TLSConfig.ServerName, ca: r.File(read(endpoint.TLSConfig.CA.Secret))}
	metrics, err := seen.fetch(endpoint.Scheme+"://"+target.ports[endpoint.Port]+"/metrics", read(endpoint.Authorization.Credentials), "")
	r.must(err)
	return metrics
}

// checkMetricNames fails if the dashboard, the alerts or the manual name a metric that
// is not among those scraped, or a label that its series lack.
func checkMetricNames(scraped string) error {
	const name = `\b((?:berth|rpc_server|process)_\w+)`
	labelsOf := map[string][]string{}
	for _, series := range regexp.MustCompile(`(?m)^(?:# TYPE )?`+name+`(\{.*\})?`).FindAllStringSubmatch(scraped, -1) {
		labelsOf[series[1]] = append(labelsOf[series[1]], "job", "namespace") // Prometheus adds these
		labelsOf[series[1]] = append(labelsOf[series[1]], regexp.MustCompile(`\w+`).FindAllString(regexp.MustCompile(`".*?"`).ReplaceAllString(series[2], ""), -1)...)
	}
	use, label := regexp.MustCompile(`(?:by \(([^)]*)\) [\w(]*)?`+name+`(\{.*?\})?`), regexp.MustCompile(`(\w+)(?:[=!,]|$)`)
	for _, path := range []string{chart + "/monitoring/dashboard.json", chart + "/monitoring/alerts.yaml", "../../docs/telemetry.md", "../../docs/alerts.md"} {
		text, err := os.ReadFile(path)
		uses := use.FindAllStringSubmatch(string(text), -1)
		if err != nil || len(uses) == 0 {
			return fmt.Errorf("%s names no metric: %w", path, err)
		}
		for _, u := range uses {
			if labelsOf[u[2]] == nil {
				return fmt.Errorf("%s: there is no metric %s", path, u[2])
			}
			for _, l := range label.FindAllStringSubmatch(u[3]+u[1], -1) {
				if !slices.Contains(labelsOf[u[2]], l[1]) {
					return fmt.Errorf("%s: %s has no label %s", path, u[2], l[1])
				}
			}
		}
	}
	return nil
}

func TestTheChartPassesTheAudit(t *testing.T) {
	s := newStory(t)
	for _, values := range []string{"", fmt.Sprintf(everythingOn, "etcd.example:2379")} {
		rendered := s.File(s.helm("template", "berth", chart, "--values", s.File(values)))
		if out, clean := s.Berth("audit", "--standalone", "-f", rendered); !clean {
			t.Errorf("with the values %q:\n%s", values, out)
		}
	}
}

func TestTheChartRefusesBadValues(t *testing.T) {
	s := newStory(t)
	for setting, want := range map[string]string{
		"replica=2": "'replica' not allowed", "extender.enable=true": "'enable' not allowed", "etcd.endpoint=etcd:2379": "'endpoint' not allowed",
		"resources.limit.memory=1Gi": "'limit' not allowed", "extender.mode=enforcing": "/extender/mode",
		"replicas=2": "more than one replica needs etcd.endpoints",
	} {
		if _, err := s.Helm("template", "berth", chart, "--set", setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: %v, want a refusal with %q", setting, err, want)
		}
	}
}
