package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

const (
	patchers     = 32
	mirrorRounds = 15 // of loadTime
)

// upstream is a real API server, and the pods that it has.
type upstream struct {
	core    corev1client.CoreV1Interface
	pods    []*corev1.Pod
	changes atomic.Int64
}

func (b *bench) mirror(ctx context.Context) (err error) {
	sc, err := b.scenario(anySynthetic, b.nodes/2)
	if err != nil {
		return err
	}
	p, err := plane.StartBare(plane.Options{
		APIServer:   []string{"--disable-admission-plugins=ServiceAccount", "--enable-priority-and-fairness=false"},
		Controllers: []string{"--controllers=namespace-controller"}, // the others would take the API server's processor
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Stop()) }()
	u, err := newUpstream(ctx, p.Kubeconfig, sc.Inventory)
	if err != nil {
		return err
	}
	b.heading(fmt.Sprintf("A mirror of a real API server with %s pods, whose labels 32 callers change as fast as it lets them", short(float64(len(u.pods)))))
	s, err := b.serve(ctx, "--kubeconfig", p.Kubeconfig)
	if err != nil {
		return err
	}
	defer s.close()

	var changes series
	var lags []float64
	var done atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer done.Store(true)
		for range mirrorRounds {
			if err := changes.add(load(ctx, patchers, u.changeAny)); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		for ; !done.Load(); time.Sleep(50 * time.Millisecond) {
			lag, err := u.lag(ctx, s)
			if err != nil {
				return err
			}
			lags = append(lags, lag)
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	middle := quantile(lags, 0.5)
	b.atMost("the longest lag", lags[len(lags)-1]*1e3, 1000, " ms", fmt.Sprintf("median %s ms of %d; changes %v", short(middle*1e3), len(lags), &changes))
	return nil
}

func newUpstream(ctx context.Context, kubeconfig string, inventory []manifest.Object) (*upstream, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	u := &upstream{}
	if u.core, err = corev1client.NewForConfig(config); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(patchers)
	for _, object := range inventory {
		switch o := object.(type) {
		case *corev1.Node:
			group.Go(func() error { _, err := u.core.Nodes().Create(ctx, o, metav1.CreateOptions{}); return err })
		case *corev1.Pod:
			u.pods = append(u.pods, o)
			group.Go(func() error { _, err := u.core.Pods(o.Namespace).Create(ctx, o, metav1.CreateOptions{}); return err })
		}
	}
	return u, group.Wait()
}

// change gives a pod a new label, and returns its value.
func (u *upstream) change(ctx context.Context, pod *corev1.Pod) (string, error) {
	value := fmt.Sprintf(`"change-%d"`, u.changes.Add(1))
	patch := []byte(`{"metadata":{"labels":{"change":` + value + `}}}`)
	_, err := u.core.Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return value, err
}

// changeAny leaves the first pod to lag.
func (u *upstream) changeAny(ctx context.Context, _ int) error {
	others := u.pods[1:]
	_, err := u.change(ctx, others[int(u.changes.Add(1))*nodeStride%len(others)])
	return err
}

// lag returns the seconds from the API server's accepting a change until the mirror shows it.
func (u *upstream) lag(ctx context.Context, s *server) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	pod := u.pods[0]
	value, err := u.change(ctx, pod)
	if err != nil {
		return 0, err
	}
	request := &berthv1.GetRequest{Ref: &berthv1.ObjectRef{Kind: string(manifest.Pod), Namespace: pod.Namespace, Name: pod.Name}}
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		response, err := berthv1.NewInventoryServiceClient(s.conn).Get(ctx, request)
		if code := status.Code(err); err != nil && code != codes.NotFound && code != codes.Unavailable {
			return 0, err
		}
		if strings.Contains(response.GetObject().GetJson(), value) {
			return time.Since(start).Seconds(), nil
		}
	}
}
