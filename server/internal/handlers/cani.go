package handlers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
	"github.com/berthproject/berth/server/internal/fromproto"
	"github.com/berthproject/berth/server/internal/toproto"
)

// CanI says whether roles allow a user an operation.
func (h *AuditService) CanI(ctx context.Context, request *berthv1.CanIRequest) (*berthv1.CanIResponse, error) {
	user := engine.User{Name: request.GetUser(), Groups: request.GetGroups()}
	if user.Name == "" && len(user.Groups) == 0 {
		return nil, failure.Invalid(errors.New("give a user or a group to ask about"))
	}
	if !request.GetExactGroups() {
		user = user.WithImplicitGroups()
	}
	op, notes, err := fromproto.Operation(request.GetOperation())
	if err != nil {
		return nil, err
	}
	q, err := h.Questions.AboutInventory(ctx, request.GetView())
	if err != nil {
		return nil, err
	}
	response := &berthv1.CanIResponse{Revision: uint64(q.Revision), Groups: user.Groups, Operation: toproto.Operation(op), Notes: notes, Report: q.ReadReport()}
	grant, allowed := q.Snapshot.CanI(user, op)
	response.Verdict, response.Causes = toproto.Judgement(engine.Unless(!allowed, engine.Denied))
	if allowed {
		response.Allowed, response.Grant = true, toproto.Grant(&grant)
		return response, nil
	}
	if err := q.Snapshot.KnowsGrants(op); err != nil {
		return nil, fmt.Errorf("there is no telling, as %w", err)
	}
	response.Notes = append(response.Notes, rbacGaps(q.Snapshot, &user, op)...)
	if strings.HasPrefix(user.Name, "system:node:") {
		response.Notes = append(response.Notes, "a kubelet also has what the Node authorizer gives it, which is not modelled")
	}
	return response, nil
}

// WhoCan lists the subjects whom roles allow an operation.
func (h *AuditService) WhoCan(ctx context.Context, request *berthv1.WhoCanRequest) (*berthv1.WhoCanResponse, error) {
	op, notes, err := fromproto.Operation(request.GetOperation())
	if err != nil {
		return nil, err
	}
	q, err := h.Questions.AboutInventory(ctx, request.GetView())
	if err != nil {
		return nil, err
	}
	unread := q.Snapshot.KnowsGrants(op)
	if unread != nil {
		notes = append(notes, "there may be others, as "+unread.Error())
	} else {
		notes = append(notes, rbacGaps(q.Snapshot, nil, op)...)
	}
	return &berthv1.WhoCanResponse{
		Revision: uint64(q.Revision), Grants: toproto.Each(q.Snapshot.WhoCan(op), toproto.Grant), Operation: toproto.Operation(op),
		Notes: notes, Incomplete: unread != nil, Report: q.ReadReport(),
	}, nil
}

// rbacGaps says where the inventory may be too incomplete for a refusal to be trusted.
func rbacGaps(s *engine.Snapshot, user *engine.User, op engine.Operation) (notes []string) {
	if s.Count("ClusterRoleBinding")+s.Count("RoleBinding") == 0 {
		notes = append(notes, "the inventory has no RoleBinding or ClusterRoleBinding")
	}
	for _, role := range s.MissingRoles(user, op) {
		notes = append(notes, role.String()+" is bound but is not in the inventory, so it grants nothing")
	}
	return notes
}
