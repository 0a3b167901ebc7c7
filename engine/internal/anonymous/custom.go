package anonymous

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/operators"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// customWords are those that Berth's own code reads in custom resources.
const customWords = "spec status conditions type name reason True False " +
	"scaleTargetRef kind apiVersion minReplicaCount maxReplicaCount queueName active QuotaReserved Admitted Evicted Finished Inadmissible " +
	"enableInTreeAutoscaling autoscalerOptions enablePodAntiAffinity podAntiAffinityType topologyKey required " +
	"cores coreRequest memory memoryOverhead memoryOverheadFactor gpu quantity Python R " +
	"domain cpu sockets threads guest dedicatedCpuPlacement devices gpus hostDevices deviceName"

func describedWords(s *cluster.Snapshot) map[string]bool {
	described := map[string]bool{}
	for kind := range s.CustomKinds() {
		row, _ := json.Marshal(operators.Current().Row(string(kind))) // it came from JSON
		for _, w := range word.FindAllString(customWords+string(row), -1) {
			described[w] = true
		}
	}
	return described
}

// amount matches a quantity or a percentage, which names nothing.
var amount = regexp.MustCompile(`^\d{1,12}(\.\d+)?(%|[kKmMgGtT]i?)?$`)

// podFields have the same type wherever they are.
var podFields = []string{"nodeSelector", "tolerations", "topologySpreadConstraints", "containers"}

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
	if slices.Contains(podFields, field) {
		return rewriteAs[corev1.PodSpec](d, map[string]any{field: value})[field]
	}
	switch v := value.(type) {
	case string:
		return d.scalar(field, v)
	case []any:
		return words.Each(v, func(item any) any { return d.tree(field, item) })
	case map[string]any:
		_, isTemplate, _ := unstructured.NestedFieldNoCopy(v, "spec", "containers")
		switch {
		case field == "metadata":
			return rewriteAs[metav1.ObjectMeta](d, v)
		case isTemplate && field != "":
			return rewriteAs[corev1.PodTemplateSpec](d, v)
		case strings.HasPrefix(field, "resources"):
			return rewriteAs[corev1.ResourceRequirements](d, v)
		case field == "nodeAffinity":
			return rewriteAs[corev1.NodeAffinity](d, v)
		case field == "podAffinity", field == "podAntiAffinity":
			return rewriteAs[corev1.PodAffinity](d, v)
		}
		rewritten := make(map[string]any, len(v))
		for key, inner := range v {
			if key == "metadata" || strings.HasSuffix(field, "affinity") && slices.Contains([]string{"nodeAffinity", "podAffinity", "podAntiAffinity"}, key) {
				rewritten[key] = d.tree(key, inner)
			} else {
				rewritten[d.words(key)] = d.tree(key, inner)
			}
		}
		return rewritten
	}
	return value
}

func (d *dictionary) scalar(field, text string) string {
	switch {
	case amount.MatchString(text):
		return text
	case field == "kind":
		return d.kind(text)
	case field == "apiVersion":
		return d.apiVersion(text)
	case field == "topologyKey":
		return d.key(text)
	}
	return d.words(text)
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
