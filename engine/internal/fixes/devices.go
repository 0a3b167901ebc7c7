package fixes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/devices"
	"github.com/berthproject/berth/engine/internal/near"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// mendDevices returns the ways to meet one part of a need for devices. Some may be nil.
func (at site) mendDevices(part rules.DevicePart) []*edit {
	switch part.Kind {
	case rules.DeviceClaim:
		return at.claimSlips(part.Claim)
	case rules.DeviceFault:
		return at.guardSelectors()
	case rules.DeviceTerm:
		return []*edit{at.termSlip(part), at.rewriteTerm(part, "", words.Say("drop the term %s", words.Prose(part.Term))).
			costs(Need, words.Say("it may get a device that it cannot use"))}
	case rules.DeviceTaint:
		return []*edit{at.tolerateDevice(part)}
	case rules.DeviceCount:
		return []*edit{at.askForFewer(part), at.freeDevices(part)}
	case rules.DeviceAlternatives, rules.DevicesTogether:
		return []*edit{at.freeDevices(part)}
	case rules.DeviceConstraint:
		return []*edit{at.dropConstraint(part), at.freeDevices(part)}
	}
	return nil
}

// editClaim changes what a pod's entry asks for: in its claim, or in its template and in the
// claims that pending pods have of that. It has no command, as Berth does not keep all of either.
func (at site) editClaim(c *devices.Claim, about string, description words.Text, do func(*resourcev1.DeviceClaim)) *edit {
	if c == nil || c.Object == nil {
		return nil
	}
	base, namespace := at.search.Base, at.Admitted().Namespace
	onClaim := func(name string) change {
		return mutate(namespace, name, func(claim *resourcev1.ResourceClaim) { do(&claim.Spec.Devices) })
	}
	if c.Claim != "" {
		description = words.Say("in ResourceClaim %s, %s", words.Name(c.Claim), description)
		if observed[*resourcev1.ResourceClaim](at.search, namespace, c.Claim) != nil {
			description = words.Say("%s, and create it again", description)
		}
		return onCluster(EditDevices, c.Entry+" "+about, 2, description, onClaim(c.Claim))
	}
	var changes []change
	if template := cluster.Get[*resourcev1.ResourceClaimTemplate](at.View, namespace, c.Template); template != nil && equality.Semantic.DeepEqual(template.Spec.Spec, c.Object.Spec) {
		changes = append(changes, mutate(namespace, c.Template, func(t *resourcev1.ResourceClaimTemplate) { do(&t.Spec.Spec.Devices) }))
	}
	stale := false
	for path, pod := range base.Pending(namespace) {
		if !slices.ContainsFunc(pod.DeviceClaims, func(entry cluster.DeviceClaim) bool { return entry.Template == c.Template }) {
			continue
		}
		for _, claim := range at.View.ClaimsOf(path) {
			if claim.Status.Allocation == nil && equality.Semantic.DeepEqual(claim.Spec, c.Object.Spec) && base.Record(manifest.KeyOf(claim)).Data != nil {
				changes, stale = append(changes, onClaim(claim.Name)), true
			}
		}
	}
	description = words.Say("in ResourceClaimTemplate %s, %s", words.Name(c.Template), description)
	switch {
	case changes == nil:
		return nil
	case stale:
		description = words.Say("%s; then create it and its pending pods again", description)
	case observed[*resourcev1.ResourceClaimTemplate](at.search, namespace, c.Template) != nil:
		description = words.Say("%s, and create it again", description)
	}
	return onCluster(EditDevices, c.Entry+" "+about, 2, description, changes...)
}

// editRequest is editClaim for the exact request that a part is of.
func (at site) editRequest(part rules.DevicePart, about string, description words.Text, do func(*resourcev1.ExactDeviceRequest)) *edit {
	return at.editClaim(part.Claim, part.Option.Name+" "+about, description, func(claim *resourcev1.DeviceClaim) {
		for _, request := range claim.Requests {
			if request.Name == part.Option.Name && request.Exactly != nil {
				do(request.Exactly)
			}
		}
	})
}

// eachOption visits what the exact requests and the alternatives of a claim have in common.
func eachOption(claim *resourcev1.DeviceClaim, visit func(class *string, selectors []resourcev1.DeviceSelector)) {
	for _, request := range claim.Requests {
		if r := request.Exactly; r != nil {
			visit(&r.DeviceClassName, r.Selectors)
		}
		for i := range request.FirstAvailable {
			visit(&request.FirstAvailable[i].DeviceClassName, request.FirstAvailable[i].Selectors)
		}
	}
}

func nameOrPart(a, b string) bool { return near.Name(a, b) || near.Part(a, b) }

// claimSlips is for a class, claim or template that does not exist.
func (at site) claimSlips(c *devices.Claim) (edits []*edit) {
	if written := c.MissingClass; written != "" {
		meant, found := near.Best(written, slices.Values(namesOf[*resourcev1.DeviceClass](at.View, "")), nameOrPart)
		if !found {
			return nil
		}
		e := at.editClaim(c, "class "+written, words.Say("name class %s in place of %s", words.Name(meant), words.Name(written)), func(claim *resourcev1.DeviceClaim) {
			eachOption(claim, func(class *string, _ []resourcev1.DeviceSelector) {
				if *class == written {
					*class = meant
				}
			})
		})
		return []*edit{didYouMean(e, words.Name(meant))}
	}
	if c.Object != nil {
		return nil
	}
	written, namespace := cmp.Or(c.Claim, c.Template), at.Admitted().Namespace
	use := func(field words.Plain, names []string, entry func(name string) corev1.PodResourceClaim) {
		meant, found := near.Best(written, slices.Values(names), nameOrPart)
		if slices.Contains(names, written) { // it is of the other kind
			meant, found = written, true
		}
		if found {
			description := words.Say("give claim %s the %s %s", words.Name(c.Entry), field, words.Name(meant))
			edits = append(edits, didYouMean(onPod(EditPod, "entry "+c.Entry, 1, description, func(spec *corev1.PodSpec) {
				if i := slices.IndexFunc(spec.ResourceClaims, func(own corev1.PodResourceClaim) bool { return own.Name == c.Entry }); i >= 0 {
					spec.ResourceClaims[i] = entry(meant)
				}
			}), words.Name(meant)))
		}
	}
	use("resourceClaimTemplateName", namesOf[*resourcev1.ResourceClaimTemplate](at.View, namespace), func(name string) corev1.PodResourceClaim {
		return corev1.PodResourceClaim{Name: c.Entry, ResourceClaimTemplateName: &name}
	})
	shared := slices.DeleteFunc(namesOf[*resourcev1.ResourceClaim](at.View, namespace), func(name string) bool {
		return cluster.OwnerOf(cluster.Get[*resourcev1.ResourceClaim](at.View, namespace, name)) != ""
	})
	use("resourceClaimName", shared, func(name string) corev1.PodResourceClaim {
		return corev1.PodResourceClaim{Name: c.Entry, ResourceClaimName: &name}
	})
	return edits
}

func didYouMean(e *edit, meant words.Word) *edit {
	if e != nil {
		e.corrects().description = words.Say("did you mean %s? Then %s", meant, e.description)
	}
	return e
}

// guardSelectors has each selector pass over the devices that lack what it reads.
func (at site) guardSelectors() (edits []*edit) {
	room := resourcev1.CELSelectorExpressionMaxLength // of all that are worth compiling
	for _, c := range devices.ClaimsOf(at.View, at.Admitted(), at.Shape()) {
		var guards []string
		if c.Object != nil && c.Waits() {
			eachOption(&c.Object.Spec.Devices, func(_ *string, selectors []resourcev1.DeviceSelector) {
				for _, s := range selectors {
					if room -= len(s.CEL.Expression); room >= 0 {
						guards = append(guards, devices.Guards(s.CEL.Expression)...)
					}
				}
			})
		}
		if guards == nil || room < 0 {
			continue
		}
		description := words.Say("have its selectors test first that %s", words.Prose(devices.Conjoin(slices.Compact(slices.Sorted(slices.Values(guards))))))
		edits = append(edits, at.editClaim(&c, "guards", description, func(claim *resourcev1.DeviceClaim) {
			eachOption(claim, func(_ *string, selectors []resourcev1.DeviceSelector) {
				for _, s := range selectors {
					s.CEL.Expression = devices.Conjoin(append(devices.Guards(s.CEL.Expression), devices.Terms(s.CEL.Expression)...))
				}
			})
		}).costs(Nothing, words.Say("none: it could not have had the other devices")))
	}
	return edits
}

// rewriteTerm puts another term in the place of a part's or, if that is empty, none.
func (at site) rewriteTerm(part rules.DevicePart, term string, description words.Text) *edit {
	return at.editRequest(part, "term "+part.Term, description, func(r *resourcev1.ExactDeviceRequest) {
		for _, s := range r.Selectors {
			terms := devices.Terms(s.CEL.Expression)
			if i := slices.Index(terms, part.Term); i >= 0 {
				terms[i] = term
				s.CEL.Expression = devices.Conjoin(slices.DeleteFunc(terms, func(t string) bool { return t == "" }))
			}
		}
		r.Selectors = slices.DeleteFunc(r.Selectors, func(s resourcev1.DeviceSelector) bool { return s.CEL.Expression == "" })
	})
}

// termSlip is for a term that compares an attribute with a string which is nearly the node's.
func (at site) termSlip(part rules.DevicePart) *edit {
	var values []string
	for _, d := range part.Devices(at.id) {
		values = append(values, devices.Strings(d, part.Term)...)
	}
	written, compares := devices.Compared(part.Term)
	meant, found := near.Best(written, slices.Values(values), func(a, b string) bool {
		// Products have long names, of which people write a part.
		return nameOrPart(a, b) || slices.ContainsFunc(strings.FieldsFunc(b, func(r rune) bool { return r == ' ' || r == '-' }), func(word string) bool { return strings.EqualFold(a, word) })
	})
	if !compares || !found {
		return nil
	}
	term := strings.Replace(part.Term, strconv.Quote(written), strconv.Quote(meant), 1)
	return didYouMean(at.rewriteTerm(part, term, words.Say("select %s in place of %s", words.Value(meant), words.Value(written))), words.Value(meant))
}

func (at site) tolerateDevice(part rules.DevicePart) *edit {
	taint := part.Taint(at.id)
	if taint == nil {
		return nil
	}
	name := words.Taint(corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
	return at.editRequest(part, "taint "+name.String(), words.Say("tolerate the device taint %s", name), func(r *resourcev1.ExactDeviceRequest) {
		r.Tolerations = append(r.Tolerations, resourcev1.DeviceToleration{Key: taint.Key, Operator: resourcev1.DeviceTolerationOpEqual, Value: taint.Value, Effect: taint.Effect})
	}).costs(Need, words.Say("it gets devices that were taken out of use"))
}

func (at site) askForFewer(part rules.DevicePart) *edit {
	free := part.Free(at.id)
	if free == 0 || part.Option.All() {
		return nil
	}
	description := words.Say("ask for %s in place of %d", words.Count(free, "device"), part.Option.Count)
	return at.editRequest(part, "count", description, func(r *resourcev1.ExactDeviceRequest) { r.Count = int64(free) }).costs(Need, words.Say("it must do with fewer devices"))
}

func (at site) dropConstraint(part rules.DevicePart) *edit {
	constraint := part.Claim.Object.Spec.Devices.Constraints[part.Request]
	name := words.Key(string(*cmp.Or(constraint.MatchAttribute, constraint.DistinctAttribute)))
	return at.editClaim(part.Claim, "constraint "+constraint.String(), words.Say("drop the constraint on %s", name), func(claim *resourcev1.DeviceClaim) {
		claim.Constraints = slices.DeleteFunc(claim.Constraints, func(c resourcev1.DeviceConstraint) bool { return equality.Semantic.DeepEqual(c, constraint) })
	}).costs(Margin, words.Say("its devices may work less well together"))
}
