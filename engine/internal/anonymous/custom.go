package anonymous

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// customFields are the field names, in kinds without a Go type, that stay. Any other
// could be a key that a user chose.
var customFields = strings.Fields("spec status conditions type name replicas template tasks minAvailable")

// custom rewrites an object of a kind in the table, whose group and name stay.
func (d *dictionary) custom(object *manifest.Custom) {
	kind := object.GroupVersionKind()
	object.Object = d.tree("", object.Object).(map[string]any)
	for _, field := range [...]string{"apiVersion", "kind"} {
		delete(object.Object, d.words(field))
	}
	object.SetGroupVersionKind(kind)
}

// tree rewrites JSON. What has a known Go type is rewritten as that, so that it still
// matches the objects that are made from it.
func (d *dictionary) tree(field string, value any) any {
	switch v := value.(type) {
	case string:
		return d.words(v)
	case []any:
		return words.Each(v, func(item any) any { return d.tree(field, item) })
	case map[string]any:
		_, isTemplate, _ := unstructured.NestedFieldNoCopy(v, "spec", "containers")
		switch {
		case field == "metadata":
			return rewriteAs[metav1.ObjectMeta](d, v)
		case isTemplate:
			return rewriteAs[corev1.PodTemplateSpec](d, v)
		}
		rewritten := make(map[string]any, len(v))
		for key, inner := range v {
			if key == "metadata" || slices.Contains(customFields, key) {
				rewritten[key] = d.tree(key, inner)
			} else {
				rewritten[d.words(key)] = d.tree(key, inner)
			}
		}
		return rewritten
	}
	return value
}

// rewriteAs returns nil for a tree that is not a T.
func rewriteAs[T any](d *dictionary, tree map[string]any) map[string]any {
	typed, err := manifest.Convert[T](tree)
	if err != nil {
		return nil
	}
	d.walk(reflect.ValueOf(&typed).Elem(), "", "")
	rewritten, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&typed) // an API type always converts
	return rewritten
}
