package workload

import (
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

var replicaSetKind = kind{Traits{Scales: true}, func(o manifest.Object) Controller { return replicaSet{templated{o}} }}

// replicaSet is a ReplicaSet or a ReplicationController.
type replicaSet struct{ templated }

func (replicaSet) ReplacesPending() bool { return false }

// lacking counts the bare pods that the set would adopt as its own.
func (set replicaSet) lacking(e *expansion) ([]Pod, error) {
	owner, selector := refTo(set.object), cluster.SelectorOf(manifest.Selector(set.object))
	m := e.members(func(pod *cluster.Shape) bool {
		return (pod.Controller == owner || pod.Controller == cluster.ControllerRef{}) && selector.Matches(pod.Labels)
	})
	return e.fill(e.wanted(*set.Replicas()), m, e.changed(), set.Sample())
}
