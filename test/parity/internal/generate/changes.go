package generate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// change does one thing to the cluster.
func (g *generator) change() {
	switch g.IntN(14) {
	case 0, 1: // perhaps before its node
		g.putPod(g.running(g.pod()))
	case 2:
		if pod := g.somePod(isBound); pod != nil {
			g.putPod(g.running(g.replica(pod)))
		}
	case 3, 4:
		g.pods = removeOne(g, g.pods)
	case 5, 6:
		g.changePod()
	case 7:
		g.changePending()
	case 8, 9:
		g.changeNode()
	case 10:
		g.putNode(g.node(g.nodeName()))
	case 11: // its pods stay behind
		g.nodes = removeOne(g, g.nodes)
	case 12:
		g.putSurroundings(15)
	case 13:
		g.others = removeOne(g, g.others)
	}
}

func isBound(pod *corev1.Pod) bool   { return pod.Spec.NodeName != "" }
func isPending(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }

// somePod returns a copy of a pod that passes a test, or nil.
func (g *generator) somePod(test func(*corev1.Pod) bool) *corev1.Pod {
	passing := slices.DeleteFunc(slices.Clone(g.pods), func(pod *corev1.Pod) bool { return !test(pod) })
	if len(passing) == 0 {
		return nil
	}
	return pick(g.dice, passing...).DeepCopy()
}

func (g *generator) changePod() {
	pod := g.somePod(isBound)
	if pod == nil {
		return
	}
	switch g.IntN(4) {
	case 0:
		pod.Labels = g.podLabels()
	case 1:
		pod.Status.Phase = pick(g.dice, corev1.PodSucceeded, corev1.PodFailed)
	case 2:
		g.terminate(pod)
	case 3:
		g.resize(pod)
	}
	g.putPod(pod)
}

func (g *generator) changePending() {
	pod := g.somePod(isPending)
	if pod != nil && g.percent(40) {
		g.putPod(g.running(pod))
		return
	}
	switch {
	case !g.playing[nominations]:
		g.putPod(g.withOwnClaims(g.pod()))
	case pod != nil && g.percent(40):
		g.putPod(g.nominated(pod))
	default:
		g.putPod(g.withOwnClaims(g.nominated(g.pod())))
	}
}

func (g *generator) changeNode() {
	if len(g.nodes) == 0 {
		return
	}
	node := pick(g.dice, g.nodes...).DeepCopy()
	switch fresh := g.node(node.Name); g.IntN(5) {
	case 0, 1:
		node.Labels = fresh.Labels
	case 2:
		node.Spec.Taints = fresh.Spec.Taints
	case 3:
		node.Spec.Unschedulable = !node.Spec.Unschedulable
	case 4:
		node.Status = fresh.Status
	}
	g.putNode(node)
}
