package engine

import (
	"bytes"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/holds"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Read returns the records of a source's objects, checked and ready for Apply.
func Read(source manifest.Source, report *manifest.Report) ([]manifest.Record, error) {
	return manifest.Read(source, report, checkedRecord)
}

func checkedRecord(object manifest.Object) (manifest.Record, error) {
	if err := workload.CheckStored(object); err != nil {
		return manifest.Record{}, err
	}
	return manifest.Encode(manifest.Over(object, nil)), nil
}

// ErrHeld is the error for treating a hold as an ordinary object.
var ErrHeld = words.Errorf("named like a hold, which only its reservation can make or change")

// Applied is what Apply did.
type Applied struct {
	// Changed has the records to store. It is empty if nothing changed.
	Changed []manifest.Record

	Created, Updated, Deleted, Unchanged int
	Warnings                             []error
}

// Apply returns the snapshot that results from putting records, and deleting
// those that have no Data. Of two records with one key, the later counts.
//
// Pods and claims that have not been through an API server get what it would
// have given them, such as a priority, from the rest of the result.
//
// Pods claim their holds here, and nodes lose theirs. Changed then has records of
// origin Held too, which are not counted.
func (s *Snapshot) Apply(records []manifest.Record) (*Snapshot, Applied, error) {
	fork := s.state.Fork()
	applied, err := apply(fork, records)
	if err != nil {
		return nil, Applied{}, err
	}
	return &Snapshot{*fork.Freeze()}, applied, nil
}

func apply(fork *cluster.Fork, records []manifest.Record) (applied Applied, err error) {
	records = lastOfEach(records, func(r manifest.Record) manifest.Key { return r.Key })
	if i := slices.IndexFunc(records, func(r manifest.Record) bool { return holds.Owns(r.Key) || r.Origin == manifest.Held }); i >= 0 {
		return Applied{}, words.Errorf("%s is %w", records[i].Key, ErrHeld)
	}
	records, policies := admittedLast(records)
	applied.Changed = records[:0] // it overwrites only records that have been read
	var events holdEvents
	for _, records := range [...][]manifest.Record{records[:policies], records[policies:]} {
		err := prepare(fork.View(), records, true, func(p *prepared) {
			applied.Warnings = append(applied.Warnings, p.warnings...)
			switch before := fork.View().Record(p.Key); {
			case bytes.Equal(before.Data, p.Data) && (p.Data == nil || before.Origin == p.Origin):
				applied.Unchanged++
				return
			case p.Data == nil:
				applied.Deleted++
			case before.Data == nil:
				applied.Created++
			default:
				applied.Updated++
			}
			applied.Changed = append(applied.Changed, p.Record)
			events.write(fork, p)
		})
		if err != nil {
			return Applied{}, err
		}
	}
	applied.Changed = append(applied.Changed, events.play(fork)...)
	return applied, nil
}

// admittedLast returns a copy that has pods and claims, whose admission reads the others, after those.
func admittedLast(records []manifest.Record) (ordered []manifest.Record, others int) {
	ordered = make([]manifest.Record, 0, len(records))
	for _, admitted := range [...]bool{false, true} {
		others = len(ordered)
		for _, record := range records {
			if admitted == (record.Key.Kind == manifest.Pod || record.Key.Kind == "PersistentVolumeClaim") {
				ordered = append(ordered, record)
			}
		}
	}
	return ordered, others
}

// holdEvents are the changes that holds must hear of, once all have been made.
type holdEvents struct {
	// Pods that stop waiting go first, as they may leave holds for the others.
	settled, pending         []string
	nodesGone, claimsChanged bool
}

func (e *holdEvents) write(fork *cluster.Fork, p *prepared) {
	s := fork.View()
	if !s.HasHolds() || p.Key.Kind != manifest.Pod {
		e.claimsChanged = e.claimsChanged || p.Key.Kind == "ResourceClaim"
		e.nodesGone = e.nodesGone || p.Key.Kind == manifest.Node && p.Data == nil
		p.writeTo(fork)
		return
	}
	path := p.Key.Path()
	before := s.Pod(path)
	p.writeTo(fork)
	switch after := s.Pod(path); {
	case after != nil && after.Node == "":
		e.pending = append(e.pending, path)
	case before == nil || before.Node == "" || before.Finished && after != nil && !after.Finished:
		e.settled = append(e.settled, path)
	}
}

func (e *holdEvents) play(fork *cluster.Fork) []manifest.Record {
	if !fork.View().HasHolds() {
		return nil
	}
	ledger := holds.NewLedger(fork)
	if e.nodesGone {
		ledger.NodesGone()
	}
	for _, path := range slices.Concat(e.settled, e.pending) {
		ledger.PodChanged(path)
	}
	if e.claimsChanged {
		moveHeldDevices(fork, ledger)
	}
	return settle(ledger)
}

// Restore is Apply for records that Apply returned before, which are taken just
// as they are. It rebuilds a snapshot from a store, or winds one back.
//
// Deprecated: only Berth's server needs this.
func (s *Snapshot) Restore(records []manifest.Record) (*Snapshot, error) {
	fork := s.state.Fork()
	if err := prepare(fork.View(), records, false, func(p *prepared) { p.writeTo(fork) }); err != nil {
		return nil, err
	}
	return &Snapshot{*fork.Freeze()}, nil
}

type prepared struct {
	cluster.Entry
	warnings []error
}

func (p *prepared) writeTo(fork *cluster.Fork) {
	if p.Data == nil {
		fork.Delete(p.Key)
	} else {
		fork.Put(p.Entry)
	}
}

// Records are prepared a round at a time, on all cores, and then put. Each round
// finds the shapes of those before it, and so shares them. A core takes a run of
// neighbours, which are often replicas.
const (
	roundSize = 4096
	runSize   = 256
)

func prepare(s *cluster.Snapshot, records []manifest.Record, admitting bool, use func(*prepared)) error {
	round := make([]prepared, min(len(records), roundSize))
	bytes := len(records) * pace.ObjectBytes
	for records := range slices.Chunk(records, roundSize) {
		err := parallel.Each((len(records)+runSize-1)/runSize, func(run int) error {
			from, to := run*runSize, min((run+1)*runSize, len(records))
			if err := s.Afford(bytes); err != nil {
				return err
			}
			return prepareRun(s, records[from:to], admitting, round[from:to])
		})
		if err != nil {
			return err
		}
		for i := range records {
			if err := s.Afford(bytes); err != nil {
				return err
			}
			use(&round[i])
		}
	}
	return nil
}

func prepareRun(s *cluster.Snapshot, records []manifest.Record, admitting bool, into []prepared) (err error) {
	if len(records) == 1 { // there is no replica to copy
		into[0], err = prepareOne(s, records[0], admitting, nil)
		return err
	}
	var stencil cluster.Stencil
	var thrift cluster.Thrift
	for i, record := range records {
		if entry, copied := stencil.Copy(record); copied {
			into[i] = prepared{Entry: entry}
			continue
		}
		if into[i], err = prepareOne(s, record, admitting, &thrift); err != nil {
			return err
		}
		if bytes.Equal(into[i].Data, record.Data) { // admission had nothing to add
			stencil.Trace(into[i].Entry)
		}
	}
	return nil
}

func prepareOne(s *cluster.Snapshot, record manifest.Record, admitting bool, thrift *cluster.Thrift) (p prepared, err error) {
	if record.Data == nil {
		return prepared{Entry: cluster.Entry{Record: record}}, nil
	}
	if record.Key.Kind == holds.Kind {
		p.Entry, err = holds.Prepare(s, record)
		return p, err
	}
	object, err := record.Decode()
	if err != nil {
		return p, err
	}
	admitting = admitting && record.Origin != manifest.Mirrored // an API server has had its say
	if pod, ok := object.(*corev1.Pod); ok && admitting && !admit.Admitted(pod) {
		for _, problem := range admit.Assume(s, pod) {
			p.warnings = append(p.warnings, words.Errorf("%s is kept, though the API server would refuse it: %w", record.Key, problem))
		}
		record.Data = manifest.Encode(pod).Data
	}
	if claim, ok := object.(*corev1.PersistentVolumeClaim); ok && admitting && claim.CreationTimestamp.IsZero() && claim.Spec.StorageClassName == nil {
		admit.DefaultClaim(s, claim)
		record.Data = manifest.Encode(claim).Data
	}
	if thrift != nil {
		thrift.Share(object)
	}
	p.Entry = s.Prepare(object, record)
	return p, nil
}

// lastOfEach keeps one item for each key: the last, in the place of the first.
func lastOfEach[T any](items []T, key func(T) manifest.Key) []T {
	if len(items) < 2 {
		return items
	}
	kept, position := make([]T, 0, len(items)), make(map[manifest.Key]int, len(items))
	for _, item := range items {
		if i, seen := position[key(item)]; seen {
			kept[i] = item
		} else {
			position[key(item)] = len(kept)
			kept = append(kept, item)
		}
	}
	return kept
}
