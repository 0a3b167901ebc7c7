package engine

import "github.com/berthproject/berth/engine/internal/schedule"

// Phase is a step in deciding a pod, as Question.Trace hears of it: "admit",
// "filter", and then "score" or "preempt". After a batch's first 16 pods, one phase
// called "rest" stands for all the others. The empty phase is the time between them.
type Phase = schedule.Phase
