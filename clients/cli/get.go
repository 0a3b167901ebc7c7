package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) getCommand() *cobra.Command {
	var allNamespaces bool
	cmd := &cobra.Command{
		Use:   "get [KIND | KIND/NAME]",
		Short: "List or show objects in the inventory",
		Long:  "List the objects of a kind, or with no argument every object, or show one. -o yaml prints manifests.",
		Example: `  berth get nodes
  berth get pods -n shop --revision 12
  berth get deployment/api -n shop -o yaml`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: completeKinds("nodes", "pods", "deployments", "statefulsets", "daemonsets", "services", "namespaces"),
	}
	s.commonFlags(cmd, "yaml")
	s.revisionFlag(cmd)
	cmd.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "list every namespace, as is the default without -n")
	cmd.MarkFlagsMutuallyExclusive("all-namespaces", "namespace")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.connect(cmd.Context(), func(c client) error {
			response, objects, err := s.fetch(cmd.Context(), c, args)
			if err != nil {
				return err
			}
			switch s.printStaleness(response); s.output {
			case "json":
				return s.out.json(response)
			case "yaml":
				return s.printManifests(objects)
			}
			return s.printObjects(objects, response.GetMirror() != nil)
		})
	}
	return cmd
}

type fetched interface {
	proto.Message
	freshness
}

func (s *session) fetch(ctx context.Context, c client, args []string) (fetched, []*berthv1.Object, error) {
	if kind := strings.Join(args, "/"); !strings.Contains(kind, "/") {
		request, all := &berthv1.ListRequest{Kind: kind, Namespace: s.namespace, Revision: s.revision}, &berthv1.ListResponse{}
		for {
			page, err := c.List(ctx, request)
			if err != nil {
				return nil, nil, err
			}
			all.Revision, all.Objects = page.GetRevision(), append(all.Objects, page.GetObjects()...)
			if request.PageToken == "" {
				all.Mirror, all.Replica = page.GetMirror(), page.GetReplica()
			}
			if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
				return all, all.Objects, nil
			}
		}
	}
	refs, err := s.refs(args)
	if err != nil || len(refs) > 1 {
		return nil, nil, cmp.Or(err, errors.New("get shows one object, or lists a kind"))
	}
	response, err := c.Get(ctx, &berthv1.GetRequest{Ref: refs[0], Revision: s.revision})
	return response, []*berthv1.Object{response.GetObject()}, err
}

func (s *session) printManifests(objects []*berthv1.Object) error {
	for i, object := range objects {
		text, err := yaml.JSONToYAML(escapeControls([]byte(object.GetJson())))
		if err != nil {
			return err
		}
		if i > 0 {
			s.out.printf("---\n")
		}
		s.out.write(text) // YAML escapes control characters itself
	}
	return nil
}

// summary is the few fields that a table shows.
type summary struct {
	Spec struct {
		NodeName      string
		Unschedulable bool
		Taints        []struct{ Key, Value, Effect string }
		Replicas      json.Number
	}
	Status struct {
		Phase       string
		Allocatable map[string]string
	}
}

func (o *summary) describe(kind string) string {
	switch {
	case kind == "Node":
		parts := []string{"cpu " + cmp.Or(o.Status.Allocatable["cpu"], "0"), "memory " + cmp.Or(o.Status.Allocatable["memory"], "0")}
		if o.Spec.Unschedulable {
			parts = append(parts, "cordoned")
		}
		for _, taint := range o.Spec.Taints {
			parts = append(parts, strings.TrimSuffix(taint.Key+"="+taint.Value, "=")+":"+taint.Effect)
		}
		return strings.Join(parts, ", ")
	case kind == "Pod" && o.Spec.NodeName != "":
		return strings.TrimSpace(o.Status.Phase + " on " + o.Spec.NodeName)
	case kind == "Pod":
		return cmp.Or(o.Status.Phase, "Pending")
	case o.Spec.Replicas != "":
		return "replicas " + o.Spec.Replicas.String()
	}
	return o.Status.Phase
}

// printObjects shows origins only where objects can have more than one.
func (s *session) printObjects(objects []*berthv1.Object, mirrors bool) error {
	if len(objects) == 0 {
		s.err.printf("no objects found\n")
		return nil
	}
	origins := mirrors || slices.ContainsFunc(objects, func(o *berthv1.Object) bool { return o.GetOrigin() != berthv1.Origin_ORIGIN_GIVEN })
	header := []string{"KIND", "NAME", "DETAIL"}
	if origins {
		header = slices.Insert(header, 2, "ORIGIN")
	}
	rows := make([][]styled, len(objects))
	for i, object := range objects {
		var o summary
		if err := json.Unmarshal([]byte(object.GetJson()), &o); err != nil {
			return err
		}
		ref := object.GetRef()
		name := strings.TrimPrefix(ref.GetNamespace()+"/"+ref.GetName(), "/")
		rows[i] = []styled{plain(ref.GetKind()), plain(name), plain(o.describe(ref.GetKind()))}
		if origins {
			rows[i] = slices.Insert(rows[i], 2, plain(strings.ToLower(strings.TrimPrefix(object.GetOrigin().String(), "ORIGIN_"))))
		}
	}
	s.out.table(header, rows)
	return nil
}
