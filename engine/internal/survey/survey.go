// Package survey asks one question of a whole cluster, and lists what needs attention. Each
// answer is that of the what-if or the explanation that a person would ask for next.
package survey

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Topic is a question. The values are those of the API, which describes them.
type Topic int

// The topics.
const (
	Pending Topic = iota + 1
	Uncreated
	ZoneLoss
	NodeLoss
	Drain
	Restart
	ScaleUp
)

// Result is the answer to one.
type Result struct {
	Concerns []Concern // those of the most pods first
	// Unjudged counts what showed no harm, but was not judged in full.
	Unjudged int
	// Autoscaled says that it counts on the nodes that NodePools would add.
	Autoscaled bool
}

// Concern is one thing that needs attention. The API's Concern describes its parts.
type Concern struct {
	Subject, Example manifest.Key
	Message          string
	Pods             int
	Cause, Domain    string
	// Waiting are the pods that do, in the order of their names.
	Waiting []Identity
	// Obstacle tells one cause of waiting or refusal from another. It has none of the counts
	// in Message, which change with any node.
	Obstacle string

	refused *corev1.Pod
}

// Identity tells a pod from an earlier one of its name.
type Identity struct{ Name, UID string }

// Passing reports whether its pods would get a node, were they tried now.
func (c *Concern) Passing() bool { return c.Cause == fits || c.Cause == preempts }

// Refused returns a pod that is never created, if a question about its controller would be
// answered for a pending one. Otherwise it returns nil.
func Refused(c *Concern) *corev1.Pod { return c.refused }

type surveyor struct {
	whatif.World
	Result
	ctx context.Context
}

// Run answers a question.
func Run(ctx context.Context, world whatif.World, topic Topic) (*Result, error) {
	world.Memo, world.Autoscale = new(workload.Memo), world.Autoscale && topic > Uncreated && world.Base.Count(supply.NodePool) > 0
	v := &surveyor{World: world, Result: Result{Autoscaled: world.Autoscale}, ctx: ctx}
	ask := map[Topic]func() error{
		Pending: v.pending, Uncreated: v.uncreated, ZoneLoss: v.zoneLosses, NodeLoss: v.nodeLosses, Drain: v.drains, Restart: v.restarts, ScaleUp: v.scaleUps,
	}[topic]
	if ask == nil {
		return nil, words.Errorf("there is no topic %d", int(topic))
	}
	if err := ask(); err != nil {
		return nil, err
	}
	for i := range v.Concerns {
		v.Concerns[i].Example = cmp.Or(v.Concerns[i].Example, v.Concerns[i].Subject)
	}
	slices.SortStableFunc(v.Concerns, func(a, b Concern) int {
		return cmp.Or(b.Pods-a.Pods, cmp.Compare(a.Subject.Namespace, b.Subject.Namespace), cmp.Compare(a.Subject.Name, b.Subject.Name), cmp.Compare(a.Subject.Kind, b.Subject.Kind))
	})
	return &v.Result, nil
}

// within returns the world as it is told to those who may know only one namespace.
func (v *surveyor) within(namespace string) whatif.World {
	w := v.World
	w.Options.Namer = words.Confined{namespace}
	return w
}

func (v *surveyor) doubt(j verdict.Judgement) {
	if j.Verdict == verdict.Unknown {
		v.Unjudged++
	}
}

// settle takes the error of one part of a survey. What is wrong with one object must not
// leave all the others without an answer.
func (v *surveyor) settle(err error) error {
	if errors.Is(err, words.ErrInvalid) || errors.Is(err, limit.ErrExceeded) {
		v.Unjudged, err = v.Unjudged+1, nil
	}
	return cmp.Or(err, pace.Yield(v.ctx))
}

// eachController visits those of some kinds that are not being deleted.
func (v *surveyor) eachController(wanted func(manifest.Kind) bool, visit func(manifest.Object) error) error {
	for _, kind := range slices.DeleteFunc(workload.KindsIn(v.Base), func(kind manifest.Kind) bool { return !wanted(kind) }) {
		for record := range v.Base.Records(kind, "") {
			var err error
			if object := v.Base.Object(record.Key); object.GetDeletionTimestamp() == nil {
				err = visit(object)
			}
			if err := v.settle(err); err != nil {
				return err
			}
		}
	}
	return nil
}
