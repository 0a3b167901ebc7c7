package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

// hook runs berth-webhook, under the chart's configuration with only another address and more
// patience, as a busy machine must not make it fail open. It returns once the API server calls it.
func (s story) hook(server *plane.Server, mode string) *plane.Process {
	s.t.Helper()
	address := s.FreeAddress()
	cert, key := s.certificate()
	process := s.Run("berth-webhook", "--mode", mode, "--server", server.GRPC, "--listen", address, "--tls-cert", cert, "--tls-key", key, "--timeout", "5s")
	var config admissionv1.ValidatingWebhookConfiguration
	for document := range strings.SplitSeq(s.helm("template", "berth", chart, "--namespace", "berth-system", "--set", "webhook.enabled=true"), "\n---\n") {
		if strings.Contains(document, "\nkind: ValidatingWebhookConfiguration\n") {
			s.must(yaml.UnmarshalStrict([]byte(document), &config))
		}
	}
	authority, err := os.ReadFile(cert)
	s.must(err)
	hook := &config.Webhooks[0]
	hook.ClientConfig = admissionv1.WebhookClientConfig{URL: new("https://" + address + *hook.ClientConfig.Service.Path), CABundle: authority}
	hook.TimeoutSeconds = new(int32(30))
	s.must(s.Call(http.MethodPost, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", config, nil))
	s.t.Cleanup(func() { s.Kubectl("delete", "validatingwebhookconfiguration", config.Name) })
	s.Eventually(func() error {
		if s.says("apply", "--dry-run=server", "-f", s.File("---\n"+web(1, "nodeSelector: {no: where},"))) == "" {
			return errors.New("the webhook is not called yet")
		}
		return nil
	})
	return process
}

// says returns kubectl's warnings and errors.
func (s story) says(args ...string) string {
	if _, err := s.TryKubectl(append(args, "--warnings-as-errors")...); err != nil {
		return err.Error()
	}
	return ""
}

func (s story) applying(manifests string) string {
	return s.says("apply", "-f", s.File("---\n"+manifests))
}

func (s story) expectToSay(what, got string, parts ...string) {
	s.t.Helper()
	s.t.Logf("%s: %s", what, got)
	joined := strings.ReplaceAll(got, "...\nWarning: Berth: ...", "")
	if len(parts) == 0 && got != "" || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(joined, part) }) {
		s.t.Errorf("%s: got %q, want %q", what, got, parts)
	}
}

// surging is web with four pods, and none to spare in a rollout.
func surging(image string) string {
	return strings.NewReplacer("selector:", "strategy: {rollingUpdate: {maxUnavailable: 0}}, selector:", "web:1", image).Replace(web(4, ""))
}

func TestKubectlWarnsOfAStallingRollout(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1")
	server := s.mirror()
	webhook := s.hook(server, "warn")
	s.expectToSay("a good Deployment", s.applying(surging("web:1")))
	s.rollsOut()
	s.converges(server)

	gate, err := server.Gate().Gate(t.Context(), &berthv1.GateRequest{Manifests: []*berthv1.Manifest{s.manifest(surging("web:2"))}})
	s.must(err)
	finding := gate.GetWorkloads()[0].GetFindings()[0]
	s.expect("the gate's finding", []string{finding.GetRule()}, "rollout-stalls")
	s.expectToSay("a stalling one", s.applying(surging("web:2")), "Warning: Berth: ", finding.GetMessage(), finding.GetFix().GetEdits()[0].GetDescription())
	s.Eventually(func() error {
		if got := s.observed(); got[placed] != 4 || !strings.Contains(fmt.Sprint(got), "Insufficient cpu") {
			return fmt.Errorf("it has not stalled: %v", got)
		}
		return nil
	})
	s.expectToSay("a new label", s.says("label", "deployment/web", "a=b"))
	s.expectToSay("the way back", s.applying(surging("web:1")))
	s.rollsOut()
	s.converges(server)
	s.expectToSay("a scale past the room", s.says("scale", "deployment/web", "--replicas=5"), "Warning: Berth: ", "Deployment/"+s.Namespace+"/web")
	s.expectToSay("a scale back", s.says("scale", "deployment/web", "--replicas=4"))

	for kind, rest := range map[string]string{
		"DaemonSet":             "apiVersion: apps/v1, spec: {selector: {matchLabels: {app: x}}, %s}",
		"StatefulSet":           "apiVersion: apps/v1, spec: {selector: {matchLabels: {app: x}}, %s}",
		"ReplicationController": "apiVersion: v1, spec: {%s}",
		"Job":                   "apiVersion: batch/v1, spec: {%s}",
		"CronJob":               "apiVersion: batch/v1, spec: {schedule: '@daily', jobTemplate: {spec: {%s}}}",
	} {
		for cpu, want := range map[int][]string{0: nil, 5: {"Warning: Berth: " + kind + "/"}} {
			policy := map[bool]string{true: "Never", false: "Always"}[strings.HasSuffix(kind, "Job")]
			template := fmt.Sprintf("template: {metadata: {labels: {app: x}}, spec: {restartPolicy: %s, containers: [{name: x, image: x, resources: {requests: {cpu: %d}}}]}}", policy, cpu)
			file := s.File("---\n{kind: " + kind + ", metadata: {generateName: x-}, " + fmt.Sprintf(rest, template) + "}")
			s.expectToSay(fmt.Sprint("a ", kind, " of ", cpu, " CPUs"), s.says("create", "--dry-run=server", "-f", file), want...)
		}
	}

	both := func(what string, turn int) {
		began := time.Now()
		s.expectToSay("a stalling one "+what, s.applying(surging(fmt.Sprint("web:", turn))))
		s.expectToSay("a good one "+what, s.applying(strings.ReplaceAll(web(0, ""), "web", fmt.Sprint("idle-", turn))))
		t.Log("both went through in", time.Since(began))
	}
	server.Kill()
	both("without the server", 3)
	webhook.Kill()
	both("without the webhook", 4)
}

func TestDenyModeRefusesANoAndNotAnOrder(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1")
	server := s.mirror()
	s.hook(server, "deny")
	s.expectToSay("too many", s.applying(web(5, "")), "denied the request", "berth/warn-only")
	s.expectToSay("a Deployment before its account", s.applying(web(2, "serviceAccountName: late,")+"\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: late}}"), "Warning: Berth: ", "late")
	s.rollsOut()
	s.converges(server)
	s.expectToSay("a scale past the room", s.says("scale", "deployment/web", "--replicas=5"), "denied the request")

	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	t.Cleanup(func() { s.Kubectl("delete", "pvc", "data", "--wait=false") })
	db := strings.ReplaceAll(web(1, "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],"), "web", "db")
	s.expectToSay("a Deployment before its claim", s.applying(db+"\n---\n"+claim), "Warning: Berth: ", "data")
	s.expectToSay("an account before its Deployment", s.applying("{apiVersion: v1, kind: ServiceAccount, metadata: {name: early}}\n---\n"+
		strings.ReplaceAll(web(1, "serviceAccountName: early,"), "web", "api")))
	s.expect("Deployments", strings.Fields(s.Kubectl("get", "deployments", "-o", "name")), "deployment.apps/api", "deployment.apps/db", "deployment.apps/web")

	s.expectToSay("in kube-system", s.says("apply", "--dry-run=server", "--namespace=kube-system", "-f", s.File("---\n"+web(9, ""))))
}
