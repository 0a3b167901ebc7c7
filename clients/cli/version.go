package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

func (s *session) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of Berth, and of the Kubernetes that it models",
		Example: "  berth version",
		Args:    cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			s.out.printf("berth %s, modelling kube-scheduler 1.37\n", version())
		},
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}
