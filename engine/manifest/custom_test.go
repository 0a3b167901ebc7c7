package manifest_test

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berthproject/berth/engine/manifest"
)

const volcanoJob = "{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: x}, spec: %s}"

func TestAKindIsKnownByItsGroupToo(t *testing.T) {
	for text, want := range map[string]manifest.Kind{
		"job": "Job", "jobs.batch": "Job", "vcjob": "Job.batch.volcano.sh", "jobs.batch.volcano.sh": "Job.batch.volcano.sh", "Job.batch.volcano.sh": "Job.batch.volcano.sh",
	} {
		if got, err := manifest.ParseKind(text); got != want {
			t.Errorf("%s is %q (%v), want %s", text, got, err, want)
		}
	}
	for _, c := range []struct{ apiVersion, kind, key, brief string }{
		{"batch/v1", "Job", "Job/a/b", "Job/a/b"},
		{"", "ReplicaSet", "ReplicaSet/a/b", "ReplicaSet/a/b"},
		{"rbac.authorization.k8s.io/v1", "Role", "Role/a/b", "Role/a/b"},
		{"batch.volcano.sh/v1alpha1", "Job", "Job.batch.volcano.sh/a/b", "Job.batch.volcano.sh/a/b"},
		{"example.com/v1", "Widget", "Widget.example.com/a/b", "Widget/a/b"},
	} {
		key := manifest.Key{Kind: manifest.KindFor(c.apiVersion, c.kind), Namespace: "a", Name: "b"}
		if key.String() != c.key || key.Brief() != c.brief || manifest.ParseKey(c.key) != key {
			t.Errorf("%s %s is %s, or briefly %s", c.apiVersion, c.kind, key, key.Brief())
		}
	}
}

func TestACustomObjectIsKeptAsJSON(t *testing.T) {
	record := manifest.Encode(readOne(t, fmt.Sprintf(volcanoJob, "{queue: q, minAvailable: 9007199254740993, nodeSelector: {env: prod}}")))
	const want = `{"apiVersion":"batch.volcano.sh/v1alpha1","kind":"Job","metadata":{"name":"x","namespace":"default"},` +
		`"spec":{"minAvailable":9007199254740993,"nodeSelector":{"env":"prod"},"queue":"q"}}`
	if printed, err := record.JSON(); string(printed) != want || record.Key.String() != "Job.batch.volcano.sh/default/x" {
		t.Errorf("%s is %s (%v)", record.Key, printed, err)
	}
	if again := manifest.Encode(readOne(t, want)); !bytes.Equal(again.Data, record.Data) {
		t.Errorf("printed and read again, it is %s", again.Data)
	}
}

// An operator copies its template into a ReplicaSet, and the two must be seen to be the same.
func TestACustomTemplateHasTheDigestOfATypedOne(t *testing.T) {
	const template = "{template: {spec: " + secretSpec + "}}"
	typed, _ := manifest.Template(readOne(t, "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: x}, spec: "+template+"}"))
	custom := readOne(t, fmt.Sprintf(volcanoJob, template)).(*manifest.Custom)
	spec, err := manifest.Convert[appsv1.ReplicaSetSpec](custom.Object["spec"])
	if err != nil || len(typed.Annotations) != 1 || !maps.Equal(spec.Template.Annotations, typed.Annotations) {
		t.Errorf("got %v (%v), want %v", spec.Template.Annotations, err, typed.Annotations)
	}
}

func TestAChangeToACustomObjectsSecretStillShows(t *testing.T) {
	stored := func(argument string) []byte {
		return manifest.Encode(readOne(t, fmt.Sprintf(volcanoJob, "{arguments: ["+argument+"]}"))).Data
	}
	if bytes.Equal(stored("a"), stored("b")) {
		t.Error("the change is lost")
	}
}

func TestACustomObjectsMetadataIsChecked(t *testing.T) {
	_, err := manifest.Read(manifest.Source{Data: []byte("{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: x, labels: {v: 1.20}}}")},
		new(manifest.Report), func(o manifest.Object) (manifest.Object, error) { return o, nil })
	if err == nil || !strings.Contains(err.Error(), "metadata.labels.v: found 1.2, but this must be a string") {
		t.Errorf("got %v", err)
	}
}

func TestTheMirrorKeepsACustomObjectsConditions(t *testing.T) {
	mirrored := func(time string) string {
		return string(manifest.Mirror(readOne(t, "{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: x, annotations: {lease: "+time+"}}, "+
			"status: {seen: "+time+", conditions: [{type: Ready, lastTransitionTime: "+time+"}]}}")).Data)
	}
	if a, b := mirrored("early"), mirrored("late"); a != b || !strings.Contains(a, `"conditions":[{"type":"Ready"}]`) {
		t.Errorf("got %s and %s", a, b)
	}
}
