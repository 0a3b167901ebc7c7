package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/evidence"
	"github.com/berthproject/berth/engine/internal/holds"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// session is a question that has been read, and can be asked more than once.
type session struct {
	Question
	Remarks
	// base is the inventory with the question's other objects in it.
	base     *cluster.Snapshot
	brought  []manifest.Record // those objects
	subjects []workload.Subject
	options  schedule.Options
	warnings []error // about the objects that changes wrote
	// submitted has what admission makes of the controllers themselves.
	submitted verdict.Tally
}

// round is one asking, on a fork of its own.
type round struct {
	fork    *cluster.Fork
	options schedule.Options
	pods    []workload.Pod // in the order to decide them
	trace   func(Phase)    // only a question's first round has one: later ones are trials
}

// newSession reads a question's options.
func (s *Snapshot) newSession(q Question) (*session, error) {
	if q.Replicas != nil && *q.Replicas < 0 {
		return nil, words.Errorf("the number of replicas is %d, but cannot be negative", *q.Replicas)
	}
	if q.Redact && q.namer == nil {
		return nil, words.Errorf("only an explanation can be redacted")
	}
	q.namer = q.newNamer(&s.state)
	ss := &session{Question: q, base: s.state.Remembering(), options: schedule.Options{Admitted: q.Admitted, Namer: q.namer, Accepted: q.Accept}}
	ss.options.DryRun, ss.submitted.Namer = q.DryRun, q.namer
	if !q.NoLearning {
		ss.options.Evidence = evidence.In(s.state.Observed())
	}
	ss.options.Profiles = cmp.Or(q.Schedulers, defaultSchedulers).profiles
	ss.options.Profile = ss.options.Profiles[q.Profile]
	if ss.options.Profile == nil && q.Profile != "" {
		quoted := func(name string) words.Text { return words.Say("%q", words.Name(name)) }
		names := words.Each(slices.Sorted(maps.Keys(ss.options.Profiles)), quoted)
		return nil, words.Errorf("there is no scheduler profile %s: there are [%s]", quoted(q.Profile), words.Join(names, " "))
	}
	return ss, nil
}

// read reads its workload too.
func (s *Snapshot) read(q Question) (*session, error) {
	ss, err := s.newSession(q)
	if err != nil {
		return nil, err
	}
	if err := ss.sortObjects(); err != nil {
		return nil, err
	}
	for _, name := range q.Candidates {
		if _, ok := ss.base.NodeNamed(name); !ok {
			ss.UnknownNodes = append(ss.UnknownNodes, name)
		}
	}
	return ss, nil
}

// open reads a question, and makes the pods of its first round.
func (s *Snapshot) open(q Question) (*session, *round, error) {
	ss, err := s.read(q)
	if err != nil {
		return nil, nil, err
	}
	fork := ss.base.Fork()
	pods, notes, err := workload.Expand(fork, ss.subjects, q.Replicas)
	if err != nil {
		return nil, nil, err
	}
	ss.note(notes...)
	return ss, ss.firstRound(fork, pods), nil
}

func (ss *session) note(notes ...words.Text) {
	ss.Notes = append(ss.Notes, words.AllFor(ss.namer, notes)...)
}

// doubts judges what is not known of the workload's controllers.
func (ss *session) doubts() Judgement {
	t := verdict.Tally{Namer: ss.namer}
	for _, subject := range ss.subjects {
		unknowns := ss.options.Accepted.Unknowns(ss.namer, workload.Gaps(ss.base, subject.Object))
		t.Doubt(unknowns, func() words.Text { return words.Object(manifest.KeyOf(subject.Object)) })
	}
	for _, stranger := range ss.Strangers {
		t.Include(ss.options.Accepted.Unknowns(ss.namer, workload.StrangerGaps(ss.base, stranger)))
	}
	return Combine(t.Judgement(), ss.submitted.Judgement())
}

func (ss *session) firstRound(fork *cluster.Fork, pods []workload.Pod) *round {
	r := ss.newRound(fork, pods)
	r.trace = ss.Trace
	return r
}

func (ss *session) newRound(fork *cluster.Fork, pods []workload.Pod) *round {
	schedule.Order(fork.View(), pods)
	return &round{fork: fork, options: ss.optionsOn(fork.View()), pods: pods}
}

// optionsOn adds the candidates, as a set of one snapshot's nodes.
func (ss *session) optionsOn(s *cluster.Snapshot) schedule.Options {
	options := ss.options
	if len(ss.Candidates) > 0 {
		options.Among = s.NewSet()
	}
	for _, name := range ss.Candidates {
		if n, ok := s.NodeNamed(name); ok {
			options.Among.Add(n)
		}
	}
	return options
}

// decide shows each attempt to visit before it counts, until visit returns false.
func (r *round) decide(ctx context.Context, visit func(i int, attempt *schedule.Attempt) bool) (err error) {
	options := r.options
	options.Stopped = func() bool {
		err = cmp.Or(err, pace.Yield(ctx))
		return err != nil
	}
	batch := schedule.NewBatch(r.fork, options)
	defer batch.Close()
	batch.Trace(r.trace)
	for i := range r.pods {
		if options.Stopped() {
			break
		}
		attempt := batch.Decide(&r.pods[i])
		if err != nil || !visit(i, attempt) || i == len(r.pods)-1 {
			break
		}
		batch.Commit(attempt)
	}
	return err
}

// sortObjects finds what is to be placed, and puts the other objects in the base.
// Those include what a controller among the objects already owns.
func (ss *session) sortObjects() error {
	var subjects []workload.Subject
	controllers := map[manifest.Key]bool{}
	for _, object := range ss.Objects {
		if workload.Is(object) && manifest.KindOf(object) != manifest.Pod {
			controllers[manifest.KeyOf(object)] = true
		}
	}
	var others []manifest.Record
	for _, object := range ss.Objects {
		owned := controllers[cluster.ControllerOf(object).In(object.GetNamespace())]
		if workload.Is(object) && !owned {
			subjects = append(subjects, workload.Subject{Object: object, Copy: ss.copies})
		} else if workload.Brings(ss.base, object) {
			others = append(others, manifest.Encode(object))
		}
	}
	if others != nil {
		fork := ss.base.Fork()
		if _, err := apply(fork, others); err != nil {
			return err
		}
		ss.base, ss.brought = fork.Freeze(), others
	}
	for i := range subjects { // an autoscaler may be among the others
		subjects[i].Object = workload.Applied(ss.base, subjects[i].Object)
	}
	for _, key := range ss.Stored {
		switch object := ss.base.Object(key); {
		case object == nil:
			return cluster.NotFound(key)
		case !workload.Is(object):
			return words.Errorf("%s is not a pod and makes none", key)
		default:
			subjects = append(subjects, workload.Subject{Object: object, Stored: true})
		}
	}
	for _, subject := range subjects {
		if key := manifest.KeyOf(subject.Object); holds.Owns(key) {
			return words.Errorf("%s is %w", key, ErrHeld)
		}
	}
	if len(subjects) == 0 {
		if doubts := ss.doubts().Causes; len(doubts) > 0 {
			return words.Errorf("there is nothing to place but %s. Describe it with --kinds", words.Worded(doubts[0].Message))
		}
		return words.Errorf("there is nothing to place: give a Pod, Deployment, ReplicaSet, StatefulSet, DaemonSet, Job or CronJob")
	}
	ss.subjects = lastOfEach(subjects, func(s workload.Subject) manifest.Key { return manifest.KeyOf(s.Object) })
	for i, subject := range ss.subjects {
		if !subject.Stored {
			ss.subjects[i].Object, _ = ss.submit(ss.base, subject.Object)
		}
	}
	if repeats := len(subjects) - len(ss.subjects); repeats > 0 {
		ss.note(words.Say("%d of the objects repeat another's kind and name; the last of each counts", repeats))
	}
	return nil
}
