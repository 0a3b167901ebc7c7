package audit

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/manifest"
)

func (c *candidate) missingRequests() []string {
	return c.lacking("request", func(r corev1.ResourceRequirements) corev1.ResourceList { return r.Requests }, corev1.ResourceCPU, corev1.ResourceMemory)
}

// missingLimits does not ask for a CPU limit: CPU is shared out by requests, and
// many leave it off on purpose, to avoid throttling.
func (c *candidate) missingLimits() []string {
	return c.lacking("limit", func(r corev1.ResourceRequirements) corev1.ResourceList { return r.Limits }, corev1.ResourceMemory)
}

// lacking finds the containers without an amount, unless the pod has it for them all.
func (c *candidate) lacking(noun string, list func(corev1.ResourceRequirements) corev1.ResourceList, names ...corev1.ResourceName) (evidence []string) {
	shared := list(ptr.Deref(c.pod.Spec.Resources, corev1.ResourceRequirements{}))
	for container := range manifest.Containers(&c.pod.Spec) {
		var missing []string
		for _, name := range names {
			if own, pods := list(container.Resources)[name], shared[name]; own.IsZero() && pods.IsZero() {
				missing = append(missing, string(name))
			}
		}
		if missing != nil {
			evidence = append(evidence, fmt.Sprintf("container %s has no %s %s", container.Name, strings.Join(missing, " or "), noun))
		}
	}
	return evidence
}

// maxRatios are how many times its request a limit may be. A pod that bursts over
// its CPU slows its neighbours, but one that bursts over its memory gets them killed.
var maxRatios = [...]cluster.Amount{{Name: corev1.ResourceCPU, Value: 8}, {Name: corev1.ResourceMemory, Value: 4}}

func (c *candidate) limitsFarAboveRequests() (evidence []string) {
	check := func(whose string, r *corev1.ResourceRequirements) {
		for _, most := range maxRatios {
			request, limit := r.Requests[most.Name], r.Limits[most.Name]
			if ratio := float64(limit.MilliValue()) / float64(request.MilliValue()); !request.IsZero() && ratio > float64(most.Value) {
				evidence = append(evidence, fmt.Sprintf("%s requests %s of %s and may use %s, which is over %d times as much", whose, &request, most.Name, &limit, most.Value))
			}
		}
	}
	if r := c.pod.Spec.Resources; r != nil {
		check("the pod", r)
	}
	for container := range manifest.Containers(&c.pod.Spec) {
		check("container "+container.Name, &container.Resources)
	}
	return evidence
}

func namespacesWithout(kind manifest.Kind) func(*auditor, report) {
	return func(a *auditor, found report) {
		has := map[string]bool{}
		for record := range a.s.Records(kind, "") {
			has[record.Key.Namespace] = true
		}
		for record := range a.s.Records("Namespace", "") {
			if name := record.Key.Name; !has[name] && !isSystem(name) {
				found(record.Key, "it has no "+string(kind))
			}
		}
	}
}

func (a *auditor) namespacesWithoutSecurity(found report) {
	for namespace := range cluster.List[*corev1.Namespace](a.s, "") {
		if _, set := namespace.Labels[api.EnforceLevelLabel]; !set && !isSystem(namespace.Name) {
			found(manifest.KeyOf(namespace), "it has no label "+api.EnforceLevelLabel)
		}
	}
}

func (c *candidate) nextSecurityLevel() []string {
	if isSystem(c.key.Namespace) {
		return nil
	}
	enforced := admit.SecurityLevels(c.s, c.key.Namespace).Enforce
	if refused, violated := admit.Violations(enforced, c.pod); violated {
		return []string{"the level in force already refuses new pods: " + refused.String()}
	}
	next := api.LevelVersion{Level: api.LevelRestricted, Version: enforced.Version}
	if enforced.Level == api.LevelPrivileged {
		next.Level = api.LevelBaseline
	}
	if refused, violated := admit.Violations(next, c.pod); violated {
		return []string{"it would violate " + refused.String()}
	}
	return nil
}

func (c *candidate) defaultServiceAccount() []string {
	const name = "default"
	spec := &c.pod.Spec
	if spec.ServiceAccountName != "" && spec.ServiceAccountName != name || c.static() {
		return nil
	}
	mounted := spec.AutomountServiceAccountToken
	if account := cluster.Get[*corev1.ServiceAccount](c.s, c.key.Namespace, name); mounted == nil && account != nil {
		mounted = account.AutomountServiceAccountToken
	}
	if !ptr.Deref(mounted, true) {
		return nil
	}
	return []string{fmt.Sprintf("its pods get the token of ServiceAccount/%s/%s", c.key.Namespace, name)}
}

func (c *candidate) latestImage() (evidence []string) {
	for container := range manifest.Containers(&c.pod.Spec) {
		name := container.Image[strings.LastIndex(container.Image, "/")+1:] // a registry may have a port
		switch _, tag, tagged := strings.Cut(name, ":"); {
		case name == "" || strings.Contains(name, "@"):
		case !tagged:
			evidence = append(evidence, fmt.Sprintf("container %s runs %s, which has no tag", container.Name, container.Image))
		case tag == "latest":
			evidence = append(evidence, fmt.Sprintf("container %s runs %s", container.Name, container.Image))
		}
	}
	return evidence
}
