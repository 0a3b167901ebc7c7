package rules

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/csi-translation-lib/plugins"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// Volumes of the old built-in cloud plugins are served by CSI drivers now, and
// the scheduler judges them in their translated form.

var translator = csitranslation.New()

func isMigrated(plugin string) bool {
	switch plugin {
	case plugins.AWSEBSInTreePluginName, plugins.GCEPDInTreePluginName, plugins.AzureDiskInTreePluginName,
		plugins.CinderInTreePluginName, plugins.PortworxVolumePluginName:
		return true
	}
	return false
}

// migrated returns a volume's CSI form and its old plugin, or nil if it has none.
func migrated(volume *corev1.PersistentVolume) (translated *corev1.PersistentVolume, plugin string) {
	if !translator.IsPVMigratable(volume) {
		return nil, ""
	}
	plugin, err := translator.GetInTreePluginNameFromSpec(volume, nil)
	if err != nil || !isMigrated(plugin) {
		return nil, ""
	}
	if translated, err = translator.TranslateInTreePVToCSI(logr.Discard(), volume); err != nil {
		return nil, ""
	}
	return translated, plugin
}

// migratedDisk is migrated for a disk that a pod names directly.
func migratedDisk(disk *corev1.Volume, namespace string) (translated *corev1.PersistentVolume, plugin string) {
	plugin, err := translator.GetInTreePluginNameFromSpec(nil, disk)
	if err != nil || !isMigrated(plugin) {
		return nil, ""
	}
	if translated, err = translator.TranslateInTreeInlineVolumeToCSI(logr.Discard(), disk, namespace); err != nil {
		return nil, ""
	}
	return translated, plugin
}

func hasMigrated(node *cluster.Node, plugin string) bool {
	return node.CSI != nil && slices.Contains(strings.Split(node.CSI.Annotations[corev1.MigratedPluginsAnnotationKey], ","), plugin)
}

// reachingMigrated is reaching, by the CSI form of a volume on the nodes that
// say that they have migrated its plugin.
func (p *Plan) reachingMigrated(volume *corev1.PersistentVolume) cluster.NodeSet {
	nodes := p.reaching(volume)
	translated, plugin := migrated(volume)
	if translated == nil {
		return nodes
	}
	throughCSI := p.reaching(translated)
	for n := range p.all.All() {
		if !hasMigrated(p.s.Node(n), plugin) {
			continue
		}
		if nodes.Remove(n); throughCSI.Has(n) {
			nodes.Add(n)
		}
	}
	return nodes
}
