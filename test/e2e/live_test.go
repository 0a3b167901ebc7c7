package e2e_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

// What the tests of a running server share.

func (s story) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// mirror starts a server that follows the cluster.
func (s story) mirror() *plane.Server { return s.Serve("--kubeconfig", s.Kubeconfig) }

func (s story) status(server *plane.Server) (status *berthv1.StatusResponse) {
	s.t.Helper()
	s.Eventually(func() (err error) { // the client may have yet to reconnect
		status, err = server.Inventory().Status(s.t.Context(), &berthv1.StatusRequest{})
		return err
	})
	return status
}

// pod returns the manifest of one that asks for some CPU.
func pod(name, cpu string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: %q}}}]}}`, name, cpu)
}

func (s story) createPod(name, cpu string) error {
	var object corev1.Pod
	if err := yaml.Unmarshal([]byte(pod(name, cpu)), &object); err != nil {
		return err
	}
	return s.Call(http.MethodPost, "/api/v1/namespaces/"+s.Namespace+"/pods", object, nil)
}

func (s story) manifest(text string) *berthv1.Manifest {
	return &berthv1.Manifest{Namespace: s.Namespace, Content: &berthv1.Manifest_Text{Text: text}}
}

// reservation asks to hold room for a pod, under its name, for longer than any test.
func (s story) reservation(name, cpu string, nodes ...string) *berthv1.ScheduleRequest {
	return &berthv1.ScheduleRequest{
		Workload: &berthv1.Workload{Manifests: []*berthv1.Manifest{s.manifest(pod(name, cpu))}}, CandidateNodes: nodes,
		Reserve: &berthv1.Reserve{Id: name, Ttl: durationpb.New(24 * time.Hour)},
	}
}

// facts is a line on each node, and on each pod of the namespace, by kind and name.
type facts map[string]string

func (f facts) addNode(n *corev1.Node) { f["Node/"+n.Name] = fmt.Sprint(n.Labels, n.Spec.Taints) }
func (f facts) addPod(p *corev1.Pod)   { f["Pod/"+p.Name] = fmt.Sprint(p.Labels, p.Spec.NodeName) }

func (s story) factsOfCluster() facts {
	s.t.Helper()
	var nodes corev1.NodeList
	s.must(s.Call(http.MethodGet, "/api/v1/nodes", nil, &nodes))
	f := facts{}
	for _, node := range nodes.Items {
		f.addNode(&node)
	}
	for _, pod := range s.Pods() {
		f.addPod(&pod)
	}
	return f
}

// converges waits until a mirror is current, and has the cluster's nodes and pods and no others.
func (s story) converges(server *plane.Server) {
	s.t.Helper()
	s.Eventually(func() error {
		got, want := facts{}, s.factsOfCluster()
		if err := list(s, server, "Node", got.addNode); err != nil {
			return err
		}
		if err := list(s, server, "Pod", got.addPod); err != nil {
			return err
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("the cluster (-) and its mirror (+) differ:\n%s", diff)
		}
		return nil
	})
}

func list[T any](s story, server *plane.Server, kind string, visit func(*T)) error {
	page, err := server.Inventory().List(s.t.Context(), &berthv1.ListRequest{Kind: kind, Namespace: s.Namespace, PageSize: 5000})
	if err != nil {
		return err
	} else if page.GetMirror().GetStale() {
		return fmt.Errorf("the mirror is stale: %s", s.status(server).GetMirror().GetCause())
	}
	for _, stored := range page.GetObjects() {
		object := new(T)
		if err := yaml.Unmarshal([]byte(stored.GetJson()), object); err != nil {
			return err
		}
		visit(object)
	}
	return nil
}

// traffic is callers that go on beside a test's faults.
type traffic struct {
	story
	done    atomic.Int64 // calls that worked
	stopped atomic.Bool
	callers sync.WaitGroup
}

// keepCalling has each caller repeat a call, which says whether it worked, until stop.
func (s story) keepCalling(callers int, call func(caller int) bool) *traffic {
	t := &traffic{story: s}
	for caller := range callers {
		t.callers.Go(func() {
			for !t.stopped.Load() && s.t.Context().Err() == nil {
				if call(caller) {
					t.done.Add(1)
				} else {
					time.Sleep(20 * time.Millisecond) // whatever is down needs the processor to come back
				}
			}
		})
	}
	s.t.Cleanup(t.stop)
	return t
}

// await returns when some more calls have worked.
func (t *traffic) await(calls int64) {
	t.t.Helper()
	goal := t.done.Load() + calls
	t.Eventually(func() error {
		if left := goal - t.done.Load(); left > 0 {
			return fmt.Errorf("%d of %d calls have yet to work", left, calls)
		}
		return nil
	})
}

func (t *traffic) stop() {
	t.stopped.Store(true)
	t.callers.Wait()
}
