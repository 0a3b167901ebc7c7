package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// ttlFlag adds --ttl, and returns its value, or nil to leave it to the server.
func ttlFlag(cmd *cobra.Command) func() *durationpb.Duration {
	ttl := cmd.Flags().Duration("ttl", 0, "hold the room for `DURATION` from now, up to 24h (default 5m)")
	return func() *durationpb.Duration {
		if !cmd.Flags().Changed("ttl") {
			return nil
		}
		return durationpb.New(*ttl)
	}
}

func (s *session) reservationsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "reservations [ID...]",
		Aliases: []string{"reservation"},
		Short:   "List, renew or release reservations",
		Long: `List the reservations that 'berth schedule --reserve' has made. With ids, or with
-o wide, each hold gets a row. The exit status is 1 if a listed hold is lost.`,
		Example: `  berth reservations -n shop
  berth reservations launch
  berth reservations renew launch --ttl 30m
  berth reservations release launch`,
		Args: cobra.ArbitraryArgs,
	}
	s.commonFlags(cmd, "wide")
	s.revisionFlag(cmd)
	cmd.Flags().Lookup("namespace").Usage = "only those with a hold in this namespace (default all)"
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.allReservations(cmd.Context(), &berthv1.ListReservationsRequest{Revision: s.revision, Namespace: s.namespace, Ids: ids})
			if err != nil {
				return err
			}
			all := response.GetReservations()
			if err := s.show(response, func() { s.printReservations(all, len(ids) > 0 || s.output == "wide") }); err != nil {
				return err
			}
			return noIf(countIf(all, hasLost) > 0)
		})
	}
	cmd.AddCommand(s.renewCommand(), s.releaseCommand())
	return cmd
}

// allReservations joins the pages of a list.
func (c client) allReservations(ctx context.Context, request *berthv1.ListReservationsRequest) (*berthv1.ListReservationsResponse, error) {
	for all := new(berthv1.ListReservationsResponse); ; {
		page, err := c.ListReservations(ctx, request)
		if err != nil {
			return nil, err
		}
		all.Revision, all.Reservations = page.GetRevision(), append(all.Reservations, page.GetReservations()...)
		if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
			return all, nil
		}
	}
}

func holdsIn(r *berthv1.Reservation, state berthv1.HoldState) int {
	return countIf(r.GetHolds(), func(h *berthv1.Hold) bool { return h.GetState() == state })
}

func hasLost(r *berthv1.Reservation) bool { return holdsIn(r, berthv1.HoldState_HOLD_STATE_LOST) > 0 }

func (s *session) printReservations(reservations []*berthv1.Reservation, eachHold bool) {
	var rows [][]styled
	switch {
	case len(reservations) == 0:
		s.out.printf("No reservations.\n")
	case eachHold:
		for _, r := range reservations {
			for _, h := range r.GetHolds() {
				state := strings.ToLower(strings.TrimPrefix(h.GetState().String(), "HOLD_STATE_"))
				if h.GetClaimant() != "" {
					state += " by " + h.GetClaimant()
				}
				rows = append(rows, []styled{plain(r.GetId()), plain(h.GetPod()), plain(h.GetNode()), plain(state), plain(localTime(r.GetExpireTime()))})
			}
		}
		s.out.table([]string{"RESERVATION", "POD", "NODE", "STATE", "EXPIRES"}, rows)
	default:
		for _, r := range reservations {
			row := []styled{plain(r.GetId())}
			for state := berthv1.HoldState_HOLD_STATE_HELD; state <= berthv1.HoldState_HOLD_STATE_LOST; state++ {
				row = append(row, number(holdsIn(r, state)))
			}
			rows = append(rows, append(row, plain(localTime(r.GetExpireTime()))))
		}
		s.out.table([]string{"RESERVATION", "HELD", "CLAIMED", "USED", "LOST", "EXPIRES"}, rows)
	}
}

func (s *session) renewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "renew ID",
		Short:   "Give a reservation a new time to live",
		Long:    "Give a reservation a new time to live. The exit status is 1 if it has lost a hold.",
		Example: "  berth reservations renew launch --ttl 30m",
		Args:    cobra.ExactArgs(1),
	}
	s.commonFlags(cmd)
	ignoreNamespace(cmd)
	ttl := ttlFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Renew(cmd.Context(), &berthv1.RenewRequest{Id: args[0], Ttl: ttl()})
			if err != nil {
				return err
			}
			r := response.GetReservation()
			if err := s.show(response, func() { s.out.printf("Reservation %s now lasts until %s.\n", r.GetId(), localTime(r.GetExpireTime())) }); err != nil || !hasLost(r) {
				return err
			}
			s.warn(fmt.Sprintf("it has lost %d of %s", holdsIn(r, berthv1.HoldState_HOLD_STATE_LOST), count(len(r.GetHolds()), "hold")))
			return errNo
		})
	}
	return cmd
}

func (s *session) releaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "release ID",
		Short:   "End a reservation, and free what it still holds",
		Example: "  berth reservations release launch",
		Args:    cobra.ExactArgs(1),
	}
	s.commonFlags(cmd)
	ignoreNamespace(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.Release(cmd.Context(), &berthv1.ReleaseRequest{Id: args[0]})
			if err != nil {
				return err
			}
			return s.show(response, func() {
				if response.GetReleased() {
					s.out.printf("Released %s at revision %d.\n", args[0], response.GetRevision())
				} else {
					s.out.printf("There is no reservation %s; nothing changed.\n", args[0])
				}
			})
		})
	}
	return cmd
}
