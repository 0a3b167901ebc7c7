package inventory

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type getOptions struct {
	flags.Common
	revision flags.Revision
}

// Get returns `berth get`.
func Get(h *host.Host) *cobra.Command {
	var o getOptions
	cmd := &cobra.Command{
		Use:   "get [KIND | KIND/NAME]",
		Short: "List or show objects in the inventory",
		Long:  "List the objects of a kind, or with no argument every object, or show one. -o yaml prints manifests.",
		Example: `  berth get nodes
  berth get pods -n shop --revision 12
  berth get deployment/api -n shop -o yaml`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: flags.CompleteKinds("nodes", "pods", "deployments", "statefulsets", "daemonsets", "services", "namespaces"),
	}
	o.Register(cmd, h, o.ask, answer.YAML)
	o.revision.Register(cmd)
	// All that it does is to keep a context's namespace from standing for -n.
	cmd.Flags().BoolP("all-namespaces", "A", false, "list every namespace, as is the default without -n")
	cmd.MarkFlagsMutuallyExclusive("all-namespaces", "namespace")
	return cmd
}

func (o *getOptions) ask(ctx context.Context, args []string) (*answer.Answer, error) {
	kind := strings.Join(args, "/")
	if strings.Contains(kind, "/") {
		return o.getOne(ctx, args)
	}
	return o.list(ctx, kind)
}

func (o *getOptions) getOne(ctx context.Context, args []string) (*answer.Answer, error) {
	refs, err := o.Refs(args)
	if err != nil {
		return nil, err
	}
	if len(refs) > 1 {
		return nil, errors.New("get shows one object, or lists a kind")
	}
	request := &berthv1.GetRequest{Ref: refs[0]}
	client, err := o.Prepare(ctx, request, &o.revision)
	if err != nil {
		return nil, err
	}
	response, err := client.Get(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{Response: response, Formats: o.formats([]*berthv1.Object{response.GetObject()}, response.GetMirror())}, nil
}

// list joins the pages of a list.
func (o *getOptions) list(ctx context.Context, kind string) (*answer.Answer, error) {
	request := &berthv1.ListRequest{Kind: kind, Namespace: o.Namespace}
	client, err := o.Prepare(ctx, request, &o.revision)
	if err != nil {
		return nil, err
	}
	all, err := client.List(ctx, request)
	if err != nil {
		return nil, err
	}
	for all.NextPageToken != "" {
		request.PageToken = all.NextPageToken
		page, err := client.List(ctx, request)
		if err != nil {
			return nil, err
		}
		all.Objects = append(all.Objects, page.GetObjects()...)
		all.NextPageToken = page.GetNextPageToken()
	}
	return &answer.Answer{Response: all, Formats: o.formats(all.GetObjects(), all.GetMirror())}, nil
}

func (o *getOptions) formats(objects []*berthv1.Object, mirror *berthv1.MirrorState) answer.Formats {
	return answer.Formats{
		answer.YAML: func(p *render.Printer) error { return render.Manifests(p, objects) },
		answer.Table: func(p *render.Printer) error {
			if len(objects) == 0 {
				render.NoObjects(o.Host.Err)
				return nil
			}
			return render.Objects(p, objects, mirror != nil)
		},
	}
}
