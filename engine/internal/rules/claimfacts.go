package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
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
func (p *Plan) vetoClaim(rule Rule, claim string, reason words.Text) {
	p.add(&Check{Rule: rule, Stage: Veto, Reason: reason, Fails: p.all, describe: func() []Condition {
		return only(p.unusable(claim, reason))
	}})
}

func (p *Plan) unusable(claim string, reason words.Text) Condition {
	return Condition{
		Path: p.claimPath(claim), Text: words.Say("a usable claim %s", words.Name(claim)), Cause: UnusableClaim{claim},
		Fails: p.all, Fact: always(p.whyUnusable(claim, reason)),
	}
}

// whyUnusable looks behind kube-scheduler's reason.
func (p *Plan) whyUnusable(claimName string, reason words.Text) words.Text {
	claim, name := p.claim(claimName), words.Name(claimName)
	if claim == nil {
		own := words.Namespace(p.shape.Namespace)
		missing := words.Say("namespace %s has no claim %s", own, name)
		for other := range cluster.List[*corev1.PersistentVolumeClaim](p.s, "") {
			if other.Name == claimName {
				misplaced := words.Say("claim %s is in namespace %s, and a pod can use only those of its own, %s", name, words.Namespace(other.Namespace), own)
				return words.Within(other.Namespace, misplaced, missing)
			}
		}
		return missing
	}
	foreign := slices.ContainsFunc(p.shape.Claims, func(use cluster.Claim) bool {
		return use.Ephemeral && use.NameFor(p.pod.Name) == claimName && !p.owns(claim)
	})
	volume, class := cluster.Get[*corev1.PersistentVolume](p.s, "", claim.Spec.VolumeName), cluster.ClassOf(claim)
	volumeName := words.Name(claim.Spec.VolumeName)
	switch {
	case claim.DeletionTimestamp != nil || claim.Status.Phase != corev1.ClaimPending || foreign:
		return reason
	case claim.Spec.VolumeName != "" && volume == nil:
		return words.Say("claim %s names volume %s, which does not exist", name, volumeName)
	case volume != nil && volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.Name != claimName:
		other := manifest.Key{Kind: "PersistentVolumeClaim", Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}
		return words.Say("claim %s names volume %s, which is still reserved for claim %s", name, volumeName, words.Path(other))
	case volume != nil:
		return words.Say("claim %s names volume %s, but has not been bound to it", name, volumeName)
	case class == "":
		return words.Say("claim %s has no storage class, and no volume has been bound to it", name)
	case p.classOf(claim) == nil:
		return words.Say("claim %s has storage class %s, which does not exist", name, words.Name(class))
	}
	return words.Say("claim %s is unbound, and its class %s must bind it before a pod is scheduled", name, words.Name(class))
}

// describeBound gives a condition for each claim that has a volume.
func (p *Plan) describeBound(claims []*corev1.PersistentVolumeClaim) (conditions []Condition) {
	for _, claim := range claims {
		volume := cluster.Get[*corev1.PersistentVolume](p.s, "", claim.Spec.VolumeName)
		if volume == nil {
			continue // the check for missing volumes has it
		}
		fails := p.reachingMigrated(volume)
		fails.Invert(p.all)
		var terms []words.Text
		cause := Reach{map[string]string{}}
		if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			for _, term := range affinity.Required.NodeSelectorTerms {
				for _, e := range term.MatchExpressions {
					if terms == nil && e.Operator == corev1.NodeSelectorOpIn && len(e.Values) > 0 {
						cause.Labels[e.Key] = e.Values[0]
					}
				}
				terms = append(terms, words.Join(words.Each(term.MatchExpressions, describeRequirement), " and "))
			}
		}
		conditions = append(conditions, Condition{
			Path: p.claimPath(claim.Name), Text: words.Say("access to volume %s", words.Name(volume.Name)), Fails: fails, Cause: cause,
			Fact: always(words.Say("volume %s of claim %s is only where %s", words.Name(volume.Name), words.Name(claim.Name), words.Join(terms, ", or "))),
		})
	}
	return conditions
}

// describeWaiting gives the condition that claims can get volumes. lack words
// what is missing for one claim.
func (p *Plan) describeWaiting(claims []*corev1.PersistentVolumeClaim, text, lack words.Text) []Condition {
	if len(claims) == 0 {
		return nil
	}
	path := "spec.volumes"
	if len(claims) == 1 {
		path, text = p.claimPath(claims[0].Name), words.Say("%s for claim %s", text, words.Name(claims[0].Name))
	} else {
		text = words.Say("%s for each claim", text)
	}
	return only(Condition{Path: path, Text: text, Fact: func(n cluster.NodeID) words.Text {
		for _, claim := range claims {
			if node, ok := claim.Annotations[selectedNode]; ok && node != p.s.Node(n).Name {
				return words.Say("claim %s is getting its volume on %s", words.Name(claim.Name), words.Node(node))
			}
		}
		i := slices.IndexFunc(claims, func(claim *corev1.PersistentVolumeClaim) bool {
			return !slices.ContainsFunc(p.offersOn(n), func(o offer) bool { return o.claim == claim })
		})
		claim := claims[max(i, 0)]
		return words.Say("claim %s wants %s of class %s, and %s",
			words.Name(claim.Name), claim.Spec.Resources.Requests.Storage(), words.Name(cluster.ClassOf(claim)), lack)
	}})
}
