package parity

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/berthproject/berth/test/internal/peer"
)

// Tally counts, in decisions, what kube-scheduler was seen to do. Agreement on a
// rule that never spoke would prove nothing.
type Tally struct {
	Decisions int
	// Explained is how many of the decisions were compared node by node.
	Explained int
	// InDoubt counts the further pods that were not compared, as Berth gave up its search for their devices.
	InDoubt int

	counts map[string]int
}

// expected is what a run must have seen.
var expected = []string{
	"outcome: placed",
	"outcome: unschedulable",
	"outcome: preempts",
	"outcome: gated",
	"outcome: no scheduler",
	"took its nominated node",

	"preemption: several victims",
	"preemption: broke a budget",
	"preemption: No preemption victims found for incoming pod",
	"preemption: Preemption is not helpful for scheduling",
	"preemption: not eligible due to preemptionPolicy=Never.",
	"preemption: not eligible due to a terminating pod on the nominated node.",

	"NodeUnschedulable: node(s) were unschedulable",
	"TaintToleration: node(s) had untolerated taint(s)",
	"NodeAffinity: node(s) didn't match Pod's node affinity/selector",
	"NodeAffinity: node(s) didn't match scheduler-enforced node affinity",
	"NodeAffinity: node(s) didn't satisfy plugin(s) [NodeAffinity]",
	"NodeAffinity: pod affinity terms conflict",
	"NodePorts: node(s) didn't have free ports for the requested pod ports",
	"NodeResourcesFit: Too many pods",
	"NodeResourcesFit: Insufficient cpu",
	"NodeResourcesFit: Insufficient memory",
	"NodeResourcesFit: Insufficient ephemeral-storage",
	"NodeResourcesFit: Insufficient hugepages-2Mi",
	"NodeResourcesFit: Insufficient example.com/gpu",
	"VolumeRestrictions: node(s) had no available disk",
	"VolumeRestrictions: node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
	"VolumeRestrictions: persistentvolumeclaim NAME not found",
	"NodeVolumeLimits: node(s) exceed max volume count",
	"NodeVolumeLimits: disk.example.com CSI driver is not installed on the node",
	"VolumeBinding: pod has unbound immediate PersistentVolumeClaims",
	"VolumeBinding: persistentvolumeclaim NAME is being deleted",
	"VolumeBinding: persistentvolumeclaim NAME bound to non-existent persistentvolume NAME",
	"VolumeBinding: node(s) didn't match PersistentVolume's node affinity",
	"VolumeBinding: node(s) didn't find available persistent volumes to bind",
	"VolumeBinding: node(s) did not have enough free storage",
	"VolumeZone: node(s) had no available volume zone",
	"VolumeZone: persistentvolume NAME not found",
	"PodTopologySpread: node(s) didn't match pod topology spread constraints",
	"PodTopologySpread: node(s) didn't match pod topology spread constraints (missing required label)",
	"InterPodAffinity: node(s) didn't match pod affinity rules",
	"InterPodAffinity: node(s) didn't match pod anti-affinity rules",
	"InterPodAffinity: node(s) didn't satisfy existing pods anti-affinity rules",
	"NodeDeclaredFeatures: node(s) didn't match Pod's required features",

	"TaintToleration told nodes apart",
	"NodeAffinity told nodes apart",
	"NodeResourcesFit told nodes apart",
	"NodeResourcesBalancedAllocation told nodes apart",
	"VolumeBinding told nodes apart",
	"PodTopologySpread told nodes apart",
	"InterPodAffinity told nodes apart",
	"ImageLocality told nodes apart",
}

// since has those of them that the oldest version cannot do.
var since = map[string]string{
	"NodeDeclaredFeatures: node(s) didn't match Pod's required features":         "1.36",
	"NodeVolumeLimits: disk.example.com CSI driver is not installed on the node": "1.37",
}

// DevicesSince is the oldest version that is asked about devices.
const DevicesSince = "1.37"

var objectName = regexp.MustCompile(`"[^"]*"|\b(default|team-\w)/\S+`)

// add counts rejections and scores only if they were compared one by one.
func (t *Tally) add(v *peer.Verdict, explained bool) {
	seen := map[string]bool{"outcome: " + outcomeNames[outcomeOf(v)]: true}
	seen["took its nominated node"] = v.Nominated != ""
	seen["devices: an error ended the cycle"], seen["devices: an idle claim was allocated afresh"] = v.Errors != nil, v.Retried
	notePreemption(seen, v.Preemption)
	t.Decisions++
	if explained {
		t.Explained++
		noteRejections(seen, v)
		noteScores(seen, v)
	}
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	for event, happened := range seen {
		if happened {
			t.counts[objectName.ReplaceAllString(event, "NAME")]++
		}
	}
}

func notePreemption(seen map[string]bool, p peer.Preemption) {
	for _, event := range expected {
		if text, ok := strings.CutPrefix(event, "preemption: "); ok && strings.Contains(p.Message, text) {
			seen[event] = true
		}
	}
	seen["preemption: broke a budget"] = p.Violations > 0
	for _, victims := range p.Victims {
		seen["preemption: several victims"] = len(victims) > 1
	}
}

func noteRejections(seen map[string]bool, v *peer.Verdict) {
	for _, rejection := range v.Rejected {
		for _, reason := range rejection.Reasons {
			seen[rejection.Plugin+": "+reason] = true
		}
	}
}

func noteScores(seen map[string]bool, v *peer.Verdict) {
	last := map[string]int64{}
	for _, node := range v.Feasible {
		for plugin, score := range node.ByPlugin {
			if before, scored := last[plugin]; scored && before != score {
				seen[plugin+" told nodes apart"] = true
			}
			last[plugin] = score
		}
	}
}

// Missing returns what a version can do and was never seen to.
func (t *Tally) Missing(version string) []string {
	events := slices.Clone(expected)
	if version >= DevicesSince {
		events = append(events, expectedOfDevices...)
	}
	return slices.DeleteFunc(events, func(event string) bool { return t.counts[event] > 0 || version < since[event] })
}

// String returns the counts as a table.
func (t *Tally) String() string {
	var table strings.Builder
	fmt.Fprintf(&table, "%7d decisions, %d of them compared node by node; %d more in doubt\n", t.Decisions, t.Explained, t.InDoubt)
	for _, event := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&table, "%7d %s\n", t.counts[event], event)
	}
	return table.String()
}
