package whatif

import (
	"slices"
	"strconv"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// controllers are those that something has woken.
type controllers struct {
	byKey   map[manifest.Key]*controller
	all     []*controller
	dirty   []*controller // they sync next
	later   []*controller // they sync once the scheduler has had its turn
	records []*record     // of the rollouts
	// invented counts the pods that take nobody's place.
	invented int
	// freed has the namespaces where quota has come free, and unheard those whose
	// controllers have yet to be woken for it.
	freed   map[string]bool
	unheard []string
}

// controller is one workload's loop, and its stage.
type controller struct {
	sim         *simulation
	key, source manifest.Key
	loop        workload.Loop // nil until it has begun
	began       bool
	isDirty     bool
	asked       bool // a change applies or scales it
	concerned   bool // a change has cost it a pod, or asks it for one
	number      int  // for the next name
	warnings    []string
	record      *record // nil unless a change starts a rollout
}

func (sim *simulation) controller(key, source manifest.Key) *controller {
	if sim.byKey[key] == nil {
		if sim.byKey == nil {
			sim.byKey = map[manifest.Key]*controller{}
		}
		sim.byKey[key] = &controller{sim: sim, key: key, source: source}
		sim.all = append(sim.all, sim.byKey[key])
	}
	return sim.byKey[key]
}

// controllerOf returns the one that looks after a pod of some workload.
func (sim *simulation) controllerOf(stored *cluster.Pod, source manifest.Key) *controller {
	if source.Kind.IsCustom() && sim.wanted[source] != nil {
		return sim.controller(source, source)
	}
	return sim.controller(sim.Memo.ManagerOf(sim.s, stored.Shape), source)
}

// begin starts the loop, before any of its pods changes. What it does at once it had
// left undone, unless it is about to be asked for something else.
func (c *controller) begin() {
	if c.began {
		return
	}
	c.began = true
	sim := c.sim
	if object := sim.Memo.Object(sim.s, c.key); object != nil && workload.Is(object) {
		c.loop = workload.Start(c, object)
	}
	if c.loop == nil {
		c.loop = workload.StandIn(c, c.key)
	}
	if !c.asked {
		was := sim.inheriting
		sim.inheriting = true
		c.sync()
		sim.inheriting = was
	}
}

func (c *controller) wake() {
	if !c.isDirty {
		c.isDirty, c.sim.dirty = true, append(c.sim.dirty, c)
	}
}

func (c *controller) sync() {
	if !c.sim.stopped() && c.loop.Sync() {
		c.sim.later = append(c.sim.later, c)
	}
}

// sync gives each controller that has news its turn, and reports whether there was any.
func (sim *simulation) sync() bool {
	sim.wakeForQuota()
	dirty := sim.dirty
	sim.dirty = nil
	for _, c := range dirty {
		c.isDirty = false
		c.sync()
	}
	return len(dirty) > 0
}

func (sim *simulation) freeQuota(namespace string) {
	sim.roomier = true
	if sim.resumes && !sim.freed[namespace] {
		if sim.freed == nil {
			sim.freed = map[string]bool{}
		}
		sim.freed[namespace], sim.unheard = true, append(sim.unheard, namespace)
	}
}

// wakeForQuota wakes the controllers that a quota may have been holding back. One that
// no API server has seen has not been trying.
func (sim *simulation) wakeForQuota() {
	for len(sim.unheard) > 0 {
		namespace := sim.unheard[0]
		sim.unheard = sim.unheard[1:]
		if len(keysIn(sim.Base, "ResourceQuota", namespace)) == 0 {
			continue
		}
		for _, kind := range workload.Kinds() {
			for _, key := range keysIn(sim.s, kind, namespace) {
				object := sim.Memo.Object(sim.s, key)
				if source := sim.Memo.Above(sim.s, key, ""); object.GetUID() != "" && workload.Manager(source, key) == key && workload.Loops(kind) {
					sim.controller(key, source).catchUp(object)
				}
			}
		}
	}
}

// catchUp has a controller make the pods that it lacks.
func (c *controller) catchUp(object manifest.Object) {
	c.begin()
	if _, perNode := c.loop.(workload.NodeLoop); perNode && !c.asked {
		c.sim.inheriting = true
		_, err := c.loop.Update(object, false)
		c.sim.fail(err)
		c.sync()
		c.sim.inheriting = false
	}
}

func keysIn(s *cluster.Snapshot, kind manifest.Kind, namespace string) (keys []manifest.Key) {
	for record := range s.Records(kind, namespace+"/") {
		if record.Key.Namespace != namespace {
			break
		}
		keys = append(keys, record.Key)
	}
	return keys
}

func (c *controller) changed(p *pod, from workload.State) {
	c.loop.Changed(&p.Member, from)
	if c.rolls() {
		c.record.moved(p, from)
	}
	c.wake()
}

func (c *controller) rolls() bool { return c.record != nil }

// These are workload.Stage.

func (c *controller) View() *cluster.Snapshot    { return c.sim.s }
func (c *controller) Memo() *workload.Memo       { return c.sim.Memo }
func (c *controller) Asked() bool                { return c.asked }
func (c *controller) Resumes() bool              { return c.sim.resumes }
func (c *controller) Put(object manifest.Object) { c.sim.fork.PutObject(object) }
func (c *controller) Delete(m *workload.Member)  { c.sim.remove(c.sim.pods[m.Path], workload.Retired) }

func (c *controller) Member(stored *cluster.Pod) *workload.Member { return &c.sim.podOf(stored).Member }

func (c *controller) Displaced(stored *cluster.Pod) *workload.Member {
	p := c.sim.podOf(stored)
	c.sim.tell(p, displaced)
	return &p.Member
}

func (c *controller) Warn(text words.Text) {
	const most = 10
	if warning := text.For(c.sim.Options.Namer); len(c.warnings) < most && !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}

func (c *controller) Create(spec workload.Pod, inPlaceOf *workload.Member) *workload.Member {
	sim := c.sim
	var before *pod
	if inPlaceOf != nil {
		before, spec.Name = sim.pods[inPlaceOf.Path], inPlaceOf.Name()
		if before.State == workload.Terminating {
			sim.stepAside(before)
		}
	} else if spec.Name == "" {
		spec.Name = c.newName()
	}
	spec.Source = c.source
	p := sim.ask(&spec, c)
	switch {
	case before != nil:
		p.story, before.story.last = before.story, p
	case !sim.inheriting && (c.asked || workload.TraitsOf(c.key.Kind).PerNode), c.isForOpenedNode(&spec):
		sim.tell(p, created)
	default:
		sim.tell(p, inherited)
	}
	if before == nil {
		sim.invented++
	}
	if sim.invented > 2*workload.MaxPods { // a rollout may scale the old pods first
		sim.fail(workload.ErrTooMany)
	}
	if c.rolls() {
		c.record.count(p, workload.Asked, 1)
	}
	if sim.resumes || p.story.role != inherited {
		sim.enqueue(p)
	}
	return &p.Member
}

// isForOpenedNode reports whether a daemon's pod is for a node that had none, and that the changes add or edit.
func (c *controller) isForOpenedNode(spec *workload.Pod) bool {
	if len(c.sim.relabelled) == 0 || !workload.TraitsOf(c.key.Kind).PerNode {
		return false
	}
	return slices.ContainsFunc(rules.PinnedNodes(spec.Template), func(node string) bool {
		n, existed := c.sim.Base.NodeNamed(node)
		own := func(pod *cluster.Pod) bool { return pod.Owner() == c.key }
		return slices.Contains(c.sim.relabelled, node) && (!existed || !slices.ContainsFunc(c.sim.Base.Node(n).Pods, own))
	})
}

// ask starts a new pod. One of its name that has ended makes way.
func (sim *simulation) ask(spec *workload.Pod, of *controller) *pod {
	p := &pod{Member: workload.Member{Path: spec.Path(), Made: spec}, of: of, source: spec.Source, spec: spec}
	if ended := sim.s.Pod(p.Path); ended != nil {
		sim.erase(ended)
	}
	sim.pods[p.Path] = p
	return p
}

func (c *controller) newName() string {
	for {
		name := c.key.Name + "-" + strconv.Itoa(c.number)
		c.number++
		if !c.sim.taken(c.key.Namespace + "/" + name) {
			return name
		}
	}
}
