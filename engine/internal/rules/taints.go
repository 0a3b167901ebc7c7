package rules

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

// toleration returns the first of some tolerations that matches a taint, or nil.
func toleration(tolerations []corev1.Toleration, taint *corev1.Taint) *corev1.Toleration {
	for i := range tolerations {
		t := &tolerations[i]
		if t.Effect != "" && t.Effect != taint.Effect || t.Key != "" && t.Key != taint.Key {
			continue
		}
		if t.Operator == corev1.TolerationOpExists || (t.Operator == "" || t.Operator == corev1.TolerationOpEqual) && t.Value == taint.Value {
			return t
		}
	}
	return nil
}

func (p *Plan) tolerates(taint *corev1.Taint) bool {
	return toleration(p.pod.Spec.Tolerations, taint) != nil
}

// Tolerates reports whether any of some tolerations is for a taint.
func Tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	return toleration(tolerations, taint) != nil
}

// EvictionDelay returns how long a pod may stay on a node with these taints, if
// not for ever.
func EvictionDelay(tolerations []corev1.Toleration, taints []corev1.Taint) (seconds int64, evicted bool) {
	for i := range taints {
		if taints[i].Effect != corev1.TaintEffectNoExecute {
			continue
		}
		switch t := toleration(tolerations, &taints[i]); {
		case t == nil:
			return 0, true
		case t.TolerationSeconds != nil && (!evicted || *t.TolerationSeconds < seconds):
			seconds, evicted = max(*t.TolerationSeconds, 0), true
		}
	}
	return seconds, evicted
}

func filterCordons(p *Plan) {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if cordoned := p.s.Cordoned(); !cordoned.Empty() && !p.tolerates(&cordon) {
		p.add(&Check{Rule: NodeUnschedulable, Reason: words.Say("node(s) were unschedulable"), Fails: p.setOf(cordoned), describe: func() []Condition {
			return only(Condition{Text: words.Say("no cordon"), Cause: Cordon{}, Fact: always(words.Say("is cordoned"))})
		}})
	}
}

func filterTaints(p *Plan) {
	p.add(&Check{Rule: TaintToleration, Reason: words.Say("node(s) had untolerated taint(s)"), Fails: p.untoleratedNodes(), describe: p.describeTaints})
}

func (p *Plan) describeTaints() (conditions []Condition) {
	for _, tainted := range p.s.Taints() {
		if p.keptOffBy(&tainted.Taint) {
			name := words.Taint(tainted.Taint)
			conditions = append(conditions, Condition{
				Text: words.Say("no taint %s", name), Cause: Taint{tainted.Taint}, Fails: p.setOf(tainted.Nodes), Fact: always(words.Say("has taint %s", name)),
			})
		}
	}
	return conditions
}

func (p *Plan) keptOffBy(taint *corev1.Taint) bool {
	hard := taint.Effect == corev1.TaintEffectNoExecute || taint.Effect == corev1.TaintEffectNoSchedule && !p.profile.kubelet
	return hard && !p.tolerates(taint)
}

// untoleratedNodes returns the nodes with a taint that keeps the pod off.
func (p *Plan) untoleratedNodes() cluster.NodeSet {
	if p.untolerated == nil {
		p.untolerated = p.newSet()
		for _, tainted := range p.s.Taints() {
			if p.keptOffBy(&tainted.Taint) {
				tainted.Nodes.AddTo(p.untolerated)
			}
		}
	}
	return p.untolerated
}

// scoreTaints favours nodes with the fewest untolerated PreferNoSchedule taints.
func scoreTaints(p *Plan) *scorer {
	var disliked []cluster.Posting
	for _, tainted := range p.s.Taints() {
		if tainted.Taint.Effect == corev1.TaintEffectPreferNoSchedule && !p.tolerates(&tainted.Taint) {
			disliked = append(disliked, tainted.Nodes)
		}
	}
	return &scorer{
		raw: func(_ cluster.NodeSet, out *cells) bool {
			for _, nodes := range disliked {
				out.add(nodes, 1)
			}
			return true
		},
		scale: func(raw, lowest, highest int64) int64 { return maxScore - shareOfHighest(raw, lowest, highest) },
	}
}
