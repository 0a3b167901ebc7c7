package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
)

// The protobuf numbers of some of a pod's fields.
const (
	podMetadata, metadataUID, metadataCreated = 1, 5, 8
	podSpec, specVolumes, specTolerations     = 2, 1, 22
	projectedVolume                           = 26
)

// eachField visits the fields of a stored pod's metadata or spec. A simulation reads a few of
// each pod that it moves, and decoding them all would take ten times as long.
func (p *Pod) eachField(part uint64, visit func(number uint64, value []byte)) {
	for outer, fields, rest := nextField(p.data); outer != 0; outer, fields, rest = nextField(rest) {
		for outer == part && len(fields) > 0 {
			number, value, more := nextField(fields)
			visit(number, value)
			fields = more
		}
	}
}

func specList[T any, P interface {
	*T
	Unmarshal([]byte) error
}](p *Pod, field uint64, wanted func([]byte) bool) (list []T) {
	p.eachField(podSpec, func(number uint64, value []byte) {
		if number == field && wanted(value) {
			list = append(list, *new(T))
			_ = P(&list[len(list)-1]).Unmarshal(value) // it is a part of what decodes
		}
	})
	return list
}

// Asks returns the encoding of a spec that has only the pod's nodeSelector, affinity, schedulerName,
// tolerations, priority and topologySpreadConstraints.
func (p *Pod) Asks() (spec []byte) {
	data := p.data
	if p.template != nil {
		data = manifest.Encode(p.template).Data
	}
	for outer, fields, rest := nextField(data); outer != 0; outer, fields, rest = nextField(rest) {
		for outer == podSpec && len(fields) > 0 {
			number, _, more := nextField(fields)
			if slices.Contains([]uint64{7, 18, 19, specTolerations, 25, 33}, number) {
				spec = append(spec, fields[:len(fields)-len(more)]...)
			}
			fields = more
		}
	}
	return spec
}

// Tolerations returns the pod's, for reading.
func (p *Pod) Tolerations() []corev1.Toleration {
	if p.template != nil {
		return p.template.Spec.Tolerations
	}
	return specList[corev1.Toleration](p, specTolerations, func([]byte) bool { return true })
}

// Volumes returns the pod's, for reading. It may leave out the projected ones.
func (p *Pod) Volumes() []corev1.Volume {
	if p.template != nil {
		return p.template.Spec.Volumes
	}
	return specList[corev1.Volume](p, specVolumes, func(volume []byte) bool { return !isProjected(volume) })
}
