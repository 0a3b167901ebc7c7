package policy

import (
	"context"
	"reflect"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	plugin "k8s.io/apiserver/pkg/admission/plugin/cel"
	limits "k8s.io/apiserver/pkg/apis/cel"

	"github.com/berthproject/berth/engine/internal/words"
)

// run is one program at work on one object.
//
// To an expression, reading a hidden value is an error. CEL's logic absorbs an error just
// where the result does not depend on it, as in `true || error`. So a value is the API
// server's value too, and an error that follows such a read is an unknown.
type run struct {
	*program
	*view
	request *Request
	params  any

	// unsure, unless empty, says why the policy may not apply at all.
	unsure words.Text
	missed hidden // the last that was read
	misses int
	// spoilt says that one was read in a way that gives no error, as by comparing two containers.
	spoilt bool
}

func (r *Request) newRun(p *program, v *view, params any) *run {
	return &run{program: p, view: v, request: r, params: params}
}

// result is a value, an error in the API server's words, or if both are nil an unknown.
type result struct {
	value ref.Val
	err   error
}

func (r result) unknown() bool { return r.value == nil && r.err == nil }

// why says what made a result unknown.
func (r *run) why() words.Text {
	if !r.unsure.Empty() {
		return r.unsure
	}
	missed := r.missed
	if r.spoilt {
		missed = hiddenPart
	}
	return words.Say("it reads %s, which Berth does not have", words.Plain(missed))
}

var errBudget = words.Errorf("validation failed due to running out of cost budget, no further validation rules will be run")

// evaluate runs some expressions, which share their variables and a budget. It passes over
// those that are zero. The error is for the budget.
func (r *run) evaluate(expressions []plugin.CompilationResult, budget *int64, withNamespace bool) ([]result, error) {
	ctx := r.compiler.CreateContext(context.Background())
	scope := &scope{run: r, withNamespace: withNamespace}
	scope.variables = ctx.Variables(scope)
	results, start := make([]result, len(expressions)), r.misses
	for i, e := range expressions {
		if e.Program == nil {
			continue
		}
		before := r.misses
		if strings.Contains(e.ExpressionAccessor.GetExpression(), plugin.VariableVarName) {
			before = start // a variable is evaluated once, and keeps its error
		}
		value, details, err := e.Program.ContextEval(ctx, scope)
		*budget -= ctx.GetAndResetCost()
		if cost := details.ActualCost(); cost != nil {
			*budget -= int64(min(*cost, limits.RuntimeCELCostBudget+1))
		}
		switch {
		case *budget < 0:
			return nil, errBudget
		case r.spoilt, err != nil && r.misses > before:
		case err != nil:
			results[i].err = words.Errorf("expression '%s' resulted in error: %s", e.ExpressionAccessor.GetExpression(), err.Error())
		default:
			results[i].value = value
		}
	}
	return results, nil
}

// conditionsMet is true, and leaves the run unsure, if they may be.
func (r *run) conditionsMet() (bool, error) {
	results, err := r.evaluate(r.conditions, new(int64(limits.RuntimeCELCostBudgetMatchConditions)), false)
	errs := []error{err}
	for _, result := range results {
		if result.value == types.False {
			return false, nil
		}
		if errs = append(errs, result.err); result.unknown() {
			r.unsure = r.why()
		}
	}
	if err := utilerrors.NewAggregate(errs); err != nil {
		return false, err
	}
	return true, nil
}

// scope is the names that an expression can use.
type scope struct {
	*run
	variables     ref.Val
	withNamespace bool // match conditions get none
}

func (*scope) Parent() interpreter.Activation { return nil }

func (s *scope) ResolveName(name string) (any, bool) {
	var value any
	switch name {
	case plugin.VariableVarName:
		return s.variables, true
	case plugin.ObjectVarName:
		value = s.withCopies(s.object)
	case plugin.OldObjectVarName:
		value = s.withCopies(s.old)
	case plugin.ParamsVarName:
		value = s.params
	case plugin.RequestVarName:
		value = s.attributes
	case plugin.AuthorizerVarName, plugin.RequestResourceAuthorizerVarName:
		value = hidden("the authorizer")
	case plugin.NamespaceVarName:
		if s.withNamespace {
			value = s.namespace
		}
	default:
		return nil, false
	}
	return s.NativeToValue(value), true
}

// NativeToValue makes a run the adapter of its own trees, so that it hears of each read.
func (r *run) NativeToValue(value any) ref.Val {
	switch v := value.(type) {
	case hidden:
		r.missed, r.misses = v, r.misses+1
		r.request.MissedName = r.request.MissedName || v == hiddenName
		return types.NewErrFromString(string(v))
	case []any:
		return types.NewDynamicList(r, v)
	case tree:
		whole := types.NewStringInterfaceMap(r, v)
		for _, field := range v {
			if _, isHidden := field.(hidden); isHidden {
				return partial{whole, r}
			}
		}
		return whole
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// partial is an object that has a hidden field, and so cannot be taken as a whole.
type partial struct {
	traits.Mapper
	run *run
}

func (p partial) Contains(key ref.Val) ref.Val {
	value, found := p.Find(key)
	if found && types.IsError(value) {
		return value
	}
	return types.Bool(found)
}

func (p partial) Equal(other ref.Val) ref.Val {
	if _, isObject := other.(traits.Mapper); isObject {
		p.run.spoilt = true
	}
	return types.False
}

func (p partial) Iterator() traits.Iterator {
	p.run.spoilt = true
	return p.Mapper.Iterator()
}

func (p partial) ConvertToNative(to reflect.Type) (any, error) {
	p.run.spoilt = true
	return p.Mapper.ConvertToNative(to)
}
