package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	requirements "sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/nodepool"
)

// round runs the scheduler once. It starts the nodes that are claimed, and binds their pods.
func (t *trial) round(ctx context.Context, r *ruling) error {
	api := apiServer{trial: t}
	cluster := state.NewCluster(clock.RealClock{}, api, nil)
	for _, node := range t.Nodes {
		if err := cluster.UpdateNode(ctx, node); err != nil {
			return err
		}
	}
	var waiting []*corev1.Pod
	byName := map[string]*corev1.Pod{}
	for _, pod := range t.Pods {
		if pod.Spec.NodeName == "" {
			waiting, byName[pod.Name] = append(waiting, pod), pod
		} else if err := cluster.UpdatePod(ctx, pod); err != nil {
			return err
		}
	}
	pools := slices.DeleteFunc(slices.Clone(t.Pools), nodepool.IsStatic)
	nodepool.OrderByWeight(pools)
	machines := map[string][]*cloudprovider.InstanceType{}
	for _, pool := range pools {
		machines[pool.Name] = t.types
	}
	daemons := make([]*corev1.Pod, len(t.Daemons))
	for i, daemon := range t.Daemons {
		daemons[i] = daemon.DeepCopy() // the scheduler edits them
	}

	began, nodes := time.Now(), cluster.DeepCopyNodes()
	topology, err := scheduling.NewTopology(ctx, api, cluster, nodes, pools, machines, waiting)
	if err != nil {
		return err
	}
	scheduler := scheduling.NewScheduler(ctx, api, pools, cluster, nodes, topology, machines, daemons, events.NewRecorder(&record.FakeRecorder{}), clock.RealClock{}, nil, nil)
	results, err := scheduler.Solve(ctx, waiting)
	if err != nil {
		return err
	}
	r.Seconds = cmp.Or(r.Seconds, time.Since(began).Seconds())

	r.Pending = map[string]string{}
	for pod, err := range results.PodErrors {
		r.Pending[pod.Name] = err.Error()
		r.Limited = r.Limited || strings.Contains(err.Error(), "limits")
	}
	for _, node := range results.ExistingNodes {
		for _, pod := range node.Pods {
			byName[pod.Name].Spec.NodeName = node.Name()
		}
	}
	for _, claim := range results.NewNodeClaims {
		node, started := t.start(claim)
		for _, pod := range claim.Pods {
			byName[pod.Name].Spec.NodeName, started.Pods = node.Name, append(started.Pods, pod.Name)
		}
		t.Nodes, r.Launches = append(t.Nodes, node), append(r.Launches, started)
	}
	return nil
}

// start does as a cloud would: it takes the cheapest offering that a claim allows.
func (t *trial) start(claim *scheduling.NodeClaim) (*corev1.Node, launch) {
	machine := claim.InstanceTypeOptions.OrderByPrice(claim.Requirements)[0]
	offering := machine.Offerings.Compatible(claim.Requirements).Cheapest()
	node := &corev1.Node{Status: corev1.NodeStatus{Capacity: machine.Capacity, Allocatable: machine.Allocatable()}}
	node.Name, node.Labels = fmt.Sprint("started-", len(t.Nodes)), map[string]string{}
	for _, source := range []requirements.Requirements{claim.Requirements, machine.Requirements, offering.Requirements} {
		for key, requirement := range source {
			if requirement.Operator() == corev1.NodeSelectorOpIn {
				node.Labels[key] = slices.Min(requirement.Values())
			}
		}
	}
	maps.Copy(node.Labels, map[string]string{corev1.LabelHostname: node.Name, v1.NodePoolLabelKey: claim.NodePoolName})
	node.Spec = corev1.NodeSpec{ProviderID: node.Name, Taints: claim.Spec.Taints}
	for _, daemon := range t.Daemons {
		if mayRun(daemon, node.Spec.Taints, requirements.NewLabelRequirements(node.Labels)) {
			pod := daemon.DeepCopy()
			pod.Name, pod.UID, pod.Spec.NodeName = pod.Name+node.Name, pod.UID+types.UID(node.Name), node.Name
			pod.OwnerReferences, t.Pods = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: daemon.Name}}, append(t.Pods, pod)
		}
	}
	return node, launch{Pool: claim.NodePoolName, InstanceType: machine.Name, Zone: offering.Zone(), CapacityType: offering.CapacityType(), Price: offering.Price}
}
