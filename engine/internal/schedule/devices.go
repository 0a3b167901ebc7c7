package schedule

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// Device is one that a pod gets.
type Device struct{ Claim, Request, Driver, Pool, Device string }

// awaitsClaims admits the ResourceClaims that a controller would make for a pod, and reports
// whether it is left waiting for one.
func (b *Batch) awaitsClaims(a *Attempt) bool {
	if a.Shape().DeviceClaims == nil {
		return false
	}
	for _, c := range devices.ClaimsOf(b.s, a.Admitted(), a.Shape()) {
		if c.Object == nil {
			continue
		}
		own, made := devices.For(b.s, c.Object, a.Pod)
		if !made {
			a.claims = append(a.claims, own)
		} else if c.Claim != "" && c.Waits() && !b.options.Admitted && b.s.Observed().Record(manifest.KeyOf(own)).Data == nil {
			if refusal := b.quotas.BroughtDeviceClaim(own); refusal != nil {
				return b.refuseClaim(a, words.Say("could not find ResourceClaim \"%s/%s\"", words.Namespace(own.Namespace), words.Name(own.Name)), own, refusal)
			}
		}
	}
	if !b.options.Admitted {
		if claim, refusal := b.quotas.DeviceClaims(a.Shape(), a.claims...); refusal != nil {
			return b.refuseClaim(a, devices.NotCreated(claim.Namespace, cluster.OwnerOf(claim)), claim, refusal)
		}
	}
	return false
}

// refuseClaim leaves a pod pending for want of a claim that the API server does not take.
func (b *Batch) refuseClaim(a *Attempt, symptom words.Text, claim *resourcev1.ResourceClaim, refusal *admit.Refusal) bool {
	why := words.Say("resourceclaims.resource.k8s.io %q is forbidden: %v", words.Name(claim.Name), refusal.Cause)
	if refusal.By == admit.Validation {
		why = words.Say("ResourceClaim.resource.k8s.io %q is invalid: %v", words.Name(claim.Name), refusal.Cause)
	}
	a.Outcome, a.Node, a.Preemption, a.victims, a.claims, a.Plan = Unschedulable, "", nil, nil, nil, nil
	a.Feasible, a.BoundNode, a.turnedAway = 0, "", false
	a.Message, a.Refusal = words.Say("%s: %s", symptom, why).For(b.options.Namer), refusal
	return true
}

// withoutDevices follows a Filter that has left no node. It reports whether it has dealt with
// the pod, as kube-scheduler does after an error, or by allocating an idle claim afresh.
func (b *Batch) withoutDevices(a *Attempt, mayPreempt bool) bool {
	if fault := a.Plan.Aborted(); !fault.Empty() {
		a.Outcome, a.Message = Unschedulable, fault.For(b.options.Namer)
		return true
	}
	idle := a.Plan.IdleClaim()
	if idle == nil {
		return false
	}
	freed := *idle
	freed.Status = resourcev1.ResourceClaimStatus{}
	b.fork.PutObject(&freed)
	b.dropPlans()
	a.Plan = b.planOf(a.recipe)
	b.choose(a, mayPreempt)
	return true
}

// allot gives a pod the devices of the node that it has got, if it has got one.
func (b *Batch) allot(a *Attempt) {
	if a.Plan.DevicesInDoubt() || a.Preemption != nil && a.Plan.DevicesInDoubtOn(a.Chosen) {
		b.doubtDevices(a, words.Say("whether its devices can be found in time, as the search is over Berth's limit"),
			"Ask for fewer devices, or with simpler selectors and constraints.")
	}
	if !a.HasNode() && a.Outcome != CannotStart {
		return
	}
	claims, node := a.Plan.Claims(a.Chosen), b.s.Node(a.Chosen).Name
	if last := len(claims) - 1; last >= 0 && devices.IsForResources(claims[last]) && !b.options.Admitted {
		if claim, refusal := b.quotas.DeviceClaims(a.Shape(), append(slices.Clip(a.claims), claims[last])...); refusal != nil {
			b.refuseClaim(a, words.Say("running PreBind plugin \"DynamicResources\""), claim, refusal)
			return
		}
	}
	if claims == nil && a.Shape().DeviceClaims == nil {
		return
	}
	if !slices.Contains(a.Profile().Filters, rules.DynamicResources) {
		b.allotUnscheduled(a)
		return
	}
	a.claims = claims
	for _, claim := range claims {
		b.noteDevices(a, claim)
	}
	if other := devices.Unaccounted(b.s, a.Chosen); other != nil {
		b.doubtDevices(a, words.Say("the devices that %s has on %s, as its claim is not in the inventory", words.Pod(other.Path), words.Node(node)),
			"Add the cluster's ResourceClaims to the inventory.")
	}
}

// allotUnscheduled is for a pod that nothing allocates for. It can use only what has devices already.
func (b *Batch) allotUnscheduled(a *Attempt) {
	a.claims = nil
	for _, c := range devices.ClaimsOf(b.s, a.Admitted(), a.Shape()) {
		if c.Object == nil || c.Waits() {
			b.cannotStart(a, words.Say("its claim %s is never allocated, as it does not go through a scheduler that does that", words.Name(c.Entry)))
			return
		}
		a.claims = append(a.claims, devices.Reserved(c.Object, c.Object.Status.Allocation, a.Pod[len(c.Object.Namespace)+1:]))
		b.noteDevices(a, c.Object)
	}
}

func (b *Batch) cannotStart(a *Attempt, why words.Text) {
	a.Outcome, a.Node, a.BoundNode, a.Message = CannotStart, "", b.s.Node(a.Chosen).Name, why.For(b.options.Namer)
}

func (b *Batch) doubtDevices(a *Attempt, text words.Text, remedy string) {
	b.addGaps(&a.Decision, []verdict.Gap{{Kind: verdict.Devices, Text: text, Names: []words.Word{words.Kind("ResourceClaim")}, Remedy: remedy}})
}

func (b *Batch) noteDevices(a *Attempt, claim *resourcev1.ResourceClaim) {
	if claim.Status.Allocation == nil {
		return
	}
	namer := b.options.Namer
	for _, r := range claim.Status.Allocation.Devices.Results {
		pool := words.Name(r.Pool)
		if _, exists := b.s.NodeNamed(r.Pool); exists {
			pool = words.Node(r.Pool)
		}
		a.Devices = append(a.Devices, Device{
			words.Name(claim.Name).For(namer), words.Name(r.Request).For(namer), words.Key(r.Driver).For(namer), pool.For(namer), words.Name(r.Device).For(namer),
		})
	}
	if !b.s.Version().Has(versions.DeviceExtensions) {
		return
	}
	if device, _ := devices.Binding(claim); device != nil {
		b.doubtDevices(a, words.Say("whether driver %s attaches its device in time, which binding waits for", words.Key(device.Driver)), "Accept it if the driver does.")
	}
	if e := devices.NewJudge(b.s, nil).Evicting(claim); e != nil && e.DelaySeconds == 0 {
		taint := e.Taint
		b.cannotStart(a, words.Say("its device %s has the taint %s, for which it is evicted",
			words.Name(e.Device), words.Taint(corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffectNoExecute})))
	}
}

// putClaims stores a committed pod's claims. Its victims must still be there, or they might
// take with them the devices of a claim that it shares.
func (b *Batch) putClaims(a *Attempt) {
	for _, claim := range a.claims {
		if b.s.Record(manifest.KeyOf(claim)).Data == nil {
			b.quotas.CountDeviceClaim(a.Shape(), claim, 1)
		}
		b.fork.PutObject(claim)
	}
}

// refundClaims comes before a pod goes, and its own claims with it.
func (b *Batch) refundClaims(pod *cluster.Pod) {
	for _, claim := range b.s.ClaimsOf(pod.Path) {
		if cluster.OwnerOf(claim) == pod.Name() {
			b.quotas.CountDeviceClaim(pod.Shape, claim, -1)
		}
	}
}

// usesDevices reports whether a pod may need any.
func usesDevices(shape *cluster.Shape) bool {
	return shape != nil && (shape.DeviceClaims != nil || slices.ContainsFunc(shape.Requests, func(a cluster.Amount) bool { return strings.Contains(string(a.Name), "/") }))
}

// Frozen returns the cluster that the pod met, as a snapshot that can be forked.
func (a *Attempt) Frozen() *cluster.Snapshot { return a.batch.fork.Freeze() }
