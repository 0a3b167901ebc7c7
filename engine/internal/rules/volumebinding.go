package rules

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

const (
	bindCompleted = "pv.kubernetes.io/bind-completed"
	selectedNode  = "volume.kubernetes.io/selected-node"
)

func (p *Plan) classOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return cluster.Get[*storagev1.StorageClass](p.s, "", cluster.ClassOf(claim))
}

// filterVolumeBinding finds the nodes from which each claim has, or can get, a volume.
func filterVolumeBinding(p *Plan) {
	if len(p.shape.Claims) == 0 {
		return
	}
	var bound, waiting []*corev1.PersistentVolumeClaim
	stuck := ""
	for _, use := range p.shape.Claims {
		claim, problem := p.usable(use)
		switch {
		case !problem.Empty():
			p.vetoClaim(VolumeBinding, use.NameFor(p.pod.Name), problem)
			return
		case claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, bindCompleted):
			bound = append(bound, claim)
		case p.waitsForPod(claim):
			waiting = append(waiting, claim)
		default:
			stuck = cmp.Or(stuck, claim.Name)
		}
	}
	if stuck != "" {
		p.vetoClaim(VolumeBinding, stuck, words.Say("pod has unbound immediate PersistentVolumeClaims"))
		return
	}
	unreachable, missing := p.reachBound(bound)
	unmatched, full := p.bindWaiting(slices.Clone(waiting))
	add := func(reason words.Text, fails cluster.NodeSet, describe func() []Condition) {
		p.add(&Check{Rule: VolumeBinding, Reason: reason, Fails: fails, describe: describe})
	}
	add(words.Say("node(s) didn't match PersistentVolume's node affinity"), unreachable, func() []Condition { return p.describeBound(bound) })
	add(words.Say("node(s) didn't find available persistent volumes to bind"), unmatched, func() []Condition {
		return p.describeWaiting(waiting, words.Say("a volume"), words.Say("no volume here is free and fits, nor can the class make one"))
	})
	add(words.Say("node(s) did not have enough free storage"), full, func() []Condition {
		return p.describeWaiting(waiting, words.Say("free storage"), words.Say("its driver reports less than that here"))
	})
	add(words.Say("node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"), missing, func() (conditions []Condition) {
		for _, claim := range bound {
			if cluster.Get[*corev1.PersistentVolume](p.s, "", claim.Spec.VolumeName) == nil {
				conditions = append(conditions, p.unusable(claim.Name, notFound("persistentvolume", claim.Spec.VolumeName)))
			}
		}
		return conditions
	})
}

// usable returns the claim behind a volume, or why the pod cannot use it.
func (p *Plan) usable(use cluster.Claim) (claim *corev1.PersistentVolumeClaim, problem words.Text) {
	claim = p.claim(use.NameFor(p.pod.Name))
	switch name := words.Name(use.NameFor(p.pod.Name)); {
	case claim == nil && use.Ephemeral:
		problem = words.Say("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", name)
	case claim == nil:
		problem = notFound("persistentvolumeclaim", name.Text)
	case claim.Status.Phase == corev1.ClaimLost:
		problem = words.Say("persistentvolumeclaim %q bound to non-existent persistentvolume %q", name, words.Name(claim.Spec.VolumeName))
	case claim.DeletionTimestamp != nil:
		problem = words.Say("persistentvolumeclaim %q is being deleted", name)
	case use.Ephemeral && !p.owns(claim):
		problem = words.Say("PVC %s was not created for pod %s (pod is not owner)", words.Path(manifest.KeyOf(claim)), words.Path(manifest.KeyOf(p.pod)))
	}
	return claim, problem
}

// owns goes by name for a pod that has no uid yet.
func (p *Plan) owns(claim *corev1.PersistentVolumeClaim) bool {
	owner := metav1.GetControllerOfNoCopy(claim)
	return owner != nil && owner.Name == p.pod.Name && (p.pod.UID == "" || owner.UID == p.pod.UID)
}

// waitsForPod reports whether an unbound claim's volume is chosen with the node.
//
// A claim that the workload itself brings, in a class that binds at once, would
// have a volume by the time that the pod is tried again. Which one is up to its
// controller, so Berth lets the node choose, and says that it did.
func (p *Plan) waitsForPod(claim *corev1.PersistentVolumeClaim) bool {
	class := p.classOf(claim)
	if class != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer && claim.Spec.VolumeName == "" {
		return true
	}
	if !cluster.IsNew(claim) || len(p.volumesFor(claim)) == 0 && !provisions(class, claim) {
		return false
	}
	if claim.Spec.VolumeName == "" {
		p.Gaps = append(p.Gaps, verdict.Gap{
			Kind: verdict.Volume, Text: words.Say("claim %q gets its volume before the pod is scheduled, perhaps in another zone", words.Name(claim.Name)),
			Names: []words.Word{words.Name(cmp.Or(cluster.ClassOf(claim), claim.Name)), words.Kind("PersistentVolumeClaim")},
		})
	}
	return true
}

// reachBound goes through the claims in order: a node gets the first objection.
func (p *Plan) reachBound(claims []*corev1.PersistentVolumeClaim) (unreachable, missing cluster.NodeSet) {
	reaching, missing := p.copyOf(p.all), p.newSet()
	for _, claim := range claims {
		volume := cluster.Get[*corev1.PersistentVolume](p.s, "", claim.Spec.VolumeName)
		if volume == nil {
			copy(missing, reaching)
			break
		}
		reaching.Intersect(p.reachingMigrated(volume))
	}
	reaching.Invert(p.all)
	return reaching, missing
}

// reaching returns the nodes that a volume's affinity allows. Only their labels
// count: kube-scheduler does not apply matchFields here.
func (p *Plan) reaching(volume *corev1.PersistentVolume) cluster.NodeSet {
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return p.copyOf(p.all)
	}
	nodes := p.newSet()
	for _, term := range volume.Spec.NodeAffinity.Required.NodeSelectorTerms {
		if len(term.MatchExpressions) == 0 && len(term.MatchFields) > 0 {
			return p.copyOf(p.all)
		}
		nodes.Union(p.matching(&corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions}))
	}
	return nodes
}

// scoreVolumes scores, class by class, how full the storage would be that the
// pod's waiting claims get. Existing volumes count if there are any, and
// otherwise the capacity that new ones come from.
func scoreVolumes(p *Plan) *scorer {
	if p.offers == nil || !p.version.Has(versions.StorageCapacityScoring) && !p.profile.OwnVolumeCurve {
		return nil
	}
	return &scorer{
		raw: func(_ cluster.NodeSet, out *cells) bool {
			scored := make(map[cluster.NodeID][]offer)
			for _, o := range p.offers {
				if o.volume != nil || o.pool != nil {
					out.addSet(o.nodes, 0)
				}
			}
			if len(p.offers) > fewOffers { // as with local volumes, where each node has its own
				for _, o := range p.offers {
					for n := range o.nodes.All() {
						scored[n] = append(scored[n], o)
					}
				}
			}
			out.sample(func(n cluster.NodeID) int64 {
				if len(p.offers) > fewOffers {
					return p.scoreOffers(scored[n])
				}
				return p.scoreOffers(p.offersOn(n))
			})
			return true
		},
		scale: func(raw, _, _ int64) int64 { return raw },
	}
}

// fewOffers are quicker to search for each cell than to file by node.
const fewOffers = 32

func (p *Plan) scoreOffers(offers []offer) int64 {
	type usage struct{ requested, capacity int64 }
	existing, pooled := map[string]usage{}, map[string]usage{}
	for _, o := range offers {
		requested := o.claim.Spec.Resources.Requests.Storage().Value()
		if o.volume != nil {
			u := existing[o.volume.Spec.StorageClassName]
			existing[o.volume.Spec.StorageClassName] = usage{u.requested + requested, u.capacity + o.volume.Spec.Capacity.Storage().Value()}
		} else if o.pool != nil {
			u := usage{requested: pooled[o.pool.StorageClassName].requested + requested}
			if o.pool.Capacity != nil {
				u.capacity = o.pool.Capacity.Value()
			}
			pooled[o.pool.StorageClassName] = u
		}
	}
	if len(existing) == 0 {
		existing = pooled
	}
	var sum int64
	for _, u := range existing {
		sum += p.profile.VolumeCurve.at(percent(u.requested, u.capacity))
	}
	return int64(math.Round(float64(sum) / float64(max(len(existing), 1))))
}
