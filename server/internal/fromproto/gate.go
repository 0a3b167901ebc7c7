package fromproto

import (
	"cmp"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/server/internal/failure"
)

var errNoObject = failure.Invalid(errors.New("there is nothing to apply: the manifests hold no object. Did rendering them fail?"))

// ReadRelease refuses manifests that hold nothing, so that a chart that failed to render does not pass.
func (in *Input) ReadRelease(request *berthv1.GateRequest) (r engine.Release, err error) {
	r = engine.Release{Survive: request.GetSurvive(), Prune: request.GetPrune(), Arriving: request.GetArriving()}
	for _, scale := range request.GetScales() {
		key, err := Key(scale.GetWorkload())
		if err != nil {
			return r, err
		}
		r.Scales = append(r.Scales, engine.ReleaseScale{Workload: key, Replicas: scale.GetReplicas()})
	}
	if r.Survive == "zone" {
		r.Survive = corev1.LabelTopologyZone
	}
	r.Items, err = ReadAll(in, request.GetManifests(), engine.ReadRelease)
	if err != nil || len(r.Items)+len(r.Scales) > 0 {
		return r, err
	}
	if len(in.Report.Skipped) == 0 {
		return r, errNoObject
	}
	r.Namespaces = []string{cmp.Or(request.GetManifests()[0].GetNamespace(), corev1.NamespaceDefault)}
	return r, nil
}
