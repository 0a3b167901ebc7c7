package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/berthproject/berth/engine/internal/limit"
)

// decodeAll decodes the objects in a JSON value, which may be a list. depth
// counts the lists that have been opened within lists.
func decodeAll(data []byte, list header, depth int, found *findings, emit func(Object) error) error {
	pieces, err := cutJSON(data, 0, list, nil)
	if err != nil {
		return err
	}
	for _, p := range pieces {
		if err := decodeObject(p.data, p.header, depth, found, emit); err != nil {
			return err
		}
	}
	return nil
}

func decodeObject(data []byte, h header, depth int, found *findings, emit func(Object) error) error {
	if h.isList() {
		var list map[string]ignored
		_ = kjson.UnmarshalCaseSensitivePreserveInts(data, &list) // it has been scanned as an object
		if _, hasItems := list["items"]; hasItems {
			if depth == limit.ListDepth {
				return limit.Errorf("Lists within Lists are over the limit of %d levels", limit.ListDepth)
			}
			return decodeAll(data, header{}, depth+1, found, emit)
		}
	}
	r, err := h.resolve()
	if err != nil {
		return err
	}
	if r == nil {
		if h.isMisspelt() {
			found.warn("%s has no kind %q, so the object is skipped", h.APIVersion, h.Kind)
		}
		found.skipped = append(found.skipped, h.Kind)
		found.survey(data, h)
		return nil
	}
	object, oddities, err := r.decode(data, h)
	if err != nil {
		return err
	}
	if err := emit(object); err != nil {
		return err
	}
	if r.alsoServed != "" && h.APIVersion == r.alsoServed {
		return nil
	}
	if want := r.group.String(); h.APIVersion != want && !r.kind.IsCustom() {
		found.warn("%s: apiVersion %q is read as %q, which is what Kubernetes serves", KeyOf(object), h.APIVersion, want)
	}
	for _, oddity := range oddities {
		found.warn("%s: %v", KeyOf(object), oddity)
	}
	return nil
}

// decode returns an object, and complaints about fields that it does not have.
func (r *row) decode(data []byte, h header) (object Object, oddities []error, err error) {
	if err := checkSize(r.kind, data, countCommas); err != nil {
		return nil, nil, err
	}
	if r.kind.IsCustom() {
		object, err = decodeCustom(data, h)
		return object, nil, err
	}
	if object, oddities, err = r.unmarshal(data); err == nil {
		return object, oddities, nil
	}
	// kubectl sends an object by way of a generic tree, in which 3.0 becomes 3.
	var tree map[string]any
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &tree) != nil {
		return nil, nil, err
	}
	data, _ = json.Marshal(tree) // it came from JSON
	if object, oddities, err = r.unmarshal(data); err != nil {
		return nil, nil, r.describeBadValue(tree, err)
	}
	return object, oddities, nil
}

var strictly = jsonv2.RejectUnknownMembers(true)

func (r *row) unmarshal(data []byte) (object Object, oddities []error, err error) {
	err = checkQuantities(data, func(data []byte) error { return kjson.UnmarshalCaseSensitivePreserveInts(data, r.newObject()) })
	if err != nil {
		return nil, nil, err
	}
	// The newer decoder takes a third of the time. Kubernetes' own has the last word on whatever that refuses.
	if object = r.newObject(); jsonv2.Unmarshal(data, object, strictly) == nil {
		return object, nil, nil
	}
	object = r.newObject()
	oddities, err = kjson.UnmarshalStrict(data, object)
	return object, oddities, err
}

func decodeProtobuf(kind Kind, data []byte) (Object, error) {
	if kind.IsCustom() {
		return nil, fmt.Errorf("a %s has no protobuf form: send it as JSON", kind)
	}
	if err := checkSize(kind, data, func(data []byte) int { return countMessages(data, 0) }); err != nil {
		return nil, err
	}
	err := checkQuantities(data, func(data []byte) error {
		_, err := Record{Key: Key{Kind: kind}, Data: data}.Decode()
		return err
	})
	if err != nil {
		return nil, err
	}
	return Record{Key: Key{Kind: kind}, Data: data}.Decode()
}

// builtIn knows every kind in the API groups that workloads come from.
var builtIn = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(core.addToScheme(scheme), apps.addToScheme(scheme), batch.addToScheme(scheme)))
	return scheme
})

func (h header) isMisspelt() bool {
	kind := schema.FromAPIVersionAndKind(h.APIVersion, h.Kind)
	return h.Kind != "List" && builtIn().IsVersionRegistered(kind.GroupVersion()) && !builtIn().Recognizes(kind)
}

// resolve returns nil for a kind that is to be skipped.
func (h header) resolve() (*row, error) {
	if h.Kind == "" {
		return nil, errors.New(`this is not a Kubernetes object: it has no "kind"`)
	}
	kind := KindFor(h.APIVersion, h.Kind)
	r := rowFor(kind)
	if r == nil && !kind.IsCustom() {
		if meant, err := ParseKind(strings.TrimSpace(h.Kind)); err == nil && !meant.IsCustom() {
			return nil, fmt.Errorf("unknown kind %q: did you mean %q?", h.Kind, meant)
		}
	}
	return r, nil
}

// describeBadValue names the object and field behind a decoding error.
func (r *row) describeBadValue(tree map[string]any, cause error) error {
	key := Key{Kind: r.kind}
	if metadata, ok := tree["metadata"].(map[string]any); ok {
		key.Namespace, _ = metadata["namespace"].(string)
		key.Name, _ = metadata["name"].(string)
	}
	return fmt.Errorf("%s: %w", key, locateBadValue(tree, cause, func(part any) error {
		data, err := json.Marshal(part)
		if err == nil {
			_, _, err = r.unmarshal(data)
		}
		return err
	}))
}

// locateBadValue adds the field to an error from try. Errors from quantities and
// times carry no path, so it tries ever smaller parts of the tree.
func locateBadValue(tree any, cause error, try func(any) error) error {
	path, value, cause := narrow("", tree, cause, try)
	path = strings.TrimPrefix(path, ".")
	if errors.Is(cause, limit.ErrExceeded) {
		return fmt.Errorf("%s: %w", path, cause)
	}
	return fmt.Errorf("%s: %s", path, advise(value, cause))
}

// narrow descends into value while some one child still makes try fail.
func narrow(path string, value any, cause error, try func(any) error) (string, any, error) {
	switch parent := value.(type) {
	case map[string]any:
		if try(map[string]any{}) != nil {
			break
		}
		for _, key := range slices.Sorted(maps.Keys(parent)) {
			tryChild := func(child any) error { return try(map[string]any{key: child}) }
			if err := tryChild(parent[key]); err != nil {
				return narrow(path+"."+key, parent[key], err, tryChild)
			}
		}
	case []any:
		if try([]any{}) != nil {
			break
		}
		tryChild := func(child any) error { return try([]any{child}) }
		for i, child := range parent {
			if err := tryChild(child); err != nil {
				return narrow(fmt.Sprintf("%s[%d]", path, i), child, err, tryChild)
			}
		}
	}
	return path, value, cause
}

func advise(value any, cause error) string {
	shown, _ := json.Marshal(value) // it came from JSON
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.Is(cause, resource.ErrFormatWrong), errors.Is(cause, resource.ErrSuffix), errors.Is(cause, resource.ErrNumeric):
		return fmt.Sprintf("%.60s is not a quantity such as 500m, 2, 100k, 128Mi or 1G", shown)
	case !errors.As(cause, &mismatch):
		return fmt.Sprintf("%.60s: %v", shown, cause)
	}
	wanted := "a whole number in range"
	switch mismatch.Type.Kind() {
	case reflect.String:
		wanted = "a string"
		if mismatch.Value == "number" || mismatch.Value == "bool" {
			wanted += ": put it in quotes"
		}
	case reflect.Bool:
		wanted = "true or false"
	case reflect.Slice:
		wanted = "a list"
	case reflect.Map, reflect.Struct:
		wanted = "a mapping"
	}
	return fmt.Sprintf("found %.60s, but this must be %s", shown, wanted)
}
