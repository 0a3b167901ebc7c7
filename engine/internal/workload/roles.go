package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/operators"
	"github.com/berthproject/berth/engine/internal/templates"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// role is the pods of a custom workload that have one template, as its object describes them.
type role struct {
	*operators.Role
	of    custom
	scope operators.Scope

	name        string
	count, most int
	labels      map[string]string
	// written is the template, with the object's other fields in it.
	written corev1.PodTemplateSpec
	// at is where the object has its template, or nil.
	at     operators.Path
	claims []corev1.PersistentVolumeClaim
}

// unknownImage stands for an image that the operator chooses.
const unknownImage = "chosen-by-the-operator"

func (c custom) readRole(row *operators.Role, scope operators.Scope) (r *role, err error) {
	r = &role{Role: row, of: c, scope: scope, name: strings.ToLower(scope.Text(row.Name)), count: oneIf(len(row.Count) == 0), labels: map[string]string{}}
	for _, product := range row.Count {
		count, err := scope.Count(product)
		if err != nil {
			return nil, err
		}
		r.count = max(r.count, count)
	}
	if r.most, err = scope.Count(row.Most); err != nil {
		return nil, err
	}
	for key, value := range row.Labels {
		if text := scope.Text(value); text != "" {
			r.labels[key] = text
		}
	}
	if err := cmp.Or(r.readTemplate(), r.readFields(), r.readStorage()); err != nil {
		return nil, err
	}
	if adjust := adjustments[c.row.Adjust]; adjust != nil {
		err = adjust(r)
	}
	return r, err
}

func (r *role) readTemplate() (err error) {
	found := r.scope.Find(r.Template)
	if found.Value == nil && r.Container == "" {
		return words.Errorf("%s is missing", words.Plain(found.At.String()))
	}
	if found.Value != nil {
		r.at = found.At
		if r.written, err = manifest.Convert[corev1.PodTemplateSpec](found.Value); err != nil {
			return words.Errorf("%s: %w", words.Plain(found.At.String()), err)
		}
	}
	spec := &r.written.Spec
	if err := limit.CheckPod(spec, 0); err != nil {
		return words.Errorf("%s: %w", words.Plain(found.At.String()), err)
	}
	if len(spec.Containers) == 0 && r.Container != "" {
		spec.Containers = []corev1.Container{operatorsContainer(corev1.Container{Resources: corev1.ResourceRequirements{Requests: r.Requests}})}
	}
	for i := range spec.Containers {
		if c := &spec.Containers[i]; r.Container != "" {
			c.Name, c.Image = cmp.Or(c.Name, strings.TrimSuffix(fmt.Sprint(r.Container, "-", i), "-0")), cmp.Or(c.Image, unknownImage)
		}
	}
	if len(spec.Containers) == 0 {
		return words.Errorf("%s has no containers", words.Plain(found.At.String()))
	}
	for _, added := range r.Adds {
		spec.Containers = append(spec.Containers, operatorsContainer(added))
	}
	return nil
}

// operatorsContainer completes one that the operator writes. No Pod Security level is to
// refuse a pod for what Berth does not know of it.
func operatorsContainer(c corev1.Container) corev1.Container {
	c = *c.DeepCopy()
	c.Image = cmp.Or(c.Image, unknownImage)
	c.SecurityContext = cmp.Or(c.SecurityContext, &corev1.SecurityContext{
		RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	})
	return c
}

// main returns the container that the object's fields are about.
func (r *role) main(spec *corev1.PodSpec) *corev1.Container {
	return &spec.Containers[max(slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == r.Container }), 0)]
}

// part returns the address of one of operators.Fields, other than the containers.
func (r *role) part(spec *corev1.PodSpec, field string) reflect.Value {
	var address any
	switch field {
	case "image":
		address = &r.main(spec).Image
	case "resources":
		address = &r.main(spec).Resources
	case "nodeAffinity":
		spec.Affinity = cmp.Or(spec.Affinity, new(corev1.Affinity))
		address = &spec.Affinity.NodeAffinity
	default:
		return reflect.ValueOf(spec).Elem().FieldByName(strings.ToUpper(field[:1]) + field[1:]).Addr()
	}
	return reflect.ValueOf(address)
}

func (r *role) readFields() error {
	for _, field := range operators.Fields {
		found := r.scope.Find(r.Fields[field])
		if found.Value == nil {
			continue
		}
		tree := map[string]any{}
		operators.Path(strings.Split(pathOfField(field), ".")).Set(tree, found.Value)
		given, err := manifest.Convert[struct {
			corev1.PodSpec `json:",inline"`
			Main           corev1.Container `json:"main"`
		}](tree)
		if err != nil {
			return words.Errorf("%s: %w", words.Plain(found.At.String()), err)
		}
		if field == "containers" {
			r.written.Spec.Containers = withContainers(r.written.Spec.Containers, given.Containers)
			continue
		}
		given.Containers = []corev1.Container{given.Main}
		r.part(&r.written.Spec, field).Elem().Set(r.part(&given.PodSpec, field).Elem())
	}
	return nil
}

func pathOfField(field string) string {
	switch field {
	case "image", "resources":
		return "main." + field
	case "nodeAffinity":
		return "affinity." + field
	}
	return field
}

// withContainers adds some, or gives their resources to those of the same names.
func withContainers(containers, more []corev1.Container) []corev1.Container {
	for _, c := range more {
		i := slices.IndexFunc(containers, func(own corev1.Container) bool { return own.Name == c.Name })
		if i < 0 {
			containers = append(containers, operatorsContainer(c))
		} else if c.Resources.Size() > 0 {
			containers[i].Resources = c.Resources
		}
	}
	return containers
}

func (r *role) readStorage() error {
	for _, storage := range r.Storage {
		for _, scope := range r.scope.Each(storage.Each) {
			text := scope.Text(storage.Size)
			if text == "" {
				continue
			}
			size, err := manifest.Convert[resource.Quantity](text)
			if err != nil {
				return fmt.Errorf("%s%w", scope.Find(storage.Size).At, err)
			}
			claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: scope.Text(storage.Name)}}
			claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
			claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: size}
			if class := scope.Text(storage.Class); class != "" {
				claim.Spec.StorageClassName = &class
			}
			r.claims = append(r.claims, claim)
		}
	}
	return nil
}

// digest identifies what the role's pods are made from.
func (r *role) digest() string {
	pod := corev1.Pod{Spec: *r.written.Spec.DeepCopy()}
	manifest.Normalize(&pod)
	return templates.Digest(&corev1.PodTemplateSpec{ObjectMeta: r.written.ObjectMeta, Spec: pod.Spec}) + r.of.object.GetAnnotations()[restartedAnnotation]
}

// Locate implements Template.
func (r *role) Locate(path string) string {
	for field, value := range r.Fields {
		start := "spec." + pathOfField(field)
		if field == "resources" {
			start = "spec.containers[" + r.main(&r.written.Spec).Name + "].resources"
		}
		if rest, inside := strings.CutPrefix(path, start); inside && field != "containers" && r.scope.Find(value).At != nil {
			return r.scope.Find(value).At.String() + rest
		}
	}
	if r.at == nil {
		return ""
	}
	return r.at.String() + "." + path
}

// Edit implements Template. It writes only what has changed, and only where the row says.
func (r *role) Edit(do func(*corev1.PodSpec)) {
	before := corev1.Pod{Spec: *r.written.Spec.DeepCopy()}
	manifest.Normalize(&before)
	after := before.Spec.DeepCopy()
	do(after)
	tree := r.of.object.Object
	for field, value := range r.Fields {
		found := r.scope.Find(value)
		if field == "containers" || found.At == nil || found.Value == nil && r.at != nil {
			continue
		}
		was, is := r.part(&before.Spec, field).Elem(), r.part(after, field).Elem()
		found.At.Set(tree, merged(found.At.Get(tree), asTree(was.Interface()), asTree(is.Interface())))
		is.Set(was)
	}
	if r.at != nil {
		at := append(slices.Clip(r.at), "spec")
		at.Set(tree, merged(at.Get(tree), asTree(&before.Spec), asTree(after)))
	}
}

func asTree(value any) any {
	data, _ := json.Marshal(map[string]any{"value": value}) // API types always encode
	var holder manifest.Custom
	_ = holder.Unmarshal(data) // and what they give decodes
	return holder.Object["value"]
}

// merged returns a tree with the difference between two others made in it. They have
// defaults that it lacks, and it has fields that they lack.
func merged(tree, from, to any) any {
	if reflect.DeepEqual(from, to) {
		return tree
	}
	fields, isMap := tree.(map[string]any)
	fromFields, wasMap := from.(map[string]any)
	if toFields, staysMap := to.(map[string]any); isMap && wasMap && staysMap {
		for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(fromFields)), maps.Keys(toFields)) {
			operators.Path{key}.Set(fields, merged(fields[key], fromFields[key], toFields[key]))
		}
		return fields
	}
	items, _ := tree.([]any)
	fromItems, _ := from.([]any)
	if toItems, isList := to.([]any); isList && len(items) > 0 && len(fromItems) == len(toItems) && len(items) <= len(toItems) {
		for i := range items {
			items[i] = merged(items[i], fromItems[i], toItems[i])
		}
		return items
	}
	return to
}
