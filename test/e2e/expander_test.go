package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-autoscaler/pkg/cloudprovider"
	"sigs.k8s.io/cluster-autoscaler/pkg/expander"
	"sigs.k8s.io/cluster-autoscaler/pkg/expander/grpcplugin"
	"sigs.k8s.io/cluster-autoscaler/pkg/simulator/framework"
)

type nodeGroup struct {
	cloudprovider.NodeGroup
	name string
}

func (g nodeGroup) Id() string { return g.name } //nolint:revive,staticcheck // the autoscaler's interface names it so

// The client keeps every option after any error, so only fewer options show that it was heard.
func TestClusterAutoscalersOwnClientHasItsOptionsNarrowed(t *testing.T) {
	s := newStory(t)
	s.addNodes("n1")
	s.Apply(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: app, image: "agent:1", resources: {requests: {cpu: 1}}}]}}}}`)
	s.Eventually(func() error { return awaitPods(s, 1) })
	s.Apply(web(5, ""))
	s.Eventually(func() error { return awaitPods(s, 6) })
	var pending []*corev1.Pod
	s.Eventually(func() error {
		pending = nil
		for _, pod := range s.Pods() {
			if pod.Spec.NodeName == "" {
				pending = append(pending, &pod)
			}
		}
		if len(pending) != 2 {
			return fmt.Errorf("%d pods are pending", len(pending))
		}
		return nil
	})

	// Two pods of one CPU need three with the agent, so the cheapest group is too small.
	var options []expander.Option
	templates := map[string]*framework.NodeInfo{}
	for name, cpus := range map[string]string{"small": "2", "medium": "4", "large": "16"} {
		size := corev1.ResourceList{"cpu": resource.MustParse(cpus), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("110")}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "template-" + name}, Status: corev1.NodeStatus{Capacity: size, Allocatable: size}}
		options, templates[name] = append(options, expander.Option{NodeGroup: nodeGroup{name: name}, NodeCount: 1, Pods: pending}), framework.NewNodeInfo(node, nil)
	}
	server, address := s.Serve("--kubeconfig", s.Kubeconfig), s.FreeAddress()
	cert, key := s.certificate()
	s.Run("berth-expander", "--server", server.GRPC, "--listen", address, "--tls-cert", cert, "--tls-key", key)
	client := grpcplugin.NewFilter(cert, address)
	s.Eventually(func() error {
		var kept []string
		for _, option := range client.BestOptions(t.Context(), options, templates) {
			kept = append(kept, option.NodeGroup.Id())
		}
		if !slices.Equal(kept, []string{"medium"}) {
			return fmt.Errorf("the options that are left are %v", kept)
		}
		return nil
	})
}

func awaitPods(s story, wanted int) error {
	pods := s.Pods()
	if len(pods) != wanted || !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" }) {
		return fmt.Errorf("there are %d pods, or none has a node", len(pods))
	}
	return nil
}
