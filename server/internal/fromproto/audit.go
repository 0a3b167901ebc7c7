package fromproto

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
)

// Submitted returns nil only if there are no manifests. Those that hold nothing
// are refused, so that a chart that failed to render does not pass.
func (in *Input) Submitted(manifests []*berthv1.Manifest) ([]engine.Submitted, error) {
	all, err := ReadAll(in, manifests, engine.ReadSubmitted)
	switch {
	case err != nil || len(all) > 0 || len(manifests) == 0:
		return all, err
	case len(in.Report.Skipped) == 0:
		return nil, failure.Invalid(errors.New("there is nothing to audit: the manifests hold no object"))
	}
	return []engine.Submitted{}, nil
}

// Operation reads a request to the API server, and returns notes on what may not have been meant.
func Operation(m *berthv1.AccessOperation) (op engine.Operation, notes []string, err error) {
	switch {
	case m.GetVerb() == "" || (m.GetResource() == "") == (m.GetUrl() == ""):
		return op, nil, failure.Invalid(errors.New("an operation needs a verb, and either a resource or a URL"))
	case m.GetUrl() != "" && m.GetSubresource()+m.GetName() != "":
		return op, nil, failure.Invalid(errors.New("a URL has no subresource or name"))
	case m.GetUrl() != "":
		return engine.Operation{Verb: m.GetVerb(), URL: m.GetUrl()}, nil, nil
	case m.GetAllNamespaces() && m.GetNamespace() != "":
		return op, nil, failure.Invalid(errors.New("give one namespace or all, not both"))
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

// Endpoint reads one end of a connection.
func Endpoint(m *berthv1.NetworkEndpoint) (end engine.Endpoint, err error) {
	end.IP = m.GetIp()
	if m.GetWorkload() != nil {
		end.Workload, err = Key(m.GetWorkload())
	}
	return end, err
}
