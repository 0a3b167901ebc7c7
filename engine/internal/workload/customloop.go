package workload

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// customLoop is an operator that is given a new object. It takes charge of all the pods
// beneath it, in place of the controllers in between.
type customLoop struct {
	custom
	stage  Stage
	troops []*troop
	of     map[*Member]*troop
	old    map[*Member]bool
}

// troop is the pods of one role.
type troop struct {
	*role
	mould mould
	want  int
	// Each list has pods that are no longer live too, until they come to its front.
	fresh, stale []*Member
	counts       [2]struct{ live, ready int } // of the fresh, and of the stale
	vacant       []*Member                    // have gone, and have no successor yet
	number       int                          // for the next name
}

// start leaves an operator that is asked for nothing to replace the pods that it loses.
func (c custom) start(stage Stage) Loop {
	c, key := customIn(stage.View(), c.object), manifest.KeyOf(c.object)
	if !stage.Asked() {
		l := newStandIn(stage, key)
		l.ends = func(m *Member) *Obstacle { return c.roleOf(m.Pod.Labels).lossOf(m) }
		return l
	}
	l := &customLoop{custom: c, stage: stage, of: map[*Member]*troop{}, old: map[*Member]bool{}}
	for _, r := range c.all() {
		l.troops = append(l.troops, &troop{role: r, mould: r.mould()})
	}
	for _, owner := range Owners(c.s, key) {
		for _, pod := range c.s.PodsOf(owner) {
			if t := l.troop(c.roleOf(pod.Labels).name); t != nil && StateOf(c.s, pod) != Gone {
				l.join(t, stage.Member(pod))
			}
		}
	}
	for _, t := range l.troops {
		t.want = t.counts[0].live
	}
	return l
}

// lossOf returns nil unless the end of a pod is the end of the workload.
func (r *role) lossOf(m *Member) *Obstacle {
	if !r.Vital {
		return nil
	}
	return &Obstacle{Why: words.Say("%s fails when it loses %s", manifest.KeyOf(r.of.object), words.Pod(m.Path))}
}

func (l *customLoop) troop(name string) *troop {
	if i := slices.IndexFunc(l.troops, func(t *troop) bool { return t.name == name }); i >= 0 {
		return l.troops[i]
	}
	return nil
}

func (l *customLoop) join(t *troop, m *Member) {
	l.of[m], t.fresh = t, append(t.fresh, m)
	t.counts[0].live += oneIf(m.State.Live())
	t.counts[0].ready += oneIf(m.State == Ready)
	if m.State == Terminating && l.row.Named {
		t.vacant = append(t.vacant, m)
	}
}

func (l *customLoop) Changed(m *Member, from State) {
	t := l.of[m]
	if t == nil {
		return
	}
	counts := &t.counts[oneIf(l.old[m])]
	counts.ready += oneIf(m.State == Ready) - oneIf(from == Ready)
	counts.live -= oneIf(!m.State.Live())
	if m.vacates() || !m.State.Live() && l.old[m] && l.row.Named && m.Pod != nil {
		t.vacant = append(t.vacant, m)
	}
}

func (l *customLoop) Update(object manifest.Object, _ bool) (rolls bool, err error) {
	next := customIn(l.s, object.(*manifest.Custom))
	if next.size() > MaxPods {
		return false, ErrTooMany
	}
	l.custom = next
	l.stage.Put(object)
	for _, t := range l.troops {
		t.want = 0 // unless it still has a role
	}
	for _, r := range l.all() {
		t := l.troop(r.name)
		if t == nil {
			t = &troop{role: r}
			l.troops = append(l.troops, t)
		}
		if (t.digest() != r.digest() || r.changed()) && l.outdate(t) {
			rolls = true
		}
		t.role, t.mould = r, r.mould()
		if !l.idle() {
			t.want = r.wants(t.counts[0].live+t.counts[1].live) - l.finished(r)
		}
	}

	return rolls, nil
}

// finished counts the pods of a role that have done their work.
func (l *customLoop) finished(r *role) (count int) {
	for _, owner := range Owners(l.s, manifest.KeyOf(l.object)) {
		for _, family := range l.s.ShapesOf(owner) {
			for shape := range l.s.Apart(family) {
				count += int(l.s.Replicas(shape)) * oneIf(l.row.Ends && shape.Finished && l.roleOf(shape.Labels) == r)
			}
		}
	}
	return count
}

// outdate has a troop's pods replaced, and reports whether that is a rollout.
func (l *customLoop) outdate(t *troop) bool {
	if l.update() == nil {
		if t.counts[0].live > 0 {
			l.stage.Warn(words.Say("its running pods keep their old template until they are deleted"))
		}
		return false
	}
	for _, m := range t.fresh {
		l.old[m] = true
	}
	t.stale, t.fresh = append(t.stale, t.fresh...), nil
	slices.SortStableFunc(t.stale, func(a, b *Member) int { return cmp.Compare(a.State, b.State) })
	t.counts[1].live, t.counts[1].ready = t.counts[1].live+t.counts[0].live, t.counts[1].ready+t.counts[0].ready
	t.counts[0].live, t.counts[0].ready = 0, 0
	return true
}

func (l *customLoop) Sync() bool {
	var made []*Member
	running := 0
	for _, t := range l.troops {
		l.shrink(t)
		running += t.counts[0].ready + t.counts[1].ready
		made = append(made, l.grow(t)...)
	}
	if g := l.gang(running, len(made)); g != nil {
		for _, m := range made {
			m.Made.Gang, g.Pods = g, append(g.Pods, *m.Made)
		}
	}
	return false
}

func (l *customLoop) shrink(t *troop) {
	fresh, stale := &t.counts[0], &t.counts[1]
	if fresh.live > max(t.want, 0) {
		slices.SortStableFunc(t.fresh, func(a, b *Member) int { return cmp.Compare(b.State, a.State) })
	}
	for ; fresh.live > max(t.want, 0); t.fresh = t.fresh[:len(t.fresh)-1] {
		l.stage.Delete(t.fresh[len(t.fresh)-1])
	}
	_, unavailable := l.limits(t.want)
	if u := l.update(); u != nil && u.Switches && fresh.ready < t.want {
		return
	}
	for ; stale.live > 0; t.stale = t.stale[1:] {
		if m := t.stale[0]; m.State == Ready && fresh.ready+stale.ready <= t.want-unavailable {
			break
		}
		l.stage.Delete(t.stale[0])
	}
}

// held returns the pods whose names are still taken.
func (l *customLoop) held(t *troop) []*Member {
	return slices.DeleteFunc(slices.Clone(t.vacant), func(m *Member) bool { return l.obstacle(t, m) == nil })
}

func (l *customLoop) obstacle(t *troop, gone *Member) *Obstacle {
	if l.row.Named && gone.State == Terminating {
		return Lingering(gone.Pod)
	}
	return t.lossOf(gone)
}

func (l *customLoop) grow(t *troop) (made []*Member) {
	fresh, stale, held := &t.counts[0], &t.counts[1], l.held(t)
	most := t.want
	if u := l.update(); u != nil && !u.Switches {
		surge, _ := l.limits(t.want)
		most = min(most, t.want+surge-stale.live)
	}
	t.vacant = slices.DeleteFunc(t.vacant, func(m *Member) bool { return slices.Contains(held, m) })
	for fresh.live+len(held) < most {
		var m *Member
		if len(t.vacant) == 0 {
			m = l.stage.Create(t.mould.make(t.newName(l.s), nil), nil)
		} else {
			m, t.vacant = l.replace(t, t.vacant[0]), t.vacant[1:]
		}
		l.join(t, m)
		made = append(made, m)
	}
	t.vacant = append(t.vacant, held...)
	return made
}

func (l *customLoop) replace(t *troop, gone *Member) *Member {
	pod := t.mould.make(gone.Name(), gone.Pod)
	if !gone.vacates() {
		return l.stage.Create(pod, nil)
	}
	return l.stage.Create(pod, gone)
}

func (t *troop) newName(s *cluster.Snapshot) string {
	for {
		name := t.podName() + "-" + strconv.Itoa(t.number)
		t.number++
		if path := t.of.object.GetNamespace() + "/" + name; s.Pod(path) == nil && s.Observed().Pod(path) == nil {
			return name
		}
	}
}

func (l *customLoop) Members() (members []*Member) {
	for _, t := range l.troops {
		members = slices.Concat(members, t.stale, t.fresh)
	}
	return slices.DeleteFunc(members, func(m *Member) bool { return m.State == Gone })
}

func (l *customLoop) IsNew(m *Member) bool { return !l.old[m] }

func (l *customLoop) Done() bool {
	return !slices.ContainsFunc(l.troops, func(t *troop) bool { return t.counts[0].ready < t.want || t.counts[1].live > 0 })
}

func (l *customLoop) Withheld() (pods []Pod) {
	for _, t := range l.troops {
		for _, m := range l.held(t) {
			pods = append(pods, withhold(oneIf(t.counts[0].live < t.want), []*Member{m}, t.mould.Pod, l.obstacle(t, m))...)
		}
	}
	return pods
}

// Finish has the controllers in between want the pods that they are left with.
func (l *customLoop) Finish() {
	for _, owner := range Owners(l.s.Observed(), manifest.KeyOf(l.object)) {
		object := l.s.Object(owner)
		if object == nil || owner.Kind.IsCustom() || !TraitsOf(owner.Kind).Scales {
			continue
		}
		for _, between := range []manifest.Object{object, nativeOwner(l.s, object)} {
			between = between.DeepCopyObject().(manifest.Object)
			Of(between).Scale(int32(len(Members(l.s, between))))
			l.stage.Put(between)
		}
	}
}
