package whatif

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/pace"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Capacity is how much more of a workload fits.
type Capacity struct {
	// Judgement is no if no more fit.
	verdict.Judgement
	// Replicas is the pods that fit, in Sets whole sets of the mix.
	Replicas, Sets int
	Shares         []Share
	// Preempting is how many more fit if they preempt, and OverPlaceholders how many of
	// those need only the room of placeholders.
	Preempting, OverPlaceholders int
	// Considered nodes, of which the first replica fits Feasible.
	Considered, Feasible int
	Zones                []Zone // the smallest first
	// Fragments is what is free, in the end, on the nodes where only room is lacking.
	Fragments map[corev1.ResourceName]int64
	Stranded  []StrandedDevices
	// Daemons is what the pods of DaemonSets request.
	Daemons map[corev1.ResourceName]int64
}

// Share is one workload of a mix.
type Share struct {
	Workload manifest.Key
	PerSet   int
	Replicas int
	// Surge is the extra pods that a Deployment's rollout would start with, and
	// SurgeFits how many of those fit now.
	Surge, SurgeFits int
}

// Zone is the headroom of one zone. Nodes without one form a zone with no name.
type Zone struct {
	Name string
	// Placed of the replicas are there. Room is how many the zone could take by
	// itself, were they not spread.
	Placed, Room int
}

// Capacity counts more replicas by placing them, until one does not fit without
// preempting. A mix is placed in sets, in the proportion of its replica counts.
// The one failure is the first pod that does not fit; there is none if counting
// stopped at workload.MaxPods.
func (w World) Capacity(ctx context.Context, subjects []workload.Subject) (*Capacity, Aftermath, error) {
	w.Options.NewRoom = true
	var left Aftermath
	c := &Capacity{Shares: sharesOf(subjects), Daemons: daemonRequests(w.Base)}
	zones := w.Base.Topology(corev1.LabelTopologyZone)
	placed, inSet := map[cluster.Domain]int{}, map[cluster.Domain]int{}
	var claimants preemptors
	fork, first, tally := w.Base.Fork(), true, verdict.Tally{Namer: w.Options.Namer}
	sets, err := w.fill(ctx, fork, subjects, c.Shares, nil, func(pod *workload.Pod, a *schedule.Attempt, setDone bool) {
		if first {
			c.Considered, c.Feasible, first = a.Considered, a.Feasible, false
		}
		schedule.Doubt(&tally, &a.Decision)
		claimants.see(a)
		if a.Outcome != schedule.Placed {
			left.Failures, c.Fragments = []Failure{{Decision: a.Decision, Object: pod.Object()}}, fragments(a)
			c.Stranded = strandedDevices(a)
			return
		}
		inSet[zones.Of(a.Chosen)]++
		if setDone {
			for zone, count := range inSet {
				placed[zone] += count
			}
			clear(inSet)
		}
	})
	if err != nil {
		return nil, Aftermath{}, err
	}
	if sets == 0 {
		tally.Fail(verdict.NoRoom, words.Pod(left.Failures[0].Pod))
	}
	c.Sets, c.Judgement, left.After = sets, tally.Judgement(), fork.Freeze()
	for i := range c.Shares {
		share := &c.Shares[i]
		share.Replicas = sets * share.PerSet
		c.Replicas += share.Replicas
		if err == nil {
			err = w.trySurge(ctx, subjects[i], share)
		}
	}
	if err != nil {
		return nil, Aftermath{}, err
	}
	if len(left.Failures) > 0 && left.Failures[0].Outcome == schedule.Unschedulable {
		if err := w.countPreempting(ctx, subjects, claimants, c); err != nil {
			return nil, Aftermath{}, err
		}
	}
	c.Zones, err = w.headroom(ctx, subjects, c.Shares, placed)
	return c, left, err
}

func sharesOf(subjects []workload.Subject) []Share {
	shares, divisor := make([]Share, len(subjects)), 0
	for i, subject := range subjects {
		shares[i] = Share{Workload: manifest.KeyOf(subject.Object), PerSet: 1}
		if replicas, scales := workload.Of(subject.Object).Replicas(); scales {
			shares[i].PerSet = max(int(replicas), 1)
		}
		for n := shares[i].PerSet; n != 0; {
			divisor, n = n, divisor%n
		}
	}
	for i := range shares {
		shares[i].PerSet /= divisor
	}
	return shares
}

// fill places sets until a pod does not fit, and returns the number of whole ones.
// visit, if not nil, sees each attempt.
func (w World) fill(ctx context.Context, fork *cluster.Fork, subjects []workload.Subject, shares []Share, among cluster.NodeSet,
	visit func(pod *workload.Pod, attempt *schedule.Attempt, setDone bool),
) (sets int, err error) {
	supplies := make([]func() workload.Pod, len(subjects))
	for i, subject := range subjects {
		if supplies[i], err = workload.Supply(fork, subject); err != nil {
			return 0, err
		}
	}
	options := w.Options
	if among != nil {
		options.Among = among
	}
	batch := schedule.NewBatch(fork, options)
	defer batch.Close()
	bytes, last := 0, make([]*corev1.Pod, len(shares))
	for total := 0; ; sets++ {
		for i, share := range shares {
			for j := range share.PerSet {
				total++
				if err := pace.Yield(ctx); err != nil || total > workload.MaxPods {
					return sets, err
				}
				pod := supplies[i]()
				bytes += pace.ReplicaBytes
				if pod.Template != last[i] {
					bytes, last[i] = bytes+pace.CopyBytes+pace.CopyGrowth*pod.Template.Size(), pod.Template
				}
				if err := w.Base.Afford(bytes); err != nil {
					return sets, err
				}
				attempt := batch.Decide(&pod)
				if visit != nil {
					visit(&pod, attempt, i == len(shares)-1 && j == share.PerSet-1)
				}
				if attempt.Outcome != schedule.Placed {
					return sets, nil
				}
				batch.Commit(attempt)
			}
		}
	}
}

func fragments(last *schedule.Attempt) amounts {
	if last.Plan == nil {
		return nil
	}
	var others []*rules.Condition
	for _, c := range last.Plan.Conditions() {
		if c.Rule != rules.NodeResourcesFit {
			others = append(others, c)
		}
	}
	free := amounts{}
	for n := range last.Plan.Considered().All() {
		if len(rules.Unmet(others, n)) > 0 {
			continue
		}
		for _, request := range last.Shape().Requests {
			r := last.View.Resource(request.Name)
			free.add(cluster.Amounts{request.With(max(r.Allocatable.Get(int(n))-r.Requested.Get(int(n)), 0))}, 1)
		}
	}
	return free
}

func daemonRequests(s *cluster.Snapshot) amounts {
	total := amounts{}
	for n := range s.AllNodes().All() {
		for _, pod := range s.Node(n).Pods {
			if workload.IsDaemon(pod.Shape) {
				total.add(pod.Requests, 1)
			}
		}
	}
	return total
}

// headroom fills each zone by itself.
func (w World) headroom(ctx context.Context, subjects []workload.Subject, shares []Share, placed map[cluster.Domain]int) ([]Zone, error) {
	topology, rest := w.Base.Topology(corev1.LabelTopologyZone), w.Base.AllNodes()
	if w.Options.Among != nil {
		rest.Intersect(w.Options.Among)
	}
	if !topology.Nodes.Meets(rest) {
		return nil, nil
	}
	nodes := map[string]cluster.NodeSet{}
	for name, d := range topology.Domains() {
		if set := w.Base.NewSet(); topology.Members(d).Meets(rest) {
			topology.Members(d).AddTo(set)
			set.Intersect(rest)
			rest.Subtract(set)
			nodes[name] = set
		}
	}
	if !rest.Empty() {
		nodes[""] = rest
	}
	names := slices.Sorted(maps.Keys(nodes))
	zones := make([]Zone, len(names))
	err := parallel.Each(len(names), func(i int) error {
		room, err := w.room(ctx, withoutSpread(subjects), slices.Clone(shares), nodes[names[i]])
		there := placed[topology.Named(names[i])] // which may be of a mix's smaller pods alone
		zones[i] = Zone{names[i], there, max(room, there)}
		return err
	})
	slices.SortStableFunc(zones, func(a, b Zone) int { return cmp.Compare(a.Room, b.Room) })
	return zones, err
}

// room counts the pods that some nodes take. A workload of which no more fit leaves the mix,
// since its other pods can be elsewhere. It uses up its lists.
func (w World) room(ctx context.Context, subjects []workload.Subject, shares []Share, among cluster.NodeSet) (pods int, err error) {
	for fork := w.Base.Fork(); len(shares) > 0 && pods < workload.MaxPods; {
		full := -1
		_, err := w.fill(ctx, fork, subjects, shares, among, func(pod *workload.Pod, a *schedule.Attempt, _ bool) {
			if a.Outcome == schedule.Placed {
				pods++
			} else {
				full = slices.IndexFunc(shares, func(s Share) bool { return s.Workload == pod.Source })
			}
		})
		if err != nil || full < 0 {
			return pods, err
		}
		subjects, shares = slices.Delete(subjects, full, full+1), slices.Delete(shares, full, full+1)
	}
	return pods, nil
}

// withoutSpread lifts spread by any key, since the empty nodes of other zones
// would hold back one by hostname too.
func withoutSpread(subjects []workload.Subject) []workload.Subject {
	subjects = slices.Clone(subjects)
	for i := range subjects {
		subjects[i].Object = subjects[i].Object.DeepCopyObject().(manifest.Object)
		workload.Of(subjects[i].Object).Edit(func(spec *corev1.PodSpec) {
			for j := range spec.TopologySpreadConstraints {
				spec.TopologySpreadConstraints[j].MaxSkew = 1 << 30
			}
		})
	}
	return subjects
}

// trySurge places the first pods of a rollout, which have a new template hash.
func (w World) trySurge(ctx context.Context, subject workload.Subject, share *Share) error {
	share.Surge, _ = workload.In(w.Base, subject.Object).Surge()
	if share.Surge == 0 {
		return nil
	}
	var err error
	share.SurgeFits, _, err = w.more(ctx, workload.Restarted(subject.Object), share.Surge)
	return err
}

// more places up to so many further replicas. It returns how many fit and, unless all
// do, the message about the next.
func (w World) more(ctx context.Context, object manifest.Object, wanted int) (fit int, why string, err error) {
	fork := w.Base.Fork()
	next, err := workload.Supply(fork, workload.Subject{Object: object})
	if err != nil {
		return 0, "", err
	}
	batch := schedule.NewBatch(fork, w.Options)
	defer batch.Close()
	for ; fit < min(wanted, workload.MaxPods) && pace.Yield(ctx) == nil; fit++ {
		pod := next()
		attempt := batch.DecidePeaceably(&pod)
		if attempt.Outcome != schedule.Placed {
			return fit, attempt.Message, nil
		}
		batch.Commit(attempt)
	}
	return fit, "", pace.Yield(ctx)
}

// Reach is how far a workload's autoscaler can take it.
type Reach struct {
	workload.Growth
	// Pods is how many it can have on nodes, up to the most. If that is fewer, Why is what stops the next.
	Pods int
	Why  string
}

// Reach returns nil for a workload that nothing scales.
func (w World) Reach(ctx context.Context, object manifest.Object) (*Reach, error) {
	growth := workload.GrowthOf(w.Base, object)
	if growth == nil {
		return nil, nil
	}
	w.Options.NewRoom = true
	fit, why, err := w.more(ctx, object, growth.Most-growth.Has)
	return &Reach{*growth, min(growth.Has+fit, growth.Most), why}, err
}

// Words says how far that is.
func (r *Reach) Words() words.Text {
	if r.Why == "" {
		return words.Say("%s can reach its maximum of %d pods", r.By, r.Most)
	}
	return words.Say("%s can reach %d pods, of its maximum of %d", r.By, r.Pods, r.Most)
}
