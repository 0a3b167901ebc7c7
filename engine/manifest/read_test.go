package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

func read(text string) ([]manifest.Object, *manifest.Report, error) {
	report := new(manifest.Report)
	objects, err := manifest.Read(manifest.Source{Name: "f", Data: []byte(text)}, report,
		func(object manifest.Object) (manifest.Object, error) { return object, nil })
	return objects, report, err
}

func readOne(t *testing.T, text string) manifest.Object {
	t.Helper()
	objects, report, err := read(text)
	if err != nil || len(objects) != 1 || len(report.Warnings()) > 0 {
		t.Fatalf("got %d objects, warnings %q and error %v", len(objects), report.Warnings(), err)
	}
	return objects[0]
}

const (
	yamlA = "apiVersion: v1\nkind: Node\nmetadata:\n  name: a\n"
	yamlB = "apiVersion: v1\nkind: Node\nmetadata:\n  name: b\n"
	jsonA = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}`
	jsonB = `{"metadata": {"name": "b"}, "kind": "Node", "apiVersion": "v1"}`
	bom   = "\uFEFF"
)

func indent(first, text string) string {
	return first + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+strings.Repeat(" ", len(first))) + "\n"
}

func TestFormsOfTheSameTwoNodes(t *testing.T) {
	const logs = "\n==== START logs for container c of pod p/q ====\n---\n{\"kind\": \n==== END logs for container c of pod p/q ====\n"
	for name, text := range map[string]string{
		"documents":                  yamlA + "---\n" + yamlB,
		"empty documents":            "---\n# nothing\n---\n" + yamlA + "--- \n---\nnull\n---\n" + yamlB + "---",
		"comment after a marker":     "--- # first\n" + yamlA + "--- # second\n" + yamlB,
		"directive and end markers":  "%YAML 1.1\n---\n" + yamlA + "...\n" + yamlB + "...\n",
		"object on the marker line":  "--- " + jsonA + "\n--- {apiVersion: v1, kind: Node, metadata: {name: b}}",
		"marker inside a string":     yamlA + "  annotations:\n    text: |\n      ---\n      kind: Pod\n---\n" + yamlB,
		"indented documents":         indent("  ", yamlA) + "---\n" + indent("    ", yamlB),
		"joined files with BOMs":     bom + "---\n" + yamlA + bom + "---\n" + yamlB,
		"last line of 4096 bytes":    yamlA + "---\napiVersion: v1\nkind: Node\n" + fmt.Sprintf("%-4095s}", "metadata: {name: b"),
		"kubectl's List":             "apiVersion: v1\nitems:\n" + indent("- ", yamlA) + "\n# b\n" + indent("- ", yamlB) + "kind: List\nmetadata:\n  resourceVersion: \"\"\n",
		"indented List":              "kind: List\napiVersion: v1\nitems:\n" + indent("  - ", yamlA) + indent("  - ", yamlB),
		"List with anchors":          "kind: List\nitems:\n- &a {apiVersion: v1, kind: Node, metadata: {name: a}}\n- <<: *a\n  metadata: {name: b}\n",
		"typed YAML list":            "apiVersion: v1\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\nkind: NodeList\n",
		"YAML sequence":              indent("- ", yamlA) + indent("- ", yamlB),
		"empty lists":                "kind: List\nitems: []\n---\nkind: PodList\nitems:\n---\n" + yamlA + "---\n" + yamlB,
		"concatenated JSON":          jsonA + jsonB,
		"JSON lines":                 jsonA + "\n" + jsonB + "\n",
		"JSON array":                 "[" + jsonA + ", null, " + jsonB + "]",
		"JSON beside YAML":           jsonA + "\n---\n# Source: chart/b.json\n" + jsonB,
		"typed list, kind last":      `{"items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}], "apiVersion": "v1", "kind": "NodeList"}`,
		"list in a list":             `{"kind": "List", "items": [{"kind": "List", "items": [` + jsonA + `]}, ` + jsonB + `]}`,
		"items with no kind of list": `{"items": [` + jsonA + "," + jsonB + `]}`,
		"logs between objects":       jsonA + logs + jsonB + logs,
	} {
		savings := map[string]string{"LF": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n")}
		if !strings.HasPrefix(text, bom) {
			savings["BOM"] = bom + text
			savings["UTF-16"], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(savings["CRLF"])
		}
		for saving, text := range savings {
			t.Run(name+"/"+saving, func(t *testing.T) {
				objects, report, err := read(text)
				if err != nil || len(report.Warnings())+len(report.Skipped) > 0 {
					t.Fatal(err, report.Warnings(), report.Skipped)
				}
				if diff := cmp.Diff([]string{"Node/a", "Node/b"}, keys(objects)); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func keys(objects []manifest.Object) (keys []string) {
	for _, object := range objects {
		keys = append(keys, manifest.KeyOf(object).String())
	}
	return keys
}

func TestHelmOutput(t *testing.T) {
	objects, report, err := read(`---
# Source: shop/templates/disabled.yaml

---
# Source: shop/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: shop
data:
  password: 12345
---
# Source: shop/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: 
  labels:
    
    app: shop
    app: "shop"
  annotations:
spec:
  replicas: 
  template:
    spec:
      securityContext:
        {}
      tolerations:
        null
---
# Source: shop/templates/job.yaml
apiVersion: batch/v1
kind: Job
metadata:
  generateName: migrate-
`)
	if got := keys(objects); err != nil || len(got) != 2 || got[0] != "Deployment/default/shop" || !strings.HasPrefix(got[1], "Job/default/migrate-") {
		t.Fatal(got, err)
	}
	if got := report.Warnings(); len(got) != 1 || !strings.Contains(got[0], `line 22: "app" is given twice`) || report.Skipped["Secret"] != 1 {
		t.Error(got, report.Skipped)
	}
}

func TestOtherKindsAreSkippedAndCounted(t *testing.T) {
	objects, report, err := read(`
{apiVersion: longhorn.io/v1beta2, kind: Node, metadata: {name: a}, spec: {taints: 3}}
---
{apiVersion: serving.example.com/v1, kind: Service, metadata: {name: a}}
---
{apiVersion: batch.example.com/v1, kind: Job, metadata: {name: a}}
---
{apiVersion: longhorn.io/v1beta2, kind: NodeList, items: [{metadata: {name: b}}]}
---
{apiVersion: example.com/v1, kind: AccessList, metadata: {name: a}, spec: {}}
---
{apiVersion: example.com/v1, kind: Menu, metadata: {name: a}, items: {soup: 1}}
---
{apiVersion: example.com/v1, kind: Basket, metadata: {name: a}, items: [soup, {kind: 7}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: a}}`)
	if err != nil || len(objects)+len(report.Warnings()) > 0 {
		t.Fatal(keys(objects), report.Warnings(), err)
	}
	want := map[string]int32{"Node": 2, "Service": 1, "Job": 1, "AccessList": 1, "Menu": 1, "Basket": 1, "ConfigMap": 1, "Endpoints": 1}
	if diff := cmp.Diff(want, report.Skipped); diff != "" {
		t.Error(diff)
	}
}

// pod is on line 6 of its file.
func pod(spec string) string {
	return yamlA + "---\napiVersion: v1\nkind: Pod\nmetadata: {name: p, namespace: shop}\nspec:\n  " + spec + "\n"
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		pod("nodeselector: {disk: ssd}"):                              `f:6: Pod/shop/p: unknown field "spec.nodeselector"`,
		pod("toleration: []"):                                         `f:6: Pod/shop/p: unknown field "spec.toleration"`,
		pod("containers: [{}, {resources: {request: {cpu: 1}}}]"):     `f:6: Pod/shop/p: unknown field "spec.containers[1].resources.request"`,
		pod("nodeName: a\n  nodeName: b"):                             `f:6: line 11: "nodeName" is given twice; the last one counts`,
		"{apiVersion: apps/v1, kind: Deploymnet}":                     `f:1: apps/v1 has no kind "Deploymnet", so the object is skipped`,
		"{apiVersion: batch/v1beta1, kind: Job, metadata: {name: j}}": `f:1: Job/default/j: apiVersion "batch/v1beta1" is read as "batch/v1", which is what Kubernetes serves`,
		"{apiVersion: batch.v1, kind: Job, metadata: {name: j}}":      `f:1: Job/default/j: apiVersion "batch.v1" is read as "batch/v1", which is what Kubernetes serves`,
		"\n": "f is empty",
	} {
		_, report, err := read(text)
		if diff := cmp.Diff([]string{want}, report.Warnings()); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestWarningsAreCapped(t *testing.T) {
	_, report, _ := read(strings.Repeat(pod("typo: 1")+"---\n", 130))
	if got := report.Warnings(); len(got) != 101 || got[100] != "and 30 more warnings" {
		t.Errorf("got %d warnings", len(got))
	}
}

func TestErrors(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"version as a label":   {pod("nodeSelector: {go: 1.20}"), "f:6: Pod/shop/p: spec.nodeSelector.go: found 1.2, but this must be a string: put it in quotes"},
		"yes as a label":       {pod("nodeSelector: {gpu: yes}"), "spec.nodeSelector.gpu: found true"},
		"octal as a label":     {pod("nodeSelector: {rack: 010}"), "spec.nodeSelector.rack: found 8"},
		"1GB":                  {pod("containers: [{}, {resources: {limits: {memory: 1GB}}}]"), `f:6: Pod/shop/p: spec.containers[1].resources.limits.memory: "1GB" is not a quantity`},
		"100K":                 {pod("overhead: {memory: 100K}"), `spec.overhead.memory: "100K" is not a quantity`},
		"mapping for a list":   {pod("tolerations: {key: a}"), `spec.tolerations: found {"key":"a"}, but this must be a list`},
		"number out of range":  {pod("priority: 3000000000"), "spec.priority: found 3000000000, but this must be a whole number in range"},
		"line of a YAML item":  {"kind: List\nitems:\n" + indent("- ", yamlA) + indent("- ", yamlB+"spec: 1"), "f:7: Node/b: spec:"},
		"line of a JSON item":  {"[\n" + jsonA + ",\n" + `{"kind": "Node", "spec": 1}]`, "f:3: Node/: spec:"},
		"line of bad YAML":     {pod("a: b: c"), "line 10"},
		"line of bad JSON":     {jsonA + "\n{\n\"kind\": \"Node\",\n}", "line 4: not valid JSON"},
		"forgotten marker":     {yamlA + yamlB, "line 5: \"apiVersion\" is given twice: is a `---` missing"},
		"forgotten, indented":  {indent("  ", yamlA) + yamlB, "more text after the object"},
		"JSON after a comment": {"# nodes\n" + jsonA + "\n" + jsonB, "more text after the object"},
		"CR alone":             {strings.ReplaceAll(yamlA+"---\n"+yamlB, "\n", "\r"), "LF or CRLF"},
		"JSON cut short":       {`{"kind": "List", "items": [` + jsonA, "cut short"},
		"dump cut short":       {jsonA + "\n==== START logs for container c of pod p/q ====\nhello", "line 2: these logs never end"},
		"items with no dashes": {"kind: List\nitems:\n" + indent("  ", yamlA), `"items" must be a list`},
		"item that is a word":  {"kind: List\nitems:\n- soup\n", "f:3: this is not a Kubernetes object"},
		"no kind":              {"replicaCount: 3\n", `it has no "kind"`},
		"no name":              {"{apiVersion: v1, kind: Node}", "metadata.name is missing"},
		"kind in lower case":   {"{apiVersion: apps/v1, kind: deployment}", `did you mean "Deployment"?`},
		"kind with a space":    {`{"apiVersion": "v1", "kind": " Node"}`, `did you mean "Node"?`},
		"prose":                {"No resources found\n", "not a Kubernetes object"},
	} {
		t.Run(name, func(t *testing.T) {
			if objects, _, err := read(c.text); err == nil || objects != nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %q and error %v, want error %q", keys(objects), err, c.want)
			}
		})
	}
}

func TestValuesThatKubectlAccepts(t *testing.T) {
	merged := readOne(t, "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  labels: &l {a: x, day: 2026-01-02}\nspec:\n  nodeSelector:\n    <<: *l\n    a: z\n")
	if diff := cmp.Diff(map[string]string{"a": "z", "day": "2026-01-02"}, merged.(*corev1.Pod).Spec.NodeSelector, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	float := readOne(t, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"priority": 3.0}}`)
	if got := *float.(*corev1.Pod).Spec.Priority; got != 3 {
		t.Errorf("3.0 is read as %d", got)
	}
}

func TestNamespaces(t *testing.T) {
	text := pod("") + "---\n{apiVersion: v1, kind: Pod, metadata: {name: q}}\n---\n{apiVersion: v1, kind: Node, metadata: {name: b, namespace: shop}}"
	got, err := manifest.Read(manifest.Source{Namespace: "team", Data: []byte(text)}, new(manifest.Report),
		func(object manifest.Object) (string, error) { return manifest.KeyOf(object).String(), nil })
	if diff := cmp.Diff([]string{"Node/a", "Pod/shop/p", "Pod/team/q", "Node/b"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
