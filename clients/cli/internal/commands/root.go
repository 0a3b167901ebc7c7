// Package commands puts the berth command together, from a package for each group
// in its help and a file for each command.
package commands

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/berth"
	"github.com/berthproject/berth/clients/cli/internal/commands/audit"
	"github.com/berthproject/berth/clients/cli/internal/commands/history"
	"github.com/berthproject/berth/clients/cli/internal/commands/inventory"
	"github.com/berthproject/berth/clients/cli/internal/commands/operating"
	"github.com/berthproject/berth/clients/cli/internal/commands/placement"
	"github.com/berthproject/berth/clients/cli/internal/commands/whatif"
	"github.com/berthproject/berth/clients/cli/internal/help"
	"github.com/berthproject/berth/clients/cli/internal/host"
)

// Root returns the command, for one run.
func Root(h *host.Host) *cobra.Command {
	root := &cobra.Command{
		Use:   "berth COMMAND",
		Short: "Ask where Kubernetes workloads would run, and why",
		Long: `Berth gives kube-scheduler's answer for a workload before it is applied.

A command asks the files given with --inventory, the cluster given with --kubeconfig
or --context, or else a server: --server, $BERTH_SERVER or ` + berth.DefaultAddress + `.
As 'kubectl berth' it asks the current context unless a flag says otherwise.

Exit status: 0 yes, 1 no (something is shown to fail), 2 could not answer. If nothing
fails but something was not judged, the verdict is unknown: 0, or 3 from gate,
upgrade, or with --strict.`,
		Example: `  kubectl get nodes,pods,services,replicasets -A -o yaml > cluster.yaml
  berth schedule --inventory cluster.yaml -f deployment.yaml`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if h.Plugin {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl berth"}
	}
	root.SetIn(h.Stdin)
	root.SetOut(h.Stdout)
	root.SetErr(h.Stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	root.SetUsageFunc(help.Usage)

	addGroup := func(title string, commands ...func(*host.Host) *cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, newCommand := range commands {
			cmd := newCommand(h)
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	addGroup("Placement", placement.Schedule, placement.Explain, placement.Standing, placement.Reservations)
	addGroup("What if", whatif.Gate, whatif.WhatIf, whatif.Capacity, whatif.Resilience, whatif.Rollout, whatif.Upgrade, whatif.Provision, whatif.Consolidate)
	addGroup("History", history.History, history.Diff, history.Blame, history.Replay, history.Export)
	addGroup("Audit", audit.Audit, audit.CanI, audit.WhoCan, audit.CanReach)
	addGroup("The inventory", inventory.Apply, inventory.Delete, inventory.Get, inventory.Status)
	addGroup("Operating", operating.Serve, operating.Backup, operating.Restore, operating.Check, operating.Version)
	root.SetCompletionCommandGroupID("Operating")
	return root
}
