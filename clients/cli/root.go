package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (s *session) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "berth COMMAND",
		Short: "Ask where Kubernetes workloads would run, and why",
		Long: `Berth gives kube-scheduler's answer for a workload before it is applied.

A command asks the files given with --inventory, the cluster given with --kubeconfig
or --context, or else a server: --server, $BERTH_SERVER or ` + defaultGRPCAddress + `.
As 'kubectl berth' it asks the current context unless a flag says otherwise.

Exit status: 0 yes, 1 no (something does not fit), 2 could not answer.`,
		Example: `  kubectl get nodes,pods,services,replicasets -A -o yaml > cluster.yaml
  berth schedule --inventory cluster.yaml -f deployment.yaml`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if s.Plugin {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl berth"}
	}
	root.SetIn(s.Stdin)
	root.SetOut(s.Stdout)
	root.SetErr(s.Stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	root.SetUsageFunc(printUsage)
	addGroup(root, "Placement", s.scheduleCommand(), s.explainCommand(), s.reservationsCommand())
	addGroup(root, "What if", s.whatIfCommand(), s.capacityCommand(), s.resilienceCommand(), s.rolloutCommand(), s.provisionCommand(), s.consolidateCommand())
	addGroup(root, "History", s.historyCommand(), s.diffCommand(), s.blameCommand(), s.replayCommand(), s.exportCommand())
	addGroup(root, "Audit", s.auditCommand(), s.canICommand(), s.whoCanCommand(), s.canReachCommand())
	addGroup(root, "The inventory", s.applyCommand(), s.deleteCommand(), s.getCommand(), s.statusCommand())
	addGroup(root, "Operating", s.serveCommand(), s.backupCommand(), s.restoreCommand(), s.checkCommand(), s.versionCommand())
	root.SetCompletionCommandGroupID("Operating")
	return root
}
