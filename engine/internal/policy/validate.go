package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	plugin "k8s.io/apiserver/pkg/admission/plugin/cel"
	limits "k8s.io/apiserver/pkg/apis/cel"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

type (
	validating        = admissionv1.ValidatingAdmissionPolicy
	validatingBinding = admissionv1.ValidatingAdmissionPolicyBinding
)

func compileValidating(spec admissionv1.ValidatingAdmissionPolicySpec) *program {
	p := compile(spec.ParamKind != nil, spec.Variables, spec.MatchConditions)
	p.messages = make([]plugin.CompilationResult, len(spec.Validations))
	for i, v := range spec.Validations {
		if p.validations = append(p.validations, p.add(returning(v.Expression, cel.BoolType))); v.MessageExpression != "" {
			p.messages[i] = p.add(returning(v.MessageExpression, cel.StringType))
		}
	}
	for _, annotation := range spec.AuditAnnotations {
		p.annotations = append(p.annotations, p.add(returning(annotation.ValueExpression, cel.StringType, cel.NullType)))
	}
	return p
}

// Validate runs the validating policies. excused, which may be nil, is asked about each
// binding that refuses the object, and returns a reason to doubt that, or an empty text.
func (r *Request) Validate(object manifest.Object, excused func(binding string) words.Text) (o Outcome) {
	var bindings []bound
	for b := range cluster.List[*validatingBinding](r.Cluster, "") {
		p := cluster.Get[*validating](r.Cluster, "", b.Spec.PolicyName)
		if p != nil && r.matches(object, p.Spec.MatchConstraints) && r.matches(object, b.Spec.MatchResources) {
			bindings = append(bindings, bound{p, b, p.Spec.FailurePolicy, p.Spec.ParamKind, b.Spec.ParamRef})
		}
	}
	if bindings == nil {
		return o
	}
	v := r.viewOf(object)
	for _, i := range invocations(r.Cluster, object.GetNamespace(), bindings) {
		denial := r.validate(&o, i, v)
		if denial.Empty() {
			continue
		}
		o.Denying = append(o.Denying, i.binding.GetName())
		if excused != nil {
			if why := excused(i.binding.GetName()); !why.Empty() {
				o.doubt(i, why)
				continue
			}
		}
		o.Denial = cmp.Or(o.Denial, words.Errorf("ValidatingAdmissionPolicy %s", denial))
	}
	return o
}

// validate returns a binding's first denial, which may be empty, and adds the rest to an outcome.
func (r *Request) validate(o *Outcome, i invocation, v *view) (denial words.Text) {
	policy, actions := i.policy.(*validating), i.binding.(*validatingBinding).Spec.ValidationActions
	p := compiled(policy, func() *program { return compileValidating(policy.Spec) })
	denies := slices.Contains(actions, admissionv1.Deny)
	if why := i.obstacle(p); !why.Empty() {
		if denies || i.missing {
			o.doubt(i, why)
		}
		return denial
	}
	run := i.begin(r, p, v)
	f := run.validate(policy.Spec.Validations, fails(i.failure))
	if denies && f.failures != nil {
		f.fatal = f.failures[0]
	}
	warn := func(text words.Text) {
		if !slices.Contains(actions, admissionv1.Warn) {
			text = words.Say("audit: %s", text)
		}
		o.Warnings = append(o.Warnings, text)
	}
	sure := run.unsure.Empty()
	switch {
	case sure && f.fatal != "":
		return i.says(" denied request", f.fatal)
	case f.fatal != "" || f.mayBeFatal || denies && f.mayFail:
		o.doubt(i, run.why())
		return denial
	case f.mayFail || !sure && f.failures != nil:
		warn(words.Say("validating admission policy %q may object without refusing, and %s", words.Name(policy.Name), run.why()))
	}
	for n := 0; sure && n < len(f.failures); n++ {
		warn(words.Say("Validation failed for ValidatingAdmissionPolicy %s", i.says("", f.failures[n])))
	}
	return denial
}

// findings are what a policy has against an object.
type findings struct {
	failures []string
	// fatal is an error in an audit annotation, which refuses it whatever the binding's actions.
	fatal               string
	mayFail, mayBeFatal bool
}

func (r *run) validate(validations []admissionv1.Validation, errorsFail bool) (f findings) {
	failed := func(err error) []string {
		if err == nil || !errorsFail {
			return nil
		}
		return []string{err.Error()}
	}
	if met, err := r.conditionsMet(); !met {
		return findings{failures: failed(err)}
	}
	budget := int64(limits.RuntimeCELCostBudget)
	results, err := r.evaluate(r.validations, &budget, true)
	if err != nil {
		return findings{failures: failed(err)}
	}

	aside := *r // a message leaves no doubt, whatever it reads
	messages, errMessages := aside.evaluate(r.messages, &budget, true)
	for i, result := range results {
		switch {
		case result.unknown():
			f.mayFail = true
		case result.err != nil:
			f.failures = append(f.failures, failed(result.err)...)
		case errMessages != nil:
			f.failures = append(f.failures, failed(words.Errorf("failed messageExpression: %w", errMessages))...)
		case result.value != types.True:
			f.failures = append(f.failures, messageOf(validations[i], messages[i]))
		}
	}

	annotations, err := r.evaluate(r.annotations, new(int64(limits.RuntimeCELCostBudget)), true)
	if err != nil {
		return findings{failures: failed(err)}
	}
	for _, annotation := range annotations {
		if annotation.err != nil && errorsFail {
			f.fatal = cmp.Or(f.fatal, annotation.err.Error())
		}
		// There always is a user and a name, so to write them down is no error.
		f.mayBeFatal = f.mayBeFatal || annotation.unknown() && errorsFail && r.missed != hiddenUser && r.missed != hiddenName
	}
	return f
}

func messageOf(validation admissionv1.Validation, computed result) string {
	value, _ := computed.value.(types.String)
	message := strings.TrimSpace(string(value))
	if len(message) > limits.MaxEvaluatedMessageExpressionSizeBytes || strings.Contains(message, "\n") {
		message = ""
	}
	return cmp.Or(message, strings.TrimSpace(validation.Message), "failed expression: "+strings.TrimSpace(validation.Expression))
}
