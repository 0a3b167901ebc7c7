package engine

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/internal/holds"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/manifest"
)

// books is an inventory with the store that a server would keep beside it.
type books struct {
	*Snapshot
	t      *testing.T
	stored map[manifest.Key]manifest.Record
}

func booksOf(t *testing.T, s *Snapshot) *books {
	b := &books{s, t, map[manifest.Key]manifest.Record{}}
	b.commit(s, slices.Collect(s.List("", "", manifest.Key{})))
	return b
}

// commit goes on from what was stored, as after a restart.
func (b *books) commit(next *Snapshot, changed []manifest.Record) {
	b.t.Helper()
	for _, record := range changed {
		if b.stored[record.Key] = record; record.Data == nil {
			delete(b.stored, record.Key)
		}
	}
	restored, err := new(Snapshot).Restore(slices.SortedFunc(maps.Values(b.stored), func(a, b manifest.Record) int {
		return strings.Compare(a.Key.String(), b.Key.String())
	}))
	if err != nil {
		b.t.Fatal(err)
	}
	all := func(s *Snapshot) []manifest.Record { return slices.Collect(s.List("", "", manifest.Key{})) }
	expect(b.t, "the stored objects", all(restored), all(next))
	b.Snapshot = restored
}

func (b *books) try(id string, q Question) (*Placements, error) {
	b.t.Helper()
	next, changed, answer, err := b.Reserve(b.t.Context(), q, Terms{ID: id, Answer: func(*Placements) ([]byte, error) { return nil, nil }})
	if err == nil {
		b.commit(next, changed)
	}
	return answer, err
}

func (b *books) reserve(id string, texts ...string) []Decision {
	b.t.Helper()
	answer, err := b.try(id, questionOf(b.t, texts...))
	if err != nil {
		b.t.Fatal(err)
	}
	return answer.Decisions
}

func TestAnEarlierAnswerIsKeptWhereItStillFits(t *testing.T) {
	node := func(name string, cpus int) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s}, status: {allocatable: {cpu: %d, pods: 9}}}`, name, cpus)
	}
	b := booksOf(t, new(Snapshot))
	q := questionOf(t, `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}`)
	q.Replicas = new(int32(3))
	terms := Terms{ID: "r", Answer: func(*Placements) ([]byte, error) { return nil, nil }}
	nodes := func() (names []string) {
		_, _, answer, err := b.Reserve(t.Context(), q, terms)
		if err != nil {
			t.Fatal(err)
		}
		for _, d := range answer.Decisions {
			names = append(names, d.Node)
		}
		terms.Earlier = answer
		return names
	}
	b.apply(node("a", 3))
	expect(t, "at first", nodes(), []string{"a", "a", "a"})
	b.apply(node("a", 2), node("roomy", 100))
	expect(t, "once the node has shrunk, and there is a better one", nodes(), []string{"a", "a", "roomy"})
}

// apply puts objects, and deletes those given as "-Kind/path".
func (b *books) apply(texts ...string) {
	b.t.Helper()
	var records []manifest.Record
	for _, text := range texts {
		if key, deleting := strings.CutPrefix(text, "-"); deleting {
			records = append(records, manifest.Record{Key: manifest.ParseKey(key)})
		} else {
			records = append(records, putting(b.t, text).Records...)
		}
	}
	next, applied, err := b.Apply(records)
	if err != nil {
		b.t.Fatal(err)
	}
	b.commit(next, applied.Changed)
}

// places checks a reservation's holds, each as "node state claimant", by node.
func (b *books) places(id string, want ...string) {
	b.t.Helper()
	r, err := b.Reservation(id)
	if err != nil {
		b.t.Fatal(err)
	}
	var got []string
	for _, p := range r.Places {
		state := map[PlaceState]string{Held: "held", Claimed: "claimed", Used: "used", Lost: "lost"}[p.State]
		got = append(got, strings.TrimSpace(p.Node+" "+state+" "+strings.TrimPrefix(p.Claimant, "default/")))
	}
	slices.Sort(got)
	expect(b.t, "the holds of "+id, got, want)
}

func (b *books) decide(text string) Decision {
	b.t.Helper()
	return placementsOf(b.t, b.Snapshot, questionOf(b.t, text)).Decisions[0]
}

// freeCPUs counts the pods of one CPU that would still fit.
func (b *books) freeCPUs() int {
	b.t.Helper()
	return headroomOf(b.t, b.Snapshot, questionOf(b.t, podYAML("probe", asking("cpu: 1")))).Replicas
}

func only(node string) string { return "nodeSelector: {kubernetes.io/hostname: " + node + "}, " }

// drawing returns a pod labelled app=web with the annotation. node may be empty.
func drawing(reservation, name, node, spec string) string {
	return podYAML(name+", labels: {app: web}, annotations: {berth/reservation: "+reservation+"}", "nodeName: '"+node+"', "+spec)
}

func webOf(replicas int, spec string) string {
	return controllerYAML("Deployment", fmt.Sprintf("replicas: %d,", replicas), spec)
}

func quotaOf(hard string) string {
	return "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {" + hard + "}}}"
}

func TestAPodAndItsHoldCountOnce(t *testing.T) {
	// The nodes have 24 CPUs. Each limit in turn is the one that binds.
	for limit, b := range map[int]*books{24: booksOf(t, lab(t)), 10: booksOf(t, lab(t, quotaOf("requests.cpu: 10")))} {
		spec := only("n1") + asking("cpu: 6")
		b.reserve("r", podYAML("p", spec))
		for _, step := range []struct{ what, change, want string }{
			{"pending", podYAML("p", spec), "n1 claimed p"},
			{"nominated", withStatus(podYAML("p", spec), "qosClass: Burstable, nominatedNodeName: n2"), "n1 claimed p"},
			{"deleted", "-Pod/default/p", "n1 held"},
			{"pending by annotation", drawing("r", "q", "", spec), "n1 claimed q"},
			{"bound elsewhere", drawing("r", "q", "n3", asking("cpu: 6")), "n1 used"},
		} {
			b.apply(step.change)
			b.places("r", step.want)
			expect(t, step.what, b.freeCPUs(), limit-6)
		}
	}
}

func TestOnlyTheRightPodClaims(t *testing.T) {
	for name, c := range map[string]struct {
		pod    string
		claims bool
	}{
		"by name":           {podYAML("p", asking("cpu: 2")), true},
		"with a sidecar":    {drawing("r", "x", "", asking("cpu: 2500m")), true},
		"smaller":           {drawing("r", "x", "", asking("cpu: 1")), true},
		"a stranger":        {podYAML("x", asking("cpu: 2")), false},
		"another id":        {drawing("other", "x", "", asking("cpu: 2")), false},
		"another namespace": {drawing("r", "p, namespace: theirs", "", asking("cpu: 2")), false},
		"much larger":       {drawing("r", "p", "", asking("cpu: 4")), false},
		"with a device":     {podYAML("p", "containers: [{name: a, image: a, resources: {limits: {example.com/gpu: 1}}}]"), false},
	} {
		b := booksOf(t, lab(t))
		b.reserve("r", podYAML("p", asking("cpu: 2")))
		expect(t, name+", when asked", b.decide(c.pod).Hold != nil, c.claims)
		b.apply(c.pod)
		r, _ := b.Reservation("r")
		expect(t, name+", when stored", r.Places[0].State == Claimed, c.claims)
	}
}

func TestReplicasShareOutTheirHolds(t *testing.T) {
	b, spec := booksOf(t, lab(t)), apartBy("kubernetes.io/hostname")+asking("cpu: 5")
	b.reserve("r", webOf(3, spec))
	d := b.decide(drawing("none", "x", "", apartBy("kubernetes.io/hostname")+anyContainer))
	expectIn(t, d.Message, "3 node(s) didn't match pod anti-affinity rules")

	b.apply(drawing("r", "a", "", spec), drawing("r", "b", "", spec), drawing("r", "c", "", spec), drawing("r", "extra", "", spec))
	held := map[string]string{}
	for _, name := range []string{"a", "b", "c"} {
		d := placementsOf(t, b.Snapshot, questionAbout("Pod/default/"+name)).Decisions[0]
		expect(t, name+" goes to its hold", d.Hold, &Hold{Reservation: "r", Node: d.Node})
		held[name] = d.Node
	}
	expect(t, "their nodes", slices.Sorted(maps.Values(held)), []string{"n1", "n2", "n3"})
	expect(t, "the fourth", placementsOf(t, b.Snapshot, questionAbout("Pod/default/extra")).Decisions[0].Outcome, Unschedulable)

	// a takes b's node, so b gets a's. c is deleted, so the fourth gets its turn.
	b.apply(drawing("r", "a", held["b"], spec), "-Pod/default/c")
	want := []string{held["a"] + " claimed b", held["b"] + " used", held["c"] + " claimed extra"}
	slices.Sort(want)
	b.places("r", want...)

	// A pod that has had its hold takes no other.
	b.apply("-Pod/default/extra")
	b.apply(withStatus(drawing("r", "a", held["b"], spec), "phase: Running"))
	r, _ := b.Reservation("r")
	expect(t, "one is free", slices.ContainsFunc(r.Places, func(p Place) bool { return p.State == Held }), true)
}

func TestAPodTakesTheHoldOfItsOwnWorkload(t *testing.T) {
	b := booksOf(t, lab(t))
	b.reserve("r", podYAML("db, labels: {app: db}", only("n1")+asking("cpu: 1")), webOf(1, only("n2")+asking("cpu: 4")))
	b.apply(drawing("r", "web-abc", "", asking("cpu: 1")))
	b.places("r", "n1 held", "n2 claimed web-abc")
}

func TestHoldsAreNotReplicas(t *testing.T) {
	for _, kind := range []string{"Deployment", "ReplicaSet", "StatefulSet"} {
		b, web := booksOf(t, lab(t, quotaOf("pods: 3"))), controllerYAML(kind, "replicas: 3,", asking("cpu: 8"))
		made := b.reserve("r", web)
		expect(t, kind+" goes to its holds", landings(placementsOf(t, b.Snapshot, questionOf(t, web)).Decisions), landings(made))
		expect(t, kind+" has no room beyond them", headroomOf(t, b.Snapshot, questionOf(t, web)).Replicas, 0)
		expect(t, kind+" gets no second hold", b.reserve("again", web)[0].Outcome, Rejected)
	}
}

func TestReservingAPendingPodAgainMovesItsHold(t *testing.T) {
	b := booksOf(t, lab(t, podYAML("p", only("n1")+asking("cpu: 8"))))
	for _, id := range []string{"first", "second"} {
		if _, err := b.try(id, questionAbout("Pod/default/p")); err != nil {
			t.Fatal(err)
		}
		b.places(id, "n1 claimed p")
	}
	b.places("first", "n1 used")
}

func TestHoldsAreNeitherVictimsNorEvictors(t *testing.T) {
	high := "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}"
	b := booksOf(t, lab(t, high, podYAML("low", "nodeName: n2, "+asking("cpu: 8"))))
	b.reserve("r", podYAML("p", only("n1")+asking("cpu: 8")))
	urgent := func(node string) string {
		return podYAML("urgent", "priorityClassName: high, "+only(node)+asking("cpu: 1"))
	}
	expect(t, "against a hold", b.decide(urgent("n1")).Outcome, Unschedulable)
	expect(t, "against a pod", b.decide(urgent("n2")).Outcome, Preempts)
	expect(t, "reserving against a pod", b.reserve("s", urgent("n2"))[0].Outcome, Unschedulable)

	q := questionOf(t, urgent("n1"))
	q.Detail.Node = "n1"
	e := explanationOf(t, b.Snapshot, q)
	expectIn(t, e.Summary, "0 free of 8, counting a hold for default/p (reservation r)")
	for _, fix := range e.Fixes {
		expect(t, "evicts: "+steps(fix), strings.Contains(steps(fix), "evict"), false)
	}
	expectIn(t, explanationOf(t, b.Snapshot, questionOf(t, podYAML("p", asking("cpu: 8")))).Summary, "goes to n1, where reservation r has a hold")
}

func TestWhatIfsLeaveHoldsWhereTheyAre(t *testing.T) {
	b := booksOf(t, lab(t, budgetOfWeb("minAvailable: 1")))
	b.reserve("r", webOf(1, only("n1")+anyContainer))
	for action, note := range map[Action]string{Drain: "stays there", Fail: "stays there", Remove: "is lost"} {
		got := consequencesOf(t, b.Snapshot, onNodes(action, "n1"))
		expect(t, "disturbed", len(got.Displaced)+len(got.Lost)+len(got.Stuck)+len(got.Evictions)+len(got.Budgets), 0)
		expectIn(t, strings.Join(got.Notes, "\n"), "what reservation r holds on n1 "+note)
	}
	expect(t, "consolidation", removalOf(t, b.Snapshot, Selection{}).Remove, []string{"n2", "n3"})
}

func TestAHoldIsLostWithItsNodeForGood(t *testing.T) {
	b := booksOf(t, lab(t, quotaOf("pods: 1")))
	b.reserve("r", podYAML("p", only("n1")+anyContainer))
	b.apply("-Node/n1")
	b.apply(nodeYAML("n1", "", ""))
	b.places("r", "n1 lost")
	expect(t, "its quota is free", b.decide(podYAML("x", anyContainer)).Outcome, Placed)
}

func TestAHoldKeepsItsVolumes(t *testing.T) {
	set := func(name, class string) string {
		return appYAML(name, controllerYAML("StatefulSet", "replicas: 1, volumeClaimTemplates: [{metadata: {name: data}, "+claimSpec(class)+"}],", anyContainer))
	}
	scratch := func(name, class string) string {
		return podYAML(name, "volumes: [{name: data, ephemeral: {volumeClaimTemplate: {"+claimSpec(class)+"}}}], "+anyContainer)
	}
	b := booksOf(t, withLocalVolumes(t))
	first, second := b.reserve("a", set("a", "local"))[0], b.reserve("b", scratch("b", "local"))[0]
	expect(t, "nodes", slices.Sorted(slices.Values([]string{first.Node, second.Node})), []string{"n1", "n3"})
	expectIn(t, b.decide(set("c", "local")).Message, "didn't find available persistent volumes")
	expect(t, "the claimants", []string{b.decide(set("a", "local")).Node, b.decide(scratch("b", "local")).Node}, []string{first.Node, second.Node})
	b.commit(b.Release("a"))
	expect(t, "once released", b.decide(set("c", "local")).Node, first.Node)

	class := classYAML("fast", "disk.example.com", "WaitForFirstConsumer")
	b = booksOf(t, lab(t, class, quotaOf("requests.storage: 1Gi")))
	b.reserve("a", set("a", "fast"))
	expectIn(t, b.decide(set("c", "fast")).Message, "exceeded quota")
	expect(t, "the claimant, within the quota", b.decide(set("a", "fast")).Outcome, Placed)

	b = booksOf(t, inventoryOf(t, class, nodeYAML("n1", "", ""),
		"{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n1}, spec: {drivers: [{name: disk.example.com, nodeID: n1, allocatable: {count: 1}}]}}"))
	b.reserve("a", scratch("a", "fast"))
	expectIn(t, b.decide(set("c", "fast")).Message, "exceed max volume count")

	b = booksOf(t, lab(t, class, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: shared}, "+claimSpec("fast")+"}"))
	mounting := "volumes: [{name: v, persistentVolumeClaim: {claimName: shared}}], " + asking("cpu: 1")
	b.reserve("a", podYAML("a", only("n2")+mounting))
	expect(t, "a pod that shares its claim", b.decide(podYAML("c", mounting)).Node, "n2")
}

func TestReservationsRestOnNothingImagined(t *testing.T) {
	b := booksOf(t, lab(t, quotaOf("pods: 5"), podYAML("running", "nodeName: n1, "+anyContainer)))
	pod := podYAML("p", anyContainer)
	for want, texts := range map[string][]string{
		"Node/n4 is not as the inventory has it": {pod, nodeYAML("n4", "", "")},
		"ResourceQuota/default/q is not as":      {pod, quotaOf("pods: 50")},
		"Pod/default/running is on n1":           {podYAML("running", anyContainer)},
		"more than 1,000 pods":                   {webOf(limit.Holds+1, anyContainer)},
		"named like a hold":                      {podYAML("'hold:r:p'", anyContainer)},
	} {
		_, err := b.try("r", questionOf(t, texts...))
		expectIn(t, fmt.Sprint(err), want)
	}
	_, err := b.try("a:b", questionOf(t, pod))
	expectIn(t, fmt.Sprint(err), "not a reservation's id")

	b.reserve("r", pod, quotaOf("pods: 5"))
	forged := putting(t, pod).Records[0]
	forged.Origin = manifest.Held
	for _, record := range []manifest.Record{forged, {Key: manifest.ParseKey("Pod/default/hold:r:p")}, {Key: manifest.ParseKey("Reservation/r")}} {
		_, _, err := b.Apply([]manifest.Record{record})
		expect(t, record.Key.String()+" is refused", errors.Is(err, ErrHeld), true)
	}
}

func TestAReservationCannotBringItsOwnLimits(t *testing.T) {
	claim := func(name, size, phase string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, status: {phase: %s},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}`, name, phase, size)
	}
	limits := func(cpus string) string {
		return "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: " + cpus + "}}]}}"
	}
	b, pod := booksOf(t, lab(t, quotaOf("requests.storage: 3Gi"), limits("1"), claim("old", "2Gi", "Bound"))), podYAML("p", anyContainer)
	for want, texts := range map[string][]string{
		"LimitRange/default/l is not as":              {pod, limits("2")},
		"PersistentVolumeClaim/default/old is not as": {pod, claim("old", "1Gi", "Bound")},
		`"large" is forbidden: exceeded quota`:        {pod, claim("large", "2Gi", "Pending")},
		`"second" is forbidden: exceeded quota`:       {pod, claim("first", "1Gi", "Pending"), claim("second", "1Gi", "Pending")},
	} {
		_, err := b.try("r", questionOf(t, texts...))
		expectIn(t, fmt.Sprint(err), want)
	}
	expect(t, "within them", b.reserve("r", pod, limits("1"), claim("old", "2Gi", "Bound"), claim("new", "1Gi", "Pending"))[0].Outcome, Placed)
}

func TestThePodsThatAWorkloadStandsForStillCountWhenReserving(t *testing.T) {
	b := booksOf(t, lab(t, quotaOf("pods: 2"), podYAML("running", "nodeName: n1, "+anyContainer), podYAML("waiting", anyContainer)))
	copies := questionAbout("Pod/default/running")
	copies.Replicas = new(int32(1))
	beside := questionOf(t, podYAML("new", anyContainer))
	beside.Stored = questionAbout("Pod/default/waiting").Stored
	for id, q := range map[string]Question{"copies": copies, "beside": beside} {
		answer, err := b.try(id, q)
		if err != nil {
			t.Fatal(err)
		}
		expectIn(t, answer.Decisions[0].Message, "exceeded quota")
	}
}

// However pods come, are bound and go, a quota sees each hold or its pod, and no
// hold is free while a pod waits for one.
func TestClaimsStayPaired(t *testing.T) {
	for seed := range uint64(20) {
		random, b := rand.New(rand.NewPCG(seed, 0)), booksOf(t, lab(t, quotaOf("requests.cpu: 12")))
		b.reserve("r", webOf(4, asking("cpu: 1")))
		nodes, bound := map[string]string{}, 0
		for range 12 {
			var changes []string
			for _, i := range random.Perm(6)[:1+random.IntN(3)] {
				name := fmt.Sprint("p", i)
				switch node := []string{"", "", "n1", "n2", "-"}[random.IntN(5)]; {
				case node == "-":
					delete(nodes, name)
					changes = append(changes, "-Pod/default/"+name)
				case nodes[name] == "":
					nodes[name] = node
					changes = append(changes, drawing("r", name, node, asking("cpu: 1")))
					bound += min(len(node), 1)
				}
			}
			b.apply(changes...)
			r, _ := b.Reservation("r")
			states, pending := map[PlaceState]int{}, 0
			for _, p := range r.Places {
				states[p.State]++
			}
			for _, node := range nodes {
				pending += 1 - min(len(node), 1)
			}
			what := fmt.Sprint("seed ", seed, ", after ", changes)
			expect(t, what+": claimed", states[Claimed], min(pending, 4-states[Used]))
			expect(t, what+": used by no more than were bound", states[Used] <= bound, true)
			expect(t, what+": quota", b.freeCPUs(), 12-len(nodes)-states[Held])
		}
	}
}

func TestAssessTellsHoldsFromOtherCauses(t *testing.T) {
	b := booksOf(t, lab(t, podYAML("full", "nodeName: n1, "+asking("cpu: 8"))))
	b.reserve("r", webOf(1, only("n2")+apartBy("zone")+asking("cpu: 8")))
	assess := func(pod string, nodes ...string) *Assessment {
		q := questionOf(t, pod)
		q.Candidates = nodes
		answer, err := b.Assess(t.Context(), q)
		if err != nil {
			t.Fatal(err)
		}
		return answer
	}
	short := []string{"Insufficient cpu"}
	got := assess(drawing("none", "x", "", "schedulerName: unknown, "+asking("cpu: 1")), "n3", "n9", "n2", "n1")
	expect(t, "a stranger", got.Nodes, []NodeFit{
		{Name: "n3", Reasons: []string{"node(s) didn't satisfy existing pods anti-affinity rules"}, Held: true},
		{Name: "n2", Reasons: short, Held: true},
		{Name: "n1", Reasons: short},
	})
	expect(t, "unknown", got.UnknownNodes, []string{"n9"})

	mine := drawing("r", "x", "", apartBy("zone")+asking("cpu: 8"))
	b.apply(mine)
	got = assess(mine, "n2")
	expect(t, "its own pod", got.Hold, &Hold{Reservation: "r", Node: "n2"})
	expect(t, "fits", got.Nodes[0].Reasons == nil && got.Nodes[0].Score > 0, true)

	// The scheduler has put a sibling on the node of this pod's hold, unknown to the mirror.
	b = booksOf(t, lab(t))
	b.reserve("r", webOf(3, asking("cpu: 8")))
	b.apply(drawing("r", "a", "", asking("cpu: 8")), drawing("r", "b", "", asking("cpu: 8")))
	for _, node := range []string{"n1", "n2", "n3"} {
		got = assess(drawing("r", "a", "", asking("cpu: 8")), node)
		expect(t, "any equal hold will do", got.Hold, &Hold{Reservation: "r", Node: node})
	}
}

func TestAssessJudgesANodeWithoutItsVictims(t *testing.T) {
	low := func(name, node, cpu string) string {
		return strings.Replace(podYAML(name, "nodeName: "+node+", "+asking("cpu: "+cpu)), "metadata: {", "metadata: {uid: uid-"+name+", ", 1)
	}
	// Of each node's 8 CPUs, 2 are free to the scheduler. Those of n1 and n2 are held.
	b := booksOf(t, lab(t, low("a", "n1", "2"), low("b", "n1", "4"), low("c", "n2", "2"), low("d", "n2", "4"), low("e", "n3", "2"), low("f", "n3", "4")))
	b.reserve("one", webOf(1, only("n1")+asking("cpu: 2")))
	b.reserve("two", podYAML("other", only("n2")+asking("cpu: 2")))
	q := questionOf(t, drawing("none", "x", "", "priority: 10, "+asking("cpu: 4")))
	q.Candidates, q.Victims = []string{"n1", "n2", "n3"}, []string{"uid-a", "uid-d", "uid-e", "uid-gone"}
	got, err := b.Assess(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "nodes", got.Nodes, []NodeFit{{Name: "n1", Reasons: []string{"Insufficient cpu"}, Held: true}, {Name: "n2"}, {Name: "n3"}})
}

func benchmarkWithHolds(b *testing.B) (*Snapshot, Question, Terms) {
	b.Helper()
	q := Question{Objects: provisionBenchObjects(b, webOf(limit.Holds, asking("cpu: 500m")))}
	var nodes []manifest.Record
	for i := range 5000 {
		nodes = append(nodes, manifest.Encode(provisionBenchObjects(b, nodeYAML(fmt.Sprint("n", i), "", ""))[0]))
	}
	s, _, err := new(Snapshot).Apply(nodes)
	if err != nil {
		b.Fatal(err)
	}
	return s, q, Terms{ID: "r", Answer: func(*Placements) ([]byte, error) { return nil, nil }}
}

func BenchmarkReserveTheMost(b *testing.B) {
	s, q, terms := benchmarkWithHolds(b)
	for b.Loop() {
		if _, changed, _, err := s.Reserve(b.Context(), q, terms); len(changed) != limit.Holds+1 {
			b.Fatal(len(changed), err)
		}
	}
}

func BenchmarkAssess(b *testing.B) {
	s, q, terms := benchmarkWithHolds(b)
	s, _, _, err := s.Reserve(b.Context(), q, terms)
	if err != nil {
		b.Fatal(err)
	}
	var candidates []string
	for node := range s.List(manifest.Node, "", manifest.Key{}) {
		candidates = append(candidates, node.Key.Name)
	}
	for name, cpu := range map[string]string{"all fit": "1", "some are held": "8"} {
		b.Run(name, func(b *testing.B) {
			q := Question{Objects: provisionBenchObjects(b, podYAML("p", asking("cpu: "+cpu))), Candidates: candidates}
			for b.Loop() {
				if _, err := s.Assess(b.Context(), q); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestReservationsHaveALimit(t *testing.T) {
	b := booksOf(t, new(Snapshot))
	b.apply("{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 4, pods: 9}}}")
	b.commit(b.withLedger(func(ledger *holds.Ledger) {
		for i := range limit.Reservations - 1 {
			ledger.Put(fmt.Sprint("spent-", i), holds.Reservation{})
		}
	}))
	pod := podYAML("p", asking("cpu: 1"))
	b.reserve("last", pod)
	if _, err := b.try("more", questionOf(t, pod)); !errors.Is(err, ErrLimit) {
		t.Errorf("one too many got %v", err)
	}
	b.commit(b.Release("spent-0"))
	b.reserve("more", pod)
	b.places("more", "a held")
}
