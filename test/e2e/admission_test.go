package e2e_test

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// injectSidecars gives each new pod of the namespace a container of 300m, by a webhook.
func (s story) injectSidecars() {
	const patch = `[{"op": "add", "path": "/spec/containers/-", "value": {"name": "proxy", "image": "proxy:1", "resources": {"requests": {"cpu": "300m"}}}}]`
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch)}
		_, _ = w.Write(asJSON(review))
	}))
	s.t.Cleanup(webhook.Close)
	s.removePoliciesAfterwards()
	s.Apply(string(asJSON(tree{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": tree{"name": "mesh"},
		"webhooks": []tree{{
			"name": "inject.example.com", "sideEffects": "None", "admissionReviewVersions": []string{"v1"}, "rules": []tree{rule("", "pods", "CREATE")},
			"namespaceSelector": tree{"matchLabels": tree{"kubernetes.io/metadata.name": s.Namespace}},
			"matchConditions":   []tree{{"name": "meshed", "expression": "object.metadata.?labels.?app.orValue('') != 'plain'"}},
			"clientConfig":      tree{"url": webhook.URL, "caBundle": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})},
		}}})))
	s.awaitProbe("proxy:1")
}

// awaitProbe waits until the dry run of a pod says something.
func (s story) awaitProbe(text string) {
	s.Eventually(func() error {
		out, err := s.TryKubectl("run", "probe", "--image=probe", "--env=DEBUG=1", "--dry-run=server", "-o", "yaml")
		if said := fmt.Sprint(out, err); !strings.Contains(said, text) {
			return errors.New(said)
		}
		return nil
	})
}

func (s story) expectCapacity(want int32, verdict berthv1.Verdict, args ...string) {
	s.t.Helper()
	var got berthv1.CapacityResponse
	if s.answer(&got, append([]string{"capacity"}, args...)...); got.GetReplicas() != want || got.GetVerdict() != verdict {
		s.t.Errorf("capacity %q: %d replicas, %v %v; want %d, %v", args, got.GetReplicas(), got.GetVerdict(), got.GetCauses(), want, verdict)
	}
}

// Two nodes of 4 CPUs hold eight pods as written, and six with their sidecars.
func TestCapacityCountsAnInjectedSidecar(t *testing.T) {
	const yes, unknown = berthv1.Verdict_VERDICT_YES, berthv1.Verdict_VERDICT_UNKNOWN
	s := newStory(t)
	s.addNodes("n1", "n2")
	s.injectSidecars()
	file := s.File(web(1, ""))
	s.expectCapacity(8, unknown, "-f", file)
	s.expectCapacity(6, yes, "-f", file, "--dry-run=server")

	s.Apply(web(1, ""))
	s.rollsOut()
	s.expectCapacity(5, yes, "deployment/web")
	s.expectCapacity(5, yes, "deployment/web", "--dry-run=server")
	s.expectCapacity(6, unknown, "deployment/web", "--no-learning")
	s.expectCapacity(5, yes, "-f", s.File(strings.ReplaceAll(web(1, ""), "web", "new")))
	s.expectCapacity(6, yes, "-f", s.File(strings.ReplaceAll(web(1, ""), "web", "plain")))

	s.Kubectl("scale", "deployment/web", "--replicas=8")
	s.Eventually(func() error {
		if got := s.observed(); got[placed] != 1+5 || len(s.Pods()) != 8 || got["undecided"] > 0 {
			return fmt.Errorf("the pods are %v", got)
		}
		return nil
	})
}

func TestADryRunSettlesWhatBerthCannotRead(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1")
	s.removePoliciesAfterwards()
	for name, pod := range map[string]string{"pods": "object", "deployments": "object.spec.template"} {
		spec := (&generator{namespace: s.Namespace}).matching(name != "pods")
		variable := map[string]string{"pods": "DEBUG", "deployments": "TRACE"}[name]
		spec["validations"] = []tree{{"message": "no " + variable, "expression": pod + ".spec.containers.all(c, c.?env.orValue([]).all(e, e.name != '" + variable + "'))"}}
		for _, object := range policyWith(name, spec, tree{"validationActions": []string{"Deny"}}) {
			s.Apply(string(asJSON(object)))
		}
	}
	with := func(variable string) string {
		return s.File("---\n" + strings.Replace(web(1, ""), "name: app,", "name: app, env: [{name: "+variable+", value: x}],", 1))
	}
	s.awaitProbe("no DEBUG")
	s.Eventually(func() error {
		if _, err := s.TryKubectl("apply", "--dry-run=server", "-f", with("TRACE")); err == nil {
			return errors.New("the policy for Deployments is not in force")
		}
		return nil
	})
	s.Apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + s.Namespace + `}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]}`)
	t.Cleanup(func() { s.Kubectl("delete", "clusterrole,clusterrolebinding", s.Namespace) })
	s.Kubectl("create", "clusterrolebinding", s.Namespace, "--clusterrole", s.Namespace, "--serviceaccount", s.Namespace+":default")
	reader := s.KubeconfigOf(s.Namespace, "default")
	s.Eventually(func() error {
		_, err := s.TryKubectl("get", "nodes", "--kubeconfig", reader)
		return err
	})

	expect := func(verdict, text string, args ...string) {
		t.Helper()
		out, _ := s.Berth(slices.Concat([]string{"schedule", "--kubeconfig", s.Kubeconfig, "-n", s.Namespace, "-o", "json"}, args)...)
		if !strings.Contains(out, "VERDICT_"+verdict) || !strings.Contains(out, text) {
			t.Errorf("with %q, want %s and %q:\n%s", args, verdict, text, out)
		}
	}
	expect("UNKNOWN", "it reads env", "-f", with("MODE"))
	expect("YES", "n1", "-f", with("MODE"), "--dry-run=server")
	expect("NO", "with binding 'pods-binding' denied request: no DEBUG", "-f", with("DEBUG"), "--dry-run=server")
	expect("NO", "with binding 'deployments-binding' denied request: no TRACE", "-f", with("TRACE"), "--dry-run=server")
	expect("UNKNOWN", "it needs the right to create pods in namespace "+s.Namespace, "-f", with("MODE"), "--dry-run=server", "--kubeconfig", reader)
	if stored := s.Kubectl("get", "pods,deployments", "-o", "name"); stored != "" {
		t.Errorf("the dry runs stored %s", stored)
	}

	// The settings of a workload in the cluster come from there, and a file updates it.
	s.Kubectl("apply", "-f", with("DEBUG"))
	expect("NO", "no DEBUG", "deployment/web", "--dry-run=server")
	expect("YES", "n1", "-f", with("MODE"), "--dry-run=server")
	expect("NO", "no TRACE", "-f", with("TRACE"), "--dry-run=server")
}

// Before 1.36 they are served only as v1beta1.
func TestAMutatingPolicyOfTheLiveClusterIsAppliedOnce(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1", "n2")
	s.removePoliciesAfterwards()
	spec := (&generator{namespace: s.Namespace}).matching(false)
	spec["reinvocationPolicy"], spec["mutations"] = "Never", []tree{{"patchType": "JSONPatch", "jsonPatch": tree{"expression": `[JSONPatch{op: 'add', path: '/spec/containers/-',
		value: Object.spec.containers{name: 'proxy', image: 'proxy:1', resources: Object.spec.containers.resources{requests: {'cpu': '300m'}}}}]`}}}
	for _, object := range policyWith("sidecar", spec, tree{}) {
		s.Apply(string(asJSON(object)))
	}
	s.awaitProbe("proxy:1")
	s.expectCapacity(6, berthv1.Verdict_VERDICT_YES, "-f", s.File(web(1, "")))
	s.Apply(web(1, ""))
	s.rollsOut()
	s.expectCapacity(5, berthv1.Verdict_VERDICT_YES, "deployment/web")
}
