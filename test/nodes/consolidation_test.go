package nodes

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berthproject/berth/test/internal/plane"
)

var inventory = flag.String("inventory", "", "a JSON List of a cluster, for which consolidation is played on a real control plane")

// live is a control plane that runs the inventory.
type live struct {
	*plane.Cluster
	t       *testing.T
	watched cache.Store // of pods
	// pods is how many there are when all is well, and stuck how many of those are pending.
	pods, stuck int
}

// The yardstick drains the emptiest node, and uncordons it again if that strands a pod. It passes
// over a node with a pod that could never run again, as losing pods would only make room.
func TestConsolidationOnARealControlPlane(t *testing.T) {
	if *inventory == "" {
		t.Skip("give -inventory")
	}
	var freed, named int
	t.Run("emptiest first", func(t *testing.T) {
		c := load(t)
		hopeless := map[string]bool{} // controllers whose new pods fit nowhere to begin with
		for _, pod := range c.list(isUnbound) {
			hopeless[pod.OwnerReferences[0].Name] = true
		}
		for _, node := range c.emptiestFirst() {
			if len(c.list(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node && hopeless[pod.OwnerReferences[0].Name] })) > 0 {
				continue
			}
			if c.drain(node) {
				freed++
			} else {
				c.cordon(node, false)
				c.settle(true)
			}
		}
	})
	t.Run("Berth's order", func(t *testing.T) {
		c := load(t)
		var answer struct{ Remove []string }
		out, _ := c.Berth("consolidate", "--kubeconfig", c.Kubeconfig, "-o", "json")
		if err := json.Unmarshal([]byte(out), &answer); err != nil {
			t.Fatal(err)
		}
		if len(answer.Remove) == 0 {
			t.Fatalf("no node can go: %.2000s", out)
		}
		for _, node := range answer.Remove {
			c.cordon(node, true)
		}
		for i, node := range answer.Remove {
			if !c.drain(node) {
				t.Fatalf("drain %d of %d, of %s, strands a pod: %q", i+1, len(answer.Remove), node, refusals(c.list(isUnbound)))
			}
		}
		named = len(answer.Remove)
	})
	if t.Logf("draining the emptiest first frees %d nodes, and Berth's order %d", freed, named); 10*named < 9*freed {
		t.Error("want at least nine tenths")
	}
}

func isUnbound(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }

func refusals(pods []*corev1.Pod) (texts []string) {
	for _, pod := range pods {
		for _, condition := range pod.Status.Conditions {
			texts = append(texts, pod.Name+": "+condition.Message)
		}
	}
	return texts
}

// load creates the pods where they are, and then controllers to adopt them. A Job would wait
// longer after each eviction, so a ReplicaSet stands in for it.
func load(t *testing.T) *live {
	t.Helper()
	p := must(plane.Start())
	t.Cleanup(func() {
		if err := p.Stop(); err != nil {
			t.Error(err)
		}
	})
	c := &live{Cluster: p.Borrow(t), t: t}
	client := kubernetes.NewForConfigOrDie(must(clientcmd.BuildConfigFromFlags("", c.Kubeconfig)))
	informer := coreinformers.NewPodInformer(client, "", 0, nil)
	go informer.RunWithContext(t.Context())
	c.watched = informer.GetStore()
	var list unstructured.UnstructuredList
	if err := list.UnmarshalJSON(must(os.ReadFile(*inventory))); err != nil {
		t.Fatal(err)
	}
	for _, kinds := range []string{"Namespace", "StorageClass Node PersistentVolume Service", "CSINode PersistentVolumeClaim", "Pod", "ReplicaSet StatefulSet DaemonSet Job", "PodDisruptionBudget"} {
		var group errgroup.Group
		group.SetLimit(8)
		for _, u := range list.Items {
			if slices.Contains(strings.Fields(kinds), u.GetKind()) && u.GetName() != "kube-system" {
				group.Go(func() error { return c.create(&u) })
			}
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
		for _, u := range list.Items {
			if kinds == "Namespace" && u.GetKind() == kinds {
				c.Eventually(func() error {
					return c.Call(http.MethodGet, "/api/v1/namespaces/"+u.GetName()+"/serviceaccounts/default", nil, nil)
				})
			}
			if node, _, _ := unstructured.NestedString(u.Object, "spec", "nodeName"); kinds == "Pod" && u.GetKind() == kinds {
				if c.pods++; node == "" {
					c.stuck++
				}
			}
		}
		c.awaitAll("have started", func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodRunning })
	}
	c.awaitAll("have a controller", func(pod *corev1.Pod) bool { return len(pod.OwnerReferences) > 0 })
	c.Eventually(func() error {
		var claims corev1.PersistentVolumeClaimList
		err := c.Call(http.MethodGet, "/api/v1/persistentvolumeclaims", nil, &claims)
		if slices.ContainsFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool { return claim.Status.Phase != corev1.ClaimBound }) {
			return errors.New("a claim is not bound")
		}
		return err
	})
	c.settle(true)
	return c
}

// awaitAll can take long, so each step towards its end gets the usual time.
func (c *live) awaitAll(what string, so func(*corev1.Pod) bool) {
	for done := 0; done < c.pods; {
		c.Eventually(func() error {
			before := done
			if done = len(c.list(so)); done <= before {
				return fmt.Errorf("only %d of %d pods %s, and there are %d", done, c.pods, what, len(c.watched.ListKeys()))
			}
			return nil
		})
		time.Sleep(100 * time.Millisecond)
	}
}

func (c *live) create(u *unstructured.Unstructured) error {
	u.SetUID("")
	u.SetOwnerReferences(nil)
	spec, _ := u.Object["spec"].(object)
	switch u.GetKind() {
	case "StatefulSet", "DaemonSet": // the pods lack the label of their revision
		spec["updateStrategy"] = object{"type": "OnDelete"}
	case "PersistentVolumeClaim": // one that says it is bound is lost, as its volume lacks its UID
		u.SetAnnotations(nil)
	case "Job":
		u.SetAPIVersion("apps/v1")
		u.SetKind("ReplicaSet")
		u.Object["spec"] = object{"replicas": spec["parallelism"], "selector": spec["selector"], "template": spec["template"]}
		unstructured.RemoveNestedField(u.Object, "spec", "template", "spec", "restartPolicy")
	}
	path := strings.Replace("/apis/"+u.GetAPIVersion(), "/apis/v1", "/api/v1", 1)
	if u.GetNamespace() != "" {
		path += "/namespaces/" + u.GetNamespace()
	}
	return c.Call(http.MethodPost, path+"/"+strings.Replace(strings.ToLower(u.GetKind())+"s", "sss", "sses", 1), u.Object, nil)
}

func (c *live) list(keep func(*corev1.Pod) bool) (pods []*corev1.Pod) {
	for _, item := range c.watched.List() {
		if pod := item.(*corev1.Pod); keep(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// await waits for something to be so of a pod, which is nil once it is gone.
func (c *live) await(pod *corev1.Pod, otherwise string, so func(*corev1.Pod) bool) {
	c.Eventually(func() error {
		item, _, err := c.watched.Get(pod)
		now, _ := item.(*corev1.Pod)
		if now != nil && now.UID != pod.UID {
			now = nil
		}
		if err == nil && !so(now) {
			err = fmt.Errorf("%s %s", pod.Name, otherwise)
		}
		return err
	})
}

func (c *live) emptiestFirst() (nodes []string) {
	requested := map[string]int64{}
	for _, pod := range c.list(func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }) {
		if requested[pod.Spec.NodeName] == 0 {
			nodes = append(nodes, pod.Spec.NodeName)
		}
		requested[pod.Spec.NodeName] += pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
	}
	slices.SortFunc(nodes, func(a, b string) int { return cmp.Or(cmp.Compare(requested[a], requested[b]), cmp.Compare(a, b)) })
	return nodes
}

func (c *live) cordon(node string, closed bool) {
	c.Eventually(func() error {
		var now corev1.Node
		err := c.Call(http.MethodPatch, "/api/v1/nodes/"+node, object{"spec": object{"unschedulable": closed}}, &now)
		if err == nil && len(now.Spec.Taints) > 0 != closed {
			return fmt.Errorf("%s has the taints %v", node, now.Spec.Taints)
		}
		return err
	})
}

// backoff is enough for the scheduler to try a pod a second and a third time.
const backoff = 3 * time.Second

// drain evicts as the budgets allow, and reports whether every pod runs again.
func (c *live) drain(node string) bool {
	c.cordon(node, true)
	for {
		pods := c.list(func(pod *corev1.Pod) bool { return pod.Namespace != "kube-system" && pod.Spec.NodeName == node })
		if len(pods) == 0 {
			return true
		}
		for _, pod := range slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !c.evict(pod) }) {
			c.await(pod, "is still there", func(now *corev1.Pod) bool { return now == nil })
		}
		if !c.settle(false) {
			time.Sleep(backoff) // a pod may only have come before one that it had to follow
			if !c.settle(false) {
				return false
			}
		}
	}
}

func (c *live) evict(pod *corev1.Pod) (allowed bool) {
	eviction := policyv1.Eviction{ObjectMeta: pod.ObjectMeta}
	eviction.APIVersion, eviction.Kind = "policy/v1", "Eviction"
	return c.Call(http.MethodPost, "/api/v1/namespaces/"+pod.Namespace+"/pods/"+pod.Name+"/eviction", eviction, nil) == nil
}

// settle waits until every pod is there again, and runs or has been refused by the scheduler.
// It reports whether no more are pending than at first, or, if they must not be, waits for that.
func (c *live) settle(whole bool) (well bool) {
	c.Eventually(func() error {
		all := c.list(func(*corev1.Pod) bool { return true })
		there := len(all)
		pending := slices.DeleteFunc(all, func(pod *corev1.Pod) bool {
			return pod.Status.Phase != corev1.PodPending && pod.DeletionTimestamp == nil
		})
		if slices.ContainsFunc(pending, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" || len(pod.Status.Conditions) == 0 }) {
			return fmt.Errorf("a pod is on its way")
		}
		// A StatefulSet makes no pod while an earlier one is pending.
		if well = len(pending) <= c.stuck; well && there < c.pods || !well && whole {
			return fmt.Errorf("there are %d pods of %d, and %d are pending: %q", there, c.pods, len(pending), refusals(pending))
		}
		return nil
	})
	return well
}
