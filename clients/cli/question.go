package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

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

func (s *session) readCluster(q *question) (err error) {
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
	return s.readCluster(q)
}

// show prints a response as JSON, or else for people.
func (s *session) show(response proto.Message, forPeople func()) error {
	if s.output == "json" {
		return s.out.json(response)
	}
	forPeople()
	return nil
}

// noIf returns errNo if the answer is no.
func noIf(no bool) error {
	if no {
		return errNo
	}
	return nil
}

type answer interface{ GetReport() *berthv1.ReadReport }

// printCaveats goes to standard error in every format, so that a script's user
// sees it too.
func (s *session) printCaveats(a answer, decisions ...*berthv1.Decision) {
	s.printReport(a.GetReport())
	if a, ok := a.(interface{ GetUnknownNodes() []string }); ok && len(a.GetUnknownNodes()) > 0 {
		s.warn("these candidates are not in the inventory: " + strings.Join(a.GetUnknownNodes(), ", "))
	}
	const most = 20
	var shown []string
	for _, d := range decisions {
		for i, text := range slices.Concat(d.GetWarnings(), d.GetUnmodelled()) {
			if i >= len(d.GetWarnings()) {
				text = "not modelled: " + text
			}
			if len(shown) <= most && !slices.Contains(shown, text) {
				if shown = append(shown, text); len(shown) > most {
					s.warn("there are more; -o json has each pod's")
				} else {
					s.warn(d.GetPod() + ": " + text)
				}
			}
		}
	}
}

func (s *session) printNotes(a interface{ GetNotes() []string }) {
	for _, note := range a.GetNotes() {
		s.out.printf("%s\n", s.out.paint(dim, note))
	}
}

func placed(d *berthv1.Decision) bool { return d.GetOutcome() == berthv1.Outcome_OUTCOME_PLACED }

// verdict returns errNo unless every pod is placed.
func verdict(decisions []*berthv1.Decision) error {
	return noIf(countIf(decisions, placed) < len(decisions))
}

func countIf[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

func (p *printer) outcome(d *berthv1.Decision) styled {
	word := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(d.GetOutcome().String(), "OUTCOME_")), "_", " ")
	switch d.GetOutcome() {
	case berthv1.Outcome_OUTCOME_PLACED:
		return p.paint(green, word)
	case berthv1.Outcome_OUTCOME_UNSCHEDULABLE, berthv1.Outcome_OUTCOME_REJECTED:
		return p.paint(red, word)
	}
	return p.paint(yellow, word)
}
