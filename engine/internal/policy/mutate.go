package policy

import (
	"cmp"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

type (
	mutating        = admissionv1.MutatingAdmissionPolicy
	mutatingBinding = admissionv1.MutatingAdmissionPolicyBinding
)

// Change is what one policy did.
type Change struct {
	Policy        string
	Before, After manifest.Object
	// Discreet is for a text that quotes After, which may quote a parameter.
	Discreet func(words.Text) words.Text
}

func compileMutating(spec admissionv1.MutatingAdmissionPolicySpec) *program {
	p := compile(spec.ParamKind != nil, spec.Variables, spec.MatchConditions)
	p.declared.HasPatchTypes = true
	for _, m := range spec.Mutations {
		switch {
		case m.PatchType == admissionv1.PatchTypeJSONPatch && m.JSONPatch != nil:
			p.mutations = append(p.mutations, p.add(&patch.JSONPatchCondition{Expression: m.JSONPatch.Expression}))
		case m.PatchType == admissionv1.PatchTypeApplyConfiguration && m.ApplyConfiguration != nil:
			p.mutations = append(p.mutations, p.add(&patch.ApplyConfigurationCondition{Expression: m.ApplyConfiguration.Expression}))
		default:
			p.broken = true
		}
	}
	return p
}

// Mutate runs the mutating policies, and leaves the object as it is: the last change has
// the result. A second call runs those that ask to be reinvoked.
func (r *Request) Mutate(object manifest.Object) (changes []Change, o Outcome) {
	var bindings []bound
	for b := range cluster.List[*mutatingBinding](r.Cluster, "") {
		p := cluster.Get[*mutating](r.Cluster, "", b.Spec.PolicyName)
		if p != nil && r.matches(object, p.Spec.MatchConstraints) && r.matches(object, b.Spec.MatchResources) {
			bindings = append(bindings, bound{p, b, p.Spec.FailurePolicy, p.Spec.ParamKind, b.Spec.ParamRef})
		}
	}
	for _, i := range invocations(r.Cluster, object.GetNamespace(), bindings) {
		if r.mutated && !slices.ContainsFunc(r.again, i.same) {
			continue
		}
		if change := r.mutate(&o, i, object); change != nil {
			changes, object = append(changes, *change), change.After
		}
	}
	r.mutated = true
	return changes, o
}

// Reinvokes reports whether some policy is due a second turn.
func (r *Request) Reinvokes() bool { return r.again != nil }

// mutate returns nil unless a binding is sure to change the object.
func (r *Request) mutate(o *Outcome, i invocation, object manifest.Object) *Change {
	policy := i.policy.(*mutating)
	p := compiled(policy, func() *program { return compileMutating(policy.Spec) })
	if why := i.obstacle(p); !why.Empty() {
		o.doubt(i, why)
		return nil
	}
	run := i.begin(r, p, r.viewOf(object))
	var denial error
	fail := func(err error) {
		if status, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus { // no failure policy excuses it
			denial = words.Errorf("%s", i.discreet(words.Say("%s", words.Prose(status.Error()))))
		} else if err != nil && fails(i.failure) {
			denial = cmp.Or(denial, words.Errorf("policy %s", i.says(" denied request", err.Error())))
		}
	}

	before := run.served
	met, err := run.conditionsMet()
	fail(err)
	for n := 0; met && n < len(p.mutations); n++ {
		patched, err := run.patch(p.mutations[n])
		switch {
		case errors.Is(err, errUnknown):
			o.doubt(i, run.why())
			return nil
		case err != nil:
			fail(err)
		default:
			run.show(patched)
		}
	}

	changed := !equality.Semantic.DeepEqual(before, run.served)
	if !run.unsure.Empty() {
		if changed || denial != nil {
			o.doubt(i, run.unsure)
		}
		return nil
	}
	o.Denial = cmp.Or(o.Denial, denial)
	if met && !r.mutated && policy.Spec.ReinvocationPolicy == admissionv1.IfNeededReinvocationPolicy {
		r.again = append(r.again, i)
	}
	if !changed {
		return nil
	}
	return &Change{policy.Name, before, run.served, i.discreet}
}
