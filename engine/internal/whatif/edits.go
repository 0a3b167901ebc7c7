package whatif

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/words"
)

// editNode makes edits that are written as for `kubectl label` and `kubectl taint`.
func editNode(node *corev1.Node, action Action, edits []string) error {
	if len(edits) == 0 {
		return words.Errorf("a change to nodes' labels, taints or size needs at least one edit")
	}
	for _, edit := range edits {
		key, value, assigned := strings.Cut(edit, "=")
		removal, removes := strings.CutSuffix(edit, "-")
		switch {
		case action == Label && assigned:
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
		case action == Label && removes:
			delete(node.Labels, removal)
		case action == Label:
			return words.Errorf("%q is not a label edit: write KEY=VALUE, or KEY- to remove one", edit)
		case action == Taint && removes:
			taint := parseTaint(removal)
			if !slices.Contains([]corev1.TaintEffect{"", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}, taint.Effect) {
				return words.Errorf("%q is not a taint edit: the effects are NoSchedule, PreferNoSchedule and NoExecute", edit)
			}
			removeTaint(node, taint)
		case action == Taint && strings.Contains(edit, ":"):
			setTaint(node, parseTaint(edit))
		case action == Taint:
			return words.Errorf("%q is not a taint edit: write KEY=VALUE:EFFECT, or KEY- to remove one", edit)
		default:
			quantity, err := limit.ParseQuantity(value)
			if errors.Is(err, limit.ErrExceeded) {
				return words.Errorf("%s: %w", key, err)
			}
			if err != nil || key == "" {
				return words.Errorf("%q is not a size: write RESOURCE=QUANTITY, such as cpu=8", edit)
			}
			if _, has := node.Status.Allocatable[corev1.ResourceName(key)]; !has && !requestable(key) {
				return words.Errorf("%q is not a resource: write cpu, memory, pods, ephemeral-storage, hugepages-SIZE or DOMAIN/NAME", key)
			}
			if node.Status.Allocatable == nil {
				node.Status.Allocatable = corev1.ResourceList{}
			}
			node.Status.Allocatable[corev1.ResourceName(key)] = quantity
		}
	}
	return nil
}

// requestable catches a misspelt resource, which would change no answer.
func requestable(name string) bool {
	return slices.Contains([]string{"cpu", "memory", "pods", "ephemeral-storage"}, name) ||
		strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) || strings.Contains(name, "/")
}

func parseTaint(text string) corev1.Taint {
	text, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(text, "=")
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
}

func setTaint(node *corev1.Node, taint corev1.Taint) {
	removeTaint(node, taint)
	node.Spec.Taints = append(node.Spec.Taints, taint)
}

// removeTaint removes a key's taint of one effect or, if none is given, of all.
func removeTaint(node *corev1.Node, taint corev1.Taint) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == taint.Key && (taint.Effect == "" || t.Effect == taint.Effect)
	})
}
