package rules

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/versions"
)

// The bytes already on a node at which the score begins, and at which, for each
// image of the pod, it is full.
const (
	imageBytesFloor   = 23 << 20
	imageBytesCeiling = 1000 << 20
)

// scoreImages favours nodes that have the pod's images, the more so the larger
// and the more widespread those are.
func scoreImages(p *Plan) *scorer {
	type holding struct {
		nodes cluster.Posting
		worth int64
	}
	var holdings []holding
	var ceiling int64
	use := func(image string) {
		if strings.LastIndexByte(image, ':') <= strings.LastIndexByte(image, '/') {
			image += ":latest"
		}
		first := len(holdings)
		var sizes []int64
		holders := 0
		for size, nodes := range p.s.Image(image) {
			holdings, sizes = append(holdings, holding{nodes: nodes}), append(sizes, size)
			holders += nodes.Len()
		}
		if holders == 0 {
			return
		}
		// Where nodes disagree on the size, kube-scheduler believes the one that it
		// heard of first, which after a restart is the first by name.
		size, firstName := sizes[0], ""
		for i := 0; len(sizes) > 1 && i < len(sizes); i++ {
			for n := range holdings[first+i].nodes.Within(p.all) {
				if name := p.s.Node(n).Name; firstName == "" || name < firstName {
					size, firstName = sizes[i], name
				}
			}
		}
		for i := range sizes {
			holdings[first+i].worth = int64(float64(size) * (float64(holders) / float64(p.all.Len())))
		}
	}
	for _, containers := range [...][]corev1.Container{p.pod.Spec.InitContainers, p.pod.Spec.Containers} {
		for i := range containers {
			use(containers[i].Image)
			ceiling += imageBytesCeiling
		}
	}
	for i := range p.pod.Spec.Volumes {
		if image := p.pod.Spec.Volumes[i].Image; image != nil && p.version.Has(versions.ImageVolumesScored) {
			use(image.Reference)
			if p.version.Has(versions.ImageVolumesRaiseCeiling) {
				ceiling += imageBytesCeiling
			}
		}
	}
	if ceiling == 0 {
		return nil
	}
	return &scorer{
		raw: func(_ cluster.NodeSet, out *cells) bool {
			for _, h := range holdings {
				out.add(h.nodes, h.worth)
			}
			return true
		},
		scale: func(bytes, _, _ int64) int64 {
			return maxScore * (min(max(bytes, imageBytesFloor), ceiling) - imageBytesFloor) / (ceiling - imageBytesFloor)
		},
	}
}
