// Package events tells a cluster why its pods are pending or are never created, in Events.
//
// An object has one Event for each of the two, under a name that follows from its UID. So a new
// cause takes the place of the old, and neither a restart nor a new leader adds another.
package events

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/time/rate"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/standing"
)

const (
	// settle is how long a cause must last to be told. Most pods are pending for a moment.
	settle = 2 * time.Second
	// renewal is well within the hour for which an API server keeps an Event.
	renewal = 20 * time.Minute
	retry   = time.Minute

	// Of the pods of one workload and cause, the firstPods by name get an Event, unless
	// mostPods already have one.
	firstPods, mostPods = 3, 4

	perSecond, burst = 2, 25
)

// reasons are the Events' own, for the topics that have any.
var reasons = map[engine.Topic]string{engine.PendingTopic: "StaysPending", engine.UncreatedTopic: "NeverCreated"}

// Keeper is a standing.Keeper.
type Keeper interface {
	Answers() []*standing.Answer
	Ask(context.Context, func(context.Context, *question.Question) error) error
}

// Publisher writes the Events.
type Publisher struct {
	Answers Keeper
	// Send creates an Event, or replaces the one that its object has for that reason.
	Send   func(ctx context.Context, about manifest.Object, reason, message string) error
	Logger *slog.Logger
}

// cause is what the pods of a concern have in common.
type cause struct {
	topic    engine.Topic
	subject  manifest.Key
	obstacle string
}

// telling is what has been done about one.
type telling struct {
	cause
	concern *engine.Concern
	since   time.Time
	// due has the objects that have been told, or tried, and when each is to be again.
	due map[object]time.Time
	// last is when any was.
	last time.Time
}

// object is a pod or, if it is zero, the workload.
type object = engine.PodIdentity

// term is the state of one leader.
type term struct {
	*Publisher
	tellings map[cause]*telling
	limit    *rate.Limiter
	failing  bool
}

// Publish is the leader's duty, until its term ends.
func (p *Publisher) Publish(ctx context.Context) {
	t := &term{Publisher: p, limit: rate.NewLimiter(perSecond, burst)}
	for ticks := time.Tick(time.Second / 2); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		t.round(ctx, p.Answers.Answers())
	}
}

func (t *term) round(ctx context.Context, answers []*standing.Answer) {
	type errand struct {
		*telling
		objects []object
	}
	var errands []errand
	known, largest := map[cause]*telling{}, map[cause]bool{}
	for _, answer := range answers {
		if answer.Survey == nil || reasons[answer.Topic] == "" {
			continue
		}
		for i := range answer.Concerns {
			concern := &answer.Concerns[i]
			if concern.Passing() {
				continue
			}
			c, workload := cause{answer.Topic, concern.Subject, concern.Obstacle}, cause{topic: answer.Topic, subject: concern.Subject}
			told := cmp.Or(t.tellings[c], &telling{cause: c, since: answer.Time, due: map[object]time.Time{}})
			told.concern, known[c] = concern, told
			if objects := told.toTell(!largest[workload]); len(objects) > 0 && answer.Time.Sub(told.since) >= settle {
				errands = append(errands, errand{told, objects})
			}
			largest[workload] = true
		}
	}
	t.tellings = known
	slices.SortStableFunc(errands, func(a, b errand) int { return a.last.Compare(b.last) })
	for _, e := range errands {
		if !t.limit.AllowN(time.Now(), len(e.objects)) || ctx.Err() != nil {
			return
		}
		err := t.Answers.Ask(ctx, func(ctx context.Context, q *question.Question) error { return t.tell(ctx, q, e.telling, e.objects) })
		if err != nil && !t.failing && ctx.Err() == nil {
			t.Logger.Warn("an Event cannot be published", "error", err)
		}
		t.failing = err != nil
	}
}

// toTell forgets the objects that no longer have the cause, and returns those that are due.
// A workload whose pods have several causes is told of the largest.
func (t *telling) toTell(withWorkload bool) (objects []object) {
	waiting := t.concern.Waiting
	for o := range t.due {
		i, found := slices.BinarySearchFunc(waiting, o, func(a, b object) int { return strings.Compare(a.Name, b.Name) })
		if found && waiting[i] == o {
			objects = append(objects, o)
		} else if o != (object{}) || !withWorkload {
			delete(t.due, o)
		}
	}
	for _, pod := range waiting[:min(len(waiting), firstPods)] {
		if len(objects) < mostPods && !slices.Contains(objects, pod) {
			objects = append(objects, pod)
		}
	}
	if withWorkload && t.subject.Kind != manifest.Pod {
		objects = append(objects, object{})
	}
	return slices.DeleteFunc(objects, func(o object) bool { return time.Now().Before(t.due[o]) })
}

func (t *term) tell(ctx context.Context, q *question.Question, told *telling, objects []object) (failures error) {
	explanation, unexplained := q.Snapshot.ExplainConcern(ctx, told.concern, q.Question)
	if told.last = time.Now(); errors.Is(unexplained, engine.ErrNotFound) || unexplained == nil && explanation.Verdict != engine.No {
		return nil // the next answer will know what has become of it
	}
	for _, o := range objects {
		key, err := told.subject, unexplained
		if o != (object{}) {
			key.Kind, key.Name = manifest.Pod, o.Name
		}
		if err == nil {
			err = t.send(ctx, q.Snapshot.Get(key), reasons[told.topic], message(told.concern, explanation))
		}
		if told.due[o] = time.Now().Add(renewal); err != nil {
			told.due[o], failures = time.Now().Add(retry), err
		}
	}
	return failures
}

// send passes over what the cluster does not have, or Berth does not keep.
func (t *term) send(ctx context.Context, about manifest.Record, reason, message string) error {
	if about.Origin != manifest.Mirrored {
		return nil
	}
	decoded, err := about.Decode()
	if err != nil {
		return err
	}
	return t.Send(ctx, decoded, reason, message)
}

// maxMessageBytes is the limit of an Event's note.
const maxMessageBytes = 1024

func message(c *engine.Concern, e *engine.Explanation) string {
	var fix, others string
	if len(e.Fixes) > 0 {
		var steps []string
		for _, edit := range e.Fixes[0].Edits {
			if steps = append(steps, edit.Description); edit.Isolation != "" {
				steps[len(steps)-1] += " (this crosses an isolation boundary: " + edit.Isolation + ")"
			}
		}
		fix = clip(" Fix: "+strings.Join(steps, "; and ")+".", maxMessageBytes/2)
	}
	if c.Pods > 1 {
		others = " Other pods of its workload have the same cause." // a count would soon be out of date
	}
	return clip(e.Summary, maxMessageBytes-len(fix)-len(others)) + others + fix
}

// clip also keeps control characters from the terminal of whoever reads the Event.
func clip(text string, bytes int) string {
	text = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes-len("...")], "") + "..."
}
