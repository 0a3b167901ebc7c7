package rules

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/csi-translation-lib/plugins"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
)

// attachment is a volume as its driver counts it.
type attachment struct {
	driver, handle string
	plugin         string // the in-tree one, if it is migrated
}

// attachments returns the distinct volumes that a pod needs attached.
func (p *Plan) attachments(shape *cluster.Shape, pod string) (all []attachment) {
	add := func(a attachment) {
		if a.driver != "" && a.handle != "" && !slices.Contains(all, a) {
			all = append(all, a)
		}
	}
	for _, use := range shape.Claims {
		if claim := cmp.Or(cluster.Get[*corev1.PersistentVolumeClaim](p.s, shape.Namespace, use.NameFor(pod)), shape.NewClaim(use.Name)); claim != nil {
			add(p.attachmentFor(claim))
		}
	}
	for i := range shape.Disks {
		if volume, plugin := migratedDisk(&shape.Disks[i], shape.Namespace); volume != nil && volume.Spec.CSI != nil {
			add(attachment{volume.Spec.CSI.Driver, volume.Spec.CSI.VolumeHandle, plugin})
		}
	}
	return all
}

func (p *Plan) attachmentFor(claim *corev1.PersistentVolumeClaim) (a attachment) {
	if volume := cluster.Get[*corev1.PersistentVolume](p.s, "", claim.Spec.VolumeName); volume != nil {
		if translated, plugin := migrated(volume); translated != nil {
			volume, a.plugin = translated, plugin
		}
		if csi := volume.Spec.CSI; csi != nil {
			a.driver, a.handle = csi.Driver, csi.VolumeHandle
		}
		return a
	}
	class := p.classOf(claim)
	if class == nil {
		return a
	}
	a = attachment{driver: class.Provisioner, handle: "new:" + claim.Namespace + "/" + claim.Name}
	if driver, err := translator.GetCSINameFromInTreeName(a.driver); err == nil {
		if !isMigrated(a.driver) {
			return attachment{}
		}
		a.driver, a.plugin = driver, a.driver
	}
	return a
}

// countsOn reports whether a node's driver is the one to attach a volume.
func (p *Plan) countsOn(node *cluster.Node, a attachment) bool {
	if a.plugin == plugins.PortworxVolumePluginName && !p.version.Has(versions.PortworxAlwaysCounts) {
		return hasMigrated(node, a.plugin)
	}
	return a.plugin == "" || node.CSI != nil
}

func driverOn(node *cluster.Node, name string) *storagev1.CSINodeDriver {
	for i := 0; node.CSI != nil && i < len(node.CSI.Spec.Drivers); i++ {
		if driver := &node.CSI.Spec.Drivers[i]; driver.Name == name {
			return driver
		}
	}
	return nil
}

// filterVolumeLimits holds each node to the number of volumes that each of its
// drivers can attach.
func filterVolumeLimits(p *Plan) {
	if len(p.shape.Claims)+len(p.shape.Disks) == 0 {
		return
	}
	own := p.attachments(p.shape, p.pod.Name)
	if len(own) == 0 {
		return
	}
	for _, a := range own {
		p.requireDriver(a)
	}
	c := &Check{Rule: NodeVolumeLimits, Reason: words.Say("node(s) exceed max volume count"), Fails: p.newSet()}
	c.try = func(n cluster.NodeID) trial { return p.newAttachTrial(p.s.Node(n), own) }
	c.describe = func() []Condition {
		return only(Condition{Path: "spec.volumes", Text: words.Say("room to attach its volumes"), Fact: func(n cluster.NodeID) words.Text {
			node := p.s.Node(n)
			driver, needed := p.newAttachTrial(node, own).overflow()
			if driver == "" {
				return words.Say("has too many volumes attached")
			}
			return words.Say("driver %s attaches at most %d volumes here, and this would make %d", words.Name(driver), *driverOn(node, driver).Allocatable.Count, needed)
		}})
	}
	c.refresh = func() {
		copy(c.Fails, p.fullFor(own))
		if !c.Fails.Empty() && p.mayBeAttached() {
			for n := range c.Fails.All() {
				if c.try(n).passes() {
					c.Fails.Remove(n)
				}
			}
		}
	}
	p.add(c)
}

// fullNodes are those that could not attach some volumes that no node has yet.
type fullNodes struct {
	follower
	volumes []attachment
	nodes   cluster.NodeSet
}

// fullFor returns the nodes that are full for volumes of the same drivers as some.
func (p *Plan) fullFor(own []attachment) cluster.NodeSet {
	const kept = 8
	fresh, m := slices.Clone(own), p.memory
	for i := range fresh {
		fresh[i].handle = "\x00" + strconv.Itoa(i)
	}
	i := slices.IndexFunc(m.full, func(f *fullNodes) bool { return slices.Equal(f.volumes, fresh) && len(f.nodes) == len(p.all) })
	if i < 0 {
		i, m.full = 0, slices.Insert(m.full[:min(len(m.full), kept)], 0, &fullNodes{volumes: fresh, nodes: p.s.NewSet()})
	}
	full := m.full[i]
	changed := p.emptySpare()
	full.follow(p.s, p.all, changed)
	for w, lanes := range changed.Words() {
		full.nodes[w] &^= lanes
		// Counting exactly means looking up every claim on the node, and most nodes are nowhere near a limit.
		for lanes &= p.s.Crowded(w, len(fresh)); lanes != 0; lanes &= lanes - 1 {
			n := cluster.NodeID(w*cow.ChunkSize + kernels.Lowest(lanes))
			node := p.s.Node(n)
			near := slices.ContainsFunc(fresh, func(a attachment) bool { return over(node, a.driver, node.Volumes+len(node.Attachments)+len(fresh)) })
			if near && !p.newAttachTrial(node, fresh).passes() {
				full.nodes.Add(n)
			}
		}
	}
	return full.nodes
}

// mayBeAttached is false if the question has made all the pod's claims, and no running pod has one.
func (p *Plan) mayBeAttached() bool {
	return len(p.shape.Disks) > 0 || slices.ContainsFunc(p.shape.Claims, func(use cluster.Claim) bool {
		claim := p.claim(use.NameFor(p.pod.Name))
		if claim == nil || !cluster.IsNew(claim) || claim.Spec.VolumeName != "" {
			return true
		}
		for range p.s.ShapesClaiming(claim.Namespace, claim.Name) {
			return true
		}
		return false
	})
}

func over(node *cluster.Node, driver string, volumes int) bool {
	d := driverOn(node, driver)
	return d != nil && d.Allocatable != nil && d.Allocatable.Count != nil && volumes > int(*d.Allocatable.Count)
}

// requireDriver applies to drivers that ask not to be scheduled without.
func (p *Plan) requireDriver(a attachment) {
	driver := cluster.Get[*storagev1.CSIDriver](p.s, "", a.driver)
	if driver == nil || !ptr.Deref(driver.Spec.PreventPodSchedulingIfMissing, false) || !p.version.Has(versions.RequiredCSIDrivers) {
		return
	}
	lacking, none := p.newSet(), p.newSet()
	for n := range p.all.All() {
		if node := p.s.Node(n); driverOn(node, a.driver) == nil && p.countsOn(node, a) {
			lacking.Add(n)
		}
	}
	name := words.Name(a.driver)
	// No eviction helps, but kube-scheduler does look for victims on such nodes.
	p.add(&Check{Rule: NodeVolumeLimits, Reason: words.Say("%s CSI driver is not installed on the node", name), Fails: lacking,
		incurable: func() cluster.NodeSet { return none },
		describe: func() []Condition {
			return only(Condition{Path: "spec.volumes", Text: words.Say("CSI driver %s", name), Fact: always(words.Say("does not run CSI driver %s", name))})
		},
	})
}

type attachTrial struct {
	plan *Plan
	node *cluster.Node
	own  []attachment
	uses map[attachment]int64 // by the node's pods; zero for one that is attached all the same
	kept map[attachment]bool  // by a VolumeAttachment
}

func (p *Plan) newAttachTrial(node *cluster.Node, own []attachment) *attachTrial {
	t := &attachTrial{p, node, own, map[attachment]int64{}, map[attachment]bool{}}
	for _, pod := range node.Pods {
		t.move(pod, 1)
	}
	for _, va := range node.Attachments {
		volume := cluster.Get[*corev1.PersistentVolume](p.s, "", ptr.Deref(va.Spec.Source.PersistentVolumeName, ""))
		if volume != nil && volume.Spec.CSI != nil {
			a := attachment{driver: va.Spec.Attacher, handle: volume.Spec.CSI.VolumeHandle}
			t.kept[a] = true
			t.uses[a] += 0
		}
	}
	return t
}

func (t *attachTrial) move(pod *cluster.Pod, by int64) {
	for _, a := range t.plan.attachments(pod.Shape, pod.Name()) {
		if t.plan.countsOn(t.node, a) {
			t.uses[attachment{driver: a.driver, handle: a.handle}] += by
		}
	}
}

func (t *attachTrial) passes() bool {
	driver, _ := t.overflow()
	return driver == ""
}

// overflow returns a driver whose limit the pod would pass, and by what count.
func (t *attachTrial) overflow() (driver string, volumes int) {
	total, added := map[string]int{}, map[attachment]bool{}
	for a, uses := range t.uses {
		if uses > 0 || t.kept[a] {
			total[a.driver]++
		}
	}
	for _, a := range t.own {
		if !t.plan.countsOn(t.node, a) {
			continue
		}
		a.plugin = ""
		if t.uses[a] > 0 || added[a] {
			continue
		}
		added[a] = true
		total[a.driver]++
		if over(t.node, a.driver, total[a.driver]) {
			return a.driver, total[a.driver]
		}
	}
	return "", 0
}
