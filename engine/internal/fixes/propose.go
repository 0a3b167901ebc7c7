package fixes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/explain"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
)

const (
	maxMisses = 16 // groups of nodes to make drafts for, nearest first
	maxDrafts = 4  // for each
)

// gates is what the one edit is about that a pod allows in place.
const gates = "gates"

// propose returns what might mend an attempt.
func (s *Search) propose(attempt *schedule.Attempt, misses []*explain.Miss) (drafts []draft) {
	switch attempt.Outcome {
	case schedule.Rejected:
		return each(mendRefusal(attempt, s.Remaining))
	case schedule.NotCreated, schedule.WaitsForPerson, schedule.CannotStart:
		return nil
	case schedule.Gated:
		return []draft{{onPod(EditPod, gates, 1, words.Say("remove the scheduling gates"), func(spec *corev1.PodSpec) { spec.SchedulingGates = nil })}}
	case schedule.NoScheduler:
		for _, name := range s.Schedulers {
			description := words.Say("set schedulerName to %s", words.Name(name))
			drafts = append(drafts, draft{onPod(EditPod, "scheduler "+name, 1, description, func(spec *corev1.PodSpec) { spec.SchedulerName = name })})
		}
		return drafts
	}
	if node, victims := attempt.Eviction(); victims != nil {
		e := evict("preempt", victims, words.Say(", of lower priority, from %s", words.Node(node)))
		if attempt.Outcome == schedule.Preempts {
			e.cost, e.description, e.command = 0, words.Say("let the scheduler %s", e.description), nil
		}
		drafts = append(drafts, draft{e})
	}
	s.passedOver = s.passedOver || len(misses) > maxMisses
	for _, miss := range misses[:min(len(misses), maxMisses)] {
		if len(miss.Unmet) > maxEdits {
			s.passedOver = true
			continue
		}
		drafts = append(drafts, site{attempt, miss.Nearest, attempt.View.Node(miss.Nearest), miss.Unmet}.drafts()...)
	}
	return drafts
}

func each(edits []*edit) (drafts []draft) {
	for _, e := range edits {
		drafts = append(drafts, draft{e})
	}
	return drafts
}

// site is one node, and what the pod fails there.
type site struct {
	*schedule.Attempt
	id    cluster.NodeID
	node  *cluster.Node
	unmet []*rules.Condition
}

// drafts returns the cheapest ways to meet every condition. Later conditions are
// edited first, so that removing an item does not move those still to be edited.
func (at site) drafts() []draft {
	drafts := []draft{nil}
	for _, condition := range slices.Backward(at.unmet) {
		longer := slices.DeleteFunc(slices.Clone(drafts), func(d draft) bool { return !at.mayFollow(condition, d) })
		for _, e := range at.edits(condition) {
			for _, d := range drafts {
				switch {
				case e == nil:
				case d.includes(draft{e}): // one edit may meet two conditions
					longer = append(longer, d)
				default:
					longer = append(longer, append(slices.Clip(d), e))
				}
			}
		}
		slices.SortStableFunc(longer, draft.compare)
		drafts = longer[:min(len(longer), maxDrafts)]
	}
	return drafts
}

// mayFollow reports whether a condition may need no edit of its own. Replicas
// that repel each other stop once their own term goes, and an eviction frees room.
func (at site) mayFollow(c *rules.Condition, d draft) bool {
	switch c.Cause.(type) {
	case rules.Repelled:
		return slices.ContainsFunc(at.unmet, func(own *rules.Condition) bool { _, anti := own.Cause.(rules.PodAntiAffinity); return anti }) &&
			!slices.ContainsFunc(c.Blockers(at.id), func(p *cluster.Pod) bool { return p.Controller != at.Shape().Controller })
	case rules.Request:
		return slices.ContainsFunc(d, func(e *edit) bool { return e.Kind == Evict })
	}
	return false
}

// edits returns the ways to meet one condition. Some may be nil.
func (at site) edits(c *rules.Condition) (edits []*edit) {
	switch cause := c.Cause.(type) {
	case rules.Cordon:
		edits = append(edits, at.uncordon())
	case rules.Taint:
		if cause.Key == corev1.TaintNodeUnschedulable {
			return []*edit{at.uncordon()}
		}
		edits = append(edits, tolerate(cause.Taint))
	case rules.Label:
		edits = append(edits, preferLabel(c, cause), at.label(c, cause))
	case rules.Request:
		edits = append(edits, lowerRequests(at.Attempt, cause.Amount, cause.Free(at.id))...)
	case rules.Skew:
		edits = loosenSpread(at.Admitted(), cause, cause.Excess(at.id))
	case rules.PodAffinity:
		edits = append(edits, preferCompany())
	case rules.PodAntiAffinity:
		edits = append(edits, preferDistance(c, cause.Index))
	case rules.HostPort:
		edits = append(edits, dropHostPort(cause.ContainerPort))
	case rules.UnusableClaim:
		edits = append(edits, mendClaim(at.View, at.Admitted().Namespace, cause.Name))
	}
	if c.Blockers != nil {
		edits = append(edits, at.evictBlockers(c))
	}
	return edits
}

func (at site) uncordon() *edit {
	name := at.node.Name
	return onCluster(Uncordon, "uncordon", 1.5, words.Say("uncordon %s", words.Node(name)), mutate("", name, func(node *corev1.Node) {
		node.Spec.Unschedulable = false
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
	})).by("uncordon", name)
}

// isFact reports whether a label says what a node is, so that to change it would
// only be to lie.
func isFact(key string) bool {
	prefix, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{
		"kubernetes.io", "beta.kubernetes.io", "node.kubernetes.io", "topology.kubernetes.io", "failure-domain.beta.kubernetes.io",
	}, prefix)
}

func guarded(key string) words.Text {
	if prefix, _, _ := strings.Cut(key, "/"); strings.HasSuffix("."+prefix, "."+corev1.LabelNamespaceNodeRestriction) || prefix == "node-role.kubernetes.io" {
		return words.Say("only an administrator may set %s, which marks nodes as set apart", words.Key(key))
	}
	return words.Text{}
}

func (at site) label(c *rules.Condition, cause rules.Label) *edit {
	key, name := cause.Key, at.node.Name
	if cause.From == rules.FromField || isFact(key) {
		return nil
	}
	value, possible := explain.LabelFor(at.Plan.Conditions(), termOf(at.unmet, c), key)
	if !possible {
		return nil
	}
	description, argument := words.Say("remove label %s from %s", words.Key(key), words.Node(name)), key+"-"
	if value != nil {
		description, argument = words.Say("label %s %s", words.Node(name), words.Label(key, *value)), key+"="+*value
		if old := at.node.Labels[key]; old != "" {
			description = words.Say("%s, in place of %s", description, words.Value(old))
		}
	}
	return onCluster(Label, "label "+key, 3, description, mutate("", name, func(node *corev1.Node) { setLabel(node, key, value) })).
		by("label", "node", name, argument, "--overwrite").crossing(guarded(key))
}

// termOf returns the term of node affinity that a node is to be made to match.
func termOf(unmet []*rules.Condition, c *rules.Condition) int {
	term := c.Term
	for _, other := range unmet {
		term = max(term, other.Term)
	}
	return term
}

func setLabel(node *corev1.Node, key string, value *string) {
	if value == nil {
		delete(node.Labels, key)
		return
	}
	if node.Labels == nil {
		node.Labels = map[string]string{}
	}
	node.Labels[key] = *value
}

// evictBlockers leaves alone holds, and the pods that would only come straight back.
func (at site) evictBlockers(c *rules.Condition) *edit {
	const most = 2
	blockers, own := c.Blockers(at.id), at.Shape().Controller
	if len(blockers) == 0 || len(blockers) > most || slices.ContainsFunc(blockers, func(p *cluster.Pod) bool {
		return p.Hold != nil || !p.Terminating && (workload.TraitsOf(p.Controller.Kind).PerNode || p.Controller == own && own != cluster.ControllerRef{})
	}) {
		return nil
	}
	return evict("evict for "+c.Text.String(), blockers, words.Text{})
}

func evict(about string, pods []*cluster.Pod, qualifier words.Text) *edit {
	e := onCluster(Evict, about, 4+float64(len(pods)), words.Text{})
	paths, command, leaving := make([]words.Text, len(pods)), []string{"delete", "pod", "-n", pods[0].Namespace}, true
	for i, pod := range pods {
		e.changes, paths[i], command = append(e.changes, remove(pod.Key())), words.Pod(pod.Path), append(command, pod.Name())
		leaving = leaving && pod.Terminating
	}
	if leaving {
		e.cost, e.description = 0.5, words.Say("wait for terminating %s to go", words.Join(paths, ", "))
		return e
	}
	e.description = words.Say("evict %s%s", words.Join(paths, ", "), qualifier)
	if slices.ContainsFunc(pods, func(p *cluster.Pod) bool { return p.Namespace != pods[0].Namespace }) {
		return e
	}
	return e.by(command...)
}
