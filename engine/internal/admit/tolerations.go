package admit

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berthproject/berth/engine/internal/words"
)

// tolerateOutages lets a pod stay five minutes on a node that stops answering.
func (a *admission) tolerateOutages() error {
	for _, key := range [...]string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		decided := slices.ContainsFunc(a.Pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		})
		if !decided {
			a.tolerate(corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
	return nil
}

func (a *admission) tolerate(t corev1.Toleration) {
	a.inject("spec.tolerations["+strconv.Itoa(len(a.Pod.Spec.Tolerations))+"]", DescribeToleration(t))
	a.Pod.Spec.Tolerations = append(a.Pod.Spec.Tolerations, t)
}

// HasToleration reports whether a list has the very same.
func HasToleration(list []corev1.Toleration, t corev1.Toleration) bool {
	return slices.ContainsFunc(list, func(own corev1.Toleration) bool { return equality.Semantic.DeepEqual(own, t) })
}

// DescribeToleration writes it as a taint.
func DescribeToleration(t corev1.Toleration) words.Text {
	text := words.Say("%s", words.Key(t.Key))
	if t.Operator != corev1.TolerationOpExists {
		text = words.Label(t.Key, t.Value)
	}
	if t.Effect != "" {
		text = words.Say("%s:%s", text, words.Plain(t.Effect))
	}
	if t.TolerationSeconds != nil {
		text = words.Say("%s for %ds", text, *t.TolerationSeconds)
	}
	return text
}
