package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) canReachCommand() *cobra.Command {
	var (
		q    question
		port string
	)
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
		ValidArgsFunction: completeKinds("pod/", "deployment/", "statefulset/", "daemonset/"),
	}
	s.commonFlags(cmd)
	s.viewFlags(cmd, &q)
	cmd.Flags().StringVar(&port, "port", "", "the destination's `PORT[/PROTOCOL]`: a number or a container port's name, and TCP unless told")
	must(cmd.MarkFlagRequired("port"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 2 {
			return errors.New("give the two ends, such as: deploy/api deploy/db")
		}
		from, fromErr := s.endpoint(args[0])
		to, toErr := s.endpoint(args[1])
		if err := cmp.Or(fromErr, toErr, s.readView(&q)); err != nil {
			return err
		}
		request := &berthv1.CanReachRequest{View: q.view, From: from, To: to}
		request.Port, request.Protocol, _ = strings.Cut(port, "/")
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.CanReach(cmd.Context(), request)
			if err != nil {
				return err
			}
			s.printReport(response.GetReport())
			return cmp.Or(s.show(response, func() { s.printReach(request, response) }), noIf(!response.GetAllowed()))
		})
	}
	return cmd
}

func (s *session) endpoint(arg string) (*berthv1.NetworkEndpoint, error) {
	if _, err := netip.ParseAddr(arg); err == nil {
		return &berthv1.NetworkEndpoint{Ip: arg}, nil
	}
	object, ip, _ := strings.Cut(arg, "@")
	refs, err := s.refs([]string{object})
	if err != nil {
		return nil, fmt.Errorf("%q is neither KIND/NAME, such as deployment/api, nor an IP address", arg)
	}
	return &berthv1.NetworkEndpoint{Workload: refs[0], Ip: ip}, nil
}

func (s *session) printReach(request *berthv1.CanReachRequest, r *berthv1.CanReachResponse) {
	row := func(direction string, end *berthv1.NetworkEndpoint, v *berthv1.NetworkVerdict) []styled {
		verdict, why := s.out.paint(green, "allowed"), "no policy restricts it"
		switch {
		case end.GetWorkload() == nil:
			why = end.GetIp() + " is not a pod"
		case v.GetPolicy() != nil:
			why = fmt.Sprintf("by %s of %s", v.GetRule(), objectText(v.GetPolicy()))
		case !v.GetAllowed():
			names := make([]string, len(v.GetIsolating()))
			for i, policy := range v.GetIsolating() {
				names[i] = objectText(policy)
			}
			verdict = s.out.paint(red, "denied")
			why = fmt.Sprintf("no rule of %s allows this peer on %d/%s", strings.Join(names, " or "), r.GetPort(), r.GetProtocol())
		}
		return []styled{styled(direction), verdict, plain(why)}
	}
	s.printYesOrNo(r.GetAllowed())
	s.out.table(nil, [][]styled{row("egress", request.GetFrom(), r.GetEgress()), row("ingress", request.GetTo(), r.GetIngress())})
	s.printNotes(r)
}
