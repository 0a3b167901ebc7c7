package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berthproject/berth/clients/cli/internal/answer"
	"github.com/berthproject/berth/clients/cli/internal/flags"
	"github.com/berthproject/berth/clients/cli/internal/host"
	"github.com/berthproject/berth/clients/cli/internal/render"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

type canReachOptions struct {
	flags.Common
	view flags.View
	port string
}

// CanReach returns `berth can-reach`.
func CanReach(h *host.Host) *cobra.Command {
	var o canReachOptions
	cmd := &cobra.Command{
		Use:   "can-reach FROM TO --port PORT",
		Short: "Say whether NetworkPolicies allow a connection, and which decides",
		Long: `Say whether the inventory's NetworkPolicies let FROM open a connection to TO. The
exit status is 1 if they do not. Enforcing them is up to the network plugin.

Each end is a pod or a controller, as KIND/NAME or KIND/NAMESPACE/NAME, or an IP
address. KIND/NAME@IP is a pod with the address that ipBlocks are compared with.`,
		Example: `  berth can-reach deploy/api deploy/db -n shop --port 5432
  berth can-reach deploy/shop/api deploy/kube-system/coredns --port 53/udp
  berth can-reach 203.0.113.7 pod/api-0 -n shop --port http`,
		ValidArgsFunction: flags.CompleteKinds("pod/", "deployment/", "statefulset/", "daemonset/"),
	}
	o.Register(cmd, h, o.ask)
	o.view.Register(cmd)
	cmd.Flags().StringVar(&o.port, "port", "", "the destination's `PORT[/PROTOCOL]`: a number or a container port's name, and TCP unless told")
	flags.Must(cmd.MarkFlagRequired("port"))
	return cmd
}

func (o *canReachOptions) ask(ctx context.Context, args []string) (*answer.Answer, error) {
	if len(args) != 2 {
		return nil, errors.New("give the two ends, such as: deploy/api deploy/db")
	}
	from, fromErr := o.endpoint(args[0])
	to, toErr := o.endpoint(args[1])
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	request := &berthv1.CanReachRequest{From: from, To: to}
	request.Port, request.Protocol, _ = strings.Cut(o.port, "/")
	client, err := o.Prepare(ctx, request, &o.view)
	if err != nil {
		return nil, err
	}
	response, err := client.CanReach(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer.Answer{Response: response, Text: func(p *render.Printer) { render.CanReach(p, request, response) }}, nil
}

func (o *canReachOptions) endpoint(arg string) (*berthv1.NetworkEndpoint, error) {
	if _, err := netip.ParseAddr(arg); err == nil {
		return &berthv1.NetworkEndpoint{Ip: arg}, nil
	}
	object, ip, _ := strings.Cut(arg, "@")
	refs, err := o.Refs([]string{object})
	if err != nil {
		return nil, fmt.Errorf("%q is neither KIND/NAME, such as deployment/api, nor an IP address", arg)
	}
	return &berthv1.NetworkEndpoint{Workload: refs[0], Ip: ip}, nil
}
