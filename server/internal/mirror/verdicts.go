package mirror

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berthproject/berth/engine/manifest"
)

// Verdict is what the cluster's scheduler made of a pod.
type Verdict struct {
	// Pod is the pod with the verdict given.
	Pod manifest.Record
	// Node is where it was bound. If it is empty, Message says why.
	Node, Message string
}

// waiting holds the pods that have no node, each with the last reason given. It
// follows single events, so it sees a binding that coalescing hides.
type waiting map[types.UID]string

// changed returns the verdict, less its Pod, that a pod's new version brings, or nil.
func (w waiting) changed(pod *corev1.Pod) *Verdict {
	before, waited := w[pod.UID]
	if pod.Spec.NodeName != "" {
		if delete(w, pod.UID); !waited {
			return nil
		}
		return &Verdict{Node: pod.Spec.NodeName}
	}
	var message string
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			message = c.Message
		}
	}
	w[pod.UID] = message
	if message == "" || message == before {
		return nil
	}
	return &Verdict{Message: message}
}
