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

// promptInformer calls its handlers whenever its store is written to.
type promptInformer struct {
	cache.SharedIndexInformer
	handlers []cache.ResourceEventHandler
}

func (i *promptInformer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	i.handlers = append(i.handlers, handler)
	return i.SharedIndexInformer.AddEventHandler(handler)
}

func (i *promptInformer) GetStore() cache.Store {
	return promptStore{i.SharedIndexInformer.GetStore(), i.handlers}
}

type promptStore struct {
	cache.Store
	handlers []cache.ResourceEventHandler
}

func (s promptStore) Update(object any) error {
	for _, handler := range s.handlers {
		handler.OnDelete(object) // or the older version that ends a Trial would be ignored
		handler.OnAdd(object, false)
	}
	return s.Store.Update(object)
}

func (s promptStore) Delete(object any) error {
	for _, handler := range s.handlers {
		handler.OnDelete(object)
	}
	return s.Store.Delete(object)
}
