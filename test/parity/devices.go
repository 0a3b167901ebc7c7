package parity

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine"
)

// assume gives a pod its node, and compares the devices that it gets there.
func (g *game) assume(pod *corev1.Pod, node string, d *engine.Decision) error {
	if err := g.peer.Assume(pod, node); err != nil {
		return err
	}
	newest, knows := g.peer.(interface {
		Bound() []*resourcev1.ResourceClaim
	})
	if !knows {
		return nil
	}
	var want []engine.Device
	for _, claim := range newest.Bound() {
		for _, r := range claim.Status.Allocation.Devices.Results {
			want = append(want, engine.Device{Claim: claim.Name, Request: r.Request, Driver: r.Driver, Pool: r.Pool, Device: r.Device})
		}
		g.tally.addClaim(claim)
	}
	if !slices.Equal(d.Devices, want) {
		return differ("devices", d.Devices, want)
	}
	return nil
}

// expectedOfDevices is what a run against the newest version must have seen too.
var expectedOfDevices = []string{
	"DynamicResources: cannot allocate all claims",
	"DynamicResources: cannot fit resource",
	"DynamicResources: invalid resource pools were encountered",
	"DynamicResources: resourceclaim not available on the node",
	"DynamicResources: could not find ResourceClaim NAME",
	"DynamicResources: pod NAME: ResourceClaim not created yet",
	"DynamicResources: resourceclaim NAME is being deleted",
	"DynamicResources: request r0: device class missing does not exist",
	"DynamicResources told nodes apart",
	"devices: an error ended the cycle",
	"devices: an idle claim was allocated afresh",
	"devices: a selector", "devices: several", "devices: all", "devices: a later alternative",
	"devices: matching attributes", "devices: distinct attributes", "devices: a claim that pods share",
	"devices: attached by network", "devices: a toleration", "devices: a partition", "devices: a share of capacity",
	"devices: admin access", "devices: binding conditions", "devices: an extended resource",
}

// addClaim counts what kube-scheduler has allocated.
func (t *Tally) addClaim(claim *resourcev1.ResourceClaim) {
	spec, results := &claim.Spec.Devices, claim.Status.Allocation.Devices.Results
	seen := map[string]bool{
		"a claim that pods share": len(claim.Status.ReservedFor) > 1,
		"an extended resource":    claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] != "",
	}
	note := func(event string, happened bool) { seen[event] = seen[event] || happened }
	for _, r := range spec.Requests {
		note("a selector", r.Exactly != nil && r.Exactly.Selectors != nil)
		note("several", r.Exactly != nil && r.Exactly.Count > 1)
		note("all", r.Exactly != nil && r.Exactly.AllocationMode == resourcev1.DeviceAllocationModeAll)
	}
	for _, c := range spec.Constraints {
		note("matching attributes", c.MatchAttribute != nil && len(results) > 1)
		note("distinct attributes", c.DistinctAttribute != nil && len(results) > 1)
	}
	for _, r := range results { // the generator's names say what a device is
		note("a later alternative", strings.Contains(r.Request, "/") && !strings.HasSuffix(r.Request, "/a0"))
		note("attached by network", strings.HasPrefix(r.Pool, "fabric"))
		note("a partition", strings.HasPrefix(r.Device, "part"))
		note("a toleration", r.Tolerations != nil)
		note("a share of capacity", r.ConsumedCapacity != nil)
		note("admin access", r.AdminAccess != nil)
		note("binding conditions", r.BindingConditions != nil)
	}
	for event, happened := range seen {
		if happened {
			t.counts["devices: "+event]++
		}
	}
}
