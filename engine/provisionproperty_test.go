package engine

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

// nodeOffer is a template, as the tests know it.
type nodeOffer struct {
	name, labels string
	cpu, gib     int
	tainted      bool
	price        float64
	most         int // zero for no limit
}

func (o nodeOffer) yaml(name string) string {
	annotations, taints := fmt.Sprintf("berth/price: '%g'", o.price), ""
	if o.most > 0 {
		annotations += fmt.Sprintf(", berth/max-count: '%d'", o.most)
	}
	if o.tainted {
		taints = "taints: [{key: batch, effect: NoSchedule}]"
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, annotations: {%s}, labels: {kubernetes.io/hostname: %[1]s, %[3]s}},
  spec: {%s}, status: {allocatable: {cpu: %d, memory: %dGi, pods: 110}}}`, name, annotations, o.labels, taints, o.cpu, o.gib)
}

func offeredTemplates(t *testing.T, offers ...nodeOffer) []manifest.Object {
	t.Helper()
	var texts []string
	for _, o := range offers {
		texts = append(texts, o.yaml(o.name))
	}
	return questionOf(t, texts...).Objects
}

// appYAML renames what the helpers call web.
func appYAML(name, text string) string { return strings.ReplaceAll(text, "web", name) }

func evenlyOver(key string) string {
	return "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " + key +
		", whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}], "
}

// shortage is a small cluster, some pods that it may lack room for, and templates.
type shortage struct {
	t        *testing.T
	s        *Snapshot
	offers   []nodeOffer
	daemons  bool
	workload []manifest.Object
	pods     int
	text     string // for a failure's message
	records  map[string][]manifest.Record
}

// The agent runs on every node but the tainted, and the cache on those with nvme.
var (
	agentSpec = asking("cpu: 300m, memory: 256Mi")
	cacheSpec = "nodeSelector: {disk: nvme}, tolerations: [{operator: Exists}], " + asking("cpu: 200m, memory: 1Gi")
)

func newShortage(t *testing.T, seed uint64) *shortage {
	r := rand.New(rand.NewPCG(seed, 1))
	sh := &shortage{t: t, daemons: r.IntN(3) > 0, records: map[string][]manifest.Record{}}
	offer := func(name string) nodeOffer {
		o := nodeOffer{name: name, cpu: 2 << r.IntN(3), tainted: r.IntN(6) == 0, most: max(r.IntN(8)-4, 0)}
		o.gib = o.cpu << (1 + r.IntN(2))
		o.labels = fmt.Sprintf("zone: z%d, disk: %s", r.IntN(3), []string{"ssd", "nvme"}[r.IntN(2)])
		o.price = float64((8*o.cpu+o.gib)*(70+r.IntN(60))) / 1000
		return o
	}
	var inventory, workloads []string
	if sh.daemons {
		inventory = []string{appYAML("agent", controllerYAML("DaemonSet", "", agentSpec)), appYAML("cache", controllerYAML("DaemonSet", "", cacheSpec))}
	}
	for i := range r.IntN(3) {
		o := offer(fmt.Sprint("old", i))
		o.cpu = 2
		inventory = append(inventory, o.yaml(o.name))
	}
	for i := range 3 + r.IntN(2) {
		sh.offers = append(sh.offers, offer(fmt.Sprint("t", i)))
	}
	for i := range 1 + r.IntN(3) {
		rule := []string{
			"", "", "nodeSelector: {disk: nvme}, ", "tolerations: [{key: batch, operator: Exists}], ",
			evenlyOver("zone"), evenlyOver("kubernetes.io/hostname"), apartBy("kubernetes.io/hostname"), apartBy("zone"),
		}[r.IntN(8)]
		replicas, kind := 1+r.IntN(4), []string{"Deployment", "StatefulSet"}[r.IntN(2)]
		spec := rule + asking(fmt.Sprintf("cpu: %dm, memory: %dMi", 250*(1+r.IntN(12)), 512*(1+r.IntN(10))))
		workloads = append(workloads, appYAML(fmt.Sprint("w", i), controllerYAML(kind, fmt.Sprintf("replicas: %d,", replicas), spec)))
		sh.pods += replicas
	}
	sh.s, sh.workload = inventoryOf(t, inventory...), questionOf(t, workloads...).Objects
	sh.text = fmt.Sprintf("seed %d\n%s\n%+v", seed, strings.Join(slices.Concat(inventory, workloads), "\n"), sh.offers)
	return sh
}

func (sh *shortage) question() (q Question) {
	for _, object := range sh.workload {
		q.Objects = append(q.Objects, object.DeepCopyObject().(manifest.Object))
	}
	return q
}

// node returns the records of a new node and of its DaemonSets' pods.
func (sh *shortage) node(o nodeOffer, number int) []manifest.Record {
	name := fmt.Sprint(o.name, "-new-", number)
	if sh.records[name] == nil {
		texts := []string{o.yaml(name)}
		if sh.daemons && !o.tainted {
			texts = append(texts, podYAML("agent-"+name, "nodeName: "+name+", "+agentSpec))
		}
		if sh.daemons && strings.Contains(o.labels, "nvme") {
			texts = append(texts, podYAML("cache-"+name, "nodeName: "+name+", "+cacheSpec))
		}
		sh.records[name] = slices.Collect(inventoryOf(sh.t, texts...).List("", "", manifest.Key{}))
	}
	return sh.records[name]
}

// nodesWith adds nodes for real, and returns each pod's node and how many have one.
func (sh *shortage) nodesWith(counts []int) (nodes []string, placed int) {
	var records []manifest.Record
	for i, count := range counts {
		for number := range count {
			records = append(records, sh.node(sh.offers[i], number)...)
		}
	}
	s, _, err := sh.s.Apply(records)
	if err != nil {
		sh.t.Fatal(err)
	}
	for _, d := range placementsOf(sh.t, s, sh.question()).Decisions {
		if nodes = append(nodes, d.Node); d.Outcome == Placed {
			placed++
		}
	}
	return nodes, placed
}

func (sh *shortage) cost(counts []int) (cost float64) {
	for i, count := range counts {
		cost += float64(count) * sh.offers[i].price
	}
	return cost
}

// optimum tries every set of no more nodes than pods, and returns the cheapest of
// those that place the most.
func (sh *shortage) optimum() (best []int, placed int) {
	sets := [][]int{nil}
	for _, o := range sh.offers {
		var longer [][]int
		for _, set := range sets {
			spare := sh.pods
			for _, count := range set {
				spare -= count
			}
			for count := range 1 + min(spare, cmp.Or(o.most, spare)) {
				longer = append(longer, append(slices.Clip(set), count))
			}
		}
		sets = longer
	}
	slices.SortStableFunc(sets, func(a, b []int) int { return cmp.Compare(sh.cost(a), sh.cost(b)) })
	placed = -1
	for _, set := range sets {
		if _, n := sh.nodesWith(set); n > placed {
			best, placed = set, n
		}
		if placed == sh.pods {
			break
		}
	}
	return best, placed
}

func TestAPlanPlacesItsPodsAtNearlyTheLeastCost(t *testing.T) {
	seeds := []uint64{60, 85, 116, 130, 236, 381, 383} // packing alone leaves pods out of these
	for seed := range uint64(50) {
		seeds = append(seeds, seed)
	}
	var sum, worst, compared float64
	for _, seed := range seeds {
		sh := newShortage(t, seed)
		plan := provisioningOf(t, sh.s, sh.question(), offeredTemplates(t, sh.offers...))
		counts := make([]int, len(sh.offers))
		for _, add := range plan.Add {
			i := slices.IndexFunc(sh.offers, func(o nodeOffer) bool { return o.name == add.Template })
			if counts[i] = add.Count; add.Count > cmp.Or(sh.offers[i].most, add.Count) {
				t.Errorf("%v is over its max-count\n%s", add, sh.text)
			}
		}
		nodes, placed := sh.nodesWith(counts)
		var promised []string
		for _, d := range plan.Decisions {
			promised = append(promised, d.Node)
		}
		expect(t, fmt.Sprint("the nodes for seed ", seed), promised, nodes)
		expect(t, fmt.Sprint("the cost for seed ", seed), plan.Cost, sh.cost(counts))

		switch best, most := sh.optimum(); {
		case placed < most:
			t.Errorf("%v places %d pods, but %v places %d\n%s", counts, placed, best, most, sh.text)
		case sh.cost(best) == 0:
			expect(t, fmt.Sprint("the cost for seed ", seed), plan.Cost, 0)
		default:
			ratio := plan.Cost / sh.cost(best)
			sum, worst, compared = sum+ratio, max(worst, ratio), compared+1
		}
	}
	t.Logf("over %g plans, cost is %.3f times the optimum on average and %.3f at worst", compared, sum/compared, worst)
	if int(compared) < len(seeds)/2 || sum/compared > 1.1 {
		t.Error("want most seeds to need nodes, and a mean of at most 1.1")
	}
}
