package rules

import (
	"cmp"
	"slices"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// scarcity says how many of a node's matching devices are free, and who has the others.
func (q *inquiry) scarcity(o *devices.Option, s sifting, impersonal bool) words.Text {
	verb := words.Plain("has")
	if impersonal && len(s.matching) == 1 {
		verb = "is"
	} else if impersonal {
		verb = "are"
	}
	text := words.Say("%s %s, %d free", verb, words.Count(len(s.matching), "matching device"), len(s.free))
	if shared := kept(s.matching, func(d devices.Device) bool { return d.Shared && !q.Holds(d, o, true) }); shared != nil {
		text = words.Say("%s: %s left", text, tallyDevices(shared, func(d devices.Device) words.Text { return q.Capacities(d, o, true) }))
	}
	if slices.ContainsFunc(s.matching, func(d devices.Device) bool { return !d.Taken && q.Overlapping(d) != nil }) {
		text = words.Say("%s, as other partitions of the hardware are in use", text)
	}
	return words.Say("%s%s", text, q.holders(q.usesOf(s.matching)))
}

// usesOn returns the claims on a node's devices that match any request.
func (q *inquiry) usesOn(n cluster.NodeID) (uses []cluster.Use) {
	for _, r := range q.needs.Requests {
		for _, o := range r.Options {
			uses = append(uses, q.usesOf(q.sift(o, q.sieves(o), n).matching)...)
		}
	}
	return uses
}

// usesOf returns the claims on some devices, and on those that overlap them.
func (q *inquiry) usesOf(all []devices.Device) (uses []cluster.Use) {
	for _, d := range all {
		if uses = append(uses, q.Uses(d)...); !d.Taken {
			for _, other := range q.Overlapping(d) {
				uses = append(uses, q.Uses(other)...)
			}
		}
	}
	return uses
}

// UsersOf returns by name the pods and holds behind some uses.
func (p *Plan) UsersOf(uses []cluster.Use) (pods []*cluster.Pod) {
	for _, use := range uses {
		paths := []string{use.Hold, use.Claim.Namespace + "/" + cluster.OwnerOf(use.Claim)}
		for _, user := range use.Claim.Status.ReservedFor {
			paths = append(paths, use.Claim.Namespace+"/"+user.Name)
		}
		if use.Hold != "" {
			paths = paths[:1]
		}
		for _, path := range paths {
			if pod := p.s.Pod(path); pod != nil && path != p.devices.self {
				pods = append(pods, pod)
			}
		}
	}
	return byPath(pods)
}

// holders names who has some devices, after a semicolon. A claim that outlives its pods is worth knowing of.
func (q *inquiry) holders(uses []cluster.Use) words.Text {
	var who []words.Text
	if pods := q.UsersOf(uses); pods != nil {
		who = append(who, listPods(pods))
	}
	if i := slices.IndexFunc(uses, func(use cluster.Use) bool { return q.UsersOf([]cluster.Use{use}) == nil }); i >= 0 {
		who = append(who, words.Say("claim %s, which no pod uses", words.Path(manifest.KeyOf(uses[i].Claim))))
	}
	if who == nil {
		return words.Text{}
	}
	return words.Say("; held by %s", words.Join(who, ", and by "))
}

// everywhere returns once each the devices that a function gives for some nodes.
func (q *inquiry) everywhere(nodes cluster.NodeSet, of func(cluster.NodeID) []devices.Device) (all []devices.Device) {
	seen := map[[2]string]bool{}
	for _, n := range slices.SortedFunc(nodes.All(), func(a, b cluster.NodeID) int { return cmp.Compare(q.s.Node(a).Name, q.s.Node(b).Name) }) {
		for _, d := range of(n) {
			if id := [...]string{d.Slice.Name, d.Name}; !seen[id] {
				seen[id], all = true, append(all, d)
			}
		}
	}
	return all
}

// overall words a sieve that no device of some nodes passes, and is otherwise empty.
func (q *inquiry) overall(o *devices.Option, sieves []sieve, at int, nodes cluster.NodeSet) words.Text {
	came, step := q.everywhere(nodes, q.on), sieves[at]
	for _, before := range sieves[:at] {
		if before.Kind != DeviceTerm || step.Kind != DeviceTerm {
			came = kept(came, before.keeps)
		}
	}
	class := words.Name(o.DeviceClassName)
	switch {
	case slices.ContainsFunc(came, step.keeps), at > 0 && came == nil:
		return words.Text{}
	case at > 0:
		return words.Say("it needs %s, and of class %s the cluster %s", step.text, class, step.fact(came))
	case q.s.Count("ResourceSlice") == 0:
		return words.Say("no driver publishes a device of class %s, nor any other: there is no ResourceSlice", class)
	case slices.ContainsFunc(came, func(d devices.Device) bool { return !q.Offered(d) }):
		return words.Say("the cluster %s", step.fact(came))
	case nodes.Len() < q.all.Len():
		return words.Text{}
	}
	return words.Say("no driver publishes a device of class %s", class)
}

// overallFree counts the free devices of some nodes, none of which has enough.
func (q *inquiry) overallFree(o *devices.Option, sift func(cluster.NodeID) sifting, nodes cluster.NodeSet, name words.Text) words.Text {
	most, largest := 0, 0
	for n := range nodes.All() {
		most, largest = max(most, len(sift(n).free)), max(largest, len(sift(n).matching))
	}
	matching := q.everywhere(nodes, func(n cluster.NodeID) []devices.Device { return sift(n).matching })
	free := q.everywhere(nodes, func(n cluster.NodeID) []devices.Device { return sift(n).free })
	held, needs := q.holders(q.usesOf(matching)), words.Say("it needs %s of class %s", words.Count(int(o.Count), "device"), words.Name(o.DeviceClassName))
	switch {
	case o.All():
		return words.Say("it needs all of a node's matching devices of class %s, and on %s some are in use%s", words.Name(o.DeviceClassName), name, held)
	case largest < int(o.Count):
		return words.Say("%s on one node, and the most that match on %s is %d", needs, name, largest)
	case len(free) == 0 || nodes.Len() == 1:
		return words.Say("%s, and on %s there %s", needs, name, q.scarcity(o, sifting{matching: matching, free: free}, true))
	}
	return words.Say("%s on one node; %d of the %d that match are free, but no node has more than %d%s", needs, len(free), len(matching), most, held)
}
