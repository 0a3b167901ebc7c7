package toproto

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/agreement"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/live"
	"github.com/berthproject/berth/server/internal/mirror"
	"github.com/berthproject/berth/store"
)

// ReplicaStatus returns nil for a single server.
func ReplicaStatus(status store.Status) *berthv1.ReplicaStatus {
	if !status.Shared {
		return nil
	}
	m := &berthv1.ReplicaStatus{State: ReplicaState(status), Leads: status.Leads}
	if status.Trouble != nil {
		m.Cause = failure.ValidText(status.Trouble.Error())
	}
	return m
}

// ReplicaState returns nil for a single server.
func ReplicaState(status store.Status) *berthv1.ReplicaState {
	if !status.Shared {
		return nil
	}
	m := &berthv1.ReplicaState{Stale: status.Trouble != nil}
	if m.Stale {
		m.Since = timestamppb.New(status.Current)
	}
	return m
}

// MirrorStatus converts how a link to a cluster stands.
func MirrorStatus(s *live.Status) *berthv1.MirrorStatus {
	m := &berthv1.MirrorStatus{ApiServer: s.APIServer, State: MirrorState(s.State), Events: s.Events, Lists: s.Lists}
	if s.State.Cause != nil {
		m.Cause = failure.ValidText(s.State.Cause.Error())
	}
	return m
}

var unreadReasons = map[mirror.Reason]berthv1.UnreadReason{
	mirror.Forbidden:    berthv1.UnreadReason_UNREAD_REASON_FORBIDDEN,
	mirror.OtherVersion: berthv1.UnreadReason_UNREAD_REASON_OTHER_VERSION,
	mirror.NotServed:    berthv1.UnreadReason_UNREAD_REASON_NOT_SERVED,
}

// MirrorState returns nil for nil.
func MirrorState(s *mirror.State) *berthv1.MirrorState {
	if s == nil {
		return nil
	}
	m := &berthv1.MirrorState{Stale: s.Cause != nil}
	if m.Stale {
		m.Since = timestamppb.New(s.Since)
	}
	for _, kind := range slices.Sorted(maps.Keys(s.Unread)) {
		m.Unread = append(m.Unread, &berthv1.UnreadKind{Kind: string(kind), Reason: unreadReasons[s.Unread[kind]]})
	}
	return m
}

// Agreement converts the count of the scheduler's verdicts that Berth has checked.
func Agreement(t *agreement.Tally) *berthv1.Agreement {
	m := &berthv1.Agreement{
		Bindings:      &berthv1.Tally{Agreed: t.Bindings.Agreed, Mismatched: t.Bindings.Mismatched},
		Unschedulable: &berthv1.Tally{Agreed: t.Unschedulable.Agreed, Mismatched: t.Unschedulable.Mismatched},
		TopScored:     t.TopScored, Skipped: map[string]uint64{}, Mismatches: Each(t.Mismatches, mismatch),
	}
	if rate, known := t.Rate(); known {
		m.Rate = &rate
	}
	for cause, n := range t.Skipped {
		m.Skipped[string(cause)] = n
	}
	return m
}

func mismatch(m *agreement.Mismatch) *berthv1.Mismatch {
	pod := m.Pod.Key
	message := &berthv1.Mismatch{
		Pod: pod.Path(), Revision: uint64(m.Revision), Time: timestamppb.New(m.Time), Node: m.Node,
		Cluster: failure.ValidText(m.Message), Berth: m.Berth,
		Command: []string{"berth", "explain", "pod/" + pod.Name, "-n", pod.Namespace, "--revision", fmt.Sprint(m.Revision), "--mirrored-only"},
	}
	if m.Node != "" {
		message.Cluster, message.Command = "bound to "+m.Node, append(message.Command, "--node", m.Node)
	}
	return message
}
