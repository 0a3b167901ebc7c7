// Package live plays scenarios on a real control plane, many at once. It stands in for
// the kubelets and for a CSI attacher, and for nothing else.
package live

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berthproject/berth/test/controllers/internal/scenario"
	"github.com/berthproject/berth/test/internal/plane"
)

// options shorten waits, and spare work that no scenario needs. They leave the node
// controller's rates and thresholds alone: those are behaviour.
var options = plane.Options{
	APIServer: []string{
		"--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
		"--default-unreachable-toleration-seconds=5", "--enable-priority-and-fairness=false",
		"--max-requests-inflight=0", "--max-mutating-requests-inflight=0", "--event-ttl=1m", "--etcd-compaction-interval=1m",
	},
	Controllers: []string{
		"--controllers=" + strings.Join([]string{
			"deployment-controller", "replicaset-controller", "statefulset-controller", "daemonset-controller", "job-controller",
			"disruption-controller", "resourcequota-controller", "garbage-collector-controller", "pod-garbage-collector-controller",
			"node-lifecycle-controller", "taint-eviction-controller",
			"persistentvolume-binder-controller", "persistentvolume-attach-detach-controller",
		}, ","),
		"--node-monitor-period=2s", "--resource-quota-sync-period=10s", "--pvclaimbinder-sync-period=5s",
		"--concurrent-daemonset-syncs=5",
	},
	// Any pod that goes wakes every pending pod of every scenario. Without a back-off, the
	// scheduler would do little but try those.
	Scheduler: []string{"--feature-gates=SchedulerPopFromBackoffQ=false"},
	SchedulerConfig: `{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
		podInitialBackoffSeconds: 1, podMaxBackoffSeconds: 2}`,
}

// Stage is a control plane for scenarios.
type Stage struct {
	plane   *plane.Plane
	client  kubernetes.Interface
	dynamic dynamic.Interface
	caches  informers.SharedInformerFactory
	indexes []cache.Indexer
	// shared is in every export.
	shared []runtime.Object

	sites, beats atomic.Int64
	stop         func()
}

// Start returns when the controllers and the scheduler are at work.
func Start(ctx context.Context) (*Stage, error) {
	p, err := plane.StartBare(options)
	if err != nil {
		return nil, err
	}
	s := &Stage{plane: p, stop: func() {}}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, p.Check(), s.Stop())
	}
	return s, nil
}

func (s *Stage) start(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", s.plane.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.ContentType, config.WarningHandler = -1, runtime.ContentTypeProtobuf, rest.NoWarnings{}
	if s.client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if s.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	if err := s.share(ctx); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	var pulse sync.WaitGroup
	s.caches = informers.NewSharedInformerFactory(s.client, 0)
	s.stop = func() { cancel(); pulse.Wait(); s.caches.Shutdown() }
	if err := s.watch(ctx); err != nil {
		return err
	}
	if err := s.create(ctx, pulseObjects()...); err != nil {
		return err
	}
	pulse.Go(func() { s.keepPulse(ctx) })
	return s.awaitBeats(ctx)
}

// share makes what belongs to no scenario. The spare node takes no pod. It keeps one zone
// healthy, since the node controller evicts nothing if all are down.
func (s *Stage) share(ctx context.Context) error {
	spare := scenario.Site("spare").Node(&scenario.Node{Name: "node", Zone: "zone"})
	spare.Spec.Taints = []corev1.Taint{{Key: "example.com/spare", Effect: corev1.TaintEffectNoSchedule}}
	s.shared = []runtime.Object{
		spare,
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: scenario.HighPriority}, Value: 100},
		&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: scenario.Driver}, Spec: storagev1.CSIDriverSpec{AttachRequired: new(true)}},
	}
	return s.create(ctx, s.shared...)
}

// Stop ends the control plane.
func (s *Stage) Stop() error {
	s.stop()
	return s.plane.Stop()
}

// untyped returns an object as it is in a manifest, with its kind.
func untyped(object runtime.Object) *unstructured.Unstructured {
	kinds, _, kindErr := scheme.Scheme.ObjectKinds(object)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err := errors.Join(kindErr, err); err != nil {
		panic(err) // all are Kubernetes' own types
	}
	u := &unstructured.Unstructured{Object: content}
	u.SetGroupVersionKind(kinds[0])
	return u
}

// resourceOf returns a client for an object's kind and namespace.
func (s *Stage) resourceOf(u *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
	return s.dynamic.Resource(resource).Namespace(u.GetNamespace())
}

func (s *Stage) create(ctx context.Context, objects ...runtime.Object) error {
	for _, object := range objects {
		u := untyped(object)
		if _, err := s.resourceOf(u).Create(ctx, u, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("create %s %s: %w", u.GetKind(), u.GetName(), err)
		}
	}
	return nil
}
