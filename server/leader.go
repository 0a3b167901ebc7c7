package server

import (
	"context"
	"sync"
)

// lead does, in each of this server's terms as leader, what only one replica may. A
// single server has one term, from Open to Close.
func (s *Server) lead(ctx context.Context) {
	for ctx.Err() == nil {
		term, err := s.inventory.log.Lead(ctx)
		if err != nil {
			return
		}
		var duties sync.WaitGroup
		duties.Go(func() { s.expireReservations(term) })
		if s.live != nil && s.live.checker != nil {
			duties.Go(func() { s.followCluster(term) })
		}
		duties.Wait()
	}
}
