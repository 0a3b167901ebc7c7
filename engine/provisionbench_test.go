package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

func provisionBenchObjects(b *testing.B, texts ...string) []manifest.Object {
	b.Helper()
	var report manifest.Report
	objects, err := ReadWorkload(manifest.Source{Data: []byte(strings.Join(texts, "\n---\n"))}, &report)
	if err != nil || len(report.Warnings()) > 0 {
		b.Fatal(err, report.Warnings())
	}
	return objects
}

const benchZoneKey = "topology.kubernetes.io/zone"

// crowdedCluster has 5,000 nodes of 16 CPUs in four zones, each with the pods of
// three DaemonSets, which take 300m, and 17 others that request cpu.
func crowdedCluster(b *testing.B, cpu string) *Snapshot {
	var records []manifest.Record
	var daemons, apps []manifest.Object
	for _, name := range []string{"network", "logs", "metrics"} {
		spec := "tolerations: [{operator: Exists}], " + asking("cpu: 100m, memory: 128Mi")
		records = append(records, manifest.Encode(provisionBenchObjects(b, appYAML(name, controllerYAML("DaemonSet", "", spec)))[0]))
		daemons = append(daemons, provisionBenchObjects(b, appYAML(name, ownedPodYAML("web", "DaemonSet/web", "", spec)))...)
	}
	for i := range 1000 {
		name, spec := fmt.Sprint("old", i), asking("memory: 3Gi, cpu: "+cpu)
		objects := provisionBenchObjects(b, appYAML(name, controllerYAML("ReplicaSet", "replicas: 85,", spec)), appYAML(name, ownedPodYAML("web", "ReplicaSet/web", "", spec)))
		records, apps = append(records, manifest.Encode(objects[0])), append(apps, objects[1])
	}
	for n := range 5000 {
		name := fmt.Sprint("node-", n)
		offer := nodeOffer{labels: fmt.Sprintf("%s: z%d", benchZoneKey, n%4), cpu: 16, gib: 64, price: 0.8}
		records = append(records, manifest.Encode(provisionBenchObjects(b, offer.yaml(name))[0]))
		for i := range 20 {
			like := apps[(17*n+i)%len(apps)]
			if i >= 17 {
				like = daemons[i-17]
			}
			pod := *like.(*corev1.Pod)
			pod.Name, pod.Spec.NodeName = pod.Name+"-"+name, name
			records = append(records, manifest.Encode(&pod))
		}
	}
	s, _, err := new(Snapshot).Apply(records)
	if err != nil || s.Count(manifest.Pod) != 100_000 {
		b.Fatal(err, s.Count(manifest.Pod))
	}
	return s
}

// cloudCatalog is 400 templates: 20 families in five sizes and four zones. Four
// families have nvme disks, and two have GPUs and a taint.
func cloudCatalog(b *testing.B) []manifest.Object {
	r := rand.New(rand.NewPCG(1, 1))
	var texts []string
	for family := range 20 {
		perCPU, rate := 2<<(family%3), 0.9+0.3*r.Float64()
		for _, cpu := range []int{4, 8, 16, 32, 64} {
			for zone := range 4 {
				o := nodeOffer{name: fmt.Sprintf("f%d-%d-z%d", family, cpu, zone), labels: fmt.Sprintf("%s: z%d", benchZoneKey, zone), cpu: cpu, gib: cpu * perCPU}
				o.price = (0.033*float64(cpu) + 0.0045*float64(o.gib)) * rate * (1 + 0.05*r.Float64())
				gpus := ""
				if family >= 18 {
					o.tainted, o.price, gpus = true, o.price+0.5*float64(cpu/4), fmt.Sprintf("nvidia.com/gpu: %d, ", cpu/4)
				} else if family >= 14 {
					o.labels, o.price = o.labels+", disk: nvme", o.price*1.15
				}
				texts = append(texts, strings.Replace(o.yaml(o.name), "pods:", gpus+"pods:", 1))
			}
		}
	}
	return provisionBenchObjects(b, texts...)
}

// launchWorkloads is 50 Deployments of 100 replicas, from 250m to 4 CPUs. Ten spread
// over zones, five keep off each other's nodes, five need nvme and two need a GPU.
func launchWorkloads() (texts []string) {
	r := rand.New(rand.NewPCG(2, 2))
	for i := range 50 {
		cpu := []int{250, 250, 500, 500, 750, 1000, 1000, 1500, 2000, 4000}[r.IntN(10)]
		spec := asking(fmt.Sprintf("cpu: %dm, memory: %dMi", cpu, cpu*(1+r.IntN(6))))
		switch {
		case i%5 == 0:
			spec = evenlyOver(benchZoneKey) + spec
		case i%10 == 1:
			spec = apartBy("kubernetes.io/hostname") + spec
		case i%10 == 7:
			spec = "nodeSelector: {disk: nvme}, " + spec
		case i%25 == 23:
			spec = "tolerations: [{key: batch, operator: Exists}], " + strings.Replace(spec, "requests:", "limits: {nvidia.com/gpu: 1}, requests:", 1)
		}
		texts = append(texts, appYAML(fmt.Sprint("new", i), controllerYAML("Deployment", "replicas: 100,", spec)))
	}
	return texts
}

func BenchmarkProvision(b *testing.B) {
	s, templates := crowdedCluster(b, "920m"), cloudCatalog(b) // 60m is free on each node
	r := rand.New(rand.NewPCG(3, 3))
	var distinct []string
	for i := range 5000 {
		distinct = append(distinct, podYAML(fmt.Sprint("p", i), asking(fmt.Sprintf("cpu: %dm, memory: %dMi", 100+r.IntN(2000), 256+i))))
	}
	run := func(name string, texts []string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				q := Question{Objects: provisionBenchObjects(b, texts...)}
				b.StartTimer()
				plan, err := s.Provision(b.Context(), q, templates)
				if err != nil {
					b.Fatal(err)
				}
				if len(plan.Decisions) != 5000 || len(plan.Unhelped) > 0 {
					b.Fatalf("%d decisions, and %d groups of pods have no node", len(plan.Decisions), len(plan.Unhelped))
				}
				b.ReportMetric(plan.Cost, "cost")
				b.ReportMetric(100*float64(plan.Waste[0].Requested)/float64(plan.Waste[0].Allocatable), "%cpu-requested")
			}
		})
	}
	run("workloads", launchWorkloads())
	run("distinct", distinct)
}

func BenchmarkConsolidate(b *testing.B) {
	for _, c := range []struct{ name, cpu string }{{"full", "920m"}, {"slack", "750m"}} {
		b.Run(c.name, func(b *testing.B) {
			s := crowdedCluster(b, c.cpu)
			for b.Loop() {
				removal, err := s.Consolidate(b.Context(), Selection{}, Question{})
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(len(removal.Remove)), "removed")
			}
		})
	}
}
