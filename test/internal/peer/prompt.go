package peer

import "k8s.io/client-go/tools/cache"

// promptInformer calls its handlers whenever its store is written to.
type promptInformer struct {
	cache.SharedIndexInformer
	handlers []cache.ResourceEventHandler
}

func (i *promptInformer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(handler, cache.HandlerOptions{})
}

func (i *promptInformer) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, options cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	i.handlers = append(i.handlers, handler)
	return i.SharedIndexInformer.AddEventHandlerWithOptions(handler, options)
}

func (i *promptInformer) GetStore() cache.Store {
	return promptStore{i.SharedIndexInformer.GetStore(), i.handlers}
}

type promptStore struct {
	cache.Store
	handlers []cache.ResourceEventHandler
}

func (s promptStore) Update(object any) error {
	// The old one goes first, or the older version that ends a Trial would be ignored.
	if old, exists, _ := s.Get(object); exists {
		if err := s.Delete(old); err != nil {
			return err
		}
	}
	err := s.Store.Update(object)
	for _, handler := range s.handlers {
		handler.OnAdd(object, false)
	}
	return err
}

func (s promptStore) Delete(object any) error {
	err := s.Store.Delete(object)
	for _, handler := range s.handlers {
		handler.OnDelete(object)
	}
	return err
}
