//go:build kube1.34

package peer

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

type (
	nodeScores      = framework.NodePluginScores
	preFilterResult = framework.PreFilterResult
)

// newInformers tells of volumes and claims at once, as VolumeBinding keeps its own copies.
func newInformers(client kubernetes.Interface) informers.SharedInformerFactory {
	factory := informers.NewSharedInformerFactory(client, 0)
	factory.InformerFor(&corev1.PersistentVolume{}, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
		return &promptInformer{SharedIndexInformer: coreinformers.NewPersistentVolumeInformer(client, 0, cache.Indexers{})}
	})
	factory.InformerFor(&corev1.PersistentVolumeClaim{}, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
		return &promptInformer{SharedIndexInformer: coreinformers.NewPersistentVolumeClaimInformer(client, "", 0, cache.Indexers{})}
	})
	return factory
}
