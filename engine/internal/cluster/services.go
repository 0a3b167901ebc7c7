package cluster

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Service is what placement reads of one.
type Service struct {
	Namespace, Name string
	Selector        Selector
}

func (f *Fork) indexService(object *corev1.Service, add bool) {
	if len(object.Spec.Selector) > 0 {
		service := &Service{object.Namespace, object.Name, SelectorOf(&metav1.LabelSelector{MatchLabels: object.Spec.Selector})}
		f.state.services.file(f.owner, service.Namespace, service.Selector, service.Name, service, add)
	}
}

// ServicesSelecting yields the Services that select a pod of this shape.
func (s *Snapshot) ServicesSelecting(pod *Shape) iter.Seq[*Service] {
	return func(yield func(*Service) bool) {
		s.services.each(pod.Namespace, pod.Labels, func(service *Service) bool {
			return service.Namespace != pod.Namespace || !service.Selector.Matches(pod.Labels) || yield(service)
		})
	}
}
