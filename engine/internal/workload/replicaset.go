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
	return e.fill(e.wanted(*manifest.Replicas(set.object)), m, e.changed(), set.Sample())
}

func (set replicaSet) start(stage Stage) Loop {
	return &replicaSetLoop{flock: newFlock(stage, manifest.KeyOf(set.object), new(deletionOrder)), object: set.object}
}

type replicaSetLoop struct {
	*flock
	object manifest.Object
	next   *Pod // once it is known
}

func (l *replicaSetLoop) Sync() bool {
	l.resize(int(*manifest.Replicas(l.object)), func(*Member) Pod {
		if l.next == nil {
			pod, known := l.like(l.object)
			if !known {
				pod.Template = Of(l.object).Sample()
			}
			l.next = &pod
		}
		return *l.next
	})
	return false
}

func (l *replicaSetLoop) Update(object manifest.Object, _ bool) (bool, error) {
	if digest(object) != digest(l.object) {
		l.next = &Pod{Template: Of(object).Sample()}
	}
	l.object = object
	l.stage.Put(object)
	return false, nil
}

func (*replicaSetLoop) Withheld() []Pod { return nil }
func (*replicaSetLoop) Finish()         {}
