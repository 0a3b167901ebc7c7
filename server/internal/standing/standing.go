// Package standing keeps the answers to some questions about the whole cluster fresh, in the
// background, for metrics, Events and whoever asks what needs attention.
package standing

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/question"
	"github.com/berthproject/berth/server/internal/traffic"
	"github.com/berthproject/berth/store"
)

// A lane is topics that are answered in turn, with a pause after each round. Lanes share the time
// equally, so what is quick to find and soon changes does not wait for what takes long.
type lane struct {
	topics []engine.Topic
	pause  time.Duration
}

var lanes = []lane{
	{[]engine.Topic{engine.PendingTopic}, time.Second},
	{[]engine.Topic{engine.UncreatedTopic}, time.Second},
	{[]engine.Topic{engine.ZoneLossTopic, engine.ScaleUpTopic, engine.NodeLossTopic, engine.DrainTopic, engine.RestartTopic}, 3 * time.Second},
}

// retry is how long a topic that could not be answered is left alone.
const retry = time.Minute

// Answer is the latest that is known of a topic. It never changes.
type Answer struct {
	Topic engine.Topic
	// Survey is nil until there is one.
	*engine.Survey
	Revision store.Revision
	// Time is when that revision was last known to be current or, without a survey, when the server started.
	Time time.Time
	// Failure is that of the latest try, if it failed.
	Failure error

	failed time.Time
}

// Config says what to keep answers about.
type Config struct {
	Questions *question.Builder
	Work      *traffic.Background
	// OnlyWaiting leaves out all but the pods that are pending or are never created.
	OnlyWaiting bool
	Logger      *slog.Logger
}

// Keeper has the answers. It is nil for a server that keeps none, and Answers takes that.
type Keeper struct {
	config  Config
	lanes   []lane
	answers map[engine.Topic]*atomic.Pointer[Answer]
}

// New returns a keeper that has no answer yet.
func New(config Config) *Keeper {
	k := &Keeper{config: config, lanes: lanes, answers: map[engine.Topic]*atomic.Pointer[Answer]{}}
	if config.OnlyWaiting {
		k.lanes = lanes[:2]
	}
	for _, l := range k.lanes {
		for _, topic := range l.topics {
			k.answers[topic] = new(atomic.Pointer[Answer])
			k.answers[topic].Store(&Answer{Topic: topic, Time: time.Now()})
		}
	}
	return k
}

// Answers returns one for each topic that is kept, in order.
func (k *Keeper) Answers() (all []*Answer) {
	if k == nil {
		return nil
	}
	for _, answer := range k.answers {
		all = append(all, answer.Load())
	}
	slices.SortFunc(all, func(a, b *Answer) int { return int(a.Topic - b.Topic) })
	return all
}

// Run keeps the answers fresh until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for _, l := range k.lanes {
		running.Go(func() {
			for ctx.Err() == nil {
				for _, topic := range l.topics {
					k.refresh(ctx, topic)
				}
				select {
				case <-ctx.Done():
				case <-time.After(l.pause):
				}
			}
		})
	}
}

func (k *Keeper) refresh(ctx context.Context, topic engine.Topic) {
	next := *k.answers[topic].Load()
	if time.Since(next.failed) < retry {
		return
	}
	err := k.Ask(ctx, func(ctx context.Context, q *question.Question) error {
		began := time.Now()
		if next.Survey == nil || next.Revision != q.Revision {
			q.Autoscale = true // or a cluster that keeps no spare node would always be in trouble
			survey, err := q.Snapshot.Survey(ctx, topic, q.Question)
			if err != nil {
				return err
			}
			next.Survey, next.Revision = survey, q.Revision
		}
		next.Time, next.Failure = began, nil
		return nil
	})
	if err != nil && ctx.Err() == nil {
		if next.Failure == nil {
			k.config.Logger.Warn("a standing answer cannot be renewed", "topic", berthv1.Topic(topic), "error", err)
		}
		next.Failure, next.failed = err, time.Now()
	}
	k.answers[topic].Store(&next)
}

// Ask runs some work on the latest revision, within the background's share. It does nothing
// while the server is not ready, is stale or has never had an object.
func (k *Keeper) Ask(ctx context.Context, work func(context.Context, *question.Question) error) error {
	select {
	case <-k.config.Questions.Link.Synced():
	default:
		return nil
	}
	return k.config.Work.Run(ctx, func(ctx context.Context) error {
		return failure.Recover(func() error {
			q, err := k.config.Questions.About(ctx, &berthv1.Setting{View: &berthv1.View{WithoutPlanned: true}}, nil)
			if err != nil {
				return err
			}
			if report := q.ReadReport(); q.Revision == 0 || report.GetMirror().GetStale() || report.GetReplica().GetStale() {
				return nil
			}
			return work(ctx, q)
		})
	})
}
