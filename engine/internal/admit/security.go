package admit

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/berthproject/berth/engine/internal/cluster"
)

var securityChecks = sync.OnceValues(func() (policy.Evaluator, error) {
	return policy.NewEvaluator(policy.DefaultChecks(), nil)
})

// checkSecurity applies the namespace's Pod Security labels. Defaults and
// exemptions live in the API server's own configuration, so there are none here.
func (a *admission) checkSecurity() error {
	namespace := cluster.Get[*corev1.Namespace](a.s, "", a.Pod.Namespace)
	if namespace == nil {
		return nil
	}
	open := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	// A label that does not parse gives the strictest reading, as it does there.
	levels, _ := api.PolicyToEvaluate(namespace.Labels, api.Policy{Enforce: open, Audit: open, Warn: open})
	if levels.FullyPrivileged() {
		return nil
	}
	checks, err := securityChecks()
	if err != nil {
		panic(fmt.Sprintf("the Pod Security library refuses its own checks: %v", err))
	}
	violations := func(level api.LevelVersion) string {
		result := policy.AggregateCheckResults(checks.EvaluatePod(level, &a.Pod.ObjectMeta, &a.Pod.Spec))
		if result.Allowed {
			return ""
		}
		return fmt.Sprintf("PodSecurity %q: %s", level.String(), result.ForbiddenDetail())
	}
	if found := violations(levels.Enforce); found != "" {
		return fmt.Errorf("violates %s", found)
	}
	if found := violations(levels.Warn); found != "" {
		a.Warnings = append(a.Warnings, "would violate "+found)
	}
	if found := violations(levels.Audit); found != "" {
		a.Warnings = append(a.Warnings, "audit: would violate "+found)
	}
	return nil
}
