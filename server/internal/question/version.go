package question

import (
	"fmt"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// version is the version of Kubernetes that a question is answered as.
type version struct {
	known    string // empty if nothing says
	followed string // the nearest that Berth can
	source   berthv1.VersionSource
}

// settleVersion goes by the question's first view, before any hypothetical change.
func (q *Question) settleVersion(s *engine.Snapshot) error {
	source := berthv1.VersionSource_VERSION_SOURCE_KUBELET
	switch {
	case q.version.source != berthv1.VersionSource_VERSION_SOURCE_UNSPECIFIED:
		return nil
	case q.version.known != "":
		stated, err := s.As(q.version.known)
		if err != nil {
			return err
		}
		s, source = stated, berthv1.VersionSource_VERSION_SOURCE_REQUEST
	case q.mirror != nil && q.mirror.Version != "":
		if stated, err := s.As(q.mirror.Version); err == nil { // a build from source may say 0.0
			s, source = stated, berthv1.VersionSource_VERSION_SOURCE_CLUSTER
		}
	}
	followed, known := s.Version()
	if known == "" {
		source = berthv1.VersionSource_VERSION_SOURCE_DEFAULT
	}
	q.version = version{known, followed, source}
	return nil
}

// AsItsVersion returns any snapshot as the question's version of Kubernetes would treat it.
func (q *Question) AsItsVersion(s *engine.Snapshot) (*engine.Snapshot, error) {
	return s.As(q.version.followed)
}

func (v version) report(to *berthv1.ReadReport) {
	to.KubernetesVersion, to.VersionSource = v.followed, v.source
	if v.known != "" && v.known != v.followed {
		to.Warnings = append(to.Warnings, fmt.Sprintf("Berth does not follow Kubernetes %s, and answers as the nearest version that it does, %s", v.known, v.followed))
	}
}
