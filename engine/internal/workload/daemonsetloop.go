package workload

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

const generationLabel = "pod-template-generation"

// daemonRevision returns the hash that the pods of a DaemonSet's template have. Without
// ControllerRevisions it takes that of its newest pods, unless it has moved on since.
func daemonRevision(s *cluster.Snapshot, set *appsv1.DaemonSet) string {
	if known := earlierRevision(s, set, set); known != nil && known.Labels[revisionLabel] != "" {
		return known.Labels[revisionLabel]
	}
	own, revision, newest := digest(set), "", -1
	for _, shape := range s.ShapesOf(manifest.KeyOf(set)) {
		generation, _ := strconv.Atoi(shape.Labels[generationLabel]) // none counts as 0
		switch {
		case shape.Labels[revisionLabel] == own:
			return own
		case generation > newest:
			revision, newest = shape.Labels[revisionLabel], generation
		}
	}
	if newest < 0 || newest > 0 && newest < annotated(set, appsv1.DeprecatedTemplateGeneration, 0) {
		return own
	}
	return revision
}

// daemonSetLoop looks at a node only when something has happened there, unless it rolls.
type daemonSetLoop struct {
	daemonSet
	stage    Stage
	revision string // empty until it is needed
	rolling  bool
	invalid  *Member // the one pod that shows a template to be so
	template *corev1.Pod

	// runs are the nodes that should get a pod, and stays those that may keep one.
	runs, stays cluster.NodeSet

	posts   map[string]*post
	pending map[string][]*cluster.Pod // of the inventory, by the node that they are for
	homes   map[*Member]string
	stale   []string
	// In a rollout, due have an old pod that is ready, and busy count against its limit.
	writer *cow.Owner
	due    cow.Map[string, *Member]
	busy   map[string]bool
}

// post is a DaemonSet's pods on or for one node.
type post struct {
	members []*Member
	vacant  *Member
}

func (d daemonSet) start(stage Stage) Loop {
	l := &daemonSetLoop{
		daemonSet: d, stage: stage, writer: new(cow.Owner),
		posts: map[string]*post{}, homes: map[*Member]string{}, busy: map[string]bool{},
	}
	if stage.Resumes() && d.ReplacesPending() {
		for _, shape := range stage.View().ShapesOf(manifest.KeyOf(d.set)) {
			l.rolling = l.rolling || !shape.Terminating && !shape.Finished && shape.Labels[revisionLabel] != l.hash()
		}
	}
	if l.rolling {
		l.survey()
	}
	return l
}

func (l *daemonSetLoop) hash() string {
	if l.template == nil {
		l.revision = cmp.Or(l.revision, daemonRevision(l.stage.View(), l.set))
		l.template = l.pod(map[string]string{revisionLabel: l.revision})
	}
	return l.revision
}

func (l *daemonSetLoop) IsNew(m *Member) bool { return m.label(revisionLabel) == l.hash() }

// eligible reports whether a node should get a pod, and whether it may keep one.
func (l *daemonSetLoop) eligible(node string) (runs, stays bool) {
	s := l.stage.View()
	n, exists := s.NodeNamed(node)
	if !exists {
		return false, false
	}
	l.findNodes()
	return l.runs.Has(n), l.stays.Has(n)
}

func (l *daemonSetLoop) findNodes() {
	if l.runs != nil {
		return
	}
	l.hash()
	s := l.stage.View()
	l.runs, l.stays = daemonNodes(s, s, rules.DaemonSetProfile, l.template), daemonNodes(s, s, rules.DaemonStaysProfile, l.template)
}

// survey has it look at every node that has a pod or should have one.
func (l *daemonSetLoop) survey() {
	l.findNodes()
	s := l.stage.View()
	for n := range l.runs.All() {
		l.stale = append(l.stale, s.Node(n).Name)
	}
	for _, pod := range s.PodsOf(manifest.KeyOf(l.set)) {
		l.stale = append(l.stale, homeOf(pod))
	}
	l.stale = slices.AppendSeq(l.stale, maps.Keys(l.posts))
}

func homeOf(pod *cluster.Pod) string {
	if pod.Node != "" {
		return pod.Node
	}
	return strings.Join(rules.PinnedNodes(pod.Object()), " ")
}

func (l *daemonSetLoop) at(node string) *post {
	if p := l.posts[node]; p != nil {
		p.members = slices.DeleteFunc(p.members, func(m *Member) bool { return m.State == Gone })
		return p
	}
	s, key, p := l.stage.View(), manifest.KeyOf(l.set), new(post)
	if l.pending == nil {
		l.pending = map[string][]*cluster.Pod{}
		for _, pod := range s.PendingOf(key) {
			l.pending[homeOf(pod)] = append(l.pending[homeOf(pod)], pod)
		}
	}
	pods := slices.DeleteFunc(l.pending[node], func(pod *cluster.Pod) bool { return StateOf(s, s.Pod(pod.Path)) != Pending })
	if n, exists := s.NodeNamed(node); exists {
		pods = append(pods, s.Node(n).Pods...)
	}
	for _, pod := range pods {
		if pod.Owner() == key && StateOf(s, pod) != Gone {
			p.members = append(p.members, l.stage.Member(pod))
		}
	}
	slices.SortFunc(p.members, func(a, b *Member) int { return strings.Compare(a.Path, b.Path) })
	l.posts[node] = p
	return p
}

func (l *daemonSetLoop) NodeChanged(name string) {
	l.runs, l.stale = nil, append(l.stale, name)
}

func (l *daemonSetLoop) Changed(m *Member, _ State) {
	if m == l.invalid || m.State.Live() && !l.rolling {
		return
	}
	node, known := l.homes[m]
	if !known {
		node = homeOf(m.Pod)
	}
	if m.vacates() {
		l.at(node).vacant = m
	}
	l.stale = append(l.stale, node)
}

func (l *daemonSetLoop) Update(object manifest.Object, byHand bool) (rolls bool, err error) {
	set := object.(*appsv1.DaemonSet)
	if err := checkDaemonSet(set.Spec.UpdateStrategy); err != nil {
		return false, words.Errorf("%s: spec.updateStrategy: %w", manifest.KeyOf(set), err)
	}
	l.hash()
	if rolls = digest(l.set) != digest(set); rolls {
		l.revision = digest(set)
		if earlier := earlierRevision(l.stage.View(), set, l.set); earlier != nil {
			l.revision = cmp.Or(earlier.Labels[revisionLabel], l.revision)
		}
	}
	l.daemonSet, l.template, l.runs = Of(set).(daemonSet), nil, nil
	l.stage.Put(set)
	l.hash()
	// A selector that is not valid matches no node, and pinning would replace it:
	// either way the refusal would go unseen.
	if refusal := admit.Pod(l.stage.View(), l.template).Refusal; refusal != nil && refusal.By == admit.Validation {
		l.invalid = l.stage.Create(Pod{Template: l.template}, nil)
		return rolls, nil
	}
	l.rolling = byHand || l.ReplacesPending()
	if byHand && !l.ReplacesPending() {
		l.stage.Warn(playedByHand)
	}
	l.survey()
	return rolls, nil
}

// limits returns how many nodes it takes at once, and whether their old pods stay meanwhile.
func (l *daemonSetLoop) limits() (width int, surges bool) {
	if !l.ReplacesPending() {
		return 1, false
	}
	l.findNodes()
	limits := ptr.Deref(l.set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
	surge := Scaled(limits.MaxSurge, "0", l.runs.Len(), true)
	return cmp.Or(surge, Scaled(limits.MaxUnavailable, "1", l.runs.Len(), true), 1), surge > 0
}

func (l *daemonSetLoop) Sync() bool {
	if l.invalid != nil || len(l.stale) == 0 {
		return false
	}
	width, surges := l.limits()
	for len(l.stale) > 0 {
		stale := l.stale
		l.stale = nil
		slices.Sort(stale)
		for _, node := range slices.Compact(stale) {
			l.tend(node, surges)
		}
	}
	var begun []string
	for node := range l.due.All() {
		if len(l.busy)+len(begun) >= width {
			break
		}
		begun = append(begun, node)
	}
	for _, node := range begun {
		if surges {
			l.create(node)
		} else {
			l.stage.Delete(l.due.Get(node))
		}
		l.tend(node, surges)
	}
	return false
}

// tend does for one node all that no limit holds back.
func (l *daemonSetLoop) tend(node string, surges bool) {
	runs, stays := l.eligible(node)
	var old, updated *Member
	for _, m := range slices.Clone(l.at(node).members) {
		switch {
		case !m.State.Live():
		case !stays:
			l.stage.Delete(m)
		case !l.rolling || l.IsNew(m):
			updated = m
		case old == nil:
			old = m
		case old.State != Ready && m.State == Ready: // a surge that is overtaken leaves two, and the first stays
			l.stage.Delete(old)
			old = m
		default:
			l.stage.Delete(m)
		}
	}
	// An old pod that is down goes at once, or else when its successor is up.
	if old != nil && surges && old.State != Ready && runs && updated == nil {
		updated = l.create(node)
	}
	if old != nil && (old.State != Ready || surges && !runs || updated != nil && (!surges || updated.State == Ready)) {
		l.stage.Delete(old)
		old = nil
	}
	if runs && old == nil && updated == nil && (surges || len(l.at(node).members) == 0) {
		updated = l.create(node)
	}
	l.due.Delete(l.writer, node)
	delete(l.busy, node)
	switch {
	case old != nil && updated == nil:
		l.due.Set(l.writer, node, old)
	case surges && old != nil, !surges && len(l.at(node).members) > 0 && (updated == nil || updated.State != Ready):
		l.busy[node] = true
	}
}

func (l *daemonSetLoop) create(node string) *Member {
	p, s := l.at(node), l.stage.View()
	pod := Pod{Name: l.set.Name + "-" + node, Template: l.template}
	if gone := p.vacant; gone != nil && l.IsNew(gone) && !usable(s, &l.set.Spec.Template) {
		pod.Template, pod.Copy = Afresh(gone.Pod.Object()), true
	}
	for s.Pod(pod.Path()) != nil || slices.ContainsFunc(p.members, func(m *Member) bool { return m.Name() == pod.Name }) {
		pod.Name += "-new"
	}
	pod.Template = pinnedTo(pod.Template, node)
	m := l.stage.Create(pod, p.vacant)
	p.members, p.vacant, l.homes[m] = append(p.members, m), nil, node
	return m
}

func (l *daemonSetLoop) Members() (members []*Member) {
	if l.invalid != nil {
		members = append(members, l.invalid)
	}
	for _, pod := range l.stage.View().PodsOf(manifest.KeyOf(l.set)) {
		l.at(homeOf(pod))
	}
	for _, node := range slices.Sorted(maps.Keys(l.posts)) {
		members = append(members, l.at(node).members...)
	}
	return members
}

func (l *daemonSetLoop) Done() bool {
	l.findNodes()
	for n := range l.runs.All() {
		members := l.at(l.stage.View().Node(n).Name).members
		if !slices.ContainsFunc(members, func(m *Member) bool { return m.State == Ready && l.IsNew(m) }) {
			return false
		}
	}
	return l.invalid == nil
}

func (l *daemonSetLoop) Withheld() (pods []Pod) {
	for _, node := range slices.Sorted(maps.Keys(l.posts)) {
		members := l.at(node).members
		if len(members) != 1 || members[0].State != Terminating {
			continue
		}
		if runs, _ := l.eligible(node); runs {
			pods = append(pods, withhold(1, members, Pod{Template: pinnedTo(l.template, node)}, Lingering(members[0].Pod))...)
		}
	}
	return pods
}

func (*daemonSetLoop) Finish() {}
