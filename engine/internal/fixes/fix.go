// Package fixes looks for the changes that would let a pod run and give up least. It only
// proposes: a fix counts once the question, asked again with the change made,
// places the pod. So nothing here needs to be right for an answer to be right.
package fixes

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/evidence"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Fix is a set of edits that is proven to place a pod.
type Fix struct {
	Edits []Edit
	// Cost says what it gives up, and CostClass how grave that is.
	Cost      string
	CostClass CostClass
	// Patch is the edits to the workload, or nil.
	Patch *Patch
	// Changes are the edits to the cluster. A record without Data is a deletion.
	Changes []manifest.Record

	Node     string   // where the pod then goes
	Feasible int      // how many nodes it then fits
	Opened   []string // the first few of them
	// Placed of the workload's Pods are then placed.
	Placed, Pods int
}

// Edit is one step of a fix.
type Edit struct {
	Kind        Kind
	Description string
	// Isolation, if set, says what boundary the edit crosses.
	Isolation string
	// Commands make an edit to the cluster, if kubectl can.
	Commands []Command
	// Command has the arguments of the only one, if that needs no input.
	Command []string
}

// Command is a kubectl command line, with what to give it on standard input.
type Command struct {
	Arguments []string
	Input     string
}

// Kind is a kind of edit. The values are those of the API.
type Kind int

// The kinds: first on the workload, then on the cluster.
const (
	LowerRequest Kind = iota + 1
	Tolerate
	Prefer
	RaiseMaxSkew
	HonourTaints
	EditPod
	Uncordon
	Label
	Evict
	RaiseQuota
	AddNode
	EditStorage
	Reconfigure
	RepairNode
	EditDevices
)

// Patch is a JSON patch to a pod or its controller.
type Patch struct {
	Target manifest.Key
	JSON   string
	// Recreate says that the target does not allow the patch in place.
	Recreate bool
	// Submitted says that the target is the question's own object, not the inventory's.
	Submitted bool
	// StalePod is a pending pod that the target will not replace until it is deleted.
	StalePod string
	// ManagedBy is "Helm", "Argo CD" or "Flux" if that would undo a patch of the live object.
	ManagedBy string
}

// edit is an Edit that has yet to be worded, with the means to make it.
type edit struct {
	Kind                   Kind
	description, isolation words.Text
	commands               []Command
	// about tells edits apart regardless of amount and node, so that one stands
	// for all of its sort.
	about string
	price
	// weight orders edits of one class. A gentle one weighs about 1.
	weight    float64
	desperate bool
	// spec changes the workload's pods, and object the rest of it.
	spec    func(*corev1.PodSpec)
	object  func(manifest.Object)
	changes []change
	// ceilings are for requests that somebody else puts in the pod.
	ceilings []evidence.Ceiling
}

// change replaces an object, which is nil if there is none. Nil deletes it.
type change struct {
	key   manifest.Key
	apply func(manifest.Object) manifest.Object
}

func mutate[T manifest.Object](namespace, name string, do func(T)) change {
	var none T
	return change{manifest.Key{Kind: manifest.KindOf(none), Namespace: namespace, Name: name}, func(object manifest.Object) manifest.Object {
		if object == nil {
			return nil
		}
		changed := object.DeepCopyObject().(T)
		do(changed)
		return changed
	}}
}

func put(object manifest.Object) change {
	return change{manifest.KeyOf(object), func(manifest.Object) manifest.Object { return object }}
}

func remove(key manifest.Key) change {
	return change{key, func(manifest.Object) manifest.Object { return nil }}
}

func onPod(kind Kind, about string, weight float64, description words.Text, do func(*corev1.PodSpec)) *edit {
	return &edit{Kind: kind, description: description, about: about, price: priceOf(kind), weight: weight, spec: do}
}

func onCluster(kind Kind, about string, weight float64, description words.Text, changes ...change) *edit {
	return &edit{Kind: kind, description: description, about: about, price: priceOf(kind), weight: weight, changes: changes}
}

func (e *edit) worded(namer words.Namer) Edit {
	worded := Edit{Kind: e.Kind, Description: e.description.For(namer), Isolation: e.isolation.For(namer), Commands: e.commands}
	if len(e.commands) == 1 && e.commands[0].Input == "" {
		worded.Command = e.commands[0].Arguments
	}
	return worded
}

// by adds a kubectl command to those that make an edit.
func (e *edit) by(arguments ...string) *edit {
	e.commands = append(e.commands, Command{Arguments: append([]string{"kubectl"}, arguments...)})
	return e
}

// bySending adds one that takes an object's manifest.
func (e *edit) bySending(object manifest.Object, arguments ...string) *edit {
	text, _ := manifest.Encode(object).JSON() // it has just been encoded
	e.by(append(arguments, "-f", "-")...).commands[len(e.commands)-1].Input = string(text)
	return e
}
