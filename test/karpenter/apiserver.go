package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// apiServer answers the scheduler's few reads from a trial. controller-runtime's fake
// client encodes each object that it returns, which would count against Karpenter's time.
type apiServer struct {
	client.Client
	trial *trial
}

func (a apiServer) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, node := range a.trial.Nodes {
		if wanted, isNode := into.(*corev1.Node); isNode && node.Name == key.Name {
			*wanted = *node
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (a apiServer) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	list, isPods := into.(*corev1.PodList)
	if !isPods {
		return fmt.Errorf("a trial has no %T", into)
	}
	wanted := new(client.ListOptions).ApplyOptions(options)
	list.Items = nil
	for _, pod := range a.trial.Pods {
		if (wanted.LabelSelector == nil || wanted.LabelSelector.Matches(labels.Set(pod.Labels))) &&
			(wanted.FieldSelector == nil || wanted.FieldSelector.Matches(fields.Set{"spec.nodeName": pod.Spec.NodeName})) {
			list.Items = append(list.Items, *pod)
		}
	}
	return nil
}
