package telemetry

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/agreement"
)

// Reading is how a server stands.
type Reading struct {
	*berthv1.StatusResponse
	Leads        bool
	Reservations int
	Holds        map[berthv1.HoldState]int
	StoreBytes   int64
	Standing     []Standing
}

// observer takes a value, and then its labels as names and values in turn.
type observer func(value float64, labels ...string)

// A reading is a metric that is read when it is collected.
type reading struct {
	name, unit, description string
	counter                 bool
	read                    func(*Reading, observer)
}

var readings = slices.Concat(serverReadings, standingReadings)

var serverReadings = []reading{
	{name: "berth.revision", description: "The latest revision.",
		read: func(r *Reading, observe observer) { observe(float64(r.GetRevision())) }},
	{name: "berth.ready", description: "1 once /readyz says so.",
		read: func(r *Reading, observe observer) { observe(one(r.GetReady())) }},
	{name: "berth.objects", description: "Objects in the inventory.",
		read: func(r *Reading, observe observer) {
			for kind, n := range r.GetObjects() {
				observe(float64(n), "kind", kind)
			}
		}},
	{name: "berth.reservations", description: "Reservations that have not ended.",
		read: func(r *Reading, observe observer) { observe(float64(r.Reservations)) }},
	{name: "berth.holds", description: "Their holds, by what has become of them.",
		read: func(r *Reading, observe observer) {
			for state, name := range berthv1.HoldState_name {
				if state != 0 {
					observe(float64(r.Holds[berthv1.HoldState(state)]), "state", strings.ToLower(strings.TrimPrefix(name, "HOLD_STATE_")))
				}
			}
		}},
	{name: "berth.store.size", unit: "By", description: "The size of the files in the data folder.",
		read: func(r *Reading, observe observer) { observe(float64(r.StoreBytes)) }},
	{name: "berth.leader", description: "1 for the replica that mirrors the cluster and expires holds, and for a single server.",
		read: func(r *Reading, observe observer) { observe(one(r.Leads)) }},
	{name: "berth.replica.staleness", unit: "s", description: "How long this replica has been out of touch with etcd.",
		read: func(r *Reading, observe observer) {
			if state := r.GetReplica().GetState(); state != nil {
				observe(one(state.GetStale()) * time.Since(state.GetSince().AsTime()).Seconds())
			}
		}},
	{name: "berth.mirror.staleness", unit: "s", description: "How long the mirror has been stale.",
		read: func(r *Reading, observe observer) {
			if state := r.GetMirror().GetState(); state != nil {
				observe(one(state.GetStale()) * time.Since(state.GetSince().AsTime()).Seconds())
			}
		}},
	{name: "berth.mirror.unread_kinds", description: "Kinds that the cluster may have, and that the mirror cannot read.",
		read: func(r *Reading, observe observer) {
			if state := r.GetMirror().GetState(); state != nil {
				var n float64
				for _, unread := range state.GetUnread() {
					n += one(unread.GetReason() != berthv1.UnreadReason_UNREAD_REASON_NOT_SERVED)
				}
				observe(n)
			}
		}},
	{name: "berth.mirror.events", counter: true, description: "Watch events that this server has received as leader.",
		read: func(r *Reading, observe observer) {
			if mirror := r.GetMirror(); mirror != nil {
				observe(float64(mirror.GetEvents()))
			}
		}},
	{name: "berth.agreement.checked", counter: true, description: "The scheduler's verdicts that Berth has checked.",
		read: func(r *Reading, observe observer) {
			if a := r.GetAgreement(); a != nil {
				for verdict, tally := range map[string]*berthv1.Tally{"binding": a.GetBindings(), "unschedulable": a.GetUnschedulable()} {
					observe(float64(tally.GetAgreed()), "verdict", verdict, "result", "agreed")
					observe(float64(tally.GetMismatched()), "verdict", verdict, "result", "mismatched")
				}
			}
		}},
	{name: "berth.agreement.skipped", counter: true, description: "The scheduler's verdicts that count neither way.",
		read: func(r *Reading, observe observer) {
			if a := r.GetAgreement(); a != nil {
				for _, cause := range []agreement.Skip{agreement.Load, agreement.Stale, agreement.Raced, agreement.Unmodelled, agreement.Held} {
					observe(float64(a.GetSkipped()[string(cause)]), "cause", string(cause))
				}
			}
		}},
}

func one(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

// Watch takes one reading for each collection, until stop is called.
func (r *Recorder) Watch(read func(context.Context) (*Reading, error)) (stop func() error, err error) {
	instruments := make([]metric.Observable, len(readings))
	for i, m := range readings {
		var failed error
		unit, description := metric.WithUnit(m.unit), metric.WithDescription(m.description)
		if m.counter {
			instruments[i], failed = r.meter.Float64ObservableCounter(m.name, unit, description)
		} else {
			instruments[i], failed = r.meter.Float64ObservableGauge(m.name, unit, description)
		}
		err = errors.Join(err, failed)
	}
	if err != nil {
		return nil, err
	}
	registration, err := r.meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		reading, err := read(ctx)
		if err != nil {
			return err
		}
		for i, m := range readings {
			m.read(reading, func(value float64, labels ...string) {
				var attributes []attribute.KeyValue
				for pair := range slices.Chunk(labels, 2) {
					attributes = append(attributes, attribute.String(pair[0], pair[1]))
				}
				o.ObserveFloat64(instruments[i].(metric.Float64Observable), value, metric.WithAttributes(attributes...))
			})
		}
		return nil
	}, instruments...)
	if err != nil {
		return nil, err
	}
	return registration.Unregister, nil
}
