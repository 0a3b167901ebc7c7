package server

import (
	"cmp"
	"errors"

	"github.com/berthproject/berth/server/internal/events"
	"github.com/berthproject/berth/server/internal/standing"
)

// eventsCPU is what finding pending pods may take on a server that keeps no other standing answer.
const eventsCPU = 0.1

// prepareStanding sets up the standing answers and the Events, as far as they are wanted.
func (s *Server) prepareStanding() error {
	cpu, cluster := s.config.StandingCPU, s.config.Cluster
	switch publishes := s.config.PublishEvents; {
	case !(cpu >= 0):
		return errors.New("the processors for standing answers cannot be fewer than none")
	case publishes && (cluster == nil || cluster.Once):
		return errors.New("publishing Events needs a cluster to follow")
	case cpu == 0 && !publishes:
		return nil
	}
	s.standing = standing.New(standing.Config{Questions: s.questions, Work: s.calls.Background(cmp.Or(cpu, eventsCPU)), OnlyWaiting: cpu == 0, Logger: s.config.Logger})
	if !s.config.PublishEvents {
		return nil
	}
	config, err := cluster.target().RESTConfig()
	if err != nil {
		return err
	}
	client, err := events.Dial(config)
	s.publisher = &events.Publisher{Answers: s.standing, Send: client.Send, Logger: s.config.Logger}
	return err
}
