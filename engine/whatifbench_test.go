package engine_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

const (
	fleetNodes       = 5000
	fleetDeployments = 2000
	fleetReplicas    = 50
)

func BenchmarkZoneLoss(b *testing.B) {
	s := fleet()
	changes := []engine.Change{{Action: engine.Fail, Nodes: engine.Selection{Selector: corev1.LabelTopologyZone + "=zone-0"}}}
	for b.Loop() {
		answer, err := s.WhatIf(b.Context(), changes, engine.Question{Detail: engine.Detail{MaxNodes: 10, Fixes: true}})
		if err != nil {
			b.Fatal(err)
		}
		if len(answer.Displaced) < 33_000 {
			b.Fatalf("%d pods moved", len(answer.Displaced))
		}
		b.ReportMetric(float64(len(answer.Displaced)), "displaced")
		stranded := 0
		for _, group := range answer.Stranded {
			stranded += len(group.Pods)
		}
		b.ReportMetric(float64(stranded), "stranded")
	}
}

func BenchmarkEveryNodeLoss(b *testing.B) {
	s := fleet()
	for b.Loop() {
		down, reports := 0, 0
		err := s.Resilience(b.Context(), engine.ByNode, engine.Question{}, func(losses []engine.Loss, _ int) error {
			for _, loss := range losses {
				for _, impact := range loss.Workloads {
					down += impact.Lost
				}
			}
			reports++
			return nil
		})
		if err != nil || down != fleetDeployments*fleetReplicas {
			b.Fatalf("%d pods went down: %v", down, err)
		}
		b.ReportMetric(float64(reports), "reports")
	}
}

// fleet has three zones, about half full. Each Deployment has its ReplicaSet and a
// budget, and its pods on different nodes, evenly over the zones.
var fleet = sync.OnceValue(func() *engine.Snapshot {
	var records []manifest.Record
	add := func(object manifest.Object) {
		manifest.Normalize(object)
		records = append(records, manifest.Encode(object))
	}
	for i := range fleetNodes {
		name := fmt.Sprint("node-", i)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelTopologyZone: fmt.Sprint("zone-", i%3),
		}}}
		node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("32"), "memory": resource.MustParse("128Gi"), "pods": resource.MustParse("110")}
		add(node)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range fleetDeployments {
		name, namespace := fmt.Sprint("app-", i), fmt.Sprint("team-", i%100)
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
		template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: fleetSpec(random, i, selector)}
		deployment := &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace, UID: types.UID(name)},
			Spec:       appsv1.DeploymentSpec{Replicas: new(int32(fleetReplicas)), Selector: selector, Template: *template.DeepCopy()},
		}
		template.Labels = map[string]string{"app": name, "pod-template-hash": "5dcbf67d8d"}
		set := &appsv1.ReplicaSet{
			ObjectMeta: fleetChild(deployment, "Deployment", "5dcbf67d8d", template.Labels),
			Spec:       appsv1.ReplicaSetSpec{Replicas: deployment.Spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
		}
		add(deployment)
		add(set)
		add(&policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: new(intstr.FromString("25%"))},
		})
		nodes := map[int]bool{}
		for len(nodes) < fleetReplicas {
			n := random.IntN(fleetNodes)
			if nodes[n] || n%3 != (i+len(nodes))%3 {
				continue
			}
			nodes[n] = true
			pod := &corev1.Pod{ObjectMeta: fleetChild(set, "ReplicaSet", fmt.Sprint(n), template.Labels), Spec: *template.Spec.DeepCopy()}
			pod.Spec.NodeName, pod.Status.Phase = fmt.Sprint("node-", n), corev1.PodRunning
			pod.Spec.Tolerations = []corev1.Toleration{
				{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))},
			}
			add(pod)
		}
	}
	s, _, err := new(engine.Snapshot).Apply(records)
	if err != nil {
		panic(err)
	}
	return s
})

func fleetChild(owner manifest.Object, kind, suffix string, labels map[string]string) metav1.ObjectMeta {
	name := owner.GetName() + "-" + suffix
	return metav1.ObjectMeta{
		Name: name, Namespace: owner.GetNamespace(), UID: types.UID(name), Labels: labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
	}
}

// fleetSpec gives one Deployment in ten a hard spread over zones, which a zone's
// loss strands; two a soft one; and two hard anti-affinity by hostname. The rest
// have the scheduler's default spread.
func fleetSpec(random *rand.Rand, i int, selector *metav1.LabelSelector) corev1.PodSpec {
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
		"cpu":    *resource.NewMilliQuantity(int64(100*(1+random.IntN(15))), resource.DecimalSI),
		"memory": *resource.NewQuantity(int64(1+random.IntN(20))<<28, resource.BinarySI),
	}}}}}
	spread := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, LabelSelector: selector, WhenUnsatisfiable: corev1.ScheduleAnyway}
	switch i % 10 {
	case 0:
		spread.WhenUnsatisfiable = corev1.DoNotSchedule
		fallthrough
	case 1, 2:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{spread}
	case 3, 4:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: selector, TopologyKey: corev1.LabelHostname}},
		}}
	}
	return spec
}
