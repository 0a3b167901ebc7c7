package manifest_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

const (
	secretMetadata = `{name: x, managedFields: [{manager: SECRET}], annotations: {
  kubectl.kubernetes.io/last-applied-configuration: SECRET, kapp.k14s.io/original: SECRET, kubernetes.io/change-cause: SECRET}}`
	secretSpec = `{initContainers: [{name: init, args: [SECRET]}], containers: [{
  name: app, env: [{name: A, value: SECRET}], command: [SECRET], args: [SECRET],
  livenessProbe: {exec: {command: [SECRET]}}, readinessProbe: {httpGet: {httpHeaders: [{name: Authorization, value: SECRET}]}},
  lifecycle: {preStop: {exec: {command: [SECRET]}}}}]}`
)

func TestSecretsAreNotKept(t *testing.T) {
	const template = "{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: SECRET}}, spec: " + secretSpec + "}"
	for _, fields := range []string{
		"apiVersion: v1, kind: Pod, spec: " + secretSpec,
		"apiVersion: v1, kind: Pod, spec: {ephemeralContainers: [{args: [SECRET]}]}, status: {containerStatuses: [{state: {terminated: {message: SECRET}}}]}",
		"apiVersion: v1, kind: Service",
		"apiVersion: v1, kind: ReplicationController, spec: {template: " + template + "}",
		"apiVersion: apps/v1, kind: Deployment, spec: {template: " + template + "}",
		"apiVersion: apps/v1, kind: ReplicaSet, spec: {template: " + template + "}",
		"apiVersion: apps/v1, kind: StatefulSet, spec: {template: " + template + "}",
		"apiVersion: apps/v1, kind: DaemonSet, spec: {template: " + template + "}",
		"apiVersion: batch/v1, kind: Job, spec: {template: " + template + "}",
		"apiVersion: batch.volcano.sh/v1alpha1, kind: Job, spec: {tasks: [{template: " + template + "}]}",
		"apiVersion: batch.volcano.sh/v1alpha1, kind: Job, spec: {driver: {env: [{value: SECRET}], envVars: {A: SECRET}}, arguments: [SECRET]}",
		"apiVersion: batch.volcano.sh/v1alpha1, kind: Job, spec: {template: {spec: {containers: [{name: [wrong], args: [SECRET]}]}}}",
		"apiVersion: batch.volcano.sh/v1alpha1, kind: Job, spec: {plugins: {ssh: [--ssh-private-key=SECRET]}}",
		"apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: " + template + "}}}",
	} {
		if record := manifest.Encode(readOne(t, "{metadata: "+secretMetadata+", "+fields+"}")); bytes.Contains(record.Data, []byte("SECRET")) {
			t.Errorf("%s keeps a secret: %q", record.Key, record.Data)
		}
	}
}

func TestAChangeToWhatIsNotKeptStillShows(t *testing.T) {
	stored := func(spec string) manifest.Record {
		return manifest.Encode(readOne(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {template: {spec: "+spec+"}}}"))
	}
	original, parts := stored(secretSpec), strings.SplitAfter(secretSpec, "SECRET")
	for i := 1; i < len(parts); i++ {
		if changed := strings.Join(parts[:i], "") + "2" + strings.Join(parts[i:], ""); bytes.Equal(stored(changed).Data, original.Data) {
			t.Errorf("this change is lost: %s", changed)
		}
	}
	printed, err := original.JSON()
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(manifest.Encode(readOne(t, string(printed))).Data, original.Data) {
		t.Error("an object changes by being printed and read again")
	}
}
