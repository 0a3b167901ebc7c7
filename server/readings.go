package server

import (
	"context"
	"os"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/server/internal/telemetry"
)

var placeStateNames = map[engine.PlaceState]string{engine.Held: "held", engine.Claimed: "claimed", engine.Used: "used", engine.Lost: "lost"}

// watchSelf makes metrics of Status, and of what that leaves out.
func (s *Server) watchSelf(dataDir string) (err error) {
	s.telemetry.stopReadings, err = s.telemetry.Watch(func(ctx context.Context) (*telemetry.Reading, error) {
		now, err := (&handlers{Server: s}).Status(ctx, nil)
		if err != nil {
			return nil, err
		}
		r := &telemetry.Reading{StatusResponse: now, Leads: s.inventory.log.Status().Leads, Holds: map[string]int{}, StoreBytes: sizeOf(dataDir)}
		for _, name := range placeStateNames {
			r.Holds[name] = 0
		}
		snapshot := s.inventory.latest.Load().snapshot
		for id := range snapshot.Expiries() {
			reservation, err := snapshot.Reservation(id)
			if err != nil {
				return nil, err
			}
			r.Reservations++
			for _, place := range reservation.Places {
				r.Holds[placeStateNames[place.State]]++
			}
		}
		return r, nil
	})
	return err
}

// sizeOf adds up the files in a folder that it can see.
func sizeOf(dir string) (bytes int64) {
	entries, _ := os.ReadDir(dir) // a server that keeps nothing has none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			bytes += info.Size()
		}
	}
	return bytes
}
