package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

func (p *Plan) claim(name string) *corev1.PersistentVolumeClaim {
	return cluster.Get[*corev1.PersistentVolumeClaim](p.s, p.shape.Namespace, name)
}

func notFound(kind words.Plain, name string) words.Text {
	return words.Say("%s %q not found", kind, words.Name(name))
}

// filterVolumeRestrictions keeps the pod from volumes that cannot be shared.
func filterVolumeRestrictions(p *Plan) {
	var exclusive []string
	for _, use := range p.shape.Claims {
		if use.Ephemeral {
			continue
		}
		claim := p.claim(use.Name)
		if claim == nil {
			p.vetoClaim(VolumeRestrictions, use.Name, notFound("persistentvolumeclaim", use.Name))
			return
		}
		if slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) && !slices.Contains(exclusive, use.Name) {
			exclusive = append(exclusive, use.Name)
		}
	}
	hasDisks := slices.ContainsFunc(p.shape.Disks, func(v corev1.Volume) bool {
		return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil
	})
	if hasDisks {
		p.avoidDiskConflicts()
	}
	held := int64(0)
	for _, name := range exclusive {
		holders := p.newSet()
		for _, shape := range p.s.ShapesClaiming(p.shape.Namespace, name) {
			p.addNodesRunning(holders, shape)
		}
		held += oneIf(!holders.Empty())
	}
	// Otherwise kube-scheduler skips the rule, and does not see a nominated pod's claim.
	if held > 0 || hasDisks && exclusive != nil {
		p.awaitExclusiveClaims(exclusive, held)
	}
}

func (p *Plan) avoidDiskConflicts() {
	clashes := func(other *cluster.Shape) bool {
		for i := range p.shape.Disks {
			for j := range other.Disks {
				if disksClash(&p.shape.Disks[i], &other.Disks[j]) {
					return true
				}
			}
		}
		return false
	}
	c := &Check{Rule: VolumeRestrictions, Reason: words.Say("node(s) had no available disk"), Fails: p.newSet(), try: p.alone(clashes)}
	c.describe = func() []Condition {
		users := p.clashing(clashes)
		return only(Condition{Path: "spec.volumes", Text: words.Say("no other user of its disks"), Blockers: users, Fact: func(n cluster.NodeID) words.Text {
			return words.Say("one of its disks is in use by %s", listPods(users(n)))
		}})
	}
	c.refresh = func() {
		clear(c.Fails)
		for _, other := range p.s.ShapesWithDisks() {
			if clashes(other) {
				p.addNodesRunning(c.Fails, other)
			}
		}
	}
	p.add(c)
}

// disksClash reports whether two volumes are one device that one of them writes.
func disksClash(a, b *corev1.Volume) bool {
	switch {
	case a.AWSElasticBlockStore != nil && b.AWSElasticBlockStore != nil: // not even readers may share it
		return a.AWSElasticBlockStore.VolumeID == b.AWSElasticBlockStore.VolumeID
	case a.GCEPersistentDisk != nil && b.GCEPersistentDisk != nil:
		return a.GCEPersistentDisk.PDName == b.GCEPersistentDisk.PDName && (!a.GCEPersistentDisk.ReadOnly || !b.GCEPersistentDisk.ReadOnly)
	case a.ISCSI != nil && b.ISCSI != nil:
		return a.ISCSI.IQN == b.ISCSI.IQN && (!a.ISCSI.ReadOnly || !b.ISCSI.ReadOnly)
	case a.RBD != nil && b.RBD != nil:
		sameCluster := slices.ContainsFunc(a.RBD.CephMonitors, func(monitor string) bool { return slices.Contains(b.RBD.CephMonitors, monitor) })
		return sameCluster && a.RBD.RBDPool == b.RBD.RBDPool && a.RBD.RBDImage == b.RBD.RBDImage && (!a.RBD.ReadOnly || !b.RBD.ReadOnly)
	}
	return false
}

// awaitExclusiveClaims rules out every node while other pods hold any of the
// pod's ReadWriteOncePod claims.
func (p *Plan) awaitExclusiveClaims(names []string, held int64) {
	c := &Check{
		Rule:   VolumeRestrictions,
		Reason: words.Say("node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"),
		Fails:  p.newSet(),
	}
	c.refresh = func() {
		clear(c.Fails)
		if held > 0 {
			copy(c.Fails, p.all)
		}
	}
	c.describe = func() []Condition {
		var holders []*cluster.Pod
		for _, name := range names {
			for _, shape := range p.s.ShapesClaiming(p.shape.Namespace, name) {
				holders = append(holders, p.podsOf(slices.Values([]*cluster.Shape{shape}), p.all.Has)...)
			}
		}
		holders = byPath(holders)
		return only(Condition{
			Path: p.claimPath(names[0]), Text: words.Say("sole use of claim %s", words.Join(words.Each(names, words.Name), " and ")),
			Fact:     always(words.Say("the claim is ReadWriteOncePod and held by %s", listPods(holders))),
			Blockers: func(cluster.NodeID) []*cluster.Pod { return holders },
		})
	}
	c.try = func(cluster.NodeID) trial {
		return &slack{-held, func(pod *cluster.Pod) (uses int64) {
			for _, use := range pod.Claims { // by name alone, as kube-scheduler does
				uses += oneIf(!use.Ephemeral && slices.Contains(names, use.Name))
			}
			return uses
		}}
	}
	p.add(c)
}
