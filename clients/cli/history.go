package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) historyCommand() *cobra.Command {
	var request berthv1.HistoryRequest
	var since string
	cmd := &cobra.Command{
		Use:   "history [KIND | KIND/NAME]",
		Short: "List who changed what, and when",
		Long:  "List revisions with their changes, the latest first. With no -n, objects of every namespace are listed.",
		Example: `  berth history nodes --since 24h
  berth history deployment/api -n shop
  berth history --actor kubectl-taint`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: completeKinds("nodes", "pods", "deployments", "node/", "deployment/"),
	}
	s.commonFlags(cmd, "wide")
	s.revisionFlag(cmd)
	cmd.Flags().StringVar(&request.Actor, "actor", "", "list only the changes that `NAME` made")
	cmd.Flags().StringVar(&since, "since", "", "list no further back than a `TIME`, written as for --at")
	cmd.Flags().Int32Var(&request.PageSize, "limit", 20, "list at most `N` revisions, up to 1,000")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request.Filter, request.Revision = s.filter(args), s.revision
		if since != "" {
			when, err := parseTime(since)
			if err != nil {
				return err
			}
			request.Since = timestamppb.New(when)
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.History(cmd.Context(), &request)
			if err != nil {
				return err
			}
			return s.show(response, func() { s.printHistory(response) })
		})
	}
	return cmd
}

// filter reads KIND, KIND/NAME, KIND NAME or KIND/NAMESPACE/NAME.
func (s *session) filter(args []string) *berthv1.ObjectFilter {
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if namespace, name, ok := strings.Cut(name, "/"); ok {
		return &berthv1.ObjectFilter{Kind: kind, Namespace: namespace, Name: name}
	}
	return &berthv1.ObjectFilter{Kind: kind, Namespace: s.namespace, Name: name}
}

func (s *session) printHistory(r *berthv1.HistoryResponse) {
	for _, commit := range r.GetCommits() {
		s.printCommit(commit)
		s.out.printf("\n")
	}
	switch {
	case r.GetNextRevision() > 0:
		s.out.printf("%s\n", s.out.paint(dim, fmt.Sprintf("There is more: go on with --revision %d.", r.GetNextRevision())))
	case len(r.GetCommits()) == 0:
		s.out.printf("No such changes.\n")
	}
	if r.GetNextRevision() == 0 && r.GetOldestRevision() > 1 {
		s.out.printf("%s\n", s.out.paint(dim, fmt.Sprintf("Changes before revision %d are no longer kept.", r.GetOldestRevision())))
	}
}

func (s *session) printCommit(commit *berthv1.Commit) {
	s.out.printf("%s  %s\n", s.out.paint(bold, fmt.Sprint("Revision ", commit.GetRevision())), localTime(commit.GetTime()))
	changes := commit.GetChanges()
	if s.output != "wide" {
		changes = changes[:min(len(changes), maxRows)]
	}
	s.printChanges("  ", changes)
	if more := len(commit.GetChanges()) - len(changes) + int(commit.GetMoreChanges()); more > 0 {
		s.out.printf("  and %d more: berth diff %d %d\n", more, commit.GetRevision()-1, commit.GetRevision())
	}
}

func (s *session) printChanges(indent styled, changes []*berthv1.ObjectChange) {
	for _, change := range changes {
		ref, verb := change.GetRef(), strings.ToLower(strings.TrimPrefix(change.GetType().String(), "CHANGE_TYPE_"))
		name := strings.Join(slices.DeleteFunc([]string{ref.GetKind(), ref.GetNamespace(), ref.GetName()}, func(part string) bool { return part == "" }), "/")
		s.out.printf("%s%s %s by %s\n", indent, name, verb, cmp.Or(change.GetActor(), "an unnamed caller"))
		for _, field := range change.GetFields() {
			switch before, after := s.clip(field.GetBefore()), s.clip(field.GetAfter()); {
			case before == "":
				s.out.printf("%s  %s\n", indent, s.out.paint(green, "+ "+field.GetPath()+": "+after))
			case after == "":
				s.out.printf("%s  %s\n", indent, s.out.paint(red, "- "+field.GetPath()+": "+before))
			default:
				s.out.printf("%s  %s\n", indent, s.out.paint(yellow, "~ "+field.GetPath()+": "+before+" → "+after))
			}
		}
	}
}

// clip shortens a value to about a line, unless the output is wide.
func (s *session) clip(value string) string {
	if runes := []rune(value); len(runes) > 120 && s.output != "wide" {
		return string(runes[:119]) + "…"
	}
	return value
}

func (s *session) diffCommand() *cobra.Command {
	var only string
	cmd := &cobra.Command{
		Use:   "diff FROM [TO]",
		Short: "Show how the inventory differs between two revisions or times",
		Long: `FROM and TO are revisions, or times: ` + timeForms + `.
TO is the latest revision if it is left out. The exit status is 1 if anything differs.`,
		Example: `  berth diff 120 135
  berth diff 24h --only nodes`,
		Args: cobra.RangeArgs(1, 2),
	}
	s.commonFlags(cmd, "wide")
	cmd.Flags().StringVar(&only, "only", "", "compare only `KIND` or KIND/NAME")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.connect(cmd.Context(), func(c client) (err error) {
			var ends [2]uint64
			for i, arg := range args {
				if ends[i], err = c.revisionOf(cmd.Context(), arg); err != nil {
					return err
				}
			}
			if len(args) == 2 && ends[1] == 0 {
				return errors.New("revision 0 is the empty inventory, and can only be FROM")
			}
			whole := &berthv1.DiffResponse{}
			stream, err := c.Diff(cmd.Context(), &berthv1.DiffRequest{FromRevision: ends[0], ToRevision: ends[1], Filter: s.filter([]string{only})})
			if err != nil {
				return err
			}
			if err := receive(stream.Recv, func(part *berthv1.DiffResponse) error { proto.Merge(whole, part); return nil }); err != nil {
				return err
			}
			return cmp.Or(s.show(whole, func() {
				s.printChanges("", whole.GetChanges())
				s.out.printf("%s between revisions %d and %d.\n",
					s.out.paint(bold, count(len(whole.GetChanges()), "difference")), whole.GetFromRevision(), whole.GetToRevision())
			}), noIf(len(whole.GetChanges()) > 0))
		})
	}
	return cmd
}

// receive calls use with each message of a stream.
func receive[T any](next func() (T, error), use func(T) error) error {
	for {
		part, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = use(part)
		}
		if err != nil {
			return err
		}
	}
}
