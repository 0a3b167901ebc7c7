package rules

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
)

// claimPath returns the path of the volume that uses a claim.
func (p *Plan) claimPath(claim string) string {
	for _, v := range p.pod.Spec.Volumes {
		if v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim ||
			v.Ephemeral != nil && (cluster.Claim{Name: v.Name, Ephemeral: true}).NameFor(p.pod.Name) == claim {
			return "spec.volumes[" + v.Name + "]"
		}
	}
	return "spec.volumes"
}

// vetoClaim refuses the pod for a claim's sake.
func (p *Plan) vetoClaim(rule Rule, claim, reason string) {
	p.add(&Clause{Rule: rule, Stage: Veto, Reason: reason, Fails: p.all, describe: func() []Condition {
		return only(p.unusable(claim, reason))
	}})
}

func (p *Plan) unusable(claim, reason string) Condition {
	return Condition{
		Path: p.claimPath(claim), Text: "a usable claim " + claim, Cause: UnusableClaim{claim},
		Fails: p.all, Fact: always(p.whyUnusable(claim, reason)),
	}
}

// whyUnusable looks behind kube-scheduler's reason.
func (p *Plan) whyUnusable(name, reason string) string {
	claim := p.claim(name)
	if claim == nil {
		for other := range cluster.List[*corev1.PersistentVolumeClaim](p.s, "") {
			if other.Name == name {
				return fmt.Sprintf("claim %s is in namespace %s, and a pod can use only those of its own, %s", name, other.Namespace, p.shape.Namespace)
			}
		}
		return fmt.Sprintf("namespace %s has no claim %s", p.shape.Namespace, name)
	}
	volume := cluster.Get[*corev1.PersistentVolume](p.s, "", claim.Spec.VolumeName)
	switch class := cluster.ClassOf(claim); {
	case claim.DeletionTimestamp != nil || claim.Status.Phase != corev1.ClaimPending || strings.HasSuffix(reason, "(pod is not owner)"):
		return reason
	case claim.Spec.VolumeName != "" && volume == nil:
		return fmt.Sprintf("claim %s names volume %s, which does not exist", name, claim.Spec.VolumeName)
	case volume != nil && volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.Name != name:
		ref := volume.Spec.ClaimRef
		return fmt.Sprintf("claim %s names volume %s, which is still reserved for claim %s/%s", name, volume.Name, ref.Namespace, ref.Name)
	case volume != nil:
		return fmt.Sprintf("claim %s names volume %s, but has not been bound to it", name, volume.Name)
	case class == "":
		return fmt.Sprintf("claim %s has no storage class, and no volume has been bound to it", name)
	case p.classOf(claim) == nil:
		return fmt.Sprintf("claim %s has storage class %s, which does not exist", name, class)
	}
	return fmt.Sprintf("claim %s is unbound, and its class %s must bind it before a pod is scheduled", name, cluster.ClassOf(claim))
}

// describeBound gives a condition for each claim that has a volume.
func (p *Plan) describeBound(claims []*corev1.PersistentVolumeClaim) (conditions []Condition) {
	for _, claim := range claims {
		volume := cluster.Get[*corev1.PersistentVolume](p.s, "", claim.Spec.VolumeName)
		if volume == nil {
			continue // the clause for missing volumes has it
		}
		fails := p.reachingMigrated(volume)
		fails.Invert(p.all)
		var terms []string
		cause := Reach{map[string]string{}}
		if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			for _, term := range affinity.Required.NodeSelectorTerms {
				var parts []string
				for _, e := range term.MatchExpressions {
					if parts = append(parts, describeRequirement(e)); terms == nil && e.Operator == corev1.NodeSelectorOpIn && len(e.Values) > 0 {
						cause.Labels[e.Key] = e.Values[0]
					}
				}
				terms = append(terms, strings.Join(parts, " and "))
			}
		}
		conditions = append(conditions, Condition{
			Path: p.claimPath(claim.Name), Text: "access to volume " + volume.Name, Fails: fails, Cause: cause,
			Fact: always(fmt.Sprintf("volume %s of claim %s is only where %s", volume.Name, claim.Name, strings.Join(terms, ", or "))),
		})
	}
	return conditions
}

// describeWaiting gives the condition that claims can get volumes. lack words
// what is missing for one claim.
func (p *Plan) describeWaiting(claims []*corev1.PersistentVolumeClaim, text, lack string) []Condition {
	if len(claims) == 0 {
		return nil
	}
	path := "spec.volumes"
	if len(claims) == 1 {
		path, text = p.claimPath(claims[0].Name), text+" for claim "+claims[0].Name
	} else {
		text += " for each claim"
	}
	return only(Condition{Path: path, Text: text, Fact: func(n cluster.NodeID) string {
		for _, claim := range claims {
			if node, ok := claim.Annotations[selectedNode]; ok && node != p.s.Node(n).Name {
				return fmt.Sprintf("claim %s is getting its volume on %s", claim.Name, node)
			}
		}
		i := slices.IndexFunc(claims, func(claim *corev1.PersistentVolumeClaim) bool {
			return !slices.ContainsFunc(p.offers[n], func(o offer) bool { return o.claim == claim })
		})
		claim := claims[max(i, 0)]
		return fmt.Sprintf("claim %s wants %s of class %s, and %s", claim.Name, claim.Spec.Resources.Requests.Storage(), cluster.ClassOf(claim), lack)
	}})
}
