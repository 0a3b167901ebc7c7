package schedule

import (
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
)

// gangTrial is what came of trying a gang's pods together.
type gangTrial struct {
	why   string // empty if enough of them fit
	moved int    // how many pods had come and gone by then
}

// holdsBack says why a gang does not start, or is empty.
func (b *Batch) holdsBack(gang *workload.Gang) string {
	if gang == nil || b.options.NoGangs {
		return ""
	}
	if known, tried := b.gangs[gang]; tried && (known.why == "" || known.moved == b.s.Moved()) {
		return known.why
	}
	trial := NewBatch(b.fork.Freeze().Fork(), b.options)
	defer trial.Close()
	fit, first := 0, ""
	for i := 0; i < len(gang.Pods) && fit < gang.Least; i++ {
		pod := gang.Pods[i]
		pod.Gang = nil
		trial.Delete(pod.Path())
		attempt := trial.Decide(&pod)
		if attempt.HasNode() {
			fit++
		} else if first == "" {
			first = attempt.Message
		}
		trial.Commit(attempt)
	}
	result := gangTrial{moved: b.s.Moved()}
	if fit < gang.Least {
		result.why = words.Say("its gang starts only with %d pods at once, and %d fit. For the next, %s", gang.Least, fit, words.Worded(first)).String()
	}
	if b.gangs == nil {
		b.gangs = map[*workload.Gang]gangTrial{}
	}
	b.gangs[gang] = result
	return result.why
}
