package live

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/berthproject/berth/test/controllers/internal/scenario"
)

// pace is how long pods take to start and to stop.
type pace struct{ start, stop time.Duration }

var paces = []pace{{0, 300 * time.Millisecond}, {time.Second, 0}, {0, 1200 * time.Millisecond}}

// kubelets do for a site's nodes what real ones do, as far as controllers can see.
//
// They report no volume as in use. That spares the six minutes for which a dead node
// would keep a volume that no pod wants, and changes nothing else.
type kubelets struct {
	client kubernetes.Interface
	pace   pace
	// sick says that the pods which start now are never ready.
	sick bool
	// off has the nodes that have failed or gone, which the cache may not show yet.
	off      map[string]bool
	admitted map[types.UID]bool
	// begun is when each pod was first seen to need starting or stopping.
	begun map[chore]time.Time
}

type chore struct {
	pod      types.UID
	stopping bool
}

// tend takes each pod and attachment a step on, and reports whether any had one to take.
func (k *kubelets) tend(ctx context.Context, c *Cluster) (busy bool, err error) {
	for _, attachment := range c.Attachments {
		if attachment.Status.Attached {
			continue
		}
		busy, attachment = true, attachment.DeepCopy()
		attachment.Status.Attached = true
		if _, err := k.client.StorageV1().VolumeAttachments().UpdateStatus(ctx, attachment, metav1.UpdateOptions{}); !stale(err) {
			return true, err
		}
	}
	for _, pod := range c.Pods {
		node := Named(c.Nodes, pod.Spec.NodeName)
		if node == nil || k.off[node.Name] {
			continue
		}
		did, err := k.tendPod(ctx, c, node, pod)
		if !stale(err) {
			return true, err
		}
		busy = busy || did
	}
	return busy, nil
}

// stale reports whether a write worked, or failed only since the cache was behind.
func stale(err error) bool {
	return err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

func (k *kubelets) tendPod(ctx context.Context, c *Cluster, node *corev1.Node, pod *corev1.Pod) (busy bool, err error) {
	switch {
	case pod.DeletionTimestamp != nil && !isFinished(pod):
		if !k.due(chore{pod.UID, true}, k.pace.stop) {
			return true, nil
		}
		return true, k.report(ctx, exited(pod, scenario.SIGTERM, time.Now()))
	case pod.DeletionTimestamp != nil && *pod.DeletionGracePeriodSeconds > 0:
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
		return true, k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, now)
	case pod.Status.Phase != corev1.PodPending:
		return false, nil
	}
	if reason := k.admit(c, node, pod); reason != "" {
		pod = pod.DeepCopy()
		pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, reason
		return true, k.report(ctx, pod)
	}
	if !mountable(c, node, pod) {
		if pod.Status.StartTime != nil {
			return false, nil
		}
		waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
		return true, k.report(ctx, withState(pod, corev1.PodPending, waiting, false))
	}
	if !k.due(chore{pod.UID, false}, k.pace.start) {
		return true, nil
	}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	return true, k.report(ctx, withState(pod, corev1.PodRunning, running, !k.sick))
}

func (k *kubelets) due(c chore, delay time.Duration) bool {
	if k.begun[c].IsZero() {
		k.begun[c] = time.Now()
	}
	return time.Since(k.begun[c]) >= delay
}

func (k *kubelets) report(ctx context.Context, pod *corev1.Pod) error {
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// admit returns the reason for which a kubelet refuses a pod, if it does.
func (k *kubelets) admit(c *Cluster, node *corev1.Node, pod *corev1.Pod) (reason string) {
	if k.admitted[pod.UID] {
		return ""
	}
	if pod.Spec.OS != nil && pod.Spec.OS.Name != corev1.Linux {
		return "PodOSNotSupported"
	}
	for name, wanted := range pod.Spec.Containers[0].Resources.Requests {
		room, listed := node.Status.Allocatable[name]
		free := room.Value()
		for _, other := range c.Pods {
			if other.Spec.NodeName == node.Name && k.admitted[other.UID] && !isFinished(other) {
				taken := other.Spec.Containers[0].Resources.Requests[name]
				free -= taken.Value()
			}
		}
		if listed && wanted.Value() > free {
			return "OutOf" + string(name)
		}
	}
	k.admitted[pod.UID] = true
	return ""
}

// volumeOf returns the PersistentVolume that a pod needs, or "".
func volumeOf(c *Cluster, pod *corev1.Pod) string {
	if len(pod.Spec.Volumes) == 0 {
		return ""
	}
	return Named(c.Claims, pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName).Spec.VolumeName
}

// mountable goes by the node's status, which the attach/detach controller writes.
func mountable(c *Cluster, node *corev1.Node, pod *corev1.Pod) bool {
	volume := volumeOf(c, pod)
	return volume == "" || slices.ContainsFunc(node.Status.VolumesAttached, func(v corev1.AttachedVolume) bool {
		return strings.HasSuffix(string(v.Name), "^"+volume)
	})
}

// withState returns a copy of a pod whose container is in a state. It keeps the conditions of others.
func withState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState, ready bool) *corev1.Pod {
	pod = pod.DeepCopy()
	status, container := &pod.Status, pod.Spec.Containers[0]
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.Phase = phase
	status.ContainerStatuses = []corev1.ContainerStatus{{Name: container.Name, Image: container.Image, State: state, Ready: ready}}
	return withReadiness(pod, ready)
}

// withReadiness changes the pod that it is given.
func withReadiness(pod *corev1.Pod, ready bool) *corev1.Pod {
	c := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if ready {
		c.Status = corev1.ConditionTrue
	}
	if old := condition(pod, corev1.PodReady); old == nil {
		pod.Status.Conditions = append(pod.Status.Conditions, c)
	} else if old.Status != c.Status {
		*old = c
	}
	return pod
}

func exited(pod *corev1.Pod, code int32, at time.Time) *corev1.Pod {
	phase := corev1.PodFailed
	if code == 0 {
		phase = corev1.PodSucceeded
	}
	return withState(pod, phase, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.NewTime(at)}}, false)
}
