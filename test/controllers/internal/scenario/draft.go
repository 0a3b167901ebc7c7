package scenario

import (
	"fmt"
	"math/rand/v2"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/internal/recorded"
)

// draft is a scenario in the making, and its dice.
type draft struct {
	*rand.Rand
	Scenario
}

// newDraft starts with three to five nodes, in two or three zones.
func newDraft(seed uint64) *draft {
	d := &draft{Rand: rand.New(rand.NewPCG(seed, 0))}
	d.zones(pick(d, "abc", "aab", "aabb", "aabc", "aabbc", "aaaab"))
	return d
}

func (d *draft) percent(chance int) bool { return d.IntN(100) < chance }

// between includes both ends.
func (d *draft) between(low, high int) int { return low + d.IntN(high-low+1) }

func pick[T any](d *draft, options ...T) T { return options[d.IntN(len(options))] }

// amount is a number or a percentage.
func amount(value any) *intstr.IntOrString { return new(intstr.Parse(fmt.Sprint(value))) }

// zones lays out the nodes: one for each letter, in the zone of that name.
func (d *draft) zones(letters string) {
	d.Nodes = nil
	for _, zone := range letters {
		d.node(string(zone))
	}
}

func (d *draft) node(zone string) *Node {
	n := &Node{Name: fmt.Sprint("n", len(d.Nodes)+1), Zone: zone, Slots: map[string]int{}}
	d.Nodes = append(d.Nodes, n)
	return n
}

var names = map[string]string{Deployment: "web", ReplicaSet: "api", StatefulSet: "db", DaemonSet: "agent", Job: "batch", Pod: "bare"}

// add gives a workload room for four pods at least, after the loss of a node.
func (d *draft) add(kind string, replicas int) *Workload {
	w := &Workload{Name: names[kind], Kind: kind, Replicas: int32(replicas)}
	if d.Workload(w.Name) != nil {
		w.Name += fmt.Sprint(len(d.Workloads) + 1)
	}
	if kind == Job {
		w.Completions = new(int32(replicas + d.between(1, 3)))
	}
	for _, i := range d.Perm(len(d.Nodes)) {
		d.Nodes[i].Slots[w.Name] = d.between(2, 3)
		if kind != DaemonSet {
			w.Prefers = append(w.Prefers, d.Nodes[i].Name)
		}
	}
	d.Workloads = append(d.Workloads, w)
	return w
}

// some is add for two to four replicas.
func (d *draft) some(kind string) *Workload { return d.add(kind, d.between(2, 4)) }

// each gives every node the same room for a workload.
func (d *draft) each(w *Workload, slots int) *Workload {
	for _, n := range d.Nodes {
		n.Slots[w.Name] = slots
	}
	return w
}

// tight deals out room for a workload's replicas and some more, or some fewer.
func (d *draft) tight(w *Workload, spare int) *Workload {
	d.each(w, 0)
	order := d.Perm(len(d.Nodes))
	for i := range int(w.Replicas) + spare {
		d.Nodes[order[i%len(order)]].Slots[w.Name]++
	}
	return w
}

func (d *draft) budget(w *Workload) *Budget {
	b := &Budget{Covers: []string{w.Name}}
	d.Budgets = append(d.Budgets, b)
	return b
}

// do adds a step. The last is the action.
func (d *draft) do(step *Step) *Step {
	if d.Action != nil {
		d.SetUp = append(d.SetUp, d.Action)
	}
	d.Action = step
	return step
}

// at does something to nodes.
func (d *draft) at(verb recorded.Verb, nodes ...string) *Step {
	return d.do(&Step{Verb: verb, Nodes: nodes})
}

// under does something to the node of a pod.
func (d *draft) under(verb recorded.Verb, w *Workload, pod int) *Step {
	return d.at(verb, fmt.Sprint(w.Name, "/", pod))
}

// to does something to a workload, or to one of its pods.
func (d *draft) to(verb recorded.Verb, w *Workload, pod int) *Step {
	return d.do(&Step{Verb: verb, Workload: w.Name, Pod: pod})
}

func (d *draft) scale(w *Workload, replicas int32) {
	d.to(recorded.Scale, w, 0).Replicas = &replicas
}

// roll goes to a version that the workload has not had.
func (d *draft) roll(w *Workload) *Step {
	step := d.to(recorded.Roll, w, 0)
	step.Version = len(d.SetUp) + 1
	return step
}

// tooLarge is more slots than any node has.
const tooLarge = 9

// stall rolls to a version that fits nowhere, or is never ready.
func (d *draft) stall(w *Workload) {
	if step := d.roll(w); d.percent(50) {
		step.Extra = tooLarge
	} else {
		step.Sick = true
	}
}

// outrank adds a workload that takes another's slots, and has the higher priority.
func (d *draft) outrank(low *Workload, replicas int) *Workload {
	high := d.add(Deployment, replicas)
	high.Outranks = low.Name
	for _, n := range d.Nodes {
		delete(n.Slots, high.Name)
	}
	return high
}

// addNode adds one with some room for each workload.
func (d *draft) addNode(slots int) {
	n := d.node("a")
	n.Late = true
	for _, w := range d.Workloads {
		if w.Outranks == "" {
			n.Slots[w.Name] = slots
		}
	}
	d.at(recorded.Add, n.Name)
}
