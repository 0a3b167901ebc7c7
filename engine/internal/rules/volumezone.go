package rules

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// zoneLabels are the labels that tie a volume to a place, each with the label
// that a node may have instead.
var zoneLabels = [...]struct{ key, successor string }{
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
	{corev1.LabelTopologyZone, corev1.LabelTopologyZone},
	{corev1.LabelTopologyRegion, corev1.LabelTopologyRegion},
}

// filterVolumeZones applies the zone labels of bound volumes.
func filterVolumeZones(p *Plan) {
	for _, use := range p.shape.Claims {
		if use.Ephemeral {
			continue
		}
		volume, problem := p.volumeBehind(use.Name)
		if !problem.Empty() {
			p.vetoClaim(VolumeZone, use.Name, problem)
			return
		}
		for _, label := range zoneLabels {
			if volume != nil && volume.Labels[label.key] != "" {
				p.requireZone(use.Name, volume, label.key, label.successor)
			}
		}
	}
}

// volumeBehind returns a claim's volume, which is nil if it may still get one.
func (p *Plan) volumeBehind(name string) (volume *corev1.PersistentVolume, problem words.Text) {
	claim := p.claim(name)
	if claim == nil {
		return nil, notFound("persistentvolumeclaim", name)
	}
	if name := claim.Spec.VolumeName; name != "" {
		volume = cluster.Get[*corev1.PersistentVolume](p.s, "", name)
		if volume == nil {
			return nil, notFound("persistentvolume", name)
		}
		return volume, words.Text{}
	}
	switch class := p.classOf(claim); {
	case cluster.IsNew(claim):
	case cluster.ClassOf(claim) == "":
		problem = words.Say("PersistentVolumeClaim had no pv name and storageClass name")
	case class == nil:
		problem = notFound("storageclass.storage.k8s.io", cluster.ClassOf(claim))
	case *class.VolumeBindingMode != storagev1.VolumeBindingWaitForFirstConsumer:
		problem = words.Say("PersistentVolume had no name")
	}
	return nil, problem
}

func (p *Plan) requireZone(claim string, volume *corev1.PersistentVolume, key, successor string) {
	zones := strings.Split(volume.Labels[key], "__")
	if slices.Contains(zones, "") {
		return // a malformed list is ignored
	}
	fails := p.newSet()
	for _, label := range zoneLabels { // a node with none of the labels may use any volume
		p.s.Topology(label.key).Nodes.AddTo(fails)
	}
	bySuccessor := p.labelled(successor, corev1.NodeSelectorOpIn, zones...)
	p.s.Topology(key).Nodes.RemoveFrom(bySuccessor)
	fails.Subtract(bySuccessor)
	fails.Subtract(p.labelled(key, corev1.NodeSelectorOpIn, zones...))
	p.add(&Check{Rule: VolumeZone, Reason: words.Say("node(s) had no available volume zone"), Fails: fails, describe: func() []Condition {
		cause := Reach{map[string]string{key: zones[0], successor: zones[0]}}
		return only(Condition{Path: p.claimPath(claim), Text: words.Say("the zone of volume %s", words.Name(volume.Name)), Cause: cause, Fact: func(n cluster.NodeID) words.Text {
			return words.Say("volume %s is in %s, and the node %s", words.Name(volume.Name), words.Join(words.Each(zones, words.Value), " and "), p.labelFact(successor)(n))
		}})
	}})
}
