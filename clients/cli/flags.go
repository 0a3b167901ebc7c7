package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// commonFlags adds the flags of every command that talks to an inventory.
// formats are the command's own output formats, besides table and json.
func (s *session) commonFlags(cmd *cobra.Command, formats ...string) {
	formats = append([]string{"table", "json"}, formats...)
	sourceHeading.over(cmd, func(flags *pflag.FlagSet) {
		flags.StringArrayVar(&s.inventory, "inventory", nil, "answer from the manifests at `PATH` (a file, a folder or -), with no server; can repeat")
		s.connection.Register(flags)
		s.kubeconfigFlags(flags, "read once, with no server,")
	})
	flags := cmd.Flags()
	flags.StringVarP(&s.namespace, "namespace", "n", "", "the `NAMESPACE` of objects that name none (default \"default\")")
	flags.StringVarP(&s.output, "output", "o", "table", "the output `FORMAT`: "+strings.Join(formats, ", "))
	cmd.MarkFlagsMutuallyExclusive("inventory", "server", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("inventory", "server", "context")
	must(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !slices.Contains(formats, s.output) {
			return fmt.Errorf("unknown output format %q: use one of %s", s.output, strings.Join(formats, ", "))
		}
		return s.defaultNamespace(cmd)
	}
}

// ignoreNamespace is for a command that accepts -n only because scripts pass it.
func ignoreNamespace(cmd *cobra.Command) {
	cmd.Flags().Lookup("namespace").Usage = "a `NAMESPACE` is accepted, and has no effect on this command"
}

func (s *session) kubeconfigFlags(flags *pflag.FlagSet, verb string) {
	flags.StringVar(&s.cluster.Kubeconfig, "kubeconfig", "", verb+" the cluster that the kubeconfig `FILE` names")
	flags.StringVar(&s.cluster.Context, "context", "", verb+" the cluster of the context `NAME`, in --kubeconfig or else kubectl's")
	must(cobra.MarkFlagFilename(flags, "kubeconfig"))
}

// defaultNamespace lets a context's namespace stand for -n, as kubectl does, unless
// the command is asked about all namespaces.
func (s *session) defaultNamespace(cmd *cobra.Command) (err error) {
	if s.readsCluster() && !s.standalone && !slices.ContainsFunc([]string{"namespace", "all-namespaces", "pending"}, cmd.Flags().Changed) {
		s.namespace, err = s.Namespace(s.cluster)
	}
	return err
}

// originFlags adds the ways to leave out what is not a mirrored cluster's own.
func (s *session) originFlags(cmd *cobra.Command) {
	plannedHeading.over(cmd, func(flags *pflag.FlagSet) {
		flags.BoolVar(&s.withoutPlanned, "without-planned", false, "leave out the nodes that were applied beside a mirrored cluster's")
		flags.BoolVar(&s.mirroredOnly, "mirrored-only", false, "leave out all planned objects, and holds")
	})
}

func (s *session) schedulerConfigFlag(flags *pflag.FlagSet) {
	flags.StringVar(&s.schedulerConfig, "scheduler-config", "", "decide by the KubeSchedulerConfiguration in `FILE`")
	must(cobra.MarkFlagFilename(flags, "scheduler-config", "yaml", "yml", "json"))
}

func filesFlag(cmd *cobra.Command, paths *[]string) {
	cmd.Flags().StringArrayVarP(paths, "filename", "f", nil, "read manifests from `PATH`: a file, a folder or -; can repeat")
	must(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

// must is for errors that only a misspelt flag name in this package can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// refs parses arguments as kubectl does: KIND/NAME..., or KIND NAME....
func (s *session) refs(args []string) (refs []*berthv1.ObjectRef, err error) {
	kind := ""
	if len(args) > 1 && !strings.Contains(args[0], "/") {
		kind, args = args[0]+"/", args[1:]
	}
	for _, arg := range args {
		switch parts := strings.Split(kind+arg, "/"); len(parts) {
		case 2:
			refs = append(refs, &berthv1.ObjectRef{Kind: parts[0], Namespace: s.namespace, Name: parts[1]})
		case 3: // as Berth prints them
			refs = append(refs, &berthv1.ObjectRef{Kind: parts[0], Namespace: parts[1], Name: parts[2]})
		default:
			return nil, fmt.Errorf("%q is not KIND/NAME, such as deployment/api; a file is given with -f", arg)
		}
	}
	return refs, nil
}

// completeKinds offers the beginnings of KIND/NAME.
func completeKinds(kinds ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(kinds, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace)
}
