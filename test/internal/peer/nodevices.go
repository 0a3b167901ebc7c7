//go:build kube1.34 || kube1.35 || kube1.36

package peer

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// The older versions are not asked about devices.

func (*Peer) watchDevices(*fake.Clientset)                                        {}
func (*Peer) deviceInformerOf(string) cache.SharedIndexInformer                   { return nil }
func (*Peer) withClaims(pod *corev1.Pod) (*corev1.Pod, error)                     { return pod, nil }
func (*Peer) freeIdleClaim(framework.Framework, fwk.CycleState, *corev1.Pod) bool { return false }
func (*Peer) allocate(*corev1.Pod, string) error                                  { return nil }
func (*Peer) release(*corev1.Pod) error                                           { return nil }
