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

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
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
	pieces, err := cutJSON(data, 0, list)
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
	info, err := h.resolve()
	if err != nil {
		return err
	}
	if info == nil {
		if h.isMisspelt() {
			found.warn("%s has no kind %q, so the object is skipped", h.APIVersion, h.Kind)
		}
		found.skipped = append(found.skipped, h.Kind)
		return nil
	}
	object, oddities, err := info.decode(data)
	if err != nil {
		return err
	}
	if err := emit(object); err != nil {
		return err
	}
	if want := info.version.String(); h.APIVersion != want {
		found.warn("%s: apiVersion %q is read as %q, which is what Kubernetes serves", KeyOf(object), h.APIVersion, want)
	}
	for _, oddity := range oddities {
		found.warn("%s: %v", KeyOf(object), oddity)
	}
	return nil
}

// decode returns an object, and complaints about fields that it does not have.
func (info *kindInfo) decode(data []byte) (object Object, oddities []error, err error) {
	if err := checkSize(info.kind, data, countCommas); err != nil {
		return nil, nil, err
	}
	if object, oddities, err = info.unmarshal(data); err == nil {
		return object, oddities, nil
	}
	// kubectl sends an object by way of a generic tree, in which 3.0 becomes 3.
	var tree map[string]any
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &tree) != nil {
		return nil, nil, err
	}
	data, _ = json.Marshal(tree) // it came from JSON
	if object, oddities, err = info.unmarshal(data); err != nil {
		return nil, nil, describeBadValue(info, tree, err)
	}
	return object, oddities, nil
}

func (info *kindInfo) unmarshal(data []byte) (object Object, oddities []error, err error) {
	err = checkQuantities(data, func(data []byte) error { return kjson.UnmarshalCaseSensitivePreserveInts(data, info.newObject()) })
	if err != nil {
		return nil, nil, err
	}
	object = info.newObject()
	oddities, err = kjson.UnmarshalStrict(data, object)
	return object, oddities, err
}

func decodeProtobuf(kind Kind, data []byte) (Object, error) {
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
	utilruntime.Must(errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), batchv1.AddToScheme(scheme)))
	return scheme
})

func (h header) isMisspelt() bool {
	kind := schema.FromAPIVersionAndKind(h.APIVersion, h.Kind)
	return h.Kind != "List" && builtIn().IsVersionRegistered(kind.GroupVersion()) && !builtIn().Recognizes(kind)
}

// resolve returns nil for a kind that is to be skipped.
func (h header) resolve() (*kindInfo, error) {
	if h.Kind == "" {
		return nil, errors.New(`this is not a Kubernetes object: it has no "kind"`)
	}
	group, _, grouped := strings.Cut(h.APIVersion, "/")
	info := byKind[Kind(h.Kind)]
	if grouped && strings.Contains(group, ".") && (info == nil || group != info.version.Group) {
		return nil, nil // a custom resource, even if it is called Node or Service
	}
	if info == nil {
		if meant, err := ParseKind(strings.TrimSpace(h.Kind)); err == nil {
			return nil, fmt.Errorf("unknown kind %q: did you mean %q?", h.Kind, meant)
		}
	}
	return info, nil
}

// describeBadValue names the object and field behind a decoding error. Errors
// from quantities and times carry no path, so it finds the field by decoding
// ever smaller parts of the object.
func describeBadValue(info *kindInfo, tree map[string]any, cause error) error {
	try := func(part any) error {
		data, err := json.Marshal(part)
		if err == nil {
			_, _, err = info.unmarshal(data)
		}
		return err
	}
	path, value, cause := narrow("", tree, cause, try)

	key := Key{Kind: info.kind}
	if metadata, ok := tree["metadata"].(map[string]any); ok {
		key.Namespace, _ = metadata["namespace"].(string)
		key.Name, _ = metadata["name"].(string)
	}
	if errors.Is(cause, limit.ErrExceeded) {
		return fmt.Errorf("%s: %s: %w", key, strings.TrimPrefix(path, "."), cause)
	}
	return fmt.Errorf("%s: %s: %s", key, strings.TrimPrefix(path, "."), advise(value, cause))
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
