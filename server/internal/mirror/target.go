package mirror

import (
	"errors"
	"fmt"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one provider that kubectl has built in
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Target says which cluster to read, and as whom.
type Target struct {
	// Kubeconfig is a file. Empty means $KUBECONFIG, else ~/.kube/config.
	Kubeconfig string
	// Context is one of its contexts. Empty means the current one.
	Context string
	// InCluster uses the pod's service account instead of both.
	InCluster bool
}

// Namespace returns the namespace that the target's context names, if any.
func (t Target) Namespace() (string, error) {
	_, context, err := t.load()
	if err != nil {
		return "", err
	}
	return context.Namespace, nil
}

// RESTConfig returns how to reach the cluster.
func (t Target) RESTConfig() (*rest.Config, error) {
	if t.InCluster {
		return rest.InClusterConfig()
	}
	config, _, err := t.load()
	if err != nil {
		return nil, err
	}
	return config.ClientConfig()
}

// load reads the kubeconfig itself. client-go's deferred loader would turn an
// empty one into whichever cluster the process happens to run in.
func (t Target) load() (clientcmd.ClientConfig, *clientcmdapi.Context, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = t.Kubeconfig, nil, false
	file, err := rules.Load()
	if err != nil {
		return nil, nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	if t.Context != "" {
		file.CurrentContext = t.Context
	}
	switch context := file.Contexts[file.CurrentContext]; {
	case file.CurrentContext == "":
		return nil, nil, errors.New("there is no kubeconfig with a current context")
	case context == nil:
		return nil, nil, fmt.Errorf("the kubeconfig has no context %q", file.CurrentContext)
	default:
		return clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, rules), context, nil
	}
}
