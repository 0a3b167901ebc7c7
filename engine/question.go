package engine

import (
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Errors that callers tell apart. Any other error from a question, but ErrUnread, the
// context's and a callback's, is a fault of Berth's own.
var (
	// ErrInvalid is any error that the asker can mend, the next one included.
	ErrInvalid = words.ErrInvalid
	// ErrNotFound is for an object or a reservation that the snapshot does not have.
	ErrNotFound = cluster.ErrNotFound
	// ErrLimit is any refusal of input that is past a limit in docs/limits.md.
	ErrLimit = limit.ErrExceeded
)

// Question is a workload, and how to decide it.
type Question struct {
	// Objects, from ReadWorkload, are the pods and controllers to place, and any
	// other objects that should count as if they were in the inventory. The
	// question takes them over.
	Objects []manifest.Object
	// Stored names more pods and controllers, in the inventory.
	Stored []manifest.Key
	// Strangers, from the report of that reading, make the verdict unknown if they seem to make pods.
	Strangers []manifest.Stranger
	// Replicas, if not nil, overrides the number of replicas of each.
	Replicas *int32

	// Schedulers are the cluster's. Nil means kube-scheduler as it comes.
	Schedulers *Schedulers
	// Profile names the profile for every pod. Empty leaves it to each pod.
	Profile string
	// Candidates are the nodes that may be chosen. Empty means all.
	Candidates []string
	// Victims are the UIDs of pods that Assess judges each candidate without.
	Victims []string
	// Admitted skips admission.
	Admitted bool

	// Catalog, if not nil, has more instance types than the nodes show, and prices.
	Catalog *Catalog
	// Autoscale has NodePools add the nodes that they would, and nodes that are starting become ready.
	// WhatIf, Capacity, Resilience, Rollout, Gate, Upgrade and Supposing heed it.
	Autoscale bool

	// Accept names what Berth cannot judge and the asker takes to be harmless, so that it
	// does not make a verdict Unknown. A Cause lists the names that would settle it.
	Accept []string
	// NoLearning places templates as they are written, whatever live pods show that the
	// cluster adds to them.
	NoLearning bool
	// DryRun, if not nil, has a real API server admit an object without storing it: a pod
	// of a workload, which has no name if it stands for several, or the workload itself.
	// The object lacks what Berth never keeps, and must not be changed. An error means that
	// the server gave no verdict, and makes the answer Unknown. Several goroutines may call it.
	DryRun func(workload manifest.Key, object manifest.Object) (Trial, error)
	// ConfinedTo, unless nil, has the only namespaces whose objects the answer may name.
	// Schedule, Reserve, Assess, Explain, ExplainPending and Capacity keep to it.
	ConfinedTo []string
	// Redact has Explain and ExplainPending give stand-ins for all names and labels. It
	// does nothing together with ConfinedTo, and other questions refuse it.
	Redact bool
	// Detail is read by Explain.
	Detail Detail
	// Trace, if not nil, is called as each phase begins, which ends the one before.
	// Schedule, Reserve, Assess and Explain call it, on their caller's goroutine.
	Trace func(Phase)

	// copies says that its pods are new, even if they look admitted.
	copies bool
	// namer, if set, is that of the question that this one is a part of.
	namer words.Namer
}

// about returns a question with the same options, about other objects.
func (q Question) about(objects []manifest.Object, stored ...manifest.Key) Question {
	q.Objects, q.Stored, q.Strangers, q.Replicas, q.Trace = objects, stored, nil, nil, nil
	return q
}

// Remarks say how a question was taken.
type Remarks struct {
	Notes        []string
	UnknownNodes []string // candidates that the inventory does not have
}

// ReadWorkload returns a source's objects for a Question. A pod is not checked
// here: that it would be refused is an answer, not an error.
func ReadWorkload(source manifest.Source, report *manifest.Report) ([]manifest.Object, error) {
	source.Survey = true
	return manifest.Read(source, report, func(object manifest.Object) (manifest.Object, error) {
		return object, workload.CheckSubmitted(object)
	})
}
