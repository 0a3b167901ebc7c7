package server

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/agreement"
	"github.com/berthproject/berth/server/internal/mirror"
	"github.com/berthproject/berth/store"
)

func (h *handlers) Status(context.Context, *berthv1.StatusRequest) (*berthv1.StatusResponse, error) {
	ready, now := h.live.unready() == nil, h.live.state()
	latest := h.inventory.latest.Load()
	response := &berthv1.StatusResponse{Revision: uint64(latest.revision), Ready: ready, Objects: map[string]int32{}}
	for _, kind := range manifest.Kinds() {
		if n := latest.snapshot.Count(kind); n > 0 {
			response.Objects[string(kind)] = int32(n)
		}
	}
	if status := h.inventory.log.Status(); status.Shared {
		response.Replica = &berthv1.ReplicaStatus{State: replicaMessage(status), Leads: status.Leads}
		if status.Trouble != nil {
			response.Replica.Cause = validText(status.Trouble.Error())
		}
	}
	if h.live == nil {
		return response, nil
	}
	response.Mirror = &berthv1.MirrorStatus{ApiServer: h.live.apiServer, State: mirrorMessage(now)}
	if own := h.live.own.Load(); own != nil {
		response.Mirror.Events, response.Mirror.Lists = own.Counts()
	}
	if now.Cause != nil {
		response.Mirror.Cause = validText(now.Cause.Error())
	}
	if h.live.checker != nil {
		response.Agreement = agreementMessage(h.live.checker.Tally())
	}
	return response, nil
}

func replicaMessage(status store.Status) *berthv1.ReplicaState {
	if !status.Shared {
		return nil
	}
	m := &berthv1.ReplicaState{Stale: status.Trouble != nil}
	if m.Stale {
		m.Since = timestamppb.New(status.Current)
	}
	return m
}

var unreadReasons = map[mirror.Reason]berthv1.UnreadReason{
	mirror.Forbidden:    berthv1.UnreadReason_UNREAD_REASON_FORBIDDEN,
	mirror.OtherVersion: berthv1.UnreadReason_UNREAD_REASON_OTHER_VERSION,
	mirror.NotServed:    berthv1.UnreadReason_UNREAD_REASON_NOT_SERVED,
}

func mirrorMessage(s *mirror.State) *berthv1.MirrorState {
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

func agreementMessage(t agreement.Tally) *berthv1.Agreement {
	m := &berthv1.Agreement{
		Bindings:      &berthv1.Tally{Agreed: t.Bindings.Agreed, Mismatched: t.Bindings.Mismatched},
		Unschedulable: &berthv1.Tally{Agreed: t.Unschedulable.Agreed, Mismatched: t.Unschedulable.Mismatched},
		TopScored:     t.TopScored, Skipped: map[string]uint64{}, Mismatches: each(t.Mismatches, mismatchMessage),
	}
	if rate, known := t.Rate(); known {
		m.Rate = &rate
	}
	for cause, n := range t.Skipped {
		m.Skipped[string(cause)] = n
	}
	return m
}

func mismatchMessage(m *agreement.Mismatch) *berthv1.Mismatch {
	pod := m.Pod.Key
	message := &berthv1.Mismatch{
		Pod: pod.Path(), Revision: uint64(m.Revision), Time: timestamppb.New(m.Time), Node: m.Node,
		Cluster: validText(m.Message), Berth: m.Berth,
		Command: []string{"berth", "explain", "pod/" + pod.Name, "-n", pod.Namespace, "--revision", fmt.Sprint(m.Revision), "--mirrored-only"},
	}
	if m.Node != "" {
		message.Cluster, message.Command = "bound to "+m.Node, append(message.Command, "--node", m.Node)
	}
	return message
}
