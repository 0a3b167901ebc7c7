package engine

import (
	"errors"

	"github.com/berthproject/berth/engine/internal/anonymous"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/fixes"
	"github.com/berthproject/berth/engine/internal/words"
)

// newNamer returns the namer for a question's reader, or nil if they may know everything.
func (q *Question) newNamer(s *cluster.Snapshot) words.Namer {
	switch {
	case q.namer != nil:
		return q.namer
	case q.ConfinedTo != nil:
		return words.Confined(q.ConfinedTo)
	case q.Redact:
		return anonymous.NewNamer(s)
	}
	return nil
}

// Describe words an error of the question for its reader, as its answer would have been.
func (q *Question) Describe(err error) string {
	speaker, ours := errors.AsType[words.Error](err)
	if !ours { // it is about the request itself, or is no sentence of the engine's
		return err.Error()
	}
	return speaker.Words().For(q.newNamer(new(cluster.Snapshot)))
}

// fitForReader takes out of an explanation what has no words to rename: whole objects,
// patches and commands.
func (ss *session) fitForReader(e *Explanation) {
	switch {
	case ss.ConfinedTo != nil:
	case ss.Redact:
		e.UnknownNodes = words.Each(e.UnknownNodes, ss.nodeName)
		if e.Decision != nil {
			e.Decision = ss.renamed(*e.Decision)
		}
	default:
		return
	}
	for i := range e.Fixes {
		fix := &e.Fixes[i]
		fix.Changes = nil
		if ss.Redact {
			fix.Patch = nil
		}
		for j := range fix.Edits {
			if edit := &fix.Edits[j]; ss.Redact || edit.Kind == fixes.Evict || edit.Kind == fixes.EditStorage {
				edit.Command, edit.Commands = nil, nil
			}
		}
	}
}

func (ss *session) nodeName(node string) string { return words.Node(node).For(ss.namer) }

// renamed names the parts of a decision that the engine itself goes by.
func (ss *session) renamed(d Decision) *Decision {
	d.Pod, d.Workload, d.Node = words.Pod(d.Pod).For(ss.namer), words.KeyFor(ss.namer, d.Workload), ss.nodeName(d.Node)
	d.BoundNode = ss.nodeName(d.BoundNode)
	if p := d.Preemption; p != nil {
		d.Preemption = &Preemption{Node: ss.nodeName(p.Node), Victims: p.Victims}
	}
	if h := d.Hold; h != nil {
		d.Hold = &Hold{Reservation: words.Name(h.Reservation).For(ss.namer), Node: ss.nodeName(h.Node)}
	}
	return &d
}
