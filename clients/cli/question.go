package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// question is the flags that questions share.
type question struct {
	changes    changeFlags
	files      []string
	replicas   int32
	profile    string
	candidates []string
	admitted   bool

	// What read makes of the flags and arguments.
	view     *berthv1.View
	workload *berthv1.Workload
	config   *berthv1.Manifest
}

// clusterFlags adds the flags that say which cluster is asked, and how it schedules.
func (s *session) clusterFlags(cmd *cobra.Command, q *question) {
	s.revisionFlag(cmd)
	s.originFlags(cmd)
	s.addChangeFlags(cmd, &q.changes)
	s.schedulerFlags(cmd, q)
}

func (s *session) schedulerFlags(cmd *cobra.Command, q *question) {
	profileHeading.over(cmd, func(flags *pflag.FlagSet) {
		s.schedulerConfigFlag(flags)
		flags.StringVar(&q.profile, "profile", "", "decide every pod by the scheduler profile `NAME`, not by its schedulerName")
	})
}

// workloadFlags adds the ways to name a workload, and those of its options that
// the command takes.
func (s *session) workloadFlags(cmd *cobra.Command, q *question, options ...string) {
	filesFlag(cmd, &q.files)
	var all pflag.FlagSet
	all.Int32Var(&q.replicas, "replicas", 0, "ask for `N` replicas in all, whatever the workload says")
	all.StringSliceVar(&q.candidates, "candidates", nil, "choose only among these `NODES`")
	all.BoolVar(&q.admitted, "admitted", false, "the pods have been through the API server: skip admission")
	for _, name := range options {
		cmd.Flags().AddFlag(all.Lookup(name))
	}
	cmd.ValidArgsFunction = completeKinds("pod/", "deployment/", "statefulset/", "daemonset/", "replicaset/", "job/", "cronjob/")
}

// readView reads the flags that clusterFlags adds.
func (s *session) readView(q *question) (err error) {
	q.view = &berthv1.View{Revision: s.revision, WithoutPlanned: s.withoutPlanned, MirroredOnly: s.mirroredOnly}
	if q.view.Changes, err = q.changes.read(); err != nil {
		return err
	}
	q.config, err = s.readSchedulerConfig()
	return err
}

func (s *session) read(cmd *cobra.Command, q *question, args []string) error {
	refs, manifests, err := s.objects(args, q.files)
	if err != nil {
		return err
	}
	q.workload = &berthv1.Workload{Objects: refs, Manifests: manifests}
	if cmd.Flags().Changed("replicas") {
		q.workload.Replicas = &q.replicas
	}
	return s.readView(q)
}
