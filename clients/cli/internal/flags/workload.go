package flags

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Workload is the pods that a question is about: -f, and the command's arguments.
type Workload struct {
	// Optional lets the command line name none.
	Optional bool

	flags      *pflag.FlagSet
	files      []string
	replicas   int32
	candidates []string
	admitted   bool
}

// WorkloadOption is a flag that only some questions about a workload take.
type WorkloadOption string

// The options, by their flags' names.
const (
	Replicas   WorkloadOption = "replicas"
	Candidates WorkloadOption = "candidates"
	Admitted   WorkloadOption = "admitted"
)

// Register adds -f, and the options.
func (w *Workload) Register(cmd *cobra.Command, options ...WorkloadOption) {
	w.flags = cmd.Flags()
	Files(cmd, &w.files)
	var all pflag.FlagSet
	all.Int32Var(&w.replicas, string(Replicas), 0, "ask for `N` replicas in all, whatever the workload says")
	all.StringSliceVar(&w.candidates, string(Candidates), nil, "choose only among these `NODES`")
	all.BoolVar(&w.admitted, string(Admitted), false, "the pods have been through the API server: skip admission")
	for _, option := range options {
		cmd.Flags().AddFlag(all.Lookup(string(option)))
	}
	cmd.ValidArgsFunction = CompleteKinds("pod/", "deployment/", "statefulset/", "daemonset/", "replicaset/", "job/", "cronjob/")
}

// Named reports whether the command line names a workload.
func (w *Workload) Named() bool { return w.flags.NArg()+len(w.files) > 0 }

func (w *Workload) fill(_ context.Context, c *Common, request proto.Message) error {
	set(request, "CandidateNodes", w.candidates)
	set(request, "Admitted", w.admitted)
	hasReplicas := c.Given(string(Replicas))
	if w.Optional && !w.Named() {
		if hasReplicas {
			return errors.New("--replicas needs a workload")
		}
		return nil
	}
	refs, manifests, err := c.Objects(w.flags.Args(), w.files)
	if err != nil {
		return err
	}
	workload := &berthv1.Workload{Objects: refs, Manifests: manifests}
	if hasReplicas {
		workload.Replicas = &w.replicas
	}
	set(request, "Workload", workload)
	return nil
}
