package generate

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/manifest"
)

var stages = []string{"live", "trial"}

// putSurroundings makes every object that is neither a node nor a pod afresh, and
// puts a share of them. Their names are fixed, so later calls change or revive them.
func (g *generator) putSurroundings(percent int) {
	for _, name := range namespaces {
		// These are never deleted: no pod outlives its namespace.
		if g.percent(percent) {
			namespace := &corev1.Namespace{ObjectMeta: named("", name)}
			if g.percent(80) {
				namespace.Labels = map[string]string{"stage": pick(g.dice, stages...)}
			}
			g.step.Put = append(g.step.Put, namespace)
		}
	}
	var objects []manifest.Object
	if g.playing[controllers] {
		objects = append(objects, g.controllers()...)
	}
	if g.playing[priorities] {
		objects = append(objects, g.budget("first"), g.budget("second"))
	}
	if g.playing[claims] || g.playing[disks] {
		objects = append(objects, g.drivers()...)
	}
	if g.playing[claims] {
		objects = append(objects, g.storage()...)
	}
	for _, object := range objects {
		if g.percent(percent) {
			g.others = put(g, g.others, object)
		}
	}
}

func (g *generator) owner(app string) []metav1.OwnerReference {
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Name: cmp.Or(app, "gone"), UID: "owner", Controller: new(g.percent(95))}
	if owner.Kind = pick(g.dice, "ReplicaSet", "StatefulSet", "ReplicationController"); owner.Kind == "ReplicationController" {
		owner.APIVersion = "v1"
	}
	return []metav1.OwnerReference{owner}
}

// controllers returns what default spreading takes its selector from.
func (g *generator) controllers() (objects []manifest.Object) {
	for _, app := range apps {
		labels := map[string]string{"app": app}
		if g.percent(30) {
			labels["tier"] = pick(g.dice, tiers...)
		}
		template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}}
		selector := &metav1.LabelSelector{MatchLabels: labels}
		if g.percent(30) {
			selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: []string{app, pick(g.dice, apps...)}},
			}}
		}
		served := pick(g.dice, nil, labels, map[string]string{"tier": pick(g.dice, tiers...)}, map[string]string{"version": "1"},
			map[string]string{"app": app, appsv1.PodIndexLabel: pick(g.dice, ordinals...)})
		objects = append(objects,
			&appsv1.ReplicaSet{ObjectMeta: named(g.namespace(), app), Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template}},
			&appsv1.StatefulSet{ObjectMeta: named(g.namespace(), app), Spec: appsv1.StatefulSetSpec{Selector: selector, Template: template}},
			&corev1.ReplicationController{ObjectMeta: named(g.namespace(), app), Spec: corev1.ReplicationControllerSpec{Selector: labels, Template: &template}},
			&corev1.Service{ObjectMeta: named(g.namespace(), app), Spec: corev1.ServiceSpec{Selector: served}})
	}
	return objects
}

// budget returns a budget with a status, as its controller leaves it. The
// scheduler reads only that and the selector.
func (g *generator) budget(name string) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: named(g.namespace(), name),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: g.podSelector(), MaxUnavailable: new(intstr.FromInt32(2))},
		Status:     policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, DisruptionsAllowed: pick[int32](g.dice, 0, 0, 1, 2)},
	}
	budget.Generation, budget.CreationTimestamp = 1, metav1.Time{Time: epoch}
	if pod := g.somePod(isBound); pod != nil && g.percent(50) {
		budget.Status.DisruptedPods = map[string]metav1.Time{pod.Name: {Time: epoch}}
	}
	return budget
}
