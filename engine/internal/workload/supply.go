package workload

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Supply puts a pod's controller in the fork, takes out its pending pods, and
// returns a function that makes one more replica each time that it is called.
func Supply(fork *cluster.Fork, subject Subject) (next func() Pod, err error) {
	s, key := fork.View(), manifest.KeyOf(subject.Object)
	if key.Kind == "DaemonSet" {
		return nil, fmt.Errorf("%s has one pod on each node, not a number of replicas", key)
	}
	for _, pod := range Members(s, subject.Object) {
		if pod.Node == "" {
			fork.DeletePod(pod.Path)
		}
	}
	e := &expander{fork: fork, s: s, names: map[string]bool{}, replacing: true, replicas: new(int32(1))}
	var build func(name string, i int) Pod
	first := 0
	switch o := subject.Object.(type) {
	case *corev1.Pod:
		template := o
		if subject.Stored || o.Status.QOSClass != "" {
			template = afresh(o)
		}
		build = func(name string, _ int) Pod { return Pod{Name: name, Template: template, Copy: true} }
	case *appsv1.StatefulSet:
		c := &controller{expander: e, object: o, before: s.Object(key)}
		fork.PutObject(o)
		revision := c.revision(o)
		if o.Spec.Ordinals != nil {
			first = int(o.Spec.Ordinals.Start)
		}
		build = func(_ string, ordinal int) Pod { return c.statefulPod(o, ordinal, revision) }
	default:
		pods, err := e.expand(subject)
		if err != nil {
			return nil, err
		}
		build = func(name string, _ int) Pod { return Pod{Name: name, Template: pods[0].Template} }
	}
	i := first - 1
	return func() Pod {
		for {
			i++
			if name := key.Name + "-" + strconv.Itoa(i); s.Pod(key.Namespace+"/"+name) == nil {
				pod := build(name, i)
				pod.Source = key
				return pod
			}
		}
	}, nil
}
