package workload

import (
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// ordinals is an ordered set of them.
type ordinals struct {
	writer   *cow.Owner
	up, down cow.Map[int, struct{}]
}

func (o *ordinals) set(n int, member bool) {
	if o.writer == nil {
		o.writer = new(cow.Owner)
	}
	if member {
		o.up.Set(o.writer, n, struct{}{})
		o.down.Set(o.writer, -n, struct{}{})
	} else {
		o.up.Delete(o.writer, n)
		o.down.Delete(o.writer, -n)
	}
}

func (o *ordinals) len() int { return o.up.Len() }

// lowest and highest return up to so many, from that end.
func (o *ordinals) lowest(count int) []int  { return firstOf(o.up, count, 1) }
func (o *ordinals) highest(count int) []int { return firstOf(o.down, count, -1) }

func firstOf(set cow.Map[int, struct{}], count, sign int) (first []int) {
	for n := range set.All() {
		if len(first) >= count {
			break
		}
		first = append(first, sign*n)
	}
	return first
}

type statefulSetLoop struct {
	statefulSet
	stage   Stage
	members map[int]*Member // those that have been looked at, and not those that are gone
	vacant  map[int]*Member
	asked   int

	// revision is that of the template, and old the one that pods below the partition keep.
	revision, old string
	oldSet        *appsv1.StatefulSet // nil unless it has the old template
	oldModel      *cluster.Pod
	common        Pod // of the template, once it is needed
	byHand        bool

	// Of the ordinals that it wants, missing have no pod, down none that is ready, and
	// outdated one that a rollout is to replace. surplus are the others that have a pod.
	missing, down, outdated, surplus ordinals
}

func (s statefulSet) start(stage Stage) Loop {
	l := &statefulSetLoop{statefulSet: s, stage: stage, members: map[int]*Member{}, vacant: map[int]*Member{}}
	l.revision, l.old = s.set.Status.UpdateRevision, s.set.Status.CurrentRevision
	if l.revision == "" {
		l.revision = s.set.Name + "-" + digest(s.set)
		pods := stage.View().PodsOf(manifest.KeyOf(s.set))
		if len(pods) > 0 { // a rollout begins at the top
			byOrdinal := func(a, b *cluster.Pod) int { return s.ordinalOf(a.Path) - s.ordinalOf(b.Path) }
			l.revision, l.old = slices.MaxFunc(pods, byOrdinal).Labels[revisionLabel], slices.MinFunc(pods, byOrdinal).Labels[revisionLabel]
		}
	}
	if s.set.Status.CurrentRevision == "" && s.set.Status.UpdateRevision != "" {
		l.old = l.revision
		if first := stage.View().Pod(s.path(s.first())); first != nil {
			l.old = first.Labels[revisionLabel]
		}
	}
	if l.old != l.revision {
		l.oldModel = s.podOfRevision(stage.View(), l.old)
	}
	l.survey()
	return l
}

func (l *statefulSetLoop) end() int { return l.first() + min(int(*l.set.Spec.Replicas), MaxPods) }

// survey sorts every ordinal afresh.
func (l *statefulSetLoop) survey() {
	l.missing, l.down, l.outdated, l.surplus = ordinals{}, ordinals{}, ordinals{}, ordinals{}
	s, found := l.stage.View(), 0
	for n := l.first(); n < l.end(); n++ {
		pod := s.Pod(l.path(n))
		found += oneIf(pod != nil && !pod.Finished && pod.Controller.Name == l.set.Name)
		if l.members[n] != nil || StateOf(s, pod) != Ready || pod.Labels[revisionLabel] != l.revision {
			l.sort(n)
		}
	}
	for _, shape := range s.ShapesOf(manifest.KeyOf(l.set)) {
		found -= int(s.Replicas(shape)) * oneIf(!shape.Finished)
	}
	if found < 0 {
		for _, pod := range s.PodsOf(manifest.KeyOf(l.set)) {
			l.sort(l.ordinalOf(pod.Path))
		}
	}
	for n := range l.members {
		l.sort(n)
	}
}

// at returns an ordinal's pod, or nil.
func (l *statefulSetLoop) at(n int) *Member {
	if s := l.stage.View(); l.members[n] == nil && StateOf(s, s.Pod(l.path(n))) != Gone {
		l.members[n] = l.stage.Member(s.Pod(l.path(n)))
	}
	return l.members[n]
}

func (l *statefulSetLoop) sort(n int) {
	if n < 0 {
		return
	}
	m, wanted := l.at(n), n >= l.first() && n < l.end()
	l.surplus.set(n, !wanted && m != nil)
	l.missing.set(n, wanted && m == nil)
	l.down.set(n, wanted && (m == nil || m.State != Ready))
	l.outdated.set(n, wanted && m != nil && m.State.Live() && n >= l.partition() && !l.IsNew(m))
}

func (l *statefulSetLoop) Changed(m *Member, from State) {
	n := l.ordinalOf(m.Path)
	l.asked -= oneIf(from == Asked)
	if m.State == Gone {
		delete(l.members, n)
	}
	if m.vacates() {
		l.vacant[n] = m
	}
	l.sort(n)
}

func (l *statefulSetLoop) IsNew(m *Member) bool { return m.label(revisionLabel) == l.revision }

func (l *statefulSetLoop) Update(object manifest.Object, byHand bool) (rolls bool, err error) {
	set := object.(*appsv1.StatefulSet).DeepCopy()
	if err := checkStatefulSet(set.Spec.UpdateStrategy); err != nil {
		return false, words.Errorf("%s: spec.updateStrategy: %w", manifest.KeyOf(set), err)
	}
	before := l.statefulSet
	if rolls = digest(before.set) != digest(set); rolls {
		if l.old == l.revision {
			l.oldSet = before.set
		}
		l.revision = set.Name + "-" + digest(set)
		if earlier := earlierRevision(l.stage.View(), set, before.set); earlier != nil {
			l.revision = earlier.Name
		}
	}
	set.Status = appsv1.StatefulSetStatus{CurrentRevision: l.old, UpdateRevision: l.revision}
	l.statefulSet, l.byHand, l.common = Of(set).(statefulSet), byHand, Pod{}
	l.stage.Put(set)
	for _, n := range slices.Sorted(maps.Keys(l.members)) {
		if m := l.members[n]; m.State == Asked {
			l.stage.Delete(m)
		}
	}
	l.survey()
	rolls = rolls || l.partition() < before.partition() && l.outdated.len() > 0
	if l.onDelete() && byHand {
		l.stage.Warn(playedByHand)
	}
	if kept := min(l.partition(), l.end()) - l.first(); kept > 0 && (rolls || byHand) {
		l.stage.Warn(words.Say("its partition leaves %d of its %d pods as they are", kept, l.end()-l.first()))
	}
	return rolls, nil
}

var playedByHand = words.Say("its strategy is OnDelete, so this is what deleting its pods in turn would do")

func (l *statefulSetLoop) onDelete() bool {
	return l.set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

func (l *statefulSetLoop) Sync() bool {
	if l.onDelete() && l.byHand { // whoever deletes them starts with those that are down
		l.delete(l.downAndOutdated())
	}
	if l.create() && l.shrink() && (l.byHand || !l.onDelete()) {
		l.roll()
	}
	return false
}

// create reports whether the controller goes on to its other work.
func (l *statefulSetLoop) create() bool {
	missing := l.missing.lowest(1)
	if !l.ordered() {
		missing = l.missing.lowest(l.missing.len())
	} else if !slices.Equal(missing, l.down.lowest(1)) {
		return false
	}
	for _, n := range missing {
		l.members[n], l.asked = l.stage.Create(l.podAt(n), l.vacant[n]), l.asked+1
		delete(l.vacant, n)
		l.sort(n)
	}
	return l.asked == 0 && len(missing) == 0
}

func (l *statefulSetLoop) podAt(n int) Pod {
	kept, gone := n < l.partition() && l.old != l.revision, l.vacant[n]
	switch {
	case kept && l.oldSet != nil:
		old := statefulSet{set: l.oldSet}
		return old.numbered(old.ofRevision(l.old), n)
	case kept && l.oldModel != nil:
		return l.copyOf(l.oldModel, n)
	case gone != nil && l.IsNew(gone):
		return l.numbered(l.stage.Memo().like(l.stage.View(), gone.Pod, l.set), n)
	}
	if l.common.Template == nil {
		l.common = l.ofRevision(l.revision)
	}
	return l.numbered(l.common, n)
}

// shrink reports likewise. In order, it takes the highest pod alone, and not if that
// is unready while a lower one is too.
func (l *statefulSetLoop) shrink() bool {
	if !l.ordered() {
		l.delete(l.surplus.highest(l.surplus.len()))
		return true
	}
	top := l.surplus.highest(1)
	if top == nil {
		return true
	}
	unready := func(n int) bool { return l.at(n).State != Ready }
	if !unready(top[0]) || !slices.ContainsFunc(l.surplus.lowest(l.surplus.len()-1), unready) {
		l.delete(top)
	}
	return false
}

func (l *statefulSetLoop) delete(which []int) {
	for _, n := range which {
		if m := l.at(n); m.State.Live() {
			l.stage.Delete(m)
		}
	}
}

func (l *statefulSetLoop) downAndOutdated() []int {
	if l.outdated.len() == 0 {
		return nil
	}
	return slices.DeleteFunc(l.down.highest(l.down.len()), func(n int) bool { _, outdated := l.outdated.up.Lookup(n); return !outdated })
}

func (l *statefulSetLoop) roll() {
	if !l.stage.View().Version().Has(versions.StatefulSetMaxUnavailable) {
		// It looks from the top for a pod to replace, and stops at one that is down.
		top, down := l.outdated.highest(1), l.down.highest(1)
		if top != nil && (down == nil || down[0] <= top[0]) {
			l.delete(top)
		}
		return
	}
	room := max(Scaled(l.limits().MaxUnavailable, "1", l.end()-l.first(), false), 1) - l.down.len()
	l.delete(l.downAndOutdated())
	l.delete(l.outdated.highest(room))
}

func (l *statefulSetLoop) Done() bool {
	return l.down.len()+l.outdated.len() == 0 && !slices.ContainsFunc(l.surplus.lowest(l.surplus.len()), func(n int) bool { return l.at(n).State.Live() })
}

func (l *statefulSetLoop) Members() (members []*Member) {
	for _, n := range l.surplus.lowest(l.surplus.len()) {
		members = append(members, l.at(n))
	}
	for n := l.first(); n < l.end(); n++ {
		if m := l.at(n); m != nil {
			members = append(members, m)
		}
	}
	return members
}

func (l *statefulSetLoop) Withheld() (pods []Pod) {
	var first *Obstacle
	for _, n := range l.down.lowest(l.down.len()) {
		m, obstacle := l.at(n), first
		if m != nil && m.State == Terminating {
			obstacle = Lingering(m.Pod)
		}
		switch {
		case first != nil:
		case obstacle != nil:
			first = &Obstacle{words.Say("%s, and %s", l.behind(m.Path).Why, obstacle.Why), true}
		default:
			first = l.behind(l.path(n))
		}
		if obstacle == nil || m != nil && m.State.Live() {
			continue
		}
		pod := Pod{Name: l.set.Name + "-" + strconv.Itoa(n)}
		if len(pods) == 0 {
			pod = l.podAt(n)
		} else {
			pod.Template = pods[0].Template // nothing reads more of it than its namespace
		}
		pod.Obstacle = obstacle
		pods = append(pods, pod)
	}
	return pods
}

func (l *statefulSetLoop) Finish() {
	if l.old != l.revision && l.partition() == l.first() && !l.onDelete() && l.Done() {
		set := l.set.DeepCopy()
		set.Status = appsv1.StatefulSetStatus{CurrentRevision: l.revision, UpdateRevision: l.revision}
		l.stage.Put(set)
	}
}
