package engine

import (
	"context"
	"errors"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/holds"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Terms say how to reserve.
type Terms struct {
	// ID names the reservation, and must not be in use.
	ID string
	// ExpiresMillis is in Unix time.
	ExpiresMillis int64
	AllOrNothing  bool
	// Request, and what Answer makes of the result, are kept with the reservation.
	// Answer is not called if nothing is held.
	Request []byte
	Answer  func(*Placements) ([]byte, error)
	// Owner is kept with it too, for ReservationOwners.
	Owner string
	// Earlier, if not nil, is the question's answer in another snapshot. A pod keeps its
	// node from there if it still fits, which is quicker to check than to choose again.
	Earlier *Placements
}

var reservationID = regexp.MustCompile(`^[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$`)

// Reserve is Schedule that also holds each placement. It returns the snapshot with
// the holds and the records to store, of which there are none if nothing is placed.
// It leaves the question as it is, so that it can be asked again.
//
// Berth evicts nothing, so no pod preempts. Each hold is new room, unless it is for
// a pending pod that has one already, which it then replaces.
func (s *Snapshot) Reserve(ctx context.Context, q Question, terms Terms) (*Snapshot, []manifest.Record, *Placements, error) {
	if !reservationID.MatchString(terms.ID) {
		return nil, nil, nil, words.Errorf("%.70q is not a reservation's id: use up to 63 letters and digits, with '-', '_' or '.' between them", words.Name(terms.ID))
	}
	if _, exists := holds.Get(&s.state, terms.ID); exists {
		return nil, nil, nil, words.Errorf("reservation %s exists", words.Name(terms.ID))
	}
	if s.state.Count(holds.Kind) >= limit.Reservations {
		return nil, nil, nil, limit.Errorf("there are %d reservations, which is the limit: release some, or wait for them to end", limit.Reservations)
	}
	ss, r, err := s.openToReserve(q)
	if err != nil {
		return nil, nil, nil, err
	}
	if terms.Earlier != nil {
		r.options.Chosen = make(map[string]string, len(terms.Earlier.Decisions))
		for _, d := range terms.Earlier.Decisions {
			r.options.Chosen[d.Pod] = d.Node
		}
	}
	copies := 0 // each hold is one
	for i := range r.pods {
		copies += pace.CopyBytes + pace.CopyGrowth*r.pods[i].Template.Size()
	}
	if err := s.state.Afford(copies); err != nil {
		return nil, nil, nil, err
	}
	fork := s.state.Fork()
	ledger, answer := holds.NewLedger(fork), &Placements{Remarks: ss.Remarks}
	reservation := holds.Reservation{ExpiresMillis: terms.ExpiresMillis, Request: terms.Request, Owner: terms.Owner}
	err = r.decide(ctx, func(i int, attempt *schedule.Attempt) bool {
		decision := attempt.Decision
		if decision.Outcome == Placed {
			pod, hold := attempt.AsHold(&r.pods[i], &s.state)
			ledger.Hold(terms.ID, pod, hold)
			decision.Hold = &Hold{Reservation: terms.ID, Node: decision.Node}
			reservation.Places = append(reservation.Places, holds.Place{Pod: decision.Pod, Node: decision.Node})
		}
		answer.Decisions = append(answer.Decisions, decision)
		return true
	})
	if err != nil {
		return nil, nil, nil, err
	}
	answer.Judgement = Combine(schedule.JudgeAll(ss.namer, answer.Decisions), ss.submitted.Judgement())
	if len(reservation.Places) == 0 || terms.AllOrNothing && len(reservation.Places) < len(r.pods) {
		answer.AllOrNothing()
		return s, nil, answer, nil
	}
	if reservation.Answer, err = terms.Answer(answer); err != nil {
		return nil, nil, nil, err
	}
	if terms.Owner != "" {
		reservation.Bytes = len(reservation.Answer)
		for _, record := range ledger.Changed {
			reservation.Bytes += len(record.Data)
		}
	}
	ledger.Put(terms.ID, reservation)
	changed := settle(ledger)
	return &Snapshot{*fork.Freeze()}, changed, answer, nil
}

// openToReserve is open for a question that may assume no room that is not there.
func (s *Snapshot) openToReserve(q Question) (*session, *round, error) {
	q.Objects = slices.Clone(q.Objects)
	for i, object := range q.Objects {
		q.Objects[i] = object.DeepCopyObject().(manifest.Object)
	}
	ss, err := s.read(q)
	if err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(ss.brought, s.makesRoom); i >= 0 {
		return nil, nil, words.Errorf("%s is not as the inventory has it, and a reservation cannot rest on it: leave it out", ss.brought[i].Key)
	}
	if err := s.affordsClaims(ss); err != nil {
		return nil, nil, err
	}
	ss.options.NoPreemption, ss.options.NewRoom = true, true
	fork := ss.base.Fork()
	pods, notes, err := workload.ExpandUpTo(fork, ss.subjects, q.Replicas, limit.Holds)
	if errors.Is(err, workload.ErrTooMany) {
		err = limit.Errorf("the workload has more than 1,000 pods, which is the limit for one reservation")
	}
	if err != nil {
		return nil, nil, err
	}
	ss.note(notes...)
	for i := range pods {
		stored := s.state.Pod(pods[i].Path())
		if stored != nil && stored.Node != "" && !stored.Finished {
			return nil, nil, words.Errorf("%s is on %s, so there is nothing to hold for it until it is gone", stored.Key(), words.Node(stored.Node))
		}
		pods[i].Copy = pods[i].Copy || stored == nil || stored.Finished // quotas have yet to count it
	}
	ss.putBack(fork, pods)
	return ss, ss.firstRound(fork, pods), nil
}

// putBack returns to the fork the pods that expanding took out, as they stay in the
// cluster. Only one that is about to pass its quotas again stays out.
func (ss *session) putBack(fork *cluster.Fork, pods []workload.Pod) {
	again, namespaces := map[string]bool{}, map[string]bool{}
	for i := range pods {
		again[pods[i].Path()] = pods[i].Copy || !admit.Admitted(pods[i].Template)
	}
	put := func(pod *cluster.Pod) {
		if pod != nil && !again[pod.Path] && fork.View().Pod(pod.Path) == nil {
			fork.PutPod(*pod)
		}
	}
	for _, subject := range ss.subjects {
		key := manifest.KeyOf(subject.Object)
		namespaces[key.Namespace] = true
		if key.Kind == manifest.Pod {
			put(ss.base.Pod(key.Path()))
		}
	}
	for namespace := range namespaces {
		for _, pod := range ss.base.Pending(namespace) {
			put(pod)
		}
	}
}

// makesRoom reports whether an object that comes with a workload could let more fit.
func (s *Snapshot) makesRoom(record manifest.Record) bool {
	if stored := limitingSpec(s.state.Object(record.Key)); stored != nil {
		brought, err := record.Decode()
		return err != nil || !equality.Semantic.DeepEqual(stored, limitingSpec(brought))
	}
	if record.Key.Kind == "ResourceClaim" {
		brought, err := record.Decode()
		return err != nil || brought.(*resourcev1.ResourceClaim).Status.Allocation != nil
	}
	return slices.Contains([]manifest.Kind{manifest.Node, manifest.Pod, "CSINode", "PersistentVolume", "ResourceSlice", "DeviceTaintRule"}, record.Key.Kind)
}

// limitingSpec returns the spec of an object that sets or uses up a namespace's limits, or nil.
func limitingSpec(object manifest.Object) any {
	switch o := object.(type) {
	case *corev1.ResourceQuota:
		return o.Spec
	case *corev1.LimitRange:
		return o.Spec
	case *corev1.PersistentVolumeClaim:
		return o.Spec
	case *resourcev1.ResourceClaim:
		return []any{o.Spec, o.Status}
	case *resourcev1.DeviceClass:
		return o.Spec
	}
	return nil
}

// affordsClaims admits the new claims that come with a workload, as holds keep their volumes.
func (s *Snapshot) affordsClaims(ss *session) error {
	quotas := admit.NewQuotas(&s.state)
	for _, record := range ss.brought {
		claim, ok := ss.base.Object(record.Key).(*corev1.PersistentVolumeClaim)
		if !ok || ss.Admitted || s.Get(record.Key).Data != nil {
			continue
		}
		if refusal := quotas.Claim(claim.DeepCopy()); refusal != nil {
			return words.Errorf("%s", refusal.Message(""))
		}
	}
	return nil
}

// settle finishes a ledger's work, and returns the records to store.
func settle(ledger *holds.Ledger) []manifest.Record {
	ledger.Settle()
	return lastOfEach(ledger.Changed, func(r manifest.Record) manifest.Key { return r.Key })
}
