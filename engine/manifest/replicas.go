package manifest

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// unstatedReplicas marks a controller whose one replica is only the default.
const unstatedReplicas = "berth/unstated-replicas"

func replicasField(object Object) **int32 {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Replicas
	case *appsv1.ReplicaSet:
		return &o.Spec.Replicas
	case *appsv1.StatefulSet:
		return &o.Spec.Replicas
	case *corev1.ReplicationController:
		return &o.Spec.Replicas
	}
	return nil
}

func defaultReplicas(object Object) {
	if field := replicasField(object); field != nil && *field == nil {
		*field = new(int32(1))
		meta := metav1.ObjectMeta{Annotations: object.GetAnnotations()}
		metav1.SetMetaDataAnnotation(&meta, unstatedReplicas, "")
		object.SetAnnotations(meta.Annotations)
	}
}

// Over returns an object as applying it over a live one, which may be nil, leaves
// it: a controller that leaves its replicas to an autoscaler keeps the live number.
func Over(object, live Object) Object {
	if _, unstated := object.GetAnnotations()[unstatedReplicas]; !unstated {
		return object
	}
	object = object.DeepCopyObject().(Object)
	delete(object.GetAnnotations(), unstatedReplicas)
	if field := replicasField(live); field != nil {
		*replicasField(object) = *field
	}
	return object
}
