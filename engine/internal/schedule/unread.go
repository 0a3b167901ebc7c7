package schedule

import (
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// unread lists the kinds that could not be read and may bear on a pod.
func (b *Batch) unread(r *recipe) (gaps []verdict.Gap) {
	for _, kind := range b.s.Unread {
		if b.mayBear(kind, r) {
			gaps = append(gaps, Unread(kind))
		}
	}
	return gaps
}

// Unread is the gap that a kind leaves when it cannot be read.
func Unread(kind manifest.Kind) verdict.Gap {
	name := kind.Resource().Resource
	if kind.IsCustom() {
		name = kind.Resource().GroupResource().String()
	}
	text := words.Say("the cluster's %s, which could not be read", words.Plain(name))
	return verdict.Gap{Kind: verdict.Unread, Text: text, Names: []words.Word{words.Kind(kind)}}
}

// DoubtUnread counts the kinds that could not be read, and that bear on an answer as a whole.
func (o *Options) DoubtUnread(t *verdict.Tally, s *cluster.Snapshot, bears func(manifest.Kind) bool) {
	for _, kind := range s.Unread {
		if bears(kind) {
			t.Include(o.Accepted.Unknowns(o.Namer, []verdict.Gap{Unread(kind)}))
		}
	}
}

// mayBear is false for the kinds that no decision reads.
func (b *Batch) mayBear(kind manifest.Kind, r *recipe) bool {
	spec, isNew, owner := &r.Pod.Spec, !r.trusted, cluster.ControllerOf(r.Pod).Kind
	switch kind {
	case manifest.Node, manifest.Pod, "Namespace":
		return true
	case "LimitRange", "ResourceQuota", "PriorityClass",
		"MutatingWebhookConfiguration", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
		"ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding":
		return isNew
	case "ServiceAccount":
		return isNew && spec.ServiceAccountName != "" && spec.ServiceAccountName != "default"
	case "RuntimeClass":
		return isNew && spec.RuntimeClassName != nil
	case "Service": // by default spreading
		return len(spec.TopologySpreadConstraints) == 0
	case "PersistentVolume", "PersistentVolumeClaim", "StorageClass", "CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment":
		return r.shape != nil && len(r.shape.Claims)+len(r.shape.Disks) > 0
	case "PodDisruptionBudget":
		return r.shape != nil && b.s.RunsBelow(r.shape.Priority)
	case "DeviceClass":
		return usesDevices(r.shape)
	case "ResourceSlice", "ResourceClaim", "DeviceTaintRule":
		return usesDevices(r.shape) && (r.shape.DeviceClaims != nil || b.s.Count("DeviceClass") > 0) && (kind != "DeviceTaintRule" || b.s.Version().Has(versions.DeviceTaintRules))
	case "ResourceClaimTemplate":
		return r.shape != nil && r.shape.DeviceClaims != nil
	}
	// A controller says which pods there are to place and, if it scales, what they spread among.
	traits := workload.TraitsOf(kind)
	return owner == kind && (isNew || traits.Scales) || isNew && traits.Rolls && owner != "" && owner == traits.Through
}
