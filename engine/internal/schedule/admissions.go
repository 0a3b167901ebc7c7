package schedule

import (
	"sync"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/workload"
)

// Admissions lets batches admit a template once between them, if their clusters differ only
// in pods and in the state of nodes. The zero value is ready to use, from any number of goroutines.
type Admissions struct{ byTemplate sync.Map }

// admission is the part of a recipe that is slow to make, and that owes nothing to its batch.
type admission struct {
	admit.Result
	trusted bool // admission was skipped
	shape   *cluster.Shape
}

// of returns that of a pod or of a sibling, or nil.
func (a *Admissions) of(pod *workload.Pod) *admission {
	if a == nil || pod.Remembered() == nil {
		return nil
	}
	known, _ := a.byTemplate.Load(pod.Remembered())
	admitted, _ := known.(*admission)
	return admitted
}

func (a *Admissions) keep(pod *workload.Pod, admitted admission) {
	if a != nil && pod.Remembered() != nil {
		workload.ForSharing(admitted.Pod)
		a.byTemplate.LoadOrStore(pod.Remembered(), new(admitted))
	}
}
