package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	fixNumber   = regexp.MustCompile(`(?m)^  \d\. `)
	commandLine = regexp.MustCompile(`(?m)^     ((kubectl|printf) .*)$`)
)

// printed returns the commands that Berth prints for the first fix that begins with some words.
func (s story) printed(beginning string, args ...string) (script string) {
	s.t.Helper()
	out, _ := s.Berth(slices.Concat([]string{"explain", "--kubeconfig", s.Kubeconfig, "-n", s.Namespace, "-o", "wide"}, args)...)
	for _, fix := range fixNumber.Split(out, -1)[1:] {
		if strings.HasPrefix(fix, beginning) {
			for _, line := range commandLine.FindAllStringSubmatch(fix, -1) {
				script += line[1] + "\n"
			}
			break
		}
	}
	if script == "" {
		s.t.Fatalf("no fix with a command begins with %q:\n%s", beginning, out)
	}
	s.t.Log(script)
	return script
}

// has waits for so many running and unschedulable pods, and no others. Meanwhile it stands in for a provisioner.
func (s story) has(running, pending int) {
	s.t.Helper()
	s.Eventually(func() error {
		s.provision()
		var got [3]int
		for _, pod := range s.Pods() {
			switch {
			case pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil:
				got[0]++
			case pod.Spec.NodeName == "" && len(pod.Status.Conditions) > 0:
				got[1]++
			default:
				got[2]++
			}
		}
		if got != [3]int{running, pending} {
			return fmt.Errorf("running, pending and other pods: %v, want %d and %d", got, running, pending)
		}
		return nil
	})
}

func (s story) provision() {
	var claims corev1.PersistentVolumeClaimList
	_ = s.Call(http.MethodGet, "/api/v1/namespaces/"+s.Namespace+"/persistentvolumeclaims", nil, &claims) // it is called again
	for _, claim := range claims.Items {
		if claim.Annotations["volume.kubernetes.io/storage-provisioner"] != "" && claim.Spec.VolumeName == "" {
			_ = s.Call(http.MethodPost, "/api/v1/persistentvolumes", corev1.PersistentVolume{ // it may be there already
				ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID), Labels: map[string]string{"story": "commands"}},
				Spec: corev1.PersistentVolumeSpec{
					Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: *claim.Spec.StorageClassName,
					ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
					PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}},
				},
			}, nil)
		}
	}
}

func TestPrintedCommandsGetThePodBound(t *testing.T) {
	const (
		apart    = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}},"
		mounts   = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],"
		class    = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/disk}\n---\n"
		claim    = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, %s}}\n---\n"
		volume   = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv, labels: {story: commands}}, spec: {storageClassName: fast, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}, %s}}\n---\n"
		barePod  = "{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {%s containers: [{name: app, image: app, resources: {requests: {cpu: %d}}}]}}\n---\n"
		applyOut = " | kubectl apply -f -"
	)
	as := func(kind, manifest string) string {
		if kind == "DaemonSet" {
			manifest = strings.Replace(manifest, "replicas: 1,", "", 1)
		}
		return strings.Replace(manifest, "Deployment", kind, 1)
	}
	// crowd fills n1 with pods that n2 has room for, and leaves a daemon's pod waiting there.
	crowd := func(s story) {
		s.Apply(strings.NewReplacer("web", "shop", "cpu: 1", "cpu: 2").Replace(web(2, "")))
		s.has(2, 0)
		s.WithoutScheduler(func() {
			s.addNodes("n2")
			s.Apply(as("DaemonSet", web(1, "")))
		})
		s.has(3, 1)
	}
	applying := func(manifests string, running int) func(story) {
		return func(s story) { s.Apply(manifests); s.has(running, 1) }
	}
	for name, c := range map[string]struct {
		arrange func(story) // there is a node n1
		fix     string
		then    string // what a user does with a manifest that the command prints
		running int
		retried bool // the fix says that the pod waits for the scheduler's periodic retry
	}{
		"patch a Deployment":  {arrange: applying(strings.Replace(web(1, ""), "cpu: 1", "cpu: 500", 1), 0), fix: "did you mean 500m", running: 1},
		"patch a StatefulSet": {arrange: applying(as("StatefulSet", web(1, "nodeSelector: {kubernetes.io/os: Linux},")), 0), fix: "did you mean linux", running: 1},
		"patch a Pod":         {arrange: applying(fmt.Sprintf(barePod, "web", "", 5), 0), fix: "lower", then: " | kubectl replace --force -f -", running: 1},
		"patch a strategy": {fix: "set maxSurge 0", running: 1, arrange: func(s story) {
			s.Apply(web(1, apart))
			s.has(1, 0)
			s.Kubectl("rollout", "restart", "deployment/web")
			s.has(1, 1)
		}},
		"drop an anti-affinity":           {arrange: applying(web(2, apart), 1), fix: "make the anti-affinity", running: 2, retried: true},
		"drop one that is rolled by hand": {arrange: applying(as("StatefulSet", web(2, apart)), 1), fix: "make the anti-affinity", running: 2, retried: true},
		"label a node":                    {arrange: applying(web(1, "nodeSelector: {ingress: ready},"), 0), fix: "label n1", running: 1},
		"uncordon": {fix: "uncordon", running: 1, arrange: func(s story) {
			s.WithoutScheduler(func() { s.Kubectl("cordon", "n1") })
			applying(web(1, ""), 0)(s)
		}},
		"move pods":      {arrange: crowd, fix: "move", running: 4},
		"raise priority": {arrange: crowd, fix: "set priorityClassName", running: 4},
		"evict": {fix: "evict", running: 1, arrange: func(s story) {
			port := strings.NewReplacer("image:", "ports: [{containerPort: 80, hostPort: 80}], image:")
			s.Apply(port.Replace(fmt.Sprintf(barePod, "squatter", "nodeName: n1,", 1)))
			s.has(1, 0)
			applying(port.Replace(web(1, "")), 1)(s)
		}},
		"replace a claim": {arrange: applying(class+fmt.Sprintf(claim, "fsat", "")+web(1, mounts), 0), fix: "did you mean fast", running: 1},
		"create a class":  {arrange: applying(class+fmt.Sprintf(claim, "fsat", "")+web(1, mounts), 0), fix: "create a storage class", running: 1},
		"create a claim": {fix: "create a claim", running: 1, arrange: func(s story) {
			s.Kubectl("apply", "-n", "default", "-f", s.File("---\n"+class+fmt.Sprintf(claim, "fast", "")))
			s.t.Cleanup(func() { s.Kubectl("delete", "-n", "default", "pvc/data", "--wait=false") })
			applying(web(1, mounts), 0)(s)
		}},
		"rebind a volume": {fix: "reserve released", running: 1, arrange: func(s story) {
			s.Apply(class + fmt.Sprintf(volume, "claimRef: {namespace: "+s.Namespace+", name: data, uid: earlier}"))
			s.Kubectl("wait", "pv/pv", "--for=jsonpath={.status.phase}=Released")
			applying(fmt.Sprintf(claim, "fast", "volumeName: pv")+web(1, mounts), 0)(s)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			t.Cleanup(s.forgetStorage)
			s.WithoutScheduler(func() { s.addNodes("n1") })
			c.arrange(s)
			s.Shell(strings.TrimSpace(s.printed(c.fix, "--pending")) + c.then)
			if c.retried { // a restart stands in for those 5 minutes
				s.Eventually(func() error {
					if slices.ContainsFunc(s.Pods(), func(pod corev1.Pod) bool {
						return pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil
					}) {
						return errors.New("an old pod is left")
					}
					return nil
				})
				s.WithoutScheduler(func() {})
			}
			s.has(c.running, 0)
		})
	}
	for name, c := range map[string]struct{ arrange, fix, then string }{
		"patch a manifest":  {"kubectl taint node n1 team=red:NoSchedule", "tolerate", applyOut},
		"raise a quota":     {"kubectl create quota compute --hard=pods=0", "in quota", ""},
		"label a namespace": {"kubectl label namespace $NAMESPACE pod-security.kubernetes.io/enforce=restricted", "enforce only", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.addNodes("n1")
			s.Shell(strings.ReplaceAll(c.arrange, "$NAMESPACE", s.Namespace))
			file := s.File("---\n" + web(1, ""))
			if s.Shell(strings.TrimSpace(s.printed(c.fix, "-f", file)) + c.then); c.then == "" {
				s.Kubectl("apply", "-f", file)
			}
			s.has(1, 0)
		})
	}
}

// forgetStorage removes what outlasts a namespace. The volumes go once their claims have.
func (s story) forgetStorage() {
	s.Kubectl("delete", "storageclass", "fast", "fsat", "--ignore-not-found")
	s.Kubectl("delete", "pv", "-l", "story=commands", "--wait=false")
}
