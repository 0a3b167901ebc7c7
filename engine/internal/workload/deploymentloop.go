package workload

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// What a Deployment notes on its ReplicaSets.
const (
	revisionAnnotation = "deployment.kubernetes.io/revision"
	desiredAnnotation  = "deployment.kubernetes.io/desired-replicas"
	mostAnnotation     = "deployment.kubernetes.io/max-replicas"
)

func annotated(object metav1.Object, key string, otherwise int) int {
	if text := object.GetAnnotations()[key]; text != "" {
		if n, err := strconv.ParseInt(text, 10, 32); err == nil {
			return int(n)
		}
	}
	return otherwise
}

// deploymentLoop is a Deployment's controller, and those of its ReplicaSets.
type deploymentLoop struct {
	stage   Stage
	d       *appsv1.Deployment
	sets    []*revision // the oldest first
	current *revision   // of its template; nil until it is made
	order   deletionOrder
	resumed bool
}

// revision is one ReplicaSet of a Deployment.
type revision struct {
	*flock
	object *appsv1.ReplicaSet // nil if the inventory has only its pods
	hash   string
	want   int
	// desired and most are the Deployment's replicas, without and with its surge, when
	// it last scaled this set.
	desired, most int
	scaled        bool
	next          *Pod // once it is known
}

func (c deployment) start(stage Stage) Loop {
	l, s, key := &deploymentLoop{stage: stage, d: c.d}, stage.View(), manifest.KeyOf(c.d)
	prefix := manifest.Key{Kind: "ReplicaSet", Namespace: key.Namespace, Name: key.Name + "-"}
	for record := range s.Records(prefix.Kind, prefix.Path()) {
		if record.Key.Namespace != key.Namespace || !strings.HasPrefix(record.Key.Name, prefix.Name) {
			break
		}
		set := stage.Memo().Object(s, record.Key).(*appsv1.ReplicaSet)
		if hash := set.Spec.Template.Labels[hashLabel]; stage.Memo().Above(s, record.Key, hash) == key {
			l.add(record.Key, hash, set)
		}
	}
	slices.SortStableFunc(l.sets, func(a, b *revision) int {
		return a.object.CreationTimestamp.Compare(b.object.CreationTimestamp.Time)
	})
	for shape := range s.OwnersLike(prefix) {
		if hash := shape.Labels[hashLabel]; l.named(shape.Controller.Name) == nil && stage.Memo().Above(s, shape.Owner(), hash) == key {
			set, _ := stage.Memo().Object(s, shape.Owner()).(*appsv1.ReplicaSet)
			l.add(shape.Owner(), hash, set)
		}
	}
	l.current = l.standing()
	if len(l.sets) == 1 && l.current != nil && l.current.object == nil {
		l.current.want = l.replicas()
	}
	return l
}

func (l *deploymentLoop) add(key manifest.Key, hash string, object *appsv1.ReplicaSet) *revision {
	r := &revision{flock: newFlock(l.stage, key, &l.order), object: object, hash: hash, desired: l.replicas(), most: l.most()}
	r.want = r.live
	if object != nil && *object.Spec.Replicas <= MaxPods {
		r.want, r.desired, r.most = int(*object.Spec.Replicas), annotated(object, desiredAnnotation, r.desired), annotated(object, mostAnnotation, r.most)
	}
	l.sets = append(l.sets, r)
	return r
}

func (l *deploymentLoop) named(name string) *revision {
	if i := slices.IndexFunc(l.sets, func(r *revision) bool { return r.owner.Name == name }); i >= 0 {
		return l.sets[i]
	}
	return nil
}

// standing returns the set that the stored Deployment is rolling to or has reached.
func (l *deploymentLoop) standing() *revision {
	number := annotated(l.d, revisionAnnotation, 0)
	var latest *revision
	for _, r := range l.sets {
		switch {
		case r.object == nil:
			if latest == nil || latest.object == nil && r.live > latest.live {
				latest = r
			}
		case number > 0 && annotated(r.object, revisionAnnotation, 0) == number:
			if r.want == 0 && digest(r.object) != digest(l.d) {
				return l.matching() // Recreate makes the next only when the old pods have gone
			}
			return r
		case latest == nil || later(latest.object, r.object) == r.object:
			latest = r
		}
	}
	if len(l.sets) > 1 || number > 0 {
		if matching := l.matching(); matching != nil {
			return matching
		}
	}
	if latest != nil && latest.object != nil && annotated(latest.object, revisionAnnotation, number) < number {
		return nil // its set has been deleted
	}
	return latest // nothing says that the template has changed
}

// matching returns the set that has the Deployment's template, or nil.
func (l *deploymentLoop) matching() (matching *revision) {
	own := digest(l.d)
	for _, r := range l.sets {
		if r.object == nil && r.hash == own {
			return r
		}
		if r.object != nil && digest(r.object) == own && (matching == nil || later(matching.object, r.object) == r.object) {
			matching = r
		}
	}
	return matching
}

func (l *deploymentLoop) replicas() int { return int(*l.d.Spec.Replicas) }

func (l *deploymentLoop) recreates() bool {
	return l.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
}

func (l *deploymentLoop) most() int {
	surge, _ := deployment{d: l.d}.Surge()
	return l.replicas() + surge
}

func (l *deploymentLoop) Update(object manifest.Object, byHand bool) (rolls bool, err error) {
	before, d := l.d, object.(*appsv1.Deployment)
	if err := checkDeployment(d.Spec.Strategy); err != nil {
		return false, words.Errorf("%s: spec.strategy: %w", manifest.KeyOf(d), err)
	}
	l.d, l.resumed = d, byHand
	l.stage.Put(d)
	resumes := before.Spec.Paused && (byHand || !d.Spec.Paused)
	if rolls = digest(before) != digest(d); rolls || resumes && l.current != nil && l.current.object != nil {
		l.current = l.matching()
	}
	rolls = rolls || resumes && slices.ContainsFunc(l.sets, func(r *revision) bool { return r != l.current && r.want > 0 })
	if d.Spec.Paused && rolls {
		l.stage.Warn(words.Say("it is paused, so this is what resuming it would do"))
	}
	if !l.recreates() && (rolls || byHand) {
		l.warnOfSkew()
	}
	return rolls, nil
}

// warnOfSkew points out hard constraints that count old pods beside new ones. The
// end then depends on which old pods go first, which is partly chance.
func (l *deploymentLoop) warnOfSkew() {
	for _, c := range l.d.Spec.Template.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != corev1.DoNotSchedule || slices.Contains(c.MatchLabelKeys, hashLabel) {
			continue
		}
		selector := cluster.SelectorOf(c.LabelSelector)
		if slices.ContainsFunc(l.Members(), func(m *Member) bool { return !l.IsNew(m) && m.Pod != nil && selector.Matches(m.Pod.Labels) }) {
			l.stage.Warn(words.Say("the spread over %s counts old pods too, so a real rollout can end outside maxSkew; matchLabelKeys: [%s] prevents that",
				words.Key(c.TopologyKey), words.Plain(hashLabel)))
		}
	}
}

func (l *deploymentLoop) Changed(m *Member, from State) { l.named(m.ownerName()).Changed(m, from) }

func (l *deploymentLoop) IsNew(m *Member) bool {
	return l.current != nil && m.ownerName() == l.current.owner.Name
}

func (l *deploymentLoop) Members() (members []*Member) {
	for _, r := range l.sets {
		members = append(members, r.Members()...)
	}
	return members
}

func (l *deploymentLoop) Done() bool {
	return l.current != nil && l.current.ready == l.replicas() && l.sum(func(r *revision) int { return r.live }) == l.replicas()
}

func (l *deploymentLoop) sum(of func(*revision) int) (total int) {
	for _, r := range l.sets {
		total += of(r)
	}
	return total
}

func (l *deploymentLoop) wanted() int { return l.sum(func(r *revision) int { return r.want }) }

func (l *deploymentLoop) Sync() (again bool) {
	rescaled := slices.ContainsFunc(l.sets, func(r *revision) bool { return r.want > 0 && r.desired != l.replicas() })
	switch {
	case rescaled || l.d.Spec.Paused && !l.resumed:
		l.rescale()
		again = rescaled
	case l.recreates():
		l.recreate()
	default:
		again = l.roll()
	}
	for _, r := range l.sets {
		r.resize(r.want, func(*Member) Pod { return l.podOf(r) })
		if l.current != nil && r != l.current { // the new set makes up for what an old one need not
			l.current.vacant, r.vacant = append(l.current.vacant, r.vacant...), nil
		}
	}
	return again
}

func (l *deploymentLoop) podOf(r *revision) Pod {
	if r.next != nil {
		return *r.next
	}
	var owner manifest.Object
	if r.object != nil {
		owner = r.object
	}
	pod, known := r.like(owner)
	if !known {
		set := cmp.Or(r.object, newReplicaSet(l.d, r.hash))
		pod.Template = newPod(set, refTo(set), nil)
	}
	r.next = &pod
	return pod
}

func (l *deploymentLoop) scale(r *revision, want int) {
	r.want, r.desired, r.most, r.scaled = want, l.replicas(), l.most(), true
}

// makeCurrent stores the new set before its pods, whose default spread goes by its selector.
func (l *deploymentLoop) makeCurrent() {
	if l.current != nil {
		return
	}
	hash := digest(l.d)
	for l.named(l.d.Name+"-"+hash) != nil {
		hash += "x"
	}
	set := newReplicaSet(l.d, hash)
	l.stage.Put(set)
	l.current = l.add(manifest.KeyOf(set), hash, set)
	l.scale(l.current, 0)
}

// rescale shares a new number of replicas among the sets that have any, in proportion.
func (l *deploymentLoop) rescale() {
	active := slices.DeleteFunc(slices.Clone(l.sets), func(r *revision) bool { return r.want == 0 })
	switch saturated := l.current != nil && l.current.want == l.replicas() && l.current.desired == l.replicas() && l.current.ready == l.replicas(); {
	case len(l.sets) == 0:
	case len(active) == 0:
		l.scale(cmp.Or(l.current, l.sets[len(l.sets)-1]), l.replicas())
	case len(active) == 1:
		l.scale(active[0], l.replicas())
	case saturated || l.recreates() || l.replicas() == 0:
		for _, r := range active {
			l.scale(r, l.replicas()*oneIf(r == l.current))
		}
	default:
		l.share(active, l.most()-l.wanted())
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// share starts with the largest set, which also takes what rounding leaves. Of equals,
// the newer grows first and the older shrinks first.
func (l *deploymentLoop) share(sets []*revision, change int) {
	if change > 0 {
		slices.Reverse(sets)
	}
	slices.SortStableFunc(sets, func(a, b *revision) int { return b.want - a.want })
	for _, r := range sets {
		part := int(math.Round(float64(r.want)*float64(l.most())/float64(max(r.most, 1)))) - r.want
		switch {
		case change > 0:
			part = min(part, change)
		case change < 0:
			part = max(part, change)
		default:
			part = 0
		}
		l.scale(r, r.want+part)
		change -= part
	}
	sets[0].want = max(sets[0].want+change, 0)
}

// recreate makes no new pod while any old one is there, even terminating.
func (l *deploymentLoop) recreate() {
	waits := false
	for _, r := range l.sets {
		if r != l.current && r.want > 0 {
			l.scale(r, 0)
		}
		waits = waits || r != l.current && r.live+r.lingering > 0
	}
	if waits {
		return
	}
	l.makeCurrent()
	if l.current.want != l.replicas() {
		l.scale(l.current, l.replicas())
	}
}

// roll grows the new set as far as the surge allows or, failing that, shrinks the old
// ones: by their unready pods while the new set's leave room for it, and then by as
// many as are available beyond the minimum.
func (l *deploymentLoop) roll() (changed bool) {
	l.makeCurrent()
	current := l.current
	if want := min(current.want+max(l.most()-l.wanted(), 0), l.replicas()); want != current.want {
		l.scale(current, want)
		return true
	}
	_, unavailable := fenceposts(l.d)
	least := l.replicas() - unavailable
	shrink := func(budget int, most func(*revision) int) {
		for _, r := range l.sets {
			if by := min(budget, most(r)); r != current && by > 0 {
				l.scale(r, r.want-by)
				budget, changed = budget-by, true
			}
		}
	}
	if spare := l.wanted() - least - (current.want - current.ready); spare > 0 {
		shrink(spare, func(r *revision) int { return r.want - r.ready })
		shrink(l.sum(func(r *revision) int { return r.ready })-least, func(r *revision) int { return r.want })
	}
	return changed
}

func (l *deploymentLoop) Withheld() []Pod {
	paused := l.d.Spec.Paused && !l.resumed
	if paused && len(l.sets) == 0 {
		why := words.Say("%s is paused, and makes no ReplicaSet until it is resumed", manifest.KeyOf(l.d))
		return withhold(l.replicas(), nil, Pod{Template: Of(l.d).Sample()}, &Obstacle{why, true})
	}
	if paused || !l.recreates() {
		return nil
	}
	var vacant []*Member
	var lingerer *cluster.Pod
	for _, r := range l.sets {
		if r != l.current {
			lingerer = cmp.Or(lingerer, r.lingerer())
		}
		vacant = append(vacant, r.vacant...)
	}
	if lingerer == nil {
		return nil
	}
	return withhold(l.replicas()-l.wanted(), vacant, Pod{Template: Of(l.d).Sample()}, Lingering(lingerer))
}

func (l *deploymentLoop) Finish() {
	number := 0
	for _, r := range l.sets {
		if r.object != nil && r != l.current {
			number = max(number, annotated(r.object, revisionAnnotation, 0))
		}
	}
	for _, r := range l.sets {
		if !r.scaled || r.object == nil {
			continue
		}
		set := r.object.DeepCopy()
		set.Spec.Replicas = new(int32(r.want))
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, desiredAnnotation, strconv.Itoa(r.desired))
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, mostAnnotation, strconv.Itoa(r.most))
		if r == l.current && annotated(set, revisionAnnotation, 0) <= number {
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, revisionAnnotation, strconv.Itoa(number+1))
			d := l.d.DeepCopy()
			metav1.SetMetaDataAnnotation(&d.ObjectMeta, revisionAnnotation, strconv.Itoa(number+1))
			l.stage.Put(d)
		}
		l.stage.Put(set)
	}
}
