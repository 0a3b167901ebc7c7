package plane

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// runKubelet does for every node what controllers wait for: a bound pod becomes
// Running and Ready, and one that is being deleted goes.
func (p *Plane) runKubelet(ctx context.Context) {
	for ctx.Err() == nil {
		_ = p.tendPods(ctx) // the API server may be restarting, and a new watch begins with every pod
		time.Sleep(100 * time.Millisecond)
	}
}

func (p *Plane) tendPods(ctx context.Context) error {
	// Without a version, a watch waits for the server's cache to reach etcd's, which it does only when a pod changes.
	events, err := p.open(ctx, http.MethodGet, "/api/v1/pods?watch=true&resourceVersion=0&fieldSelector=spec.nodeName!=", nil)
	if err != nil {
		return err
	}
	defer events.Close()
	for decoder := json.NewDecoder(events); ; {
		var event struct {
			Type   string
			Object corev1.Pod
		}
		if err := decoder.Decode(&event); err != nil {
			return err
		}
		if event.Type != "ADDED" && event.Type != "MODIFIED" {
			continue
		}
		// A pod that has changed or gone meanwhile has another event on its way.
		err := p.tend(ctx, &event.Object)
		if r, ok := errors.AsType[*refusal](err); err != nil && (!ok || r.code != http.StatusConflict && r.code != http.StatusNotFound) {
			return err
		}
	}
}

func (p *Plane) tend(ctx context.Context, pod *corev1.Pod) error {
	path := "/api/v1/namespaces/" + pod.Namespace + "/pods/" + pod.Name
	if pod.DeletionTimestamp != nil {
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
		return p.call(ctx, http.MethodDelete, path, now, nil)
	}
	if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	for _, kind := range []corev1.PodConditionType{corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	return p.call(ctx, http.MethodPut, path+"/status", pod, nil)
}
