package fixes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// freeDevices has the fewest holders give up their devices: claims that no pod uses, then pods
// that are leaving, then those that can move, and only then others.
func (at site) freeDevices(part rules.DevicePart) *edit {
	s, view := at.search, at.View
	idle, holders := at.holdersOf(part)
	rank := func(pod *cluster.Pod) int {
		return slices.Index([]bool{pod.Terminating, s.mayMove(at.Attempt, pod), true}, true)
	}
	slices.SortFunc(holders, func(a, b *cluster.Pod) int {
		return cmp.Or(rank(b)-rank(a), cmp.Compare(b.Priority, a.Priority), cluster.ByPath(a, b))
	})
	frozen := at.Frozen()
	enough := func(idle []*resourcev1.ResourceClaim, pods []*cluster.Pod) bool {
		fork := frozen.Fork()
		for _, claim := range idle {
			fork.Delete(manifest.KeyOf(claim))
		}
		for _, pod := range pods {
			fork.DeletePod(pod.Path)
		}
		return at.Plan.MeetsClaims(fork.View(), at.id)
	}
	if len(idle)+len(holders) > mostHolders || !enough(idle, holders) {
		return nil
	}
	holders = fewest(holders, func(pods []*cluster.Pod) bool { return enough(idle, pods) })
	idle = fewest(idle, func(claims []*resourcev1.ResourceClaim) bool { return enough(claims, holders) })
	if len(idle)+len(holders) == 0 || len(idle)+len(holders) > maxVictims {
		return nil
	}
	if len(holders) == 0 {
		e := onCluster(Evict, "idle claims", 1, words.Say("delete claim %s, which no pod uses",
			words.List(words.Each(idle, func(claim *resourcev1.ResourceClaim) words.Text { return words.Path(manifest.KeyOf(claim)) }))))
		return e.deleting(idle).costs(Little, words.Say("whoever made it has to make it again"))
	}
	e := evict("devices", holders, words.Text{})
	if e.class > Nothing {
		e.ifAllElseFails()
	}
	if !slices.ContainsFunc(holders, func(pod *cluster.Pod) bool { return pod.Node != at.node.Name || rank(pod) != 1 }) {
		if moved, stuck := s.relocate(holders); stuck == nil {
			e = move(view, at.id, holders, moved, true)
		}
	}
	if len(idle) > 0 {
		e.deleting(idle).description = words.Say("%s, and delete %s that no pod uses", e.description, words.Count(len(idle), "claim"))
	}
	return e
}

// mostHolders bounds the tries that it takes to find the fewest.
const mostHolders = 32

// holdersOf returns who has the devices that a part is about, of those that a fix may remove.
func (at site) holdersOf(part rules.DevicePart) (idle []*resourcev1.ResourceClaim, pods []*cluster.Pod) {
	s := at.search
	for _, use := range part.Uses(at.id) {
		users := at.Plan.UsersOf([]cluster.Use{use})
		if users == nil && use.Hold == "" && s.knows(use.Claim.Namespace) && !slices.Contains(idle, use.Claim) && s.Base.Record(manifest.KeyOf(use.Claim)).Data != nil &&
			len(use.Claim.Status.ReservedFor) == 0 {
			idle = append(idle, use.Claim)
		}
		for _, pod := range users {
			if s.isReal(pod) && pod.Node != "" && s.mayEvict(at.Attempt, pod) && !slices.Contains(pods, pod) {
				pods = append(pods, pod)
			}
		}
	}
	return idle, pods
}

// fewest spares each in turn that the rest can do without.
func fewest[T any](all []T, enough func([]T) bool) []T {
	for i := 0; i < len(all); {
		if fewer := slices.Delete(slices.Clone(all), i, i+1); enough(fewer) {
			all = fewer
		} else {
			i++
		}
	}
	return all
}

func (e *edit) deleting(claims []*resourcev1.ResourceClaim) *edit {
	for _, claim := range claims {
		e.by("delete", "resourceclaim", claim.Name, "-n", claim.Namespace)
		e.changes = append(e.changes, remove(manifest.KeyOf(claim)))
	}
	return e
}

// withClaims adds to some changes what becomes of the claims of the pods that they delete or move.
func withClaims(base *cluster.Snapshot, records []manifest.Record) []manifest.Record {
	var fork *cluster.Fork
	var changed []manifest.Key
	for _, record := range records {
		pod, claims := base.Pod(record.Key.Path()), base.ClaimsOf(record.Key.Path())
		if record.Key.Kind != manifest.Pod || pod == nil || pod.Node == "" || claims == nil {
			continue
		}
		if fork == nil {
			fork = base.Fork()
		}
		if record.Data == nil {
			fork.DeletePod(pod.Path)
		} else if moved, err := record.Decode(); err == nil {
			moveClaims(fork, pod, moved.(*corev1.Pod).Spec.NodeName)
		}
		changed = append(changed, words.Each(claims, func(claim *resourcev1.ResourceClaim) manifest.Key { return manifest.KeyOf(claim) })...)
	}
	for _, key := range changed {
		if !slices.ContainsFunc(records, func(r manifest.Record) bool { return r.Key == key }) {
			records = append(records, fork.View().Record(key))
		}
	}
	return records
}

// moveClaims gives a pod's own claims devices on another node. If it has none, they keep theirs.
func moveClaims(fork *cluster.Fork, pod *cluster.Pod, node string) {
	var own []*resourcev1.ResourceClaim
	for _, claim := range fork.View().ClaimsOf(pod.Path) {
		if cluster.OwnerOf(claim) == pod.Name() {
			own = append(own, claim.DeepCopy())
		}
	}
	n, exists := fork.View().NodeNamed(node)
	if !exists || node == pod.Node || own == nil {
		return
	}
	without := fork.Freeze().Fork()
	without.DeletePod(pod.Path)
	for i, result := range rules.Reallocate(without.View(), n, own) {
		own[i].Status.Allocation = &result
		fork.PutObject(own[i])
	}
}

// needsOtherDevices reports whether a pod fails everywhere for the kind or number of devices that nodes have.
func needsOtherDevices(misses []*explain.Miss) bool {
	return len(misses) > 0 && !slices.ContainsFunc(misses, func(m *explain.Miss) bool {
		return !slices.ContainsFunc(m.Unmet, func(c *rules.Condition) bool {
			part, is := c.Cause.(rules.DevicePart)
			return is && part.Kind >= rules.DeviceClass
		})
	})
}
