package server_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func TestPagesOfReservationsComeFromOneRevision(t *testing.T) {
	c := overGRPC(t, start(t, t.TempDir()))
	c.apply(put(node("a", 9)))
	for _, id := range []string{"e", "a", "d", "b", "c"} {
		c.schedule(reserving(id, pod("p", 1)))
	}
	service := berthv1.NewReservationServiceClient(dialGRPC(t, c.service))
	var pages []string
	for request := (&berthv1.ListReservationsRequest{PageSize: 2}); pages == nil || request.PageToken != ""; {
		page, err := service.ListReservations(t.Context(), request)
		must(t, err)
		ids := ""
		for _, r := range page.Reservations {
			ids += r.Id
		}
		pages, request.PageToken = append(pages, ids), page.NextPageToken
		_, err = service.Release(t.Context(), &berthv1.ReleaseRequest{Id: "d"})
		must(t, err)
	}
	equal(t, "pages", pages, []string{"ab", "cd", "e"})
	_, err := service.ListReservations(t.Context(), &berthv1.ListReservationsRequest{PageToken: "next"})
	refused(t, err, codes.InvalidArgument, "page token")
}
