package manifest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Stranger is an object of a custom or misspelt kind that Berth does not know.
type Stranger struct {
	Key Key
	// Sign names a field by which it seems to make pods, or is empty.
	Sign string
	Place
}

// Place is where an object was read from.
type Place struct {
	File string
	// Line is that at which its document or list item begins. It is 0 for protobuf.
	Line int
	// Template is the chart's file that Helm made it from, or empty.
	Template string
}

// podless are the groups whose kinds speak of pods or nodes, and make no pods.
var podless = []string{
	".apiextensions.k8s.io", ".autoscaling.k8s.io", ".resource.k8s.io",
	".kyverno.io", ".gatekeeper.sh", ".karpenter.sh", ".cilium.io", ".projectcalico.org", ".metallb.io",
}

// survey notes an object that is skipped, if the source asks for that.
func (f *findings) survey(data []byte, h header) {
	group := "." + schema.FromAPIVersionAndKind(h.APIVersion, h.Kind).Group
	kind, object := KindFor(h.APIVersion, h.Kind), new(Custom)
	if !f.surveying || !kind.IsCustom() && !h.isMisspelt() || slices.ContainsFunc(podless, func(suffix string) bool { return strings.HasSuffix(group, suffix) }) {
		return
	}
	if object.Unmarshal(data) == nil {
		f.strangers = append(f.strangers, Stranger{Key: Key{kind, object.GetNamespace(), object.GetName()}, Sign: signOfPods(object.Object["spec"])})
	}
}

// signOfPods returns the first, by name, of the fields that only a maker of pods has. A
// plain selector is none: monitors and policies have one too.
func signOfPods(tree any) (sign string) {
	consider := func(other string) {
		if other != "" && (sign == "" || other < sign) {
			sign = other
		}
	}
	switch t := tree.(type) {
	case []any:
		for _, item := range t {
			consider(signOfPods(item))
		}
	case map[string]any:
		for field, value := range t {
			fields, _ := value.(map[string]any)
			_, isNumber := value.(int64)
			switch {
			case slices.Contains([]string{"containers", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints"}, field),
				slices.Contains([]string{"replicas", "replicaCount", "instances"}, field) && isNumber,
				field == "resources" && (fields["requests"] != nil || fields["limits"] != nil):
				consider(field)
			default:
				consider(signOfPods(value))
			}
		}
	}
	return sign
}
