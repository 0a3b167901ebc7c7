package engine

import (
	"github.com/berthproject/berth/engine/internal/versions"
	"github.com/berthproject/berth/engine/internal/words"
)

// As returns the snapshot as a version of Kubernetes, such as "1.34", would treat it. That
// holds for every snapshot made from it too. Otherwise the newest kubelet decides.
func (s *Snapshot) As(version string) (*Snapshot, error) {
	minor, ok := versions.Parse(version)
	if !ok {
		return nil, words.Errorf("%q is not a version of Kubernetes, such as %s", words.Value(version), words.Plain(versions.Newest.String()))
	}
	stated := *s
	stated.state.StatedVersion = minor
	return &stated, nil
}
