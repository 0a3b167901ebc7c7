package e2e_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

var (
	pairs     = flag.Int("pairs", 200, "how many generated policies, each with an object, Berth must judge as the API server does")
	pairsSeed = flag.Uint64("pairs-seed", 1, "their seed")
)

type tree = map[string]any

// pair is a policy, its binding, and an object that only they match.
type pair struct {
	policy, binding, object tree
	// blind says that the policy reads something that Berth does not have.
	blind bool
}

// admission is what becomes of an object. A policy of the test's own tells, in a warning,
// what the mutations have made of a pod.
type admission struct {
	refusal  string
	warnings []string
}

func (a admission) String() string {
	if a.refusal != "" {
		return a.refusal
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(a.warnings))), "\n")
}

func TestPoliciesAgreeWithTheAPIServer(t *testing.T) {
	s := newStory(t)
	s.removePoliciesAfterwards()
	s.Kubectl("label", "namespace", s.Namespace, "stage=prod")
	g := generator{Rand: rand.New(rand.NewPCG(*pairsSeed, 0)), namespace: s.Namespace}
	var inventory []tree
	create := func(objects ...tree) {
		for _, object := range objects {
			var stored tree
			if err := s.Call(http.MethodPost, collectionOf(object, s.Namespace), object, &stored); err != nil {
				t.Fatalf("%v\n%s", err, asJSON(object))
			}
			inventory = append(inventory, stored)
		}
	}
	var namespace tree
	if err := s.Call(http.MethodGet, "/api/v1/namespaces/"+s.Namespace, nil, &namespace); err != nil {
		t.Fatal(err)
	}
	inventory = append(inventory, namespace)
	create(g.parameter("small", "1"), g.parameter("large", "3"))

	// Those that Berth may be unable to judge come on top of the number asked for.
	var all []pair
	for sighted := 0; sighted < *pairs; {
		p := g.pair(len(all))
		if all = append(all, p); !p.blind {
			sighted++
		}
		create(p.policy, p.binding)
	}
	// The API server loads each kind in order, so all are in force once the last are.
	create(g.lastPolicies()...)
	dryRun := s.dryRunner()
	s.Eventually(func() error {
		g.name = "last"
		if got := dryRun(g.object(false)).String(); !strings.Contains(got, "extra=last") {
			return errors.New("the last policies are not in force: " + got)
		}
		return nil
	})

	records, err := engine.Read(manifest.Source{Data: asJSON(tree{"apiVersion": "v1", "kind": "List", "items": inventory})}, new(manifest.Report))
	if err != nil {
		t.Fatal(err)
	}
	snapshot, _, err := new(engine.Snapshot).Apply(records)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]int{}
	for _, p := range all {
		want := dryRun(p.object)
		got, unknown := admittedByBerth(t, snapshot, p.object)
		if unknown && p.blind {
			seen["unknown"]++
			continue
		}
		// The API server gives the first of its reasons, which may be one that Berth cannot see.
		bothRefuse := p.blind && got.refusal != "" && want.refusal != ""
		if unknown || got.String() != want.String() && !bothRefuse {
			t.Errorf("Berth (unknown: %v):\n%s\nthe API server:\n%s\n%s\n%s\n%s", unknown, got, want, asJSON(p.policy["spec"]), asJSON(p.binding["spec"]), asJSON(p.object))
		}
		for sort, sign := range sorts {
			if strings.Contains(want.String(), sign) {
				seen[sort]++
			}
		}
		if p.blind {
			seen["judged, though it names what is hidden"]++
		}
	}
	t.Logf("%d pairs: %v", len(all), seen)
	for _, sort := range append(slices.Collect(maps.Keys(sorts)), "unknown") {
		if seen[sort] == 0 && *pairs >= 500 {
			t.Errorf("no pair came out as %q", sort)
		}
	}
}

// sorts are the outcomes that the pairs must cover, each with a part of its text.
var sorts = map[string]string{
	"admitted pod": "containers=", "denied pod": `pods "case-`, "denied Deployment": `deployments.apps "case-`,
	"warned": "Validation failed for ValidatingAdmissionPolicy 'case-", "error": "resulted in error", "computed message": "computed for case-",
	"failed patch": "JSON Patch: ", "sidecar": "proxy:", "reinvoked": "extra=xx",
}

func admittedByBerth(t *testing.T, snapshot *engine.Snapshot, object tree) (a admission, unknown bool) {
	t.Helper()
	objects, err := engine.ReadWorkload(manifest.Source{Data: asJSON(object)}, new(manifest.Report))
	if err != nil {
		t.Fatal(err)
	}
	answer, err := snapshot.Schedule(t.Context(), engine.Question{Objects: objects})
	if err != nil {
		t.Fatal(err)
	}
	decision := answer.Decisions[0]
	if decision.Outcome == engine.Rejected {
		a.refusal = decision.Message
	}
	warnings := decision.Warnings
	if object["kind"] != "Pod" {
		warnings = answer.Notes
	}
	for _, warning := range warnings {
		if warning = strings.TrimPrefix(warning, decision.Workload.String()+": "); strings.HasPrefix(warning, "Validation failed") {
			a.warnings = append(a.warnings, warning)
		}
		unknown = unknown || strings.Contains(warning, "may object without refusing")
	}
	return a, unknown || slices.ContainsFunc(answer.Causes, func(c engine.Cause) bool { return c.Kind.Verdict() == engine.Unknown })
}

func (s story) dryRunner() func(tree) admission {
	config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
	if err != nil {
		s.t.Fatal(err)
	}
	config = dynamic.ConfigFor(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		s.t.Fatal(err)
	}
	return func(object tree) (a admission) {
		result := client.Post().AbsPath(collectionOf(object, s.Namespace)).Param("dryRun", "All").Body(asJSON(object)).Do(s.t.Context())
		if err := result.Error(); err != nil {
			a.refusal = err.Error()
		}
		for _, warning := range result.Warnings() {
			if strings.HasPrefix(warning.Text, "Validation failed") {
				a.warnings = append(a.warnings, warning.Text)
			}
		}
		return a
	}
}

func (s story) removePoliciesAfterwards() {
	s.t.Cleanup(func() {
		for _, collection := range []string{
			"v1/validatingadmissionpolicybindings", "v1/validatingadmissionpolicies", "v1beta1/mutatingadmissionpolicybindings",
			"v1beta1/mutatingadmissionpolicies", "v1/mutatingwebhookconfigurations",
		} {
			if err := s.Call(http.MethodDelete, "/apis/admissionregistration.k8s.io/"+collection, nil, nil); err != nil {
				s.t.Error(err)
			}
		}
	})
}

func collectionOf(object tree, namespace string) string {
	version := object["apiVersion"].(string)
	kind, root := manifest.KindFor(version, object["kind"].(string)), "/apis/"+version
	if version == "v1" {
		root = "/api/v1"
	}
	if kind.Namespaced() {
		root += "/namespaces/" + namespace
	}
	return root + "/" + kind.Resource().Resource
}

func asJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprint("a tree does not encode: ", err))
	}
	return data
}
