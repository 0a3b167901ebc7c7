package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// session is a question that has been read, and can be asked more than once.
type session struct {
	Question
	Remarks
	// base is the inventory with the question's other objects in it.
	base     *cluster.Snapshot
	subjects []workload.Subject
	options  schedule.Options
}

// round is one asking, on a fork of its own.
type round struct {
	fork    *cluster.Fork
	options schedule.Options
	pods    []workload.Pod // in the order to decide them
}

func (s *Snapshot) open(q Question) (*session, *round, error) {
	if q.Replicas != nil && *q.Replicas < 0 {
		return nil, nil, fmt.Errorf("the number of replicas is %d, but cannot be negative", *q.Replicas)
	}
	ss := &session{Question: q, base: &s.state, options: schedule.Options{Admitted: q.Admitted}}
	ss.options.Profiles = cmp.Or(q.Schedulers, defaultSchedulers).profiles
	if ss.options.Profile = ss.options.Profiles[q.Profile]; ss.options.Profile == nil && q.Profile != "" {
		return nil, nil, fmt.Errorf("there is no scheduler profile %q: there are %q", q.Profile, slices.Sorted(maps.Keys(ss.options.Profiles)))
	}
	if err := ss.sortObjects(); err != nil {
		return nil, nil, err
	}
	for _, name := range q.Candidates {
		if _, ok := ss.base.NodeNamed(name); !ok {
			ss.UnknownNodes = append(ss.UnknownNodes, name)
		}
	}
	fork := ss.base.Fork()
	pods, notes, err := workload.Expand(fork, ss.subjects, q.Replicas)
	if err != nil {
		return nil, nil, err
	}
	ss.Notes = append(ss.Notes, notes...)
	return ss, ss.newRound(fork, pods), nil
}

func (ss *session) newRound(fork *cluster.Fork, pods []workload.Pod) *round {
	r, view := &round{fork, ss.options, pods}, fork.View()
	schedule.Order(view, pods)
	if len(ss.Candidates) > 0 {
		r.options.Among = view.NewSet()
	}
	for _, name := range ss.Candidates {
		if n, ok := view.NodeNamed(name); ok {
			r.options.Among.Add(n)
		}
	}
	return r
}

// decide shows each attempt to visit before it counts, until visit returns false.
func (r *round) decide(ctx context.Context, visit func(i int, attempt *schedule.Attempt) bool) error {
	batch := schedule.NewBatch(r.fork, r.options)
	defer batch.Close()
	for i := range r.pods {
		if err := ctx.Err(); err != nil {
			return err
		}
		attempt := batch.Decide(&r.pods[i])
		if !visit(i, attempt) || i == len(r.pods)-1 {
			break
		}
		batch.Commit(attempt)
	}
	return nil
}

// sortObjects finds what is to be placed, and puts the other objects in the base.
// Those include what a controller among the objects already owns.
func (ss *session) sortObjects() error {
	var subjects []workload.Subject
	controllers := map[manifest.Key]bool{}
	for _, object := range ss.Objects {
		if template, _ := manifest.Template(object); template != nil {
			controllers[manifest.KeyOf(object)] = true
		}
	}
	var others []manifest.Record
	for _, object := range ss.Objects {
		owner := metav1.GetControllerOfNoCopy(object)
		owned := owner != nil && controllers[manifest.Key{Kind: manifest.Kind(owner.Kind), Namespace: object.GetNamespace(), Name: owner.Name}]
		if workload.Is(object) && !owned {
			subjects = append(subjects, workload.Subject{Object: object})
			continue
		}
		if claim, ok := object.(*corev1.PersistentVolumeClaim); ok && claim.Status.Phase == corev1.ClaimPending {
			if ss.base.Record(manifest.KeyOf(claim)).Data != nil {
				continue // applying a claim again does not unbind it
			}
			cluster.MarkNew(claim)
		}
		others = append(others, manifest.Encode(object))
	}
	if others != nil {
		fork := ss.base.Fork()
		if _, err := apply(fork, others); err != nil {
			return err
		}
		ss.base = fork.Freeze()
	}
	for _, key := range ss.Stored {
		switch object := ss.base.Object(key); {
		case object == nil:
			return fmt.Errorf("%s is %w", key, ErrNotFound)
		case !workload.Is(object):
			return fmt.Errorf("%s is not a pod and makes none", key)
		default:
			subjects = append(subjects, workload.Subject{Object: object, Stored: true})
		}
	}
	if len(subjects) == 0 {
		return errors.New("there is nothing to place: give a Pod, Deployment, ReplicaSet, StatefulSet, DaemonSet, Job or CronJob")
	}
	ss.subjects = lastOfEach(subjects, func(s workload.Subject) manifest.Key { return manifest.KeyOf(s.Object) })
	if repeats := len(subjects) - len(ss.subjects); repeats > 0 {
		ss.Notes = append(ss.Notes, fmt.Sprintf("%d of the objects repeat another's kind and name; the last of each counts", repeats))
	}
	return nil
}
