package engine

import (
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
)

// As returns the snapshot as a version of Kubernetes, such as "1.34", would treat it. That
// holds for every snapshot made from it too. Otherwise, or if the version is empty, the
// newest kubelet decides.
func (s *Snapshot) As(version string) (*Snapshot, error) {
	minor, ok := versions.Parse(version)
	if !ok && version != "" {
		return nil, words.Errorf("%q is not a version of Kubernetes, such as %s", words.Value(version), words.Plain(versions.Newest.String()))
	}
	return &Snapshot{*s.state.As(minor)}, nil
}

// Version returns the version of Kubernetes that answers follow, such as "1.34". It is the
// nearest to the one that is known from As or a kubelet, which is empty if there is none.
func (s *Snapshot) Version() (followed, known string) {
	if minor := s.state.KnownVersion(); minor != 0 {
		known = minor.String()
	}
	return s.state.Version().Nearest().String(), known
}
