// Package anonymous redacts. It names the words of an answer by stand-ins, and rewrites
// an inventory so that it has none of its names and gives the same outcomes and scores.
//
// Every string is replaced unless it is known to be Kubernetes' own, so a field
// that Kubernetes adds later is hidden, at worst, when it need not be.
package anonymous

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

// Records yields the records of a snapshot under stand-ins. It goes over them
// twice: first to learn the words.
func Records(s *cluster.Snapshot, records iter.Seq[manifest.Record]) iter.Seq2[manifest.Record, error] {
	return func(yield func(manifest.Record, error) bool) {
		d := newDictionary(s)
		for _, learning := range [...]bool{true, false} {
			for record := range records {
				object, err := record.Decode()
				if err := cmp.Or(err, s.Afford(0)); err != nil {
					yield(manifest.Record{}, err)
					return
				}
				if d.object(object); !learning && !yield(manifest.Encode(object), nil) {
					return
				}
			}
			if learning {
				d.assign()
			}
		}
	}
}

func (d *dictionary) object(object manifest.Object) {
	if custom, ok := object.(*manifest.Custom); ok {
		d.custom(custom)
		return
	}
	name := object.GetName()
	d.walk(reflect.ValueOf(object).Elem(), "", "")
	if kind := manifest.KindOf(object); kind == manifest.Node || kind == "CSINode" {
		object.SetName(d.node(name))
	}
}

// walk rewrites a value that is in the field "Type.Field". key is the label or
// taint that the field gives a value for, if any.
func (d *dictionary) walk(v reflect.Value, field, key string) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			d.walk(v.Elem(), field, key)
		}
	case reflect.String:
		v.SetString(d.text(v, field, key))
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			v.SetZero() // a certificate, or an embedded object
		}
		for i := range v.Len() {
			d.walk(v.Index(i), field, key)
		}
	case reflect.Map:
		d.walkMap(v, field)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[metav1.TypeMeta]() {
			return
		}
		if v.Type() == reflect.TypeFor[networkingv1.IPBlock]() { // word by word it would not stay a CIDR
			if block := v.Addr().Interface().(*networkingv1.IPBlock); strings.HasSuffix(block.CIDR, "/0") {
				block.Except = nil
			} else {
				*block = networkingv1.IPBlock{CIDR: "192.0.2.0/24"}
			}
			return
		}
		if own := v.FieldByName("Key"); own.Kind() == reflect.String {
			key = own.String()
		}
		for i := range v.NumField() {
			if v.Field(i).CanSet() && !v.Field(i).IsZero() {
				d.walk(v.Field(i), v.Type().Name()+"."+v.Type().Field(i).Name, key)
			}
		}
	default:
	}
}

func (d *dictionary) walkMap(v reflect.Value, field string) {
	rewritten := reflect.MakeMapWithSize(v.Type(), v.Len())
	for key, value := range v.Seq2() {
		name, inner := key.String(), reflect.New(value.Type()).Elem()
		inner.Set(value)
		switch {
		case field == "ObjectMeta.Annotations":
			inner.SetString(d.annotation(name, value.String()))
		case value.Type() == reflect.TypeFor[string]():
			inner.SetString(d.value(name, value.String()))
		default:
			d.walk(inner, field, "")
		}
		switch key.Type() {
		case reflect.TypeFor[corev1.ResourceName]():
			name = d.resource(name)
		case reflect.TypeFor[resourcev1.QualifiedName](): // a selector has its two parts apart
			name = d.words(name)
		default:
			name = d.key(name)
		}
		rewritten.SetMapIndex(reflect.ValueOf(name).Convert(key.Type()), inner)
	}
	v.Set(rewritten)
}

var (
	// constantFields are plain strings that hold Kubernetes' constants, by "Field"
	// or "Type.Field".
	constantFields = []string{
		"APIVersions", "DeclaredFeatures", "Schedule", "TimeZone", "Sysctl.Name", "AdmissionReviewVersions",
		"NodeSystemInfo.OperatingSystem", "NodeSystemInfo.Architecture",
	}
	keyFields  = []string{"Key", "TopologyKey", "TopologyKeys", "MatchLabelKeys", "MismatchLabelKeys", "Finalizers", "Provisioner", "Attacher", "Driver"}
	nodeFields = []string{"NodeName", "NominatedNodeName"}
)

func (d *dictionary) text(v reflect.Value, field, key string) string {
	text := v.String()
	_, name, _ := strings.Cut(field, ".")
	switch v.Type() {
	case reflect.TypeFor[string](), reflect.TypeFor[types.UID](), reflect.TypeFor[corev1.UniqueVolumeName](),
		reflect.TypeFor[resourcev1.QualifiedName](), reflect.TypeFor[resourcev1.FullyQualifiedName]():
	case reflect.TypeFor[corev1.ResourceName]():
		return d.resource(text)
	case reflect.TypeFor[corev1.PodConditionType](), reflect.TypeFor[corev1.NodeConditionType](), reflect.TypeFor[corev1.FinalizerName]():
		return d.term(text) // third parties add to these
	default:
		return text // an enumeration
	}
	switch {
	case slices.Contains(constantFields, name), slices.Contains(constantFields, field):
		return text
	case field == "CELDeviceSelector.Expression":
		return d.selector(text)
	case name == "ExtendedResourceName":
		return d.resource(text)
	case name == "BindingConditions", name == "BindingFailureConditions", name == "Verbs", name == "Reason", field == "Condition.Type", field == "SELinuxOptions.Type":
		return d.term(text)
	case name == "APIGroup", name == "APIGroups":
		return d.apiGroup(text)
	case name == "APIVersion":
		return d.apiVersion(text)
	case name == "Kind":
		return d.kind(text)
	case name == "Resources", field == "ResourceClaimConsumerReference.Resource":
		return d.apiResource(text)
	case name == "FieldPath":
		return d.fieldPath(text)
	case name == "KubeletVersion":
		return release.FindString(text)
	case slices.Contains(keyFields, name):
		return d.key(text)
	case slices.Contains(nodeFields, name):
		return d.node(text)
	case (name == "Value" || name == "Values") && key != "":
		return d.value(key, text)
	}
	return d.words(text)
}
