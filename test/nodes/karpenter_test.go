package nodes

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

var (
	judgePath = flag.String("judge", "../../bin/karpenter", "the program of ../karpenter")
	cases     = flag.Int("cases", 200, "how many cases to generate")
	firstSeed = flag.Int("seed", 1, "the seed of the first; each takes the next")
)

// judge is that program, running. The types below mirror its own.
type judge struct {
	testing.TB
	in      *json.Encoder
	out     *json.Decoder
	catalog string
}

type started struct {
	Pool, InstanceType, Zone, CapacityType string
	Price                                  float64
	Pods                                   []string
}

type ruling struct {
	Launches []started
	Pending  map[string]string
	Limited  bool
	Seconds  float64
	Breaches []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startJudge(t testing.TB) *judge {
	t.Helper()
	cmd := exec.Command(*judgePath)
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if cmd.Stderr = os.Stderr; cmd.Start() != nil {
		t.Fatalf("cannot run %s, which `make karpenter` builds", *judgePath)
	}
	t.Cleanup(func() {
		if err := cmp.Or(in.Close(), cmd.Wait()); err != nil {
			t.Error(err)
		}
	})
	return &judge{t, json.NewEncoder(in), json.NewDecoder(out), filepath.Join(t.TempDir(), "catalog.json")}
}

func (j *judge) rule(s *shortage, plan []started) (r ruling) {
	j.Helper()
	trial := object{"Catalog": j.catalog, "Pools": s.pools, "Nodes": s.nodes, "Daemons": s.daemons, "Pods": s.pods, "Plan": plan}
	if err := cmp.Or(os.WriteFile(j.catalog, must(json.Marshal(s.catalog)), 0o600), j.in.Encode(trial), j.out.Decode(&r)); err != nil {
		j.Fatal(err)
	}
	return r
}

// ask returns the cluster, and a question with the waiting pods and the catalogue.
func (s *shortage) ask() (*engine.Snapshot, engine.Question) {
	snapshot := new(engine.Snapshot)
	snapshot, _, err := snapshot.Apply(must(engine.Read(manifest.Source{Data: s.inventory()}, new(manifest.Report))))
	return must(snapshot, err), engine.Question{
		Objects: must(engine.ReadWorkload(manifest.Source{Data: lines(s.waiting())}, new(manifest.Report))),
		Catalog: must(engine.ReadCatalog(manifest.Source{Data: must(json.Marshal(s.catalog))})),
	}
}

func nameOf(d engine.Decision) string { return strings.TrimPrefix(d.Pod, "default/") }

func planOf(p *engine.Provisioning) (plan []started) {
	guests := map[string][]string{}
	for _, d := range p.Decisions {
		guests[d.Node] = append(guests[d.Node], nameOf(d))
	}
	for _, a := range p.Add {
		for i := range a.Count {
			plan = append(plan, started{a.Pool, a.InstanceType, a.Zone, a.CapacityType, a.HourlyPrice, guests[fmt.Sprint(a.Template, "-new-", i)]})
		}
	}
	return plan
}

func costOf(nodes []started) (cost float64) {
	for _, node := range nodes {
		cost += node.Price
	}
	return cost
}

// byApp counts the waiting pods that pass a test. An app's pods are interchangeable.
func (s *shortage) byApp(counts func(name string) bool) (apps map[string]int, total int) {
	apps = map[string]int{}
	for _, pod := range s.waiting() {
		if counts(pod.Name) {
			apps[pod.Labels["app"]]++
			total++
		}
	}
	return apps, total
}

func exceeds(a, b map[string]int) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(a)), func(app string) bool { return a[app] > b[app] })
}

func (s *shortage) lightest(nodes []started) int {
	lightest := 100
	for _, node := range nodes {
		lightest = min(lightest, s.weights[node.Pool])
	}
	return lightest
}

func TestBerthAgreesWithKarpenter(t *testing.T) {
	j, seen := startJudge(t), map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
		s := generate(uint64(seed))
		if len(s.catalog) == 0 {
			continue
		}
		for _, fault := range j.compare(s, seen) {
			t.Errorf("seed %d: %s", seed, fault)
		}
		for feature, shown := range s.shows {
			if shown {
				seen[feature]++
			}
		}
		if *cases == 1 {
			t.Logf("%s\n%s", s.inventory(), lines(slices.CompactFunc(s.waiting(), func(a, b *corev1.Pod) bool { return a.Labels["app"] == b.Labels["app"] })))
		}
	}
	for _, feature := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%6d %s", seen[feature], feature)
	}
	if *cases >= 200 && seen[lead] < 0 {
		t.Error("at limits, provision places fewer pods in all than Karpenter")
	}
	if wanted := 34; *cases >= 200 && (len(seen) < wanted || seen["pods: a yes"] < 7*seen["pods: Karpenter places"]/10) {
		t.Errorf("want %d features exercised, and a yes for seven in ten of the pods that Karpenter places", wanted)
	}
}

const lead = "pods: provision places more than Karpenter, where a limit leaves pods out"

// compare returns how Berth's answers to one case are wrong.
func (j *judge) compare(s *shortage, seen map[string]int) (faults []string) {
	fail := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }
	snapshot, q := s.ask()
	provisioning := must(snapshot.Provision(j.Context(), q, nil))
	snapshot, q = s.ask()
	changes := []engine.Change{{Action: engine.Apply, Objects: q.Objects}}
	consequences := must(snapshot.WhatIf(j.Context(), changes, engine.Question{Catalog: q.Catalog, Autoscale: true}))

	plan := planOf(provisioning)
	r := j.rule(s, plan)
	placed, yes := map[string]bool{}, map[string]bool{}
	for _, d := range provisioning.Decisions {
		placed[nameOf(d)] = d.HasNode()
	}
	for _, d := range consequences.Created {
		yes[nameOf(d)] = d.HasNode() && len(d.Unknowns) == 0
	}
	theirs, theirTotal := s.byApp(func(name string) bool { return r.Pending[name] == "" })
	planned, plannedTotal := s.byApp(func(name string) bool { return placed[name] })
	promised, promisedTotal := s.byApp(func(name string) bool { return yes[name] })
	if *cases == 1 {
		j.Logf("Karpenter: %+v\nprovision: %+v\nautoscale: %+v", r, plan, consequences.Created)
	}

	// Where a limit leaves room for only some pods, which and how many Karpenter places differs from
	// run to run. Berth must then come close in each case, and place as many in all.
	scarce := r.Limited && len(r.Pending) > 0
	if !scarce && exceeds(theirs, planned) || scarce && plannedTotal < theirTotal*9/10-1 {
		fail("provision places %v, and Karpenter %v (a limit binds: %t)", planned, theirs, scarce)
	}
	for _, breach := range r.Breaches {
		fail("provision breaks a rule: %s", breach)
	}
	if !r.Limited && plannedTotal == theirTotal && s.lightest(plan) < s.lightest(r.Launches) {
		fail("provision uses a pool of weight %d, and Karpenter none below %d", s.lightest(plan), s.lightest(r.Launches))
	}
	if exceeds(promised, theirs) {
		fail("autoscale says yes for %v, and Karpenter places %v", promised, theirs)
	}
	seen["pods: Karpenter places"] += theirTotal
	seen["pods: Karpenter leaves"] += len(r.Pending)
	seen["pods: a yes"] += promisedTotal
	seen["pods: provision places"] += plannedTotal
	if seen["cases"]++; scarce {
		seen["cases in which a limit leaves pods out"]++
		seen[lead] += plannedTotal - theirTotal
		if plannedTotal < theirTotal {
			j.Logf("at a limit, provision places %v, and Karpenter %v", planned, theirs)
		}
	}
	if cost, _ := consequences.Growth.HourlyCost(); len(r.Launches) > 0 && fmt.Sprintf("%.6f", cost) == fmt.Sprintf("%.6f", costOf(r.Launches)) {
		seen["cases in which autoscale has Karpenter's very cost"]++
	}
	if len(r.Launches) > 0 {
		seen["cases in which Karpenter starts a node"]++
	}
	return faults
}

// Each turn has other prices and pods. Karpenter's time is that of its scheduler alone, and
// its cost that of the cheapest offering of each claim. Berth's time includes the proof.
func BenchmarkBesideKarpenter(b *testing.B) {
	b.Run("on demand", func(b *testing.B) { race(b, "on-demand") })
	b.Run("with spot", func(b *testing.B) { race(b, "on-demand", "spot") })
}

func race(b *testing.B, capacities ...string) {
	b.Helper()
	j := startJudge(b)
	var ours, theirs, ourCost, theirCost float64
	for seed := uint64(1); b.Loop(); seed++ {
		s := launch(seed, capacities...)
		snapshot, q := s.ask()
		began := time.Now()
		provisioning := must(snapshot.Provision(b.Context(), q, nil))
		took, plan := time.Since(began).Seconds(), planOf(provisioning)
		r := j.rule(s, plan)
		if provisioning.Verdict != engine.Yes || len(r.Pending)+len(r.Breaches) > 0 {
			b.Fatal(provisioning.Causes, len(r.Pending), r.Breaches)
		}
		b.Logf("Berth: %.2f s, %d nodes for %.2f. Karpenter: %.2f s, %d nodes for %.2f", took, len(plan), costOf(plan), r.Seconds, len(r.Launches), costOf(r.Launches))
		ours, theirs, ourCost, theirCost = ours+took, theirs+r.Seconds, ourCost+costOf(plan), theirCost+costOf(r.Launches)
	}
	b.ReportMetric(theirs/ours, "times-as-fast")
	b.ReportMetric(ourCost/theirCost, "of-its-cost")
}
