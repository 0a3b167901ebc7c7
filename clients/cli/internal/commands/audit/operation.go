package audit

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/flags"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

const operationHelp = `RESOURCE is written as for kubectl auth can-i: pods, deploy/api, or
certificates.cert-manager.io. A path such as /healthz is a non-resource URL.`

// operationFlags is what can-i and who-can ask about, with their two arguments.
type operationFlags struct {
	subresource   string
	allNamespaces bool
}

func (f *operationFlags) register(cmd *cobra.Command, common *flags.Common) {
	cmd.Flags().StringVar(&f.subresource, "subresource", "", "ask about the subresource `NAME`, such as log, exec or scale")
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "ask about all namespaces at once")
	common.DescribeNamespace("the namespace of the request (default \"default\")")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 2 {
			return errors.New("give a verb and a resource, such as: get pods")
		}
		return nil
	}
	cmd.ValidArgsFunction = cobra.NoFileCompletions
}

func (f *operationFlags) read(args []string, namespace string) *berthv1.AccessOperation {
	op := &berthv1.AccessOperation{Verb: args[0], Subresource: f.subresource, AllNamespaces: f.allNamespaces}
	if strings.HasPrefix(args[1], "/") {
		op.Url = args[1]
		return op
	}
	op.Resource, op.Name, _ = strings.Cut(args[1], "/")
	op.Namespace = namespace
	return op
}
