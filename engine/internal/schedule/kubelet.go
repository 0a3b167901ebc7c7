package schedule

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
)

// SystemCritical is the priority from which a kubelet makes room for a pod, and never evicts it.
const SystemCritical = 2_000_000_000

// start sees whether a pod runs on the node that it gets.
func (b *Batch) start(a *Attempt) {
	why := b.turnsAway(a, a.Chosen)
	a.turnedAway = !why.Empty()
	if why.Empty() {
		why = b.holdsUp(a, a.Chosen)
	}
	if why.Empty() && a.Outcome == Placed && a.Feasible > 1 && (len(a.Shape().Claims) > 0 || a.Admitted().Spec.OS != nil) {
		why = b.unluckyTie(a)
	}
	if !why.Empty() {
		a.Outcome, a.Node = CannotStart, ""
		a.BoundNode, a.Message = b.s.Node(a.Chosen).Name, why.For(b.options.Namer)
	}
}

// unluckyTie moves a pod to a node that scores as well as its own and where it would not
// start, if there is one. kube-scheduler breaks ties by chance, and a yes must not.
func (b *Batch) unluckyTie(a *Attempt) (why words.Text) {
	held := rules.AttachedVolumes(b.s, a.Shape(), a.Pod)
	undrawn := a.Hold != nil || a.Node == a.Admitted().Status.NominatedNodeName
	if len(held) == 0 && a.Admitted().Spec.OS == nil || undrawn {
		return why
	}
	totals := make([]int64, 64*b.s.Words())
	a.Plan.Scores(func(n cluster.NodeID, _ rules.Rule, score int64) { totals[n] += score })
	best := totals[a.Chosen]
	for n := range a.Plan.Feasible().All() {
		if totals[n] != best || !why.Empty() && b.s.TieBreak(n) > b.s.TieBreak(a.Chosen) {
			continue
		}
		if refusal := b.turnsAway(a, n); !refusal.Empty() {
			why, a.Chosen, a.turnedAway = refusal, n, true
		} else if wait := b.holdsUp(a, n); !wait.Empty() {
			why, a.Chosen, a.turnedAway = wait, n, false
		}
	}
	return why
}

// turnsAway gives a kubelet's reason to fail a pod, of those that no scheduler looks at.
func (b *Batch) turnsAway(a *Attempt, n cluster.NodeID) words.Text {
	pod, node := a.Admitted(), b.s.Node(n)
	refuses := func(why words.Text) words.Text {
		return words.Say("the kubelet of %s refuses it: %s", words.Node(node.Name), why)
	}
	label, labelled := pod.Labels[corev1.LabelOSStable]
	if labelled || pod.Spec.OS != nil {
		switch os, known := node.Labels[corev1.LabelOSStable]; {
		case !known:
		case labelled && label != os:
			return refuses(words.Say("Failed to admit pod as the `kubernetes.io/os` label doesn't match node label"))
		case pod.Spec.OS != nil && string(pod.Spec.OS.Name) != os:
			return refuses(words.Say("Failed to admit pod as the OS field doesn't match node OS"))
		}
	}
	if len(node.Taints) > 0 && a.Shape().Priority < SystemCritical {
		switch {
		case node.Tainted(corev1.TaintNodeDiskPressure):
			return refuses(words.Say("The node had condition: [DiskPressure]"))
		case node.Tainted(corev1.TaintNodePIDPressure):
			return refuses(words.Say("The node had condition: [PIDPressure]"))
		case node.Tainted(corev1.TaintNodeMemoryPressure) && a.QOSClass == corev1.PodQOSBestEffort &&
			!rules.Tolerates(pod.Spec.Tolerations, &corev1.Taint{Key: corev1.TaintNodeMemoryPressure, Effect: corev1.TaintEffectNoSchedule}):
			return refuses(words.Say("The node had condition: [MemoryPressure]"))
		}
	}
	return words.Text{}
}

// holdsUp gives the reason why a pod that a node has stays there unstarted.
func (b *Batch) holdsUp(a *Attempt, n cluster.NodeID) words.Text {
	return HoldsUp(b.s, a.Shape(), a.Pod, b.s.Node(n), a.victims...)
}

// HoldsUp says why the pod at a path would not start on a node once some pods have gone, or is empty.
func HoldsUp(s *cluster.Snapshot, shape *cluster.Shape, path string, node *cluster.Node, gone ...*cluster.Pod) words.Text {
	if node.Tainted(corev1.TaintNodeUnreachable) {
		return words.Say("%s is unreachable, so nothing starts there", words.Node(node.Name))
	}
	for _, volume := range rules.AttachedVolumes(s, shape, path) {
		user := volume.User
		if user.Node == node.Name || slices.Contains(gone, user) {
			continue
		}
		text := words.Say("its claim %s is ReadWriteOnce, and the volume stays attached to %s, where %s uses it",
			words.Name(volume.Claim), words.Node(user.Node), words.Pod(user.Path))
		if s.Unreachable(user.Node) {
			return words.Say("%s and cannot end; %s", text, workload.Release)
		}
		return text
	}
	return words.Text{}
}

// safeSysctls are those that every kubelet allows.
var safeSysctls = []string{
	"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports", "net.ipv4.ip_unprivileged_port_start",
	"net.ipv4.ping_group_range", "net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes",
	"net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_rmem", "net.ipv4.tcp_syncookies", "net.ipv4.tcp_wmem",
}

func unsafeSysctls(pod *corev1.Pod) (names []string) {
	if pod.Spec.SecurityContext == nil {
		return nil
	}
	for _, sysctl := range pod.Spec.SecurityContext.Sysctls {
		if !slices.Contains(safeSysctls, strings.ReplaceAll(sysctl.Name, "/", ".")) {
			names = append(names, sysctl.Name)
		}
	}
	return names
}
