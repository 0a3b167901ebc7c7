package policy

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// bound is what the two kinds of policy have in common, with one of their bindings.
type bound struct {
	policy, binding manifest.Object
	failure         *admissionv1.FailurePolicyType
	paramKind       *admissionv1.ParamKind
	paramRef        *admissionv1.ParamRef
}

// invocation is a binding with one of its parameters.
type invocation struct {
	bound
	param   manifest.Object // may be nil
	missing bool            // it takes a parameter that the inventory lacks
}

// invocations come in the order of their policies' names. The API server has no fixed order.
func invocations(s *cluster.Snapshot, namespace string, bindings []bound) (all []invocation) {
	slices.SortStableFunc(bindings, func(a, b bound) int { return strings.Compare(a.policy.GetName(), b.policy.GetName()) })
	for _, b := range bindings {
		if b.paramKind == nil || b.paramRef == nil {
			all = append(all, invocation{bound: b})
			continue
		}
		params := b.parameters(s, namespace)
		for _, param := range params {
			all = append(all, invocation{bound: b, param: param})
		}
		if params == nil {
			all = append(all, invocation{bound: b, missing: true})
		}
	}
	return all
}

func (b bound) parameters(s *cluster.Snapshot, namespace string) (params []manifest.Object) {
	key := manifest.Key{Kind: manifest.KindFor(b.paramKind.APIVersion, b.paramKind.Kind), Name: b.paramRef.Name}
	if !slices.Contains(manifest.Kinds(), key.Kind) {
		return nil
	}
	if key.Kind.Namespaced() {
		key.Namespace = cmp.Or(b.paramRef.Namespace, namespace)
	}
	if key.Name != "" {
		if param := s.Object(key); param != nil {
			params = append(params, param)
		}
		return params
	}
	selector := cluster.SelectorOf(b.paramRef.Selector)
	for record := range s.Records(key.Kind, key.Path()) {
		if record.Key.Namespace != key.Namespace {
			break
		}
		if param := s.Object(record.Key); selector.Matches(param.GetLabels()) {
			params = append(params, param)
		}
	}
	return params
}

func (i invocation) same(other invocation) bool {
	return i.binding == other.binding && (i.param == nil || other.param == nil || manifest.KeyOf(i.param) == manifest.KeyOf(other.param))
}

// obstacle says why nothing can be told by running it, or is empty. An API server takes no
// policy that it cannot compile, so such a one is newer than Berth, or was redacted.
func (i invocation) obstacle(p *program) words.Text {
	switch {
	case p.broken:
		return words.Say("Berth cannot compile it")
	case i.missing && fails(i.failure) && ptr.Deref(i.paramRef.ParameterNotFoundAction, admissionv1.DenyAction) == admissionv1.DenyAction:
		return i.lacksParameter()
	}
	return words.Text{}
}

func (i invocation) lacksParameter() words.Text {
	return words.Say("the inventory lacks the %s that is its parameter", words.Kind(manifest.Kind(i.paramKind.Kind)))
}

// begin starts to run it on an object.
func (i invocation) begin(r *Request, p *program, v *view) *run {
	switch {
	case i.missing:
		run := r.newRun(p, v, hidden("its parameter"))
		run.unsure = i.lacksParameter() // without one, it does not apply
		return run
	case i.param != nil:
		return r.newRun(p, v, storedTree(i.param))
	}
	return r.newRun(p, v, nil)
}

// discreet keeps a text that may quote a parameter from a reader who may not hear of it.
func (i invocation) discreet(text words.Text) words.Text {
	if i.param == nil || i.param.GetNamespace() == "" {
		return text
	}
	return words.Within(i.param.GetNamespace(), text, words.Say(words.Hidden))
}

// says writes "'policy' with binding 'binding'" and then a message, as the API server does.
func (i invocation) says(link words.Plain, message string) words.Text {
	return words.Say("'%s' with binding '%s'%s: %s", words.Name(i.policy.GetName()), words.Name(i.binding.GetName()), link,
		i.discreet(words.Say("%s", words.Prose(message))))
}

func (o *Outcome) doubt(i invocation, why words.Text) {
	d := Doubt{i.policy.GetName(), i.binding.GetName(), i.policy.GetCreationTimestamp(), why}
	if made := i.binding.GetCreationTimestamp(); d.Since.Before(&made) {
		d.Since = made
	}
	if !slices.ContainsFunc(o.Doubts, func(other Doubt) bool { return other.Binding == d.Binding }) {
		o.Doubts = append(o.Doubts, d)
	}
}
