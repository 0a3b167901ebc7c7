package schedule

// Phase is a step in deciding a pod.
type Phase string

// The phases.
const (
	Admit   Phase = "admit"
	Filter  Phase = "filter" // with compiling the pod
	Score   Phase = "score"
	Preempt Phase = "preempt"
	Rest    Phase = "rest" // all the pods after the first TracedPods
	Idle    Phase = ""
)

// TracedPods is how many pods of a batch have their phases told one by one.
const TracedPods = 16

// Trace has the batch call begin as each phase begins, which ends the one before.
// The last call, from Close at the latest, is with Idle.
func (b *Batch) Trace(begin func(Phase)) { b.tracer.begin = begin }

type tracer struct {
	begin func(Phase) // nil if nobody listens
	pods  int
}

func (t *tracer) enter(phase Phase) {
	if t.begin == nil {
		return
	}
	if phase == Admit {
		t.pods++
	}
	if t.pods <= TracedPods {
		t.begin(phase)
	} else if t.pods == TracedPods+1 && phase == Admit {
		t.begin(Rest)
	}
}

func (t *tracer) close() {
	if t.begin != nil {
		t.begin(Idle)
	}
}
