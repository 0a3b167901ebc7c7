package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (h *handlers) CanI(ctx context.Context, request *berthv1.CanIRequest) (*berthv1.CanIResponse, error) {
	user := engine.User{Name: request.GetUser(), Groups: request.GetGroups()}
	if user.Name == "" && len(user.Groups) == 0 {
		return nil, invalid(errors.New("give a user or a group to ask about"))
	}
	if !request.GetExactGroups() {
		user = user.WithImplicitGroups()
	}
	op, notes, err := operationOf(request.GetOperation())
	if err != nil {
		return nil, err
	}
	q, err := h.viewQuestion(ctx, request.GetView())
	if err != nil {
		return nil, err
	}
	response := &berthv1.CanIResponse{Revision: uint64(q.revision), Groups: user.Groups, Operation: operationMessage(op), Notes: notes, Report: q.reportMessage()}
	if grant, allowed := q.snapshot.CanI(user, op); allowed {
		response.Allowed, response.Grant = true, grantMessage(&grant)
		return response, nil
	}
	if err := q.snapshot.KnowsGrants(op); err != nil {
		return nil, fmt.Errorf("there is no telling, as %w", err)
	}
	response.Notes = append(response.Notes, rbacGaps(q.snapshot, &user, op)...)
	if strings.HasPrefix(user.Name, "system:node:") {
		response.Notes = append(response.Notes, "a kubelet also has what the Node authorizer gives it, which is not modelled")
	}
	return response, nil
}

func (h *handlers) WhoCan(ctx context.Context, request *berthv1.WhoCanRequest) (*berthv1.WhoCanResponse, error) {
	op, notes, err := operationOf(request.GetOperation())
	if err != nil {
		return nil, err
	}
	q, err := h.viewQuestion(ctx, request.GetView())
	if err != nil {
		return nil, err
	}
	unread := q.snapshot.KnowsGrants(op)
	if unread != nil {
		notes = append(notes, "there may be others, as "+unread.Error())
	} else {
		notes = append(notes, rbacGaps(q.snapshot, nil, op)...)
	}
	return &berthv1.WhoCanResponse{
		Revision: uint64(q.revision), Grants: each(q.snapshot.WhoCan(op), grantMessage), Operation: operationMessage(op),
		Notes: notes, Incomplete: unread != nil, Report: q.reportMessage(),
	}, nil
}

// operationOf also returns notes on what may not have been meant.
func operationOf(m *berthv1.AccessOperation) (op engine.Operation, notes []string, err error) {
	switch {
	case m.GetVerb() == "" || (m.GetResource() == "") == (m.GetUrl() == ""):
		return op, nil, invalid(errors.New("an operation needs a verb, and either a resource or a URL"))
	case m.GetUrl() != "" && m.GetSubresource()+m.GetName() != "":
		return op, nil, invalid(errors.New("a URL has no subresource or name"))
	case m.GetUrl() != "":
		return engine.Operation{Verb: m.GetVerb(), URL: m.GetUrl()}, nil, nil
	case m.GetAllNamespaces() && m.GetNamespace() != "":
		return op, nil, invalid(errors.New("give one namespace or all, not both"))
	}
	resource := engine.ParseResource(m.GetResource())
	if m.ApiGroup != nil {
		resource = engine.ParseResource(m.GetResource() + "." + m.GetApiGroup())
		resource.Name, resource.APIGroup = m.GetResource(), m.GetApiGroup()
	} else if !resource.BuiltIn && resource.APIGroup == "" && resource.Name != "*" {
		notes = append(notes, fmt.Sprintf("%q is not a built-in resource, and is taken to be in the core group: write a custom one as PLURAL.GROUP", resource.Name))
	}
	op = engine.Operation{
		Verb: m.GetVerb(), APIGroup: resource.APIGroup, Resource: resource.Name, Subresource: m.GetSubresource(), Name: m.GetName(), Namespace: m.GetNamespace(),
	}
	switch {
	case m.GetAllNamespaces():
	case !resource.ClusterWide:
		op.Namespace = cmp.Or(op.Namespace, "default")
	case op.Resource == "namespaces": // a namespace is in itself
		op.Namespace = cmp.Or(op.Namespace, op.Name)
	case op.Namespace != "":
		notes = append(notes, op.Resource+" are in no namespace, so no RoleBinding counts for a real request: ask without one")
	}
	if op.Subresource == "" && slices.Contains([]string{"log", "exec", "attach", "portforward", "proxy", "eviction", "scale", "status", "token"}, op.Name) {
		notes = append(notes, fmt.Sprintf("%q is taken as an object's name, not as a subresource", op.Name))
	}
	return op, notes, nil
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

func operationMessage(op engine.Operation) *berthv1.AccessOperation {
	if op.URL != "" {
		return &berthv1.AccessOperation{Verb: op.Verb, Url: op.URL}
	}
	return &berthv1.AccessOperation{
		Verb: op.Verb, ApiGroup: &op.APIGroup, Resource: op.Resource, Subresource: op.Subresource, Name: op.Name,
		Namespace: op.Namespace, AllNamespaces: op.Namespace == "",
	}
}

func grantMessage(g *engine.Grant) *berthv1.AccessGrant {
	return &berthv1.AccessGrant{
		Subject: &berthv1.ObjectRef{Kind: g.Subject.Kind, Namespace: g.Subject.Namespace, Name: g.Subject.Name},
		Binding: optionalRef(&g.Binding), Role: optionalRef(&g.Role), Source: optionalRef(&g.Source), Rule: int32(g.Rule),
	}
}
