package plane

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cluster is one test's turn on a plane. Its methods fail that test.
type Cluster struct {
	// Namespace is new, and is the one that Kubectl uses unless told another.
	Namespace string
	// Kubeconfig is the file of an administrator.
	Kubeconfig string

	t     *testing.T
	plane *Plane
}

// Begin gives a test a namespace, in a cluster with no nodes or pods. When the test
// ends, all nodes and the namespace's workloads go; anything else it must remove
// itself. If it has failed, it gets the logs. Tests cannot run in parallel.
func (p *Plane) Begin(t *testing.T) *Cluster {
	t.Helper()
	p.tests++
	c := &Cluster{Namespace: fmt.Sprint("test-", p.tests), Kubeconfig: p.Kubeconfig, t: t, plane: p}
	t.Cleanup(c.end)
	c.must(c.Call(http.MethodPost, "/api/v1/namespaces", corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}}, nil))
	c.Eventually(func() error { // no pod is admitted without it
		return c.Call(http.MethodGet, "/api/v1/namespaces/"+c.Namespace+"/serviceaccounts/default", nil, nil)
	})
	return c
}

// Borrow gives a test a plane that no other will use, and so needs no clearing.
func (p *Plane) Borrow(t *testing.T) *Cluster {
	return &Cluster{Namespace: "default", Kubeconfig: p.Kubeconfig, t: t, plane: p}
}

// end does not wait for the namespace to go, which would take seconds. Deleting it
// first keeps a controller that lags from replacing the pods.
func (c *Cluster) end() {
	if c.t.Failed() {
		state, _ := c.TryKubectl("get", "nodes,pods,events", "-o", "wide")
		c.t.Log("--- the cluster:\n" + state)
		for _, process := range c.plane.processes() {
			c.t.Log(process.tail())
		}
	}
	c.must(c.Call(http.MethodDelete, "/api/v1/namespaces/"+c.Namespace, nil, nil))
	c.Eventually(func() error {
		for _, kind := range []string{
			"apis/batch/v1/*/cronjobs", "apis/batch/v1/*/jobs", "apis/apps/v1/*/deployments", "apis/apps/v1/*/statefulsets",
			"apis/apps/v1/*/daemonsets", "apis/apps/v1/*/replicasets", "api/v1/*/pods", "api/v1/nodes",
		} {
			path := "/" + strings.Replace(kind, "*", "namespaces/"+c.Namespace, 1) + "?gracePeriodSeconds=0&propagationPolicy=Background"
			if err := c.Call(http.MethodDelete, path, nil, nil); err != nil {
				return err
			}
		}
		if left := len(c.Pods()); left > 0 {
			return fmt.Errorf("%d pods are left", left)
		}
		return nil
	})
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Eventually polls until a check passes, and fails with its last error if none does.
func (c *Cluster) Eventually(check func() error) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		for _, process := range []*Process{c.plane.etcd, c.plane.controllers, c.plane.scheduler} {
			if !process.alive() {
				c.t.Fatalf("%s has exited, while: %v", process.command[0], err)
			}
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("after %v: %v", patience, err)
		}
	}
}

// Call sends the API server a request, with body and result as JSON. Either may be
// nil. A PATCH is a strategic merge. Any goroutine can use it.
func (c *Cluster) Call(method, path string, body, result any) error {
	return c.plane.call(context.Background(), method, path, body, result)
}

// CallAs is Call for another user, as with kubectl's --as and --as-group.
func (c *Cluster) CallAs(user string, groups []string, method, path string, body, result any) error {
	as := http.Header{"Impersonate-User": {user}, "Impersonate-Group": groups}
	return c.plane.call(context.WithValue(context.Background(), impersonation{}, as), method, path, body, result)
}

// Pods returns those of the namespace.
func (c *Cluster) Pods() []corev1.Pod {
	c.t.Helper()
	var list corev1.PodList
	c.must(c.Call(http.MethodGet, "/api/v1/namespaces/"+c.Namespace+"/pods", nil, &list))
	return list.Items
}

// TryKubectl returns kubectl's standard output. An error has its standard error.
func (c *Cluster) TryKubectl(args ...string) (string, error) {
	common := []string{"--kubeconfig", c.Kubeconfig, "--cache-dir", c.plane.path("cache"), "--namespace", c.Namespace}
	return output(c.plane.programs["kubectl"], append(common, args...))
}

// Kubectl is TryKubectl for a command that must work.
func (c *Cluster) Kubectl(args ...string) string {
	c.t.Helper()
	out, err := c.TryKubectl(args...)
	c.must(err)
	return out
}

// Shell runs a script that must work, in which kubectl is as in Kubectl.
func (c *Cluster) Shell(script string) {
	c.t.Helper()
	const prelude = `set -e; kubectl() { "$program" --kubeconfig "$config" --cache-dir "$cache" --namespace "$namespace" "$@"; }
program=$1 config=$2 cache=$3 namespace=$4
`
	_, err := output("sh", []string{"-c", prelude + script, "sh", c.plane.programs["kubectl"], c.Kubeconfig, c.plane.path("cache"), c.Namespace})
	c.must(err)
}

// Apply is `kubectl apply` of some YAML.
func (c *Cluster) Apply(manifests string) {
	c.t.Helper()
	c.Kubectl("apply", "-f", c.File("---\n"+manifests)) // some kubectls take a leading brace for JSON
}

// File returns the path of a new file with some text.
func (c *Cluster) File(text string) string {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "file.yaml")
	c.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// AddNode registers a Ready node of 4 CPUs and 16Gi, and keeps it so with no kubelet.
func (c *Cluster) AddNode(name string, labels map[string]string, taints ...corev1.Taint) {
	c.t.Helper()
	size := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110")}
	node := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Spec:       corev1.NodeSpec{Taints: taints},
		Status: corev1.NodeStatus{Capacity: size, Allocatable: size, Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now()},
		}},
	}
	maps.Copy(node.Labels, labels)
	c.must(c.Call(http.MethodPost, "/api/v1/nodes", node, nil))
}

// Token returns one for a service account that exists.
func (c *Cluster) Token(namespace, account string) string {
	c.t.Helper()
	return strings.TrimSpace(c.Kubectl("create", "token", account, "--namespace", namespace))
}

// KubeconfigOf returns a file with which a service account has what RBAC grants it.
func (c *Cluster) KubeconfigOf(namespace, account string) string {
	c.t.Helper()
	path := c.File("")
	c.must(c.plane.writeKubeconfig(path, c.Token(namespace, account)))
	return path
}

// RestartAPIServer kills the API server, and returns when it is ready again at the
// same address. The controllers and the scheduler restart too: their watches would
// come back one by one over a minute, and meanwhile bind new pods to deleted nodes.
func (c *Cluster) RestartAPIServer() {
	c.t.Helper()
	p := c.plane
	for _, process := range []*Process{p.scheduler, p.controllers, p.apiServer} {
		process.Kill()
	}
	c.must(errors.Join(p.startAPIServer(), p.controllers.start(), p.scheduler.start()))
}

// output runs a program to its end.
func output(program string, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr, cmd.SysProcAttr = &stderr, dieWithParent()
	cmd.WaitDelay = time.Second // a shell that is killed may leave a child on its pipes
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %q: %w: %s", filepath.Base(program), args, err, strings.TrimSpace(stderr.String()))
	}
	return string(out), err
}
