package peer

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// Verdict is what one scheduling cycle made of a pod.
type Verdict struct {
	// NoProfile and Gated each mean that there was no cycle.
	NoProfile, Gated bool
	// Nominated is the pod's nominated node if that fits. The scheduler then looks
	// at no other, and the rest of the verdict is empty.
	Nominated string

	// Feasible has the weighted scores of the nodes that fit, even if only one does.
	Feasible map[string]Scores
	// Rejected has the first objection to each of the others.
	Rejected map[string]Rejection

	// Message and Preemption are set if no node fits. Message has no PostFilter suffix.
	Message    string
	Preemption Preemption

	// Errors has the error on each node that has one, if the cycle has ended at one of them.
	Errors []string
	// Retried says that a first cycle took back a claim's devices, and this is the second.
	Retried bool
}

// Scores are one node's.
type Scores struct {
	Total    int64
	ByPlugin map[string]int64
}

// Rejection is one plugin's objection to a node.
type Rejection struct {
	Plugin  string
	Reasons []string
}

// Top returns the highest total of any node.
func (v *Verdict) Top() (top int64) {
	for _, node := range v.Feasible {
		top = max(top, node.Total)
	}
	return top
}

// Judge adds a pending pod to the cluster and runs a scheduling cycle for it. The
// pod stays pending and nothing is evicted, but nominations are withdrawn as the
// scheduler would withdraw them.
func (p *Peer) Judge(pod *corev1.Pod) (*Verdict, error) {
	pod, profile, err := p.enqueue(pod)
	switch {
	case err != nil:
		return nil, err
	case profile == nil:
		return &Verdict{NoProfile: true}, nil
	case p.gated(profile, pod):
		return &Verdict{Gated: true}, nil
	}
	if err := p.Refresh(); err != nil {
		return nil, err
	}
	state, w := framework.NewCycleState(), &witness{Framework: profile, filtered: map[string]*fwk.Status{}}
	result, err := p.schedulePod(w, state, pod)

	var unfit *framework.FitError
	switch {
	case errors.Is(err, scheduler.ErrNoNodesAvailable):
		return &Verdict{Message: err.Error()}, p.withdrawNomination(pod)
	case errors.As(err, &unfit) && p.freeIdleClaim(profile, state, pod):
		v, err := p.Judge(pod)
		if err == nil {
			v.Retried = true
		}
		return v, err
	case errors.As(err, &unfit):
		v := &Verdict{Message: unfit.Error(), Rejected: w.rejections(pod, p.nodes())}
		v.Preemption, err = p.preempt(profile, state, pod, unfit)
		return v, err
	case err != nil:
		v := new(Verdict)
		for _, node := range p.nodes() {
			if status := profile.RunFilterPluginsWithNominatedPods(p.ctx, state, pod, node); status.Code() == fwk.Error && status.Plugin() == names.DynamicResources {
				v.Errors = append(v.Errors, status.Message())
			}
		}
		if v.Errors == nil {
			return nil, fmt.Errorf("schedule %s: %w", pod.Name, err)
		}
		return v, p.withdrawNomination(pod)
	case result.SuggestedHost == pod.Status.NominatedNodeName:
		return &Verdict{Nominated: result.SuggestedHost}, nil
	case w.scores == nil:
		if err := p.scoreAlone(w, state, pod, result.SuggestedHost); err != nil {
			return nil, err
		}
	}
	v := &Verdict{Feasible: make(map[string]Scores, len(w.scores)), Rejected: w.rejections(pod, p.nodes())}
	for _, node := range w.scores {
		scores := Scores{node.TotalScore, make(map[string]int64, len(node.Scores))}
		for _, plugin := range node.Scores {
			scores.ByPlugin[plugin.Name] = plugin.Score
		}
		v.Feasible[node.Name] = scores
	}
	return v, nil
}

// enqueue returns the pod as it is stored, and its profile if it has one.
func (p *Peer) enqueue(pod *corev1.Pod) (*corev1.Pod, framework.Framework, error) {
	pod, err := p.withClaims(pod)
	if err == nil {
		err = p.Put(pod)
	}
	if err != nil {
		return nil, nil, err
	}
	stored := p.pod(keyOf(pod))
	if stored == nil || stored.Spec.NodeName != "" {
		return nil, nil, fmt.Errorf("pod %s is not pending", pod.Name)
	}
	return stored, p.scheduler.Profiles[stored.Spec.SchedulerName], nil
}

func (p *Peer) pod(key string) *corev1.Pod { return as[*corev1.Pod](p.objects[key]) }

func (p *Peer) nodes() []fwk.NodeInfo {
	nodes, _ := p.snapshot.List() // a snapshot's never fails
	return nodes
}

func (p *Peer) gated(profile framework.Framework, pod *corev1.Pod) bool {
	for _, plugin := range profile.PreEnqueuePlugins() {
		// What keeps a pod's claims from the queue is said again, and in words, by PreFilter.
		if plugin.Name() != names.DynamicResources && !plugin.PreEnqueue(p.ctx, pod).IsSuccess() {
			return true
		}
	}
	return false
}

// scoreAlone scores the only node that fits, which the scheduler does not trouble to.
func (p *Peer) scoreAlone(w *witness, state fwk.CycleState, pod *corev1.Pod, name string) error {
	node, err := p.snapshot.Get(name)
	if err != nil {
		return err
	}
	nodes := []fwk.NodeInfo{node}
	status := w.RunPreScorePlugins(p.ctx, state, pod, nodes)
	if status.IsSuccess() {
		_, status = w.RunScorePlugins(p.ctx, state, pod, nodes)
	}
	return status.AsError()
}

// witness is a profile that notes what its plugins say. The scheduler's own cycle
// drives it, so the order and the short cuts are the real ones.
type witness struct {
	framework.Framework

	veto      *fwk.Status
	narrowers []string // the plugins that named nodes at PreFilter
	scores    []nodeScores

	mu       sync.Mutex
	filtered map[string]*fwk.Status
}

func (w *witness) RunPreFilterPlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod) (*preFilterResult, *fwk.Status, sets.Set[string]) {
	result, status, narrowers := w.Framework.RunPreFilterPlugins(ctx, state, pod)
	w.veto, w.narrowers = status, sets.List(narrowers)
	return result, status, narrowers
}

func (w *witness) RunFilterPluginsWithNominatedPods(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	status := w.Framework.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.filtered[node.Node().Name] = status
	return status
}

func (w *witness) RunScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) ([]nodeScores, *fwk.Status) {
	scores, status := w.Framework.RunScorePlugins(ctx, state, pod, nodes)
	w.scores = scores
	return scores, status
}

func (w *witness) rejections(pod *corev1.Pod, nodes []fwk.NodeInfo) map[string]Rejection {
	var unseen Rejection
	if !w.veto.IsSuccess() {
		unseen = Rejection{w.veto.Plugin(), w.veto.Reasons()}
	} else if len(w.narrowers) > 0 {
		// The scheduler keeps these words to itself unless no node fits.
		blamed := sets.New(w.narrowers...)
		if status := w.filtered[pod.Status.NominatedNodeName]; status != nil {
			blamed.Insert(status.Plugin())
		}
		unseen = Rejection{w.narrowers[0], []string{fmt.Sprintf("node(s) didn't satisfy plugin(s) %v", sets.List(blamed))}}
	}
	rejections := map[string]Rejection{}
	for _, node := range nodes {
		name := node.Node().Name
		switch status, seen := w.filtered[name]; {
		case !seen:
			rejections[name] = unseen
		case !status.IsSuccess():
			rejections[name] = Rejection{status.Plugin(), status.Reasons()}
		}
	}
	return rejections
}
