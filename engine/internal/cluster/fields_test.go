package cluster

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fieldsOf returns a type's fields by their protobuf numbers.
func fieldsOf(t reflect.Type) map[uint64]reflect.StructField {
	for t.Kind() != reflect.Struct {
		t = t.Elem()
	}
	fields := map[uint64]reflect.StructField{}
	for f := range t.Fields() {
		if parts := strings.Split(f.Tag.Get("protobuf"), ","); len(parts) > 1 {
			number, _ := strconv.ParseUint(parts[1], 10, 64)
			fields[number] = f
		}
	}
	return fields
}

func skippedFields(t reflect.Type, path string, fields []field) (names []string) {
	for number, f := range fields {
		named := fieldsOf(t)[uint64(number)]
		if f.take != nil {
			names = append(names, path+named.Name)
		}
		if f.inside != nil {
			names = append(names, skippedFields(named.Type, path+named.Name+".", f.inside)...)
		}
	}
	return names
}

func TestTheStencilsNumbersAreThoseOfItsFields(t *testing.T) {
	want := []string{
		"ObjectMeta.Annotations", "ObjectMeta.CreationTimestamp", "ObjectMeta.Generation", "ObjectMeta.Labels", "ObjectMeta.Name", "ObjectMeta.UID",
		"Spec.Affinity.NodeAffinity", "Spec.Containers.VolumeMounts", "Spec.Hostname", "Spec.InitContainers.VolumeMounts", "Spec.NodeName",
		"Spec.Volumes", "Spec.Volumes.VolumeSource.PersistentVolumeClaim.ClaimName", "Status.StartTime",
	}
	if got := slices.Sorted(slices.Values(skippedFields(reflect.TypeFor[corev1.Pod](), "", personal))); !slices.Equal(got, want) {
		t.Errorf("it skips %q, want %q", got, want)
	}
	for name, got := range map[string]reflect.StructField{
		"Spec":              fieldsOf(reflect.TypeFor[corev1.Pod]())[podSpec],
		"Volumes":           fieldsOf(reflect.TypeFor[corev1.PodSpec]())[specVolumes],
		"Tolerations":       fieldsOf(reflect.TypeFor[corev1.PodSpec]())[specTolerations],
		"ObjectMeta":        fieldsOf(reflect.TypeFor[corev1.Pod]())[podMetadata],
		"UID":               fieldsOf(reflect.TypeFor[metav1.ObjectMeta]())[metadataUID],
		"CreationTimestamp": fieldsOf(reflect.TypeFor[metav1.ObjectMeta]())[metadataCreated],
		"Projected":         fieldsOf(reflect.TypeFor[corev1.VolumeSource]())[projectedVolume],
	} {
		if got.Name != name {
			t.Errorf("the number of %s is that of %q", name, got.Name)
		}
	}
}
