package admit

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berthproject/berth/engine/internal/words"
)

// outages are worded in advance: nearly every pod gets both, and wording them was a twelfth of a decision.
var outages = [...]struct {
	key  string
	text words.Text
}{
	{corev1.TaintNodeNotReady, words.Say(corev1.TaintNodeNotReady + ":NoExecute for 300s")},
	{corev1.TaintNodeUnreachable, words.Say(corev1.TaintNodeUnreachable + ":NoExecute for 300s")},
}

// tolerateOutages lets a pod stay five minutes on a node that stops answering.
func (a *admission) tolerateOutages() error {
	for _, outage := range outages {
		decided := slices.ContainsFunc(a.Pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == outage.key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		})
		if !decided {
			a.tolerateAs(outage.text, corev1.Toleration{
				Key: outage.key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
	return nil
}

func (a *admission) tolerate(t corev1.Toleration) { a.tolerateAs(DescribeToleration(t), t) }

func (a *admission) tolerateAs(text words.Text, t corev1.Toleration) {
	a.inject("spec.tolerations["+strconv.Itoa(len(a.Pod.Spec.Tolerations))+"]", text)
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
