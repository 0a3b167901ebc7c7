package policy

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	reviewv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	plugin "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	limits "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/mutation"
	"k8s.io/client-go/applyconfigurations"

	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// maxBytes is the most that an API server takes in one request.
const maxBytes = 3 << 20

var scheme = sync.OnceValue(func() *runtime.Scheme {
	jsonpatch.AccumulatedCopySizeLimit = maxBytes // as there: each copy may double the object
	s := runtime.NewScheme()
	if err := manifest.AddToScheme(s); err != nil {
		panic("the API types do not register: " + err.Error())
	}
	return s
})

var (
	errUnknown  = words.Errorf("the patch rests on what is hidden")
	errTooLarge = words.Errorf("the patched object is larger than %d bytes", maxBytes)
)

// patch returns the object after one mutation, with its defaults.
func (r *run) patch(expression plugin.CompilationResult) (_ manifest.Object, err error) {
	defer func() { // an API server, too, outlives a value that the library cannot convert
		if recover() != nil {
			r.unsure, err = words.Say("Berth cannot apply its patch"), errUnknown
		}
	}()
	results, err := r.evaluate([]plugin.CompilationResult{expression}, new(int64(limits.RuntimeCELCostBudget)), true)
	switch {
	case err != nil:
		return nil, err
	case results[0].err != nil:
		return nil, results[0].err
	case results[0].unknown() || r.restsOnHidden(results[0].value):
		return nil, errUnknown
	}

	object, kind := r.served, kindOf(r.served)
	if manifest.KindOf(object).IsCustom() {
		r.missed = "a custom resource's schema"
		return nil, errUnknown
	}
	request := patch.Request{
		ObjectInterfaces: admission.NewObjectInterfacesFromScheme(scheme()),
		VersionedAttributes: &admission.VersionedAttributes{
			Attributes:    admission.NewAttributesRecord(object, nil, kind, "", "", manifest.KindOf(object).Resource(), "", admission.Create, nil, false, nil),
			VersionedKind: kind, VersionedObject: admission.NewLazyObject(object),
		},
	}
	patcher := patch.NewJSONPatcher(evaluated{results[0].value})
	if _, applies := expression.ExpressionAccessor.(*patch.ApplyConfigurationCondition); applies {
		patcher, request.TypeConverter = patch.NewApplyConfigurationPatcher(evaluated{results[0].value}), applyconfigurations.NewTypeConverter(scheme())
	}
	raw, err := patcher.Patch(context.Background(), request, 0)
	if err == nil {
		raw, err = scheme().ConvertToVersion(raw, kind.GroupVersion())
	}
	patched, _ := raw.(manifest.Object)
	switch {
	case r.spoilt:
		return nil, errUnknown
	case err != nil:
		return nil, err
	case reflect.TypeOf(patched) != reflect.TypeOf(object) || manifest.KeyOf(patched) != manifest.KeyOf(object):
		r.unsure = words.Say("it renames the object")
		return nil, errUnknown
	}
	if manifest.Normalize(patched); len(manifest.Encode(patched).Data) > maxBytes {
		return nil, errTooLarge
	}
	return patched, nil
}

// restsOnHidden reports whether a patch copies a hidden value, or needs one to be there.
// Setting one outright does neither.
func (r *run) restsOnHidden(value ref.Val) bool {
	operations, isJSON := value.(traits.Lister)
	if !isJSON {
		return r.holdsHidden(value.Value())
	}
	for each := operations.Iterator(); each.HasNext() == types.True; {
		if op, ok := each.Next().(*mutation.JSONPatchVal); ok {
			if op.Op == "add" {
				op = &mutation.JSONPatchVal{Path: op.Path[:max(strings.LastIndexByte(op.Path, '/'), 0)]}
			}
			if r.leadsToHidden(op.Path) || r.leadsToHidden(op.From) {
				return true
			}
		}
	}
	return false
}

func (r *run) holdsHidden(value any) bool {
	switch v := value.(type) {
	case hidden:
		r.spoilt = true
		return true
	case tree:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), r.holdsHidden)
	case []any:
		return slices.ContainsFunc(v, r.holdsHidden)
	}
	return false
}

// leadsToHidden follows a JSON pointer.
func (r *run) leadsToHidden(pointer string) bool {
	at := r.NativeToValue(r.object)
	for _, step := range strings.Split(pointer, "/")[1:] {
		switch v := at.(type) {
		case traits.Mapper:
			at, _ = v.Find(types.String(step))
		case traits.Lister:
			if at = v.Get(types.String(step).ConvertToType(types.IntType)); types.IsError(at) {
				return false
			}
		}
	}
	return at != nil && types.IsError(at)
}

// evaluated hands a patcher the value of its expression.
type evaluated struct{ value ref.Val }

func (e evaluated) ForInput(context.Context, *admission.VersionedAttributes, *reviewv1.AdmissionRequest,
	plugin.OptionalVariableBindings, *corev1.Namespace, int64,
) (plugin.EvaluationResult, int64, error) {
	return plugin.EvaluationResult{EvalResult: e.value}, 0, nil
}

func (evaluated) CompilationErrors() []error { return nil }
