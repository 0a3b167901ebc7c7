//go:build !kube1.34

package peer

import (
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	fwk "k8s.io/kube-scheduler/framework"
)

type (
	nodeScores      = fwk.NodePluginScores
	preFilterResult = fwk.PreFilterResult
)

func newInformers(client kubernetes.Interface) informers.SharedInformerFactory {
	return informers.NewSharedInformerFactory(client, 0)
}
