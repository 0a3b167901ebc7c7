package workload

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Supply puts a pod's controller in the fork, takes out its pending pods, and
// returns a function that makes one more replica each time that it is called.
func Supply(fork *cluster.Fork, subject Subject) (next func() Pod, err error) {
	s, key := fork.View(), manifest.KeyOf(subject.Object)
	for _, pod := range Members(s, subject.Object) {
		if pod.Node == "" {
			fork.DeletePod(pod.Path)
		}
	}
	e := &expander{fork: fork, s: s, names: map[string]bool{}, replaced: new(corev1.Pod), replicas: new(int32(1))}
	replica, first, err := Of(subject.Object).supply(e.begin(subject))
	if err != nil {
		return nil, err
	}
	i := first - 1
	return func() Pod {
		for {
			i++
			if name := key.Name + "-" + strconv.Itoa(i); s.Pod(key.Namespace+"/"+name) == nil {
				pod := replica(i)
				pod.Name, pod.Source = name, key
				return pod
			}
		}
	}, nil
}
