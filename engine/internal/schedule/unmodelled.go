package schedule

import (
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/rules"
)

// unmodelled lists what would bear on a pod's scheduling and Berth cannot judge.
func (b *Batch) unmodelled(r *recipe) (gaps []string) {
	spec := &r.Pod.Spec
	if r.profile == nil {
		return []string{fmt.Sprintf("the rules of scheduler %q, if the cluster runs one", spec.SchedulerName)}
	}
	gaps = slices.Clone(r.profile.Unmodelled)
	for _, claim := range spec.ResourceClaims {
		gaps = append(gaps, fmt.Sprintf("dynamic resource claim %q", claim.Name))
	}
	for _, request := range r.shape.Requests {
		if name := string(request.Name); strings.Contains(name, "/") && b.servedByDevices(name) {
			gaps = append(gaps, fmt.Sprintf("resource %q, which a DeviceClass can also provide", name))
		}
	}
	if spec.SchedulingGroup != nil {
		gaps = append(gaps, "the pod's scheduling group")
	}
	if r.profile == rules.KubeletProfile && len(r.shape.Claims) > 0 {
		gaps = append(gaps, "the volumes of a pod that names its own node")
	}
	return gaps
}

func (b *Batch) servedByDevices(resource string) bool {
	for class := range cluster.List[*resourcev1.DeviceClass](b.s, "") {
		if ptr.Deref(class.Spec.ExtendedResourceName, "") == resource {
			return true
		}
	}
	return strings.HasPrefix(resource, resourcev1.ResourceDeviceClassPrefix)
}
