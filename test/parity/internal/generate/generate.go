// Package generate makes small clusters in which rules collide, and histories of
// changes to them. Names and values come from short lists, so that they meet.
//
// It leaves out what kube-scheduler itself answers by chance: equal start times,
// static volumes of equal size, two capacities for one node and class, one image
// with two sizes, and two running pods on one host port.
package generate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berthproject/berth/engine/manifest"
	"github.com/berthproject/berth/test/parity"
)

type generator struct {
	*dice
	profile string
	// vitalDriver alone may keep pods off nodes that lack it. Were there two, the
	// scheduler would name either.
	vitalDriver string
	devices     *hardware // nil if the case has none

	nodeNames  []string // some have no node, yet or any more
	nodes      []*corev1.Node
	pods       []*corev1.Pod
	others     []manifest.Object
	takenPorts map[string]sets.Set[corev1.ContainerPort] // by node
	serial     int
	step       parity.Step
}

// Case returns the case of a seed.
func Case(seed uint64) *parity.Case { return generate(newDice(seed), nil) }

// WithDevices returns a case in which nodes have devices, and pods claim them.
func WithDevices(seed uint64) *parity.Case {
	d := newDice(seed)
	for t := range themeCount { // the plugin comes last, and sees only what the others pass
		d.playing[t] = d.playing[t] && d.percent(50)
	}
	d.playing[oddResources] = d.percent(40)
	return generate(d, newHardware(d))
}

func generate(d *dice, devices *hardware) *parity.Case {
	g := &generator{dice: d, devices: devices, takenPorts: map[string]sets.Set[corev1.ContainerPort]{}}
	g.profile = pick(g.dice, "default", "default", "default", "packing", "ratio", "rearranged", "two-schedulers")
	g.vitalDriver = pick(g.dice, diskDriver, ebsDriver)
	c := &parity.Case{Profile: g.profile}
	g.populate()
	for range g.between(8, 20) {
		g.step.Ask = g.question()
		c.Steps = append(c.Steps, g.step)
		g.step = parity.Step{}
		for range g.between(0, 4) {
			g.change()
		}
		g.changeDevices()
	}
	return c
}

func (g *generator) populate() {
	count, podsEach := g.between(3, 12), g.between(1, 4)
	switch {
	case g.percent(4): // sets of nodes then span two words
		count, podsEach = g.between(63, 90), g.between(1, 2)
	case g.percent(10):
		count = g.between(1, 2)
	case g.percent(8): // enough for counts to be kept from pod to pod
		podsEach = g.between(6, 9)
	}
	for i := range count + 2 {
		g.nodeNames = append(g.nodeNames, fmt.Sprint("node-", i))
	}
	for _, name := range g.nodeNames[:count] {
		g.putNode(g.node(name))
	}
	g.putSurroundings(100)
	for range count * podsEach {
		pod := g.pod()
		if len(g.pods) > 0 && g.percent(20) {
			pod = g.replica(pick(g.dice, g.pods...))
		}
		g.putPod(g.running(pod))
	}
	g.populateDevices()
	for g.plays(nominations, 70) {
		g.putPod(g.withOwnClaims(g.nominated(g.pod())))
	}
}

// question returns one pod, or a batch in which replicas take turns with others.
func (g *generator) question() []*corev1.Pod {
	if pending := g.somePod(isPending); pending != nil && g.percent(15) {
		return []*corev1.Pod{pending}
	}
	if g.percent(80) {
		return []*corev1.Pod{g.withOwnClaims(g.asked())}
	}
	templates := several(g.dice, 3, g.asked)
	batch := make([]*corev1.Pod, g.between(3, 12))
	for i := range batch {
		batch[i] = g.withOwnClaims(g.replica(pick(g.dice, templates...)))
	}
	return batch
}

func (g *generator) next() int {
	g.serial++
	return g.serial
}

func (g *generator) nodeName() string { return pick(g.dice, g.nodeNames...) }

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func (g *generator) putNode(node *corev1.Node) { g.nodes = put(g, g.nodes, node) }
func (g *generator) putPod(pod *corev1.Pod)    { g.pods = put(g, g.pods, pod) }

// put adds an object, which must not change afterwards, to the step and to the
// list of those that exist.
func put[T manifest.Object](g *generator, list []T, object T) []T {
	key := manifest.KeyOf(object)
	g.step.Put = append(g.step.Put, object)
	g.step.Delete = slices.DeleteFunc(g.step.Delete, func(text string) bool { return text == key.String() })
	return append(without(list, key), object)
}

// removeOne deletes one of a list's objects, if it has any.
func removeOne[T manifest.Object](g *generator, list []T) []T {
	if len(list) == 0 {
		return list
	}
	key := manifest.KeyOf(pick(g.dice, list...))
	g.step.Delete = append(g.step.Delete, key.String())
	return without(list, key)
}

func without[T manifest.Object](list []T, key manifest.Key) []T {
	return slices.DeleteFunc(list, func(object T) bool { return object.GetName() == key.Name && manifest.KeyOf(object) == key })
}
