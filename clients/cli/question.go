package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// question is the flags that schedule and explain share.
type question struct {
	files      []string
	replicas   int32
	profile    string
	candidates []string
	admitted   bool

	// What read makes of the flags and arguments.
	workload *berthv1.Workload
	config   *berthv1.Manifest
}

func (s *session) questionFlags(cmd *cobra.Command, q *question) {
	s.revisionFlag(cmd)
	s.schedulerConfigFlag(cmd)
	filesFlag(cmd, &q.files)
	flags := cmd.Flags()
	flags.Int32Var(&q.replicas, "replicas", 0, "ask for `N` replicas in all, whatever the workload says")
	flags.StringVar(&q.profile, "profile", "", "decide every pod by the scheduler profile `NAME`, not by its schedulerName")
	flags.StringSliceVar(&q.candidates, "candidates", nil, "choose only among these `NODES`")
	flags.BoolVar(&q.admitted, "admitted", false, "the pods have been through the API server: skip admission")
	cmd.ValidArgsFunction = completeKinds("pod/", "deployment/", "statefulset/", "daemonset/", "replicaset/", "job/", "cronjob/")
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
	q.config, err = s.readSchedulerConfig()
	return err
}

type answer interface {
	GetReport() *berthv1.ReadReport
	GetNotes() []string
	GetUnknownNodes() []string
}

// printCaveats goes to standard error in every format, so that a script's user
// sees it too.
func (s *session) printCaveats(a answer, decisions ...*berthv1.Decision) {
	s.printReport(a.GetReport())
	if unknown := a.GetUnknownNodes(); len(unknown) > 0 {
		s.warn("these candidates are not in the inventory: " + strings.Join(unknown, ", "))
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

func (s *session) printNotes(a answer) {
	for _, note := range a.GetNotes() {
		s.out.printf("%s\n", s.out.paint(dim, note))
	}
}

func placed(d *berthv1.Decision) bool { return d.GetOutcome() == berthv1.Outcome_OUTCOME_PLACED }

// verdict returns errNo unless every pod is placed.
func verdict(decisions []*berthv1.Decision) error {
	if slices.ContainsFunc(decisions, func(d *berthv1.Decision) bool { return !placed(d) }) {
		return errNo
	}
	return nil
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
