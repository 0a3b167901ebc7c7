package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/validate"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Errors that callers tell apart. Any other error from a question, but the
// context's, means that the question is malformed.
var (
	ErrNotFound = errors.New("not in the inventory")
	ErrTooMany  = workload.ErrTooMany
)

// Question is a workload, and how to decide it.
type Question struct {
	// Objects, from ReadWorkload, are the pods and controllers to place, and any
	// other objects that should count as if they were in the inventory. The
	// question takes them over.
	Objects []manifest.Object
	// Stored names more pods and controllers, in the inventory.
	Stored []manifest.Key
	// Replicas, if not nil, overrides the number of replicas of each.
	Replicas *int32

	// Schedulers are the cluster's. Nil means kube-scheduler as it comes.
	Schedulers *Schedulers
	// Profile names the profile for every pod. Empty leaves it to each pod.
	Profile string
	// Candidates are the nodes that may be chosen. Empty means all.
	Candidates []string
	// Admitted skips admission.
	Admitted bool
}

// Remarks say how a question was taken.
type Remarks struct {
	Notes        []string
	UnknownNodes []string // candidates that the inventory does not have
}

// ReadWorkload returns a source's objects for a Question. A pod is not checked
// here: that it would be refused is an answer, not an error.
func ReadWorkload(source manifest.Source, report *manifest.Report) ([]manifest.Object, error) {
	return manifest.Read(source, report, func(object manifest.Object) (manifest.Object, error) {
		switch {
		case manifest.KindOf(object) == manifest.Pod:
			return object, nil
		case workload.Is(object):
			return object, validate.Controller(object)
		}
		return object, validate.Stored(object)
	})
}

// session is a question under way, on a fork of its own.
type session struct {
	Remarks
	fork    *cluster.Fork
	options schedule.Options
	pods    []workload.Pod // in the order to decide them
}

func (s *Snapshot) open(q Question) (*session, error) {
	if q.Replicas != nil && *q.Replicas < 0 {
		return nil, fmt.Errorf("the number of replicas is %d, but cannot be negative", *q.Replicas)
	}
	ss := &session{fork: s.state.Fork(), options: schedule.Options{Admitted: q.Admitted}}
	ss.options.Profiles = cmp.Or(q.Schedulers, defaultSchedulers).profiles
	if ss.options.Profile = ss.options.Profiles[q.Profile]; ss.options.Profile == nil && q.Profile != "" {
		return nil, fmt.Errorf("there is no scheduler profile %q: there are %q", q.Profile, slices.Sorted(maps.Keys(ss.options.Profiles)))
	}
	subjects, err := ss.subjects(q)
	if err != nil {
		return nil, err
	}
	pods, notes, err := workload.Expand(ss.fork, subjects, q.Replicas)
	if err != nil {
		return nil, err
	}
	ss.pods, ss.Notes = pods, append(ss.Notes, notes...)

	view := ss.fork.View()
	schedule.Order(view, ss.pods)
	if len(q.Candidates) > 0 {
		ss.options.Among = view.NewSet()
	}
	for _, name := range q.Candidates {
		if n, ok := view.NodeNamed(name); ok {
			ss.options.Among.Add(n)
		} else {
			ss.UnknownNodes = append(ss.UnknownNodes, name)
		}
	}
	return ss, nil
}

// subjects returns what is to be placed, and puts the other objects in the fork.
// Those include what a controller among the objects already owns.
func (ss *session) subjects(q Question) (subjects []workload.Subject, err error) {
	controllers := map[manifest.Key]bool{}
	for _, object := range q.Objects {
		if template, _ := manifest.Template(object); template != nil {
			controllers[manifest.KeyOf(object)] = true
		}
	}
	var others []manifest.Record
	for _, object := range q.Objects {
		owner := metav1.GetControllerOfNoCopy(object)
		owned := owner != nil && controllers[manifest.Key{Kind: manifest.Kind(owner.Kind), Namespace: object.GetNamespace(), Name: owner.Name}]
		if workload.Is(object) && !owned {
			subjects = append(subjects, workload.Subject{Object: object})
			continue
		}
		if claim, ok := object.(*corev1.PersistentVolumeClaim); ok && claim.Status.Phase == corev1.ClaimPending {
			if ss.fork.View().Record(manifest.KeyOf(claim)).Data != nil {
				continue // applying a claim again does not unbind it
			}
			cluster.MarkNew(claim)
		}
		others = append(others, manifest.Encode(object))
	}
	if _, err := apply(ss.fork, others); err != nil {
		return nil, err
	}
	for _, key := range q.Stored {
		switch object := ss.fork.View().Object(key); {
		case object == nil:
			return nil, fmt.Errorf("%s is %w", key, ErrNotFound)
		case !workload.Is(object):
			return nil, fmt.Errorf("%s is not a pod and makes none", key)
		default:
			subjects = append(subjects, workload.Subject{Object: object, Stored: true})
		}
	}
	if len(subjects) == 0 {
		return nil, errors.New("there is nothing to place: give a Pod, Deployment, ReplicaSet, StatefulSet, DaemonSet, Job or CronJob")
	}
	distinct := lastOfEach(subjects, func(s workload.Subject) manifest.Key { return manifest.KeyOf(s.Object) })
	if repeats := len(subjects) - len(distinct); repeats > 0 {
		ss.Notes = append(ss.Notes, fmt.Sprintf("%d of the objects repeat another's kind and name; the last of each counts", repeats))
	}
	return distinct, nil
}
