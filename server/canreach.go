package server

import (
	"context"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (h *handlers) CanReach(ctx context.Context, request *berthv1.CanReachRequest) (*berthv1.CanReachResponse, error) {
	from, err := endpointOf(request.GetFrom())
	if err != nil {
		return nil, err
	}
	to, err := endpointOf(request.GetTo())
	if err != nil {
		return nil, err
	}
	q, err := h.viewQuestion(ctx, request.GetView())
	if err != nil {
		return nil, err
	}
	reach, err := q.snapshot.CanReach(engine.Connection{From: from, To: to, Port: request.GetPort(), Protocol: request.GetProtocol()})
	if err != nil {
		return nil, invalid(err)
	}
	return &berthv1.CanReachResponse{
		Revision: uint64(q.revision), Allowed: reach.Allowed, Egress: networkVerdictMessage(&reach.Egress), Ingress: networkVerdictMessage(&reach.Ingress),
		Port: reach.Port, Protocol: reach.Protocol, Notes: reach.Notes, Report: q.reportMessage(),
	}, nil
}

func endpointOf(m *berthv1.NetworkEndpoint) (end engine.Endpoint, err error) {
	if end.IP = m.GetIp(); m.GetWorkload() != nil {
		end.Workload, err = keyOf(m.GetWorkload())
	}
	return end, err
}

func networkVerdictMessage(v *engine.PolicyVerdict) *berthv1.NetworkVerdict {
	return &berthv1.NetworkVerdict{Allowed: v.Allowed, Isolating: each(v.Isolating, optionalRef), Policy: optionalRef(&v.Policy), Rule: v.Rule}
}
