package manifest_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

func TestTemplateDefaultsAreTheAPIServers(t *testing.T) {
	template := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		template, _ := manifest.Template(readOne(t, string(data)))
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		return printed(t, pod)
	}
	if diff := cmp.Diff(template("testdata/exported.yaml"), template("testdata/typed.yaml")); diff != "" {
		t.Errorf("-exported +typed:\n%s", diff)
	}
}

func printed(t *testing.T, object manifest.Object) string {
	t.Helper()
	data, err := manifest.Encode(object).JSON()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestDefaults(t *testing.T) {
	for fields, want := range map[string]string{
		"v1, kind: Pod, spec: {containers: [{resources: {limits: {cpu: 2, memory: 1Gi}, requests: {cpu: 1}}}]}": `"requests":{"cpu":"1","memory":"1Gi"}`,
		"v1, kind: Pod, spec: {hostNetwork: true, containers: [{ports: [{containerPort: 80}]}]}":                `"hostPort":80,"containerPort":80,"protocol":"TCP"`,
		"v1, kind: Node, status: {capacity: {cpu: 4}}":                                                          `"allocatable":{"cpu":"4"}`,
		"v1, kind: Namespace": `"kubernetes.io/metadata.name":"x"`,
		"v1, kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: 2}}]}":        `"default":{"cpu":"2"},"defaultRequest":{"cpu":"2"}`,
		"v1, kind: ReplicationController, spec: {template: {metadata: {labels: {a: b}}}}": `"replicas":1,"selector":{"a":"b"}`,
		"batch/v1, kind: Job":                       `"parallelism":1,"completions":1`,
		"storage.k8s.io/v1, kind: StorageClass":     `"volumeBindingMode":"Immediate"`,
		"scheduling.k8s.io/v1, kind: PriorityClass": `"preemptionPolicy":"PreemptLowerPriority"`,
	} {
		if got := printed(t, readOne(t, "{metadata: {name: x}, apiVersion: "+fields+"}")); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}
