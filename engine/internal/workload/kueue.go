package workload

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/operators"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// How Kueue shows in a cluster.
const (
	queueLabel                  = "kueue.x-k8s.io/queue-name"
	queuedKind    manifest.Kind = "Workload.kueue.x-k8s.io"
	QueueGate                   = "kueue.x-k8s.io/admission"
	queuedUIDName               = "kueue.x-k8s.io/job-uid"
)

// Queued says, in Kueue's words, what an object waits for. It is empty if it is in no queue.
func Queued(s *cluster.Snapshot, key manifest.Key) words.Text {
	object := s.Object(key)
	if object == nil {
		return words.Text{}
	}
	for queued := range s.Customs(queuedKind, key.Namespace) {
		owned := slices.ContainsFunc(queued.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
			return ref.Name == key.Name && manifest.KindFor(ref.APIVersion, ref.Kind) == key.Kind
		})
		if uid := string(object.GetUID()); owned || uid != "" && queued.GetLabels()[queuedUIDName] == uid {
			return standingOf(queued)
		}
	}
	if queue := object.GetLabels()[queueLabel]; queue != "" {
		return words.Say("it is in Kueue's queue %s, and the inventory has no Workload to say why it waits", words.Name(queue))
	}
	return words.Text{}
}

func standingOf(queued *manifest.Custom) words.Text {
	scope := operators.Scope{Object: queued.Object}
	queue, conditions := words.Name(scope.Text("spec.queueName")), map[string]operators.Scope{}
	for _, c := range scope.Each("status.conditions") {
		conditions[c.Text("item.type")] = c
	}
	holds := func(name string) bool { return conditions[name].Holds("item.status=True") }
	because := func(text words.Text, name string) words.Text {
		if message := conditions[name].Text("item.message"); message != "" {
			return words.Say("%s: %s", text, words.Quote(message, queued))
		}
		return text
	}
	switch {
	case holds("Finished"):
		return because(words.Say("Kueue counts it as finished"), "Finished")
	case scope.Holds("spec.active=false"):
		return because(words.Say("its Workload in queue %s is deactivated, and waits for spec.active to be true", queue), "Evicted")
	case holds("Admitted"):
		return words.Say("Kueue has admitted it from queue %s", queue)
	case holds("QuotaReserved"):
		return words.Say("it has quota in queue %s, and waits for admission checks", queue)
	case conditions["QuotaReserved"].Holds("item.reason=Inadmissible"):
		return because(words.Say("queue %s cannot admit it", queue), "QuotaReserved")
	case holds("Evicted"):
		return because(words.Say("Kueue has evicted it, and it waits in queue %s again", queue), "Evicted")
	}
	return because(words.Say("it is waiting for quota in queue %s", queue), "QuotaReserved")
}

func (e *expansion) noteIdle() {
	if queued := Queued(e.s, manifest.KeyOf(e.Object)); !queued.Empty() {
		e.note(words.Say("is suspended, and has no pods: %s. Give a number of replicas to ask whether they would fit", queued))
		return
	}
	e.note(words.Say("is suspended or finished and makes no pods; give a number of replicas to ask anyway"))
}

// queueGaps are for a workload whose new pods run only if Kueue admits them.
func queueGaps(s *cluster.Snapshot, object manifest.Object) []verdict.Gap {
	queue := object.GetLabels()[queueLabel]
	if queue == "" {
		return nil
	}
	if live := s.Observed().Object(manifest.KeyOf(object)); live != nil {
		has := len(Members(s.Observed(), live))
		grows := !TraitsOf(manifest.KindOf(object)).Ends && (has < Size(object) || Changed(s.Observed(), object))
		if manifest.KindOf(object) == manifest.Pod || has > 0 && !grows {
			return nil
		}
	}
	text := words.Say("the quota of Kueue's queue %s, and the nodes of the flavor that it would assign", words.Name(queue))
	return []verdict.Gap{{Kind: verdict.Queue, Text: text, Names: []words.Word{words.Name(queue), words.Kind("Kueue")}}}
}

// asAdmitted returns a new workload as Kueue leaves it once it has room.
func asAdmitted(object manifest.Object) manifest.Object {
	if object.GetLabels()[queueLabel] == "" {
		return object
	}
	object = object.DeepCopyObject().(manifest.Object)
	if c, suspends := Of(object).(interface{ resume() }); suspends {
		c.resume()
	}
	return object
}
