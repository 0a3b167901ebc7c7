package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say what the inventory holds, and how its mirror of a cluster fares",
		Long: `Show the revision and the objects and, for a server that mirrors a cluster, whether
it is up to date, which kinds it cannot read, and how often the cluster's scheduler
agrees with Berth. The exit status is 1 if the server is not ready or is stale.`,
		Example: "  berth status",
		Args:    cobra.NoArgs,
	}
	s.commonFlags(cmd)
	ignoreNamespace(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Status(cmd.Context(), &berthv1.StatusRequest{})
			if err != nil {
				return err
			}
			if err := s.show(response, func() { s.printStatus(response) }); err != nil {
				return err
			}
			return noIf(!response.GetReady() || response.GetMirror().GetState().GetStale() || response.GetReplica().GetState().GetStale())
		})
	}
	return cmd
}

func (s *session) printStatus(status *berthv1.StatusResponse) {
	var rows [][]styled
	row := func(name string, value styled) { rows = append(rows, []styled{s.out.paint(dim, name), value}) }
	row("revision", plain(fmt.Sprint(status.GetRevision())))
	row("objects", plain(byName(status.GetObjects())))
	switch replica := status.GetReplica(); {
	case replica.GetState().GetStale():
		row("replica", s.out.paint(red, "stale")+plain(" since "+timeOf(replica.GetState().GetSince().AsTime())+": "+replica.GetCause()))
	case replica.GetLeads():
		row("replica", s.out.paint(green, "current")+", and the leader")
	case replica != nil:
		row("replica", s.out.paint(green, "current"))
	}
	if mirror := status.GetMirror(); mirror != nil {
		row("cluster", plain(mirror.GetApiServer()))
		switch state := mirror.GetState(); {
		case !status.GetReady():
			row("mirror", s.out.paint(yellow, "not ready")+plain(": "+mirror.GetCause()))
		case state.GetStale():
			row("mirror", s.out.paint(red, "stale")+plain(" since "+timeOf(state.GetSince().AsTime())+": "+mirror.GetCause()))
		default:
			row("mirror", s.out.paint(green, "current"))
		}
		for _, reason := range slices.Sorted(maps.Keys(unreadReasons)) {
			if kinds := unreadFor(mirror.GetState(), reason); kinds != "" {
				row(unreadReasons[reason], plain(kinds))
			}
		}
	}
	if a := status.GetAgreement(); a != nil {
		share := func(t *berthv1.Tally) string {
			return fmt.Sprintf("%d of %d agree", t.GetAgreed(), t.GetAgreed()+t.GetMismatched())
		}
		if a.Rate == nil {
			row("agreement", "nothing checked yet")
		} else {
			row("agreement", plain(fmt.Sprintf("%.2f%%", 100*a.GetRate())))
			row("bindings", plain(fmt.Sprintf("%s, %d on a node with the top score", share(a.GetBindings()), a.GetTopScored())))
			row("unschedulable", plain(share(a.GetUnschedulable())))
		}
		if len(a.GetSkipped()) > 0 {
			row("not counted", plain(byName(a.GetSkipped())))
		}
	}
	s.out.table(nil, rows)

	for _, m := range status.GetAgreement().GetMismatches() {
		s.out.heading(fmt.Sprintf("Mismatch: %s at revision %d, %s", m.GetPod(), m.GetRevision(), timeOf(m.GetTime().AsTime())))
		s.out.printf("  cluster: %s\n  Berth:   %s\n  %s\n", m.GetCluster(), m.GetBerth(), shellLine(m.GetCommand()...))
	}
}

// byName writes "3 Node, 8 Pod".
func byName[N int32 | uint64](counts map[string]N) string {
	if len(counts) == 0 {
		return "none"
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[name], " ", name))
	}
	return strings.Join(parts, ", ")
}

func timeOf(t time.Time) string { return t.Local().Format(time.RFC3339) }

var unreadReasons = map[berthv1.UnreadReason]string{
	berthv1.UnreadReason_UNREAD_REASON_FORBIDDEN:     "forbidden",
	berthv1.UnreadReason_UNREAD_REASON_OTHER_VERSION: "in another version",
	berthv1.UnreadReason_UNREAD_REASON_NOT_SERVED:    "not served",
}

func unreadFor(state *berthv1.MirrorState, reason berthv1.UnreadReason) string {
	var kinds []string
	for _, unread := range state.GetUnread() {
		if unread.GetReason() == reason {
			kinds = append(kinds, unread.GetKind())
		}
	}
	return strings.Join(kinds, ", ")
}

type freshness interface {
	GetMirror() *berthv1.MirrorState
	GetReplica() *berthv1.ReplicaState
}

// printStaleness says what an answer may lack. A kind that is not served lacks nothing.
func (s *session) printStaleness(answer freshness) {
	state := answer.GetMirror()
	if replica := answer.GetReplica(); replica.GetStale() {
		s.warn("this replica has been stale since " + timeOf(replica.GetSince().AsTime()) + "; 'berth status' says why")
	} else if state.GetStale() {
		s.warn("the mirror of the cluster has been stale since " + timeOf(state.GetSince().AsTime()) + "; 'berth status' says why")
	}
	for _, reason := range []berthv1.UnreadReason{berthv1.UnreadReason_UNREAD_REASON_FORBIDDEN, berthv1.UnreadReason_UNREAD_REASON_OTHER_VERSION} {
		if kinds := unreadFor(state, reason); kinds != "" {
			s.err.printf("%s\n", s.err.paint(dim, "not read from the cluster, as "+unreadReasons[reason]+": "+kinds))
		}
	}
}
