package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/berthproject/berth/engine/internal/operators"
)

// Custom is an object of a kind that has no Go type.
type Custom struct{ unstructured.Unstructured }

// Marshal returns the object as JSON with sorted keys, so that equal objects have
// equal records.
func (c *Custom) Marshal() ([]byte, error) { return json.Marshal(c.Object) }

// Unmarshal is the inverse of Marshal.
func (c *Custom) Unmarshal(data []byte) error { return c.UnmarshalJSON(data) }

// UnmarshalJSON takes any mapping, with or without a kind.
func (c *Custom) UnmarshalJSON(data []byte) error {
	return kjson.UnmarshalCaseSensitivePreserveInts(data, &c.Object)
}

// DeepCopyObject returns another *Custom.
func (c *Custom) DeepCopyObject() runtime.Object { return &Custom{*c.DeepCopy()} }

// decodeCustom checks the metadata, whose accessors would take a wrong type for nothing.
func decodeCustom(data []byte, h header) (*Custom, error) {
	c := new(Custom)
	if err := c.Unmarshal(data); err != nil {
		return nil, err
	}
	c.SetAPIVersion(h.APIVersion) // an item may have them from its list
	c.SetKind(h.Kind)
	_, err := Convert[metav1.PartialObjectMetadata](map[string]any{"metadata": c.Object["metadata"]})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", KeyOf(c), err)
	}
	return c, nil
}

// Convert reads a part of a Custom as a Go type. Fields that the type lacks are
// passed over, and an error names the field at fault.
func Convert[T any](part any) (value T, err error) {
	decode := func(part any, into *T) error {
		data, _ := json.Marshal(part) // it came from JSON
		err := checkQuantities(data, func(data []byte) error { return kjson.UnmarshalCaseSensitivePreserveInts(data, new(T)) })
		if err != nil {
			return err
		}
		return kjson.UnmarshalCaseSensitivePreserveInts(data, into)
	}
	if err := decode(part, &value); err != nil {
		return value, locateBadValue(part, err, func(part any) error { return decode(part, new(T)) })
	}
	return value, nil
}

// secretFields are the names of fields that are removed wherever they are, but for some harmless keys in them.
type secretFields struct{ names, harmless []string }

// secretsWith adds a kind's own to those that hold what a container is started or probed
// with, to which operators give the same names outside pod templates.
func secretsWith(own, harmless []string) secretFields {
	return secretFields{append([]string{"env", "envVars", "command", "args", "arguments", "httpHeaders"}, own...), harmless}
}

func (secrets secretFields) strip(object Object) {
	c := object.(*Custom)
	omitted := map[string]any{}
	for field, value := range c.Object {
		if field != "metadata" {
			secrets.stripTree(value, field, omitted)
		}
	}
	if len(omitted) > 0 {
		annotate(c, omittedDigest, digestOf(omitted))
	}
}

// stripTree moves the secret fields under a value to omitted, by path. Those of a pod
// template leave their digest on the template instead, as in a kind with a Go type.
func (secrets secretFields) stripTree(value any, path string, omitted map[string]any) {
	switch v := value.(type) {
	case []any:
		for i, item := range v {
			secrets.stripTree(item, path+"."+strconv.Itoa(i), omitted)
		}
	case map[string]any:
		if stripTemplateTree(v) {
			omitted = map[string]any{}
		}
		for field, inner := range v {
			switch {
			case slices.Contains(secrets.names, field):
				secret, kept := secrets.split(inner)
				operators.Path{path + "." + field}.Set(omitted, secret)
				operators.Path{field}.Set(v, kept)
			case field == "annotations":
				annotations, _ := inner.(map[string]any)
				deleteCopies(annotations)
			case !chosenKeys.MatchString("." + field): // where "env" is a label
				secrets.stripTree(inner, path+"."+field, omitted)
			}
		}
	}
}

// split divides the value of a secret field. Either part may be nil.
func (secrets secretFields) split(value any) (secret, kept any) {
	fields, _ := value.(map[string]any)
	harmless := maps.Clone(fields)
	maps.DeleteFunc(harmless, func(key string, _ any) bool { return !slices.Contains(secrets.harmless, key) })
	switch len(harmless) {
	case 0:
		return value, nil
	case len(fields):
		return nil, harmless
	}
	return value, harmless
}

// stripTemplateTree gives a value its digest, and reports whether it is a pod template.
func stripTemplateTree(tree map[string]any) bool {
	if _, found, _ := unstructured.NestedFieldNoCopy(tree, "spec", "containers"); !found {
		return false
	}
	template, err := Convert[corev1.PodTemplateSpec](tree)
	if err != nil {
		return false
	}
	defaultPodSpec(&template.Spec)
	stripTemplate(&template)
	if len(template.Annotations) > 0 {
		(&unstructured.Unstructured{Object: tree}).SetAnnotations(template.Annotations)
	}
	return true
}

// trimCustom keeps of a status only some paths, and the conditions without their times.
func trimCustom(c *Custom, paths []operators.Path) {
	before := map[string]any{"status": c.Object["status"]}
	conditions, _, _ := unstructured.NestedSlice(c.Object, "status", "conditions") // any other value is as good as none
	delete(c.Object, "status")
	for _, condition := range conditions {
		fields, _ := condition.(map[string]any)
		maps.DeleteFunc(fields, func(field string, _ any) bool {
			return !slices.Contains([]string{"type", "status", "reason", "message"}, field)
		})
	}
	if len(conditions) > 0 {
		c.Object["status"] = map[string]any{"conditions": conditions}
	}
	for _, path := range paths {
		path.Set(c.Object, path.Get(before))
	}
}
