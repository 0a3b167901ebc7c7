package fixes

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	securityapi "k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

// mendRefusal returns the ways past admission. Some may be nil.
func (s *Search) mendRefusal(attempt *schedule.Attempt) (edits []*edit) {
	pod := attempt.Admitted()
	var (
		exceeded *admit.QuotaExceeded
		unstated *admit.QuotaUnstated
	)
	switch refusal := attempt.Refusal; {
	case errors.As(refusal.Cause, &exceeded):
		quota := exceeded.Quota
		if was := observed[*corev1.ResourceQuota](s, quota.Namespace, quota.Name); was == nil || equality.Semantic.DeepEqual(was.Spec.Hard, quota.Spec.Hard) {
			edits = append(edits, raiseQuota(quota, exceeded.Needed(s.Remaining)))
		}
		if refusal.Claim != "" || attempt.Outcome != schedule.Rejected {
			break
		}
		for _, request := range attempt.Shape().Requests {
			for _, key := range []corev1.ResourceName{request.Name, corev1.DefaultResourceRequestsPrefix + request.Name} {
				if needed, short := exceeded.Needed(1)[key]; short {
					needed.Sub(exceeded.Quota.Spec.Hard[key])
					excess := cluster.AmountsOf(corev1.ResourceList{request.Name: needed})[0].Value
					edits = append(edits, lowerRequests(attempt, request, request.Value-excess)...)
				}
			}
		}
	case errors.As(refusal.Cause, &unstated):
		edits = append(edits, stateResources(pod, unstated.Quota))
	case refusal.By == admit.Validation, refusal.By == "LimitRanger":
		edits = append(edits, respectRanges(attempt.View, pod))
	case refusal.By == "Priority":
		edits = append(edits,
			classSlip[*schedulingv1.PriorityClass](attempt.View, "priorityClassName", pod.Spec.PriorityClassName, func(spec *corev1.PodSpec, name string) {
				spec.PriorityClassName = name
			}, "system-cluster-critical", nodeCritical),
			onPod(EditPod, "priority", 2, words.Say("leave the priority to the cluster's default"), func(spec *corev1.PodSpec) {
				spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = "", nil, nil
			}).costs(Margin, words.Say("it does without the priority that it names")))
	case refusal.By == "RuntimeClass":
		edits = append(edits,
			classSlip[*nodev1.RuntimeClass](attempt.View, "runtimeClassName", ptr.Deref(pod.Spec.RuntimeClassName, ""), func(spec *corev1.PodSpec, name string) {
				spec.RuntimeClassName = &name
			}),
			onPod(EditPod, "runtime", 2, words.Say("run under the default runtime"), func(spec *corev1.PodSpec) {
				spec.RuntimeClassName, spec.Overhead = nil, nil
			}).costs(Need, words.Say("it does without the runtime that it names")).crossing(words.Say("a runtime class may be what sandboxes the pod")))
	case refusal.By == "PodSecurity":
		edits = append(edits, harden(pod), s.lowerSecurityLevel(attempt.View, pod.Namespace))
	}
	return edits
}

func raiseQuota(quota *corev1.ResourceQuota, limits corev1.ResourceList) *edit {
	var parts []words.Text
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		hard, needed := quota.Spec.Hard[key], limits[key]
		more := needed.DeepCopy()
		more.Sub(hard)
		parts = append(parts, words.Say("%s by %s to %s", words.Resource(key), &more, &needed))
	}
	patch, _ := json.Marshal(map[string]any{"spec": map[string]any{"hard": limits}}) // quantities always encode
	return onCluster(RaiseQuota, fmt.Sprint("quota ", quota.Name, slices.Sorted(maps.Keys(limits))), 2,
		words.Say("in quota %s, raise %s", words.Name(quota.Name), words.Join(parts, ", and ")),
		mutate(quota.Namespace, quota.Name, func(q *corev1.ResourceQuota) { maps.Copy(q.Spec.Hard, limits) }),
	).by("patch", "resourcequota", quota.Name, "-n", quota.Namespace, "--type=merge", "-p", string(patch))
}

// settings are values for containers' requests and limits.
type settings struct {
	parts []words.Text
	apply []func(container string, r *corev1.ResourceRequirements)
}

func (s *settings) set(container string, isLimit bool, name corev1.ResourceName, quantity resource.Quantity) {
	what := map[bool]words.Plain{false: "request", true: "limit"}[isLimit]
	s.parts = append(s.parts, words.Say("the %s %s of %s to %s", words.Resource(name), what, words.Name(container), &quantity))
	s.apply = append(s.apply, func(own string, r *corev1.ResourceRequirements) {
		if own == container && isLimit {
			setQuantity(&r.Limits, name, quantity)
		} else if own == container {
			setQuantity(&r.Requests, name, quantity)
		}
	})
}

func (s *settings) edit(about string) *edit {
	if s.parts == nil {
		return nil
	}
	return onPod(EditPod, about, 1, words.Say("set %s", words.Join(s.parts, ", and ")), func(spec *corev1.PodSpec) {
		for _, apply := range s.apply {
			eachRequirements(spec, apply)
		}
	})
}

// stateResources fills in what a quota wants stated: a limit from the request,
// and either from another container or, failing that, a small amount.
func stateResources(pod *corev1.Pod, quota *corev1.ResourceQuota) *edit {
	var s settings
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		guess := map[corev1.ResourceName]resource.Quantity{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}[name]
		if first := pod.Spec.Containers[0].Resources.Requests[name]; !first.IsZero() {
			guess = first
		}
		limited := func(key corev1.ResourceName) bool { _, ok := quota.Spec.Hard[key]; return ok }
		for c := range manifest.Containers(&pod.Spec) {
			request, requested := c.Resources.Requests[name]
			if _, stated := c.Resources.Limits[name]; !stated && limited("limits."+name) {
				if !requested {
					request = guess
				}
				s.set(c.Name, true, name, request)
			} else if !requested && (limited(name) || limited("requests."+name)) {
				s.set(c.Name, false, name, guess)
			}
		}
	}
	return s.edit("state for "+quota.Name).costs(Little, words.Say("the figures are a guess, and must suit the containers"))
}

// respectRanges moves each container's figures the least that brings them within
// the namespace's ranges, and its limit up to its request.
func respectRanges(snapshot *cluster.Snapshot, pod *corev1.Pod) *edit {
	var items []corev1.LimitRangeItem
	for limits := range cluster.List[*corev1.LimitRange](snapshot, pod.Namespace) {
		items = append(items, limits.Spec.Limits...)
	}
	var s settings
	for c := range manifest.Containers(&pod.Spec) {
		limits := cluster.AmountsOf(c.Resources.Limits)
		for _, was := range cluster.AmountsOf(c.Resources.Requests) {
			name, request := was.Name, was.Value
			limit := max(limits.Of(name), request)
			for _, item := range items {
				if item.Type != corev1.LimitTypeContainer {
					continue
				}
				least := cluster.AmountsOf(item.Min).Of(name)
				request, limit = max(request, least), max(limit, least)
				if most := cluster.AmountsOf(item.Max).Of(name); most > 0 {
					request, limit = min(request, most), min(limit, most)
				}
				if ratio := item.MaxLimitRequestRatio[name]; !ratio.IsZero() {
					limit = min(limit, int64(float64(request)*ratio.AsApproximateFloat64()))
				}
			}
			if request != was.Value {
				s.set(c.Name, false, name, *was.With(request).Quantity())
			}
			if _, limited := c.Resources.Limits[name]; limited && limit != limits.Of(name) {
				s.set(c.Name, true, name, *was.With(limit).Quantity())
			}
		}
	}
	return s.edit("ranges").costs(Margin, words.Say("the containers must do with those figures"))
}

// harden adds what the restricted level asks for and the pod leaves unset. It
// takes away nothing that the pod asks for.
func harden(pod *corev1.Pod) *edit {
	apply := func(spec *corev1.PodSpec) (added []words.Text) {
		shared := orNew(&spec.SecurityContext)
		for c := range manifest.Containers(spec) {
			own, before := orNew(&c.SecurityContext), len(added)
			if own.AllowPrivilegeEscalation == nil {
				own.AllowPrivilegeEscalation, added = new(false), append(added, words.Say("allowPrivilegeEscalation: false"))
			}
			if capabilities := orNew(&own.Capabilities); !slices.Contains(capabilities.Drop, "ALL") {
				capabilities.Drop, added = []corev1.Capability{"ALL"}, append(added, words.Say("capabilities.drop: [ALL]"))
			}
			if own.RunAsNonRoot == nil && shared.RunAsNonRoot == nil {
				own.RunAsNonRoot, added = new(true), append(added, words.Say("runAsNonRoot: true"))
			}
			if own.SeccompProfile == nil && shared.SeccompProfile == nil {
				own.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
				added = append(added, words.Say("seccompProfile.type: RuntimeDefault"))
			}
			if len(added) > before {
				added[len(added)-1] = words.Say("%s on %s", added[len(added)-1], words.Name(c.Name))
			}
		}
		return added
	}
	added := apply(pod.Spec.DeepCopy())
	if added == nil {
		return nil
	}
	return onPod(EditPod, "harden", 1, words.Say("set %s", words.Join(added, ", ")), func(spec *corev1.PodSpec) { apply(spec) }).
		costs(Little, words.Say("its images must work without root or privileges"))
}

func (s *Search) lowerSecurityLevel(view *cluster.Snapshot, namespace string) *edit {
	const key = securityapi.EnforceLevelLabel
	if was := observed[*corev1.Namespace](s, "", namespace); was != nil && was.Labels[key] != view.NamespaceLabels(namespace)[key] {
		return nil
	}
	level := securityapi.LevelBaseline
	if view.NamespaceLabels(namespace)[key] == string(level) {
		level = securityapi.LevelPrivileged
	}
	return onCluster(Label, "security level", 3, words.Say("enforce only the %s level in namespace %s", words.Plain(level), words.Namespace(namespace)),
		mutate("", namespace, func(ns *corev1.Namespace) { ns.Labels[key] = string(level) }),
	).by("label", "namespace", namespace, key+"="+string(level), "--overwrite").
		costs(Need, words.Say("the namespace is less guarded")).crossing(words.Say("every pod in the namespace may then do more"))
}
