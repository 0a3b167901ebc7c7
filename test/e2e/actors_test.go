package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestEightConcurrentChangesGetTheirEightActors(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1", "n2")
	s.Apply(web(1, ""))
	s.rollsOut()
	server := s.mirror()

	// Four change one node and three one Deployment, and controllers answer some of them at once.
	deployment := "/apis/apps/v1/namespaces/" + s.Namespace + "/deployments/web"
	changes := []struct{ manager, path, patch, field string }{
		{"labeller", "/api/v1/nodes/n1", `{"metadata": {"labels": {"a": "1"}}}`, "n1 metadata.labels[a] \"1\""},
		{"other-labeller", "/api/v1/nodes/n1", `{"metadata": {"labels": {"b": "1"}}}`, "n1 metadata.labels[b] \"1\""},
		{"cordoner", "/api/v1/nodes/n1", `{"spec": {"unschedulable": true}}`, "n1 spec.unschedulable true"},
		{"resizer", "/api/v1/nodes/n1/status", `{"status": {"allocatable": {"cpu": "3"}}}`, "n1 status.allocatable[cpu] \"3\""},
		{"third-labeller", "/api/v1/nodes/n2", `{"metadata": {"labels": {"c": "1"}}}`, "n2 metadata.labels[c] \"1\""},
		{"scaler", deployment + "/scale", `{"spec": {"replicas": 2}}`, "web spec.replicas 2"},
		{"releaser", deployment, `{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "web:2"}]}}}}`, "web spec.template.spec.containers[app].image \"web:2\""},
		{"tuner", deployment, `{"spec": {"minReadySeconds": 1}}`, "web spec.minReadySeconds 1"},
	}
	want := map[string]string{}
	var clients sync.WaitGroup
	for _, c := range changes {
		want[c.field] = c.manager
		clients.Go(func() {
			if err := s.Call(http.MethodPatch, c.path+"?fieldManager="+c.manager, json.RawMessage(c.patch), nil); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	var got map[string]string
	awaitActors := func() {
		s.Eventually(func() error {
			history, err := server.History().History(t.Context(), &berthv1.HistoryRequest{PageSize: 1000})
			got = map[string]string{}
			for _, commit := range history.GetCommits() {
				for _, change := range commit.GetChanges() {
					for _, f := range change.GetFields() {
						if field := strings.Join([]string{change.GetRef().GetName(), f.GetPath(), f.GetAfter()}, " "); want[field] != "" {
							got[field] = change.GetActor()
						}
					}
				}
			}
			if err == nil && len(got) < len(want) {
				err = fmt.Errorf("the history has only %v", got)
			}
			return err
		})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("actors (-want +got):\n%s", diff)
		}
	}
	awaitActors()

	// A second write to a scale leaves managedFields as they were.
	s.must(s.Call(http.MethodPatch, deployment+"/scale?fieldManager=scaler", json.RawMessage(`{"spec": {"replicas": 3}}`), nil))
	want["web spec.replicas 3"] = "scaler"
	awaitActors()
}
