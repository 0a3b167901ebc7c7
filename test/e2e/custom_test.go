package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

const (
	volcanoKind = "Job.batch.volcano.sh"
	volcanoCRD  = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: jobs.batch.volcano.sh}, spec: {
  group: batch.volcano.sh, scope: Namespaced, names: {kind: Job, plural: jobs},
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
)

func volcanoJob(name, queue string) string {
	return fmt.Sprintf(`{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: %s}, spec: {queue: %s,
  tasks: [{template: {spec: {containers: [{name: app, image: "app:1", env: [{name: TOKEN, value: hunter2}]}]}}}]}}`, name, queue)
}

// installVolcano returns once the API server serves the kind, which it does until the test ends.
func (s story) installVolcano() {
	s.t.Helper()
	s.Apply(volcanoCRD)
	s.t.Cleanup(func() { s.Kubectl("delete", "crd", "jobs.batch.volcano.sh", "--ignore-not-found") })
	s.Eventually(func() error { return s.Call(http.MethodGet, "/apis/batch.volcano.sh/v1alpha1/jobs", nil, nil) })
}

// mirrorsQueues waits until a mirror is current, and has just some Volcano Jobs, each as "name in queue".
func (s story) mirrorsQueues(server *plane.Server, want ...string) {
	s.t.Helper()
	s.Eventually(func() error {
		var got []string
		err := list(s, server, volcanoKind, func(job *unstructured.Unstructured) {
			queue, _, _ := unstructured.NestedString(job.Object, "spec", "queue")
			got = append(got, job.GetName()+" in "+queue)
			if text := fmt.Sprint(job.Object); strings.Contains(text, "hunter2") || !strings.Contains(text, "app:1") {
				s.t.Fatalf("the mirror should keep the image and not the secret: %s", text)
			}
		})
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("the mirror has %q, want %q", got, want)
		}
		return err
	})
}

// lacksNothing checks that a mirror is current, and has nothing to say of the kind.
func (s story) lacksNothing(server *plane.Server) {
	s.t.Helper()
	status := s.status(server)
	named := func(unread *berthv1.UnreadKind) bool { return unread.GetKind() == volcanoKind }
	if status.GetVerdict() != berthv1.Verdict_VERDICT_YES || slices.ContainsFunc(status.GetMirror().GetState().GetUnread(), named) {
		s.t.Errorf("the status is %v", status)
	}
}

func TestTheMirrorFollowsACustomResource(t *testing.T) {
	s := newStory(t)
	s.installVolcano()
	s.Apply(volcanoJob("listed", "day"))
	server := s.mirror()
	s.mirrorsQueues(server, "listed in day")
	s.lacksNothing(server)

	s.Apply(volcanoJob("listed", "night"))
	s.Apply(volcanoJob("watched", "day"))
	s.mirrorsQueues(server, "listed in night", "watched in day")
	if objects := s.status(server).GetObjects(); objects[volcanoKind] != 2 || objects["Job"] != 0 {
		t.Errorf("the inventory has %v", objects)
	}
	s.Kubectl("delete", "jobs.batch.volcano.sh", "listed")
	s.mirrorsQueues(server, "watched in day")
	s.Kubectl("delete", "crd", "jobs.batch.volcano.sh")
	s.mirrorsQueues(server)
}

func TestTheMirrorDoesWithoutACustomResourceUntilItIsInstalled(t *testing.T) {
	s := newStory(t)
	server := s.mirror()
	s.mirrorsQueues(server)
	s.lacksNothing(server)

	s.installVolcano()
	s.Apply(volcanoJob("late", "day"))
	s.mirrorsQueues(server, "late in day")
}
