package admit

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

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
	a.inject("spec.tolerations["+strconv.Itoa(len(a.Pod.Spec.Tolerations))+"]", text)
	a.Pod.Spec.Tolerations = append(a.Pod.Spec.Tolerations, t)
}
