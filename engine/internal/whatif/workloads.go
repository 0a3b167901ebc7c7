package whatif

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// workloadChanges are what the changes ask of controllers.
type workloadChanges struct {
	// wanted has the workloads that are applied or scaled, each as it was left last,
	// and wantedOrder their keys, with repeats.
	wanted      map[manifest.Key]manifest.Object
	wantedOrder []manifest.Key
	doomed      []string // pods to delete, unless their controllers give them up first
	wrote       bool     // objects other than nodes have changed
}

// changeObjects makes the changes that are not to nodes, but for those that controllers act on.
func (sim *simulation) changeObjects(changes []Change) error {
	for _, c := range changes {
		var err error
		switch {
		case c.Action == Write:
			err = sim.writeObjects(slices.DeleteFunc(slices.Clone(c.Records), isNode))
		case c.Action == Apply:
			err = sim.apply(c.Objects)
		case c.Action != Scale && c.Action != Delete, c.Action == Delete && c.Key.Kind == manifest.Node:
		case sim.latest(c.Key) == nil && sim.Base.Record(c.Key).Data == nil:
			err = cluster.NotFound(c.Key)
		case c.Action == Scale:
			err = sim.scale(c.Key, c.Count)
		case c.Key.Kind == manifest.Pod:
			delete(sim.wanted, c.Key)
			sim.doomed = append(sim.doomed, c.Key.Path())
		default:
			sim.delete(c.Key)
		}
		if err = cmp.Or(err, pace.Yield(sim.ctx)); err != nil {
			return err
		}
	}
	return sim.checkWanted()
}

func (sim *simulation) writeObjects(records []manifest.Record) error {
	for _, record := range records {
		sim.wrote = true
		sim.freeQuota(record.Key.Namespace)
	}
	return sim.Write(sim.fork, records)
}

func (sim *simulation) want(object manifest.Object) {
	if sim.wanted == nil {
		sim.wanted = map[manifest.Key]manifest.Object{}
	}
	key := manifest.KeyOf(object)
	sim.wanted[key], sim.wantedOrder = object, append(sim.wantedOrder, key)
}

// checkWanted drops repeats and what would be undone, and refuses too many pods.
func (sim *simulation) checkWanted() error {
	seen, replicas := map[manifest.Key]bool{}, 0
	order := sim.wantedOrder
	sim.wantedOrder = nil
	for _, key := range order {
		object := sim.wanted[key]
		if object == nil || seen[key] {
			continue
		}
		seen[key] = true
		if manager := workload.Manager(sim.Memo.Above(sim.s, key, ""), key); manager != key {
			sim.note(words.Say("%s belongs to %s, which would undo any change to it", key, manager))
			continue
		}
		replicas += workload.Size(object)
		err := workload.CheckSize(object)
		if replicas > workload.MaxPods {
			err = workload.ErrTooMany
		}
		if err != nil {
			return words.Errorf("%s: %w", key, err)
		}
		sim.wantedOrder = append(sim.wantedOrder, key)
	}
	return nil
}

// latest returns a copy of an object as the changes so far have left it, or nil.
func (sim *simulation) latest(key manifest.Key) manifest.Object {
	if object, ok := sim.wanted[key]; ok {
		return object.DeepCopyObject().(manifest.Object)
	}
	return sim.s.Object(key)
}

func (sim *simulation) scale(key manifest.Key, count int32) error {
	object := sim.latest(key)
	if object != nil {
		object = object.DeepCopyObject().(manifest.Object)
	}
	c := workload.Of(object)
	if c == nil || count < 0 || !scales(c) {
		return words.Errorf("%s cannot be scaled to %d replicas", key, count)
	}
	c.Scale(count)
	if a := workload.AutoscalerOf(sim.s, key); a != nil && (count < a.Least || count > a.Most) {
		sim.note(words.Say("%s would bring %s back to between %d and %d replicas", a.Key, key, a.Least, a.Most))
	}
	sim.want(object)
	return nil
}

func scales(c workload.Controller) bool {
	_, scales := c.Replicas()
	return scales
}

// apply leaves nodes to changeNodes. What a controller among the objects already
// owns is only stored, or its replicas would be counted twice.
func (sim *simulation) apply(objects []manifest.Object) error {
	given := map[manifest.Key]bool{}
	for _, object := range objects {
		given[manifest.KeyOf(object)] = true
	}
	var (
		workloads []manifest.Object
		others    []manifest.Record
	)
	for _, object := range objects {
		key := manifest.KeyOf(object)
		owned := given[cluster.ControllerOf(object).In(key.Namespace)]
		switch {
		case key.Kind == manifest.Node:
		case workload.Is(object) && !owned:
			workloads = append(workloads, object)
		case workload.Brings(sim.s, object):
			others = append(others, manifest.Encode(object))
		default:
			sim.note(words.Say("%s exists, and is left as it is", key))
		}
	}
	if err := sim.writeObjects(others); err != nil {
		return err
	}
	for _, object := range workloads {
		sim.want(workload.Applied(sim.s, object))
	}
	for _, object := range objects {
		sim.wantAffectedBy(object)
	}
	return nil
}

// wantAffectedBy adds the workloads whose replicas or template an applied object changes.
func (sim *simulation) wantAffectedBy(object manifest.Object) {
	if a := workload.AsAutoscaler(object); a != nil {
		if target := sim.latest(a.Target); target != nil {
			if scaled := workload.Autoscaled(sim.s, target); scaled != target {
				sim.want(scaled)
			}
		}
	}
	for _, dependant := range workload.Dependants(sim.s, manifest.KeyOf(object)) {
		sim.want(sim.latest(manifest.KeyOf(dependant)))
	}
}

// delete removes an object, which is not a pod, with all that it owns.
func (sim *simulation) delete(key manifest.Key) {
	defer sim.closeBatch()
	delete(sim.wanted, key)
	sim.wrote = true
	sim.freeQuota(key.Namespace)
	var doomed []manifest.Key
	switch o := sim.s.Object(key).(type) {
	case nil:
	case *corev1.Namespace:
		for _, kind := range manifest.Kinds() {
			doomed = append(doomed, keysIn(sim.s, kind, o.Name)...)
		}
	default:
		owners := workload.Owners(sim.s, key)
		for _, pod := range collect(sim.s.Ending("")) {
			if pod.Finished && slices.Contains(owners, pod.Owner()) {
				doomed = append(doomed, pod.Key())
			}
		}
		doomed = append(doomed, words.Each(workload.Members(sim.s, o), (*cluster.Pod).Key)...)
		for _, owner := range owners[1:] {
			if key.Kind.IsCustom() && owner.Kind != manifest.Pod {
				doomed = append(doomed, owner)
			}
		}
		for _, part := range keysIn(sim.s, workload.TraitsOf(key.Kind).Through, key.Namespace) {
			if strings.HasPrefix(part.Name, key.Name+"-") && sim.Memo.Above(sim.s, part, "") == key {
				doomed = append(doomed, part)
			}
		}
		if manager := workload.Manager(sim.Memo.Above(sim.s, key, ""), key); manager != key {
			sim.want(sim.latest(manager)) // it makes another
		}
	}
	for _, key := range append(doomed, key) {
		if key.Kind != manifest.Pod {
			sim.fork.Delete(key)
			continue
		}
		pod := sim.s.Pod(key.Path())
		sim.Deleted = append(sim.Deleted, pod.Path)
		if !pod.Finished && workload.Lingers(sim.s, pod.Node) {
			sim.batch().Put(pod.AsTerminating(sim.s))
		} else {
			sim.erase(pod)
		}
	}
}

// takeAway starts the controllers that are asked for something, shrinks them, and
// deletes pods. A rollout that is the whole question shrinks in its own steps.
func (sim *simulation) takeAway() {
	for _, key := range sim.wantedOrder {
		if workload.Loops(key.Kind) {
			sim.controller(key, sim.Memo.Above(sim.s, key, "")).asked = true
		}
	}
	for _, key := range sim.wantedOrder {
		c, object := sim.byKey[key], sim.wanted[key]
		if c == nil {
			continue
		}
		stored := sim.s.Object(key)
		if stored == nil {
			sim.fork.PutObject(object)
		}
		c.begin()
		if want, scales := workload.Of(object).Replicas(); stored != nil && scales && !sim.restarts && exceeds(stored, want) {
			stored = stored.DeepCopyObject().(manifest.Object)
			workload.Of(stored).Scale(want)
			_, err := c.loop.Update(stored, false)
			sim.fail(err)
			c.wake()
		}
	}
	for sim.sync() {
	}
	for _, path := range sim.doomed {
		sim.deletePod(path)
	}
}

func exceeds(object manifest.Object, replicas int32) bool {
	own, _ := workload.Of(object).Replicas()
	return own > replicas
}

// deletePod lets the pod's controller, if it has one, replace it.
func (sim *simulation) deletePod(path string) {
	stored := sim.s.Pod(path)
	switch {
	case stored == nil:
	case workload.StateOf(sim.s, stored) == workload.Terminating:
		sim.note(workload.Lingering(stored).Why)
	case workload.StateOf(sim.s, stored) == workload.Gone:
		sim.Deleted = append(sim.Deleted, path)
		sim.sweep(stored)
	case mirrors(stored) || tied(stored) && sim.s.Record(stored.Owner()).Data == nil:
		sim.note(words.Say("%s belongs to its node, where it is made again", words.Pod(path)))
	case stored.Controller.Kind == "":
		sim.remove(sim.podOf(stored), workload.Retired)
	default:
		sim.remove(sim.podOf(stored), workload.Deleted)
	}
}

// add gives the controllers their new objects.
func (sim *simulation) add() {
	var once []workload.Subject
	// A custom workload may take its template from one of the others.
	slices.SortStableFunc(sim.wantedOrder, func(a, b manifest.Key) int { return oneIf(a.Kind.IsCustom()) - oneIf(b.Kind.IsCustom()) })
	for _, key := range sim.wantedOrder {
		object := sim.wanted[key]
		stored := sim.s.Pod(key.Path())
		switch {
		case sim.stopped():
			return
		case workload.Loops(key.Kind):
			sim.byKey[key].update(object)
		case key.Kind == manifest.Pod && stored != nil && stored.Node != "" && !stored.Finished:
			sim.note(words.Say("%s is on %s already, and is left as it is: delete it too to make it again", key, words.Node(stored.Node)))
		default:
			if key.Kind == manifest.Pod && stored != nil && !stored.Finished {
				p := sim.podOf(stored)
				sim.erase(stored)
				sim.move(p, workload.Gone)
				p.Cause = workload.Retired
			}
			once = append(once, workload.Subject{Object: object})
		}
	}
	if once == nil {
		return
	}
	sim.closeBatch()
	pods, _, err := workload.Expand(sim.fork, once, nil)
	sim.fail(err)
	sim.create(pods)
}

// create asks for pods that no controller looks after.
func (sim *simulation) create(pods []workload.Pod) {
	for i := range pods {
		p := sim.ask(&pods[i], nil)
		sim.tell(p, created)
		sim.enqueue(p)
	}
}

func (c *controller) update(object manifest.Object) {
	sim := c.sim
	if workload.Restarts(object, sim.s.Object(c.key)) {
		object = workload.Restarted(object)
	}
	rolls, err := c.loop.Update(object, sim.restarts || workload.Changed(sim.s, object))
	sim.fail(err)
	loop, rolling := c.loop.(workload.RollingLoop)
	if err != nil {
		return
	}
	rolling = rolling && workload.TraitsOf(c.key.Kind).Rolls
	if rolling && sim.restarts && !rolls {
		c.restart(loop, object)
	}
	if rolling && (rolls || sim.restarts) {
		c.record = newRecord(c, loop)
		sim.records = append(sim.records, c.record)
	}
	for _, m := range c.loop.Members() {
		if p := sim.pods[m.Path]; waits(p) && p.story != nil {
			if p.Made != nil && p.decision == nil && p.story.role == inherited && !sim.resumes {
				sim.enqueue(p)
			}
			sim.tell(p, created)
		}
	}
	c.wake()
}

// restart changes the template of a workload whose pods all have it.
func (c *controller) restart(loop workload.RollingLoop, object manifest.Object) {
	members := slices.DeleteFunc(loop.Members(), func(m *workload.Member) bool { return !m.State.Live() || m.Pod == nil })
	if len(members) == 0 || slices.ContainsFunc(members, func(m *workload.Member) bool { return !loop.IsNew(m) }) {
		return
	}
	if c.sim.Base.Record(c.key).Data != nil {
		c.Warn(words.Say("its template has not changed, so this is what `kubectl rollout restart` would do"))
	} else {
		c.Warn(words.Say("the inventory has its pods but not the %s, so all are taken to be old", words.Kind(c.key.Kind)))
	}
	_, err := loop.Update(workload.Restarted(object), true)
	c.sim.fail(err)
}
