package cluster

import (
	"cmp"

	"github.com/berthproject/berth/engine/internal/versions"
)

// Version returns the version of Kubernetes to answer as.
func (s *Snapshot) Version() versions.Minor { return cmp.Or(s.KnownVersion(), versions.Newest) }

// KnownVersion returns the version as stated, or else that of the newest kubelet, or else
// zero. A question that adds or removes nodes does not change it.
func (s *Snapshot) KnownVersion() (newest versions.Minor) {
	if s.stated != 0 {
		return s.stated
	}
	for minor := range s.Observed().kubelets.All() {
		newest = versions.Minor(minor)
	}
	return newest
}

// As returns the snapshot with its version stated, or for zero left to the kubelets.
func (s *Snapshot) As(version versions.Minor) *Snapshot {
	f := s.Fork()
	f.state.stated = version
	f.resizeUnless(s.Version())
	return &f.state
}

// resizeUnless measures again the pods whose size depends on the version, if that has changed.
func (f *Fork) resizeUnless(measuredAs versions.Minor) {
	if f.state.resizing.Len() == 0 || f.state.Version() == measuredAs {
		return
	}
	var pods []*Pod
	for _, pod := range f.state.resizing.All() {
		pods = append(pods, pod)
	}
	for _, pod := range pods { // all go first, and their shapes with them
		f.removePod(pod.Path)
	}
	for _, pod := range pods {
		f.PutPod(*pod)
	}
}

// sized returns a shape, which may be from another snapshot, with its size in this one.
func (s *Snapshot) sized(shape *Shape) *Shape {
	if shape.sizes == nil {
		return shape
	}
	own := shape.clone()
	own.Size = shape.sizes[s.Version().Nearest()-versions.Oldest]
	return own
}
