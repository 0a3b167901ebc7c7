package admit

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
)

var securityChecks = sync.OnceValues(func() (policy.Evaluator, error) {
	return policy.NewEvaluator(policy.DefaultChecks(), nil)
})

// SecurityLevels reads a namespace's Pod Security labels. Defaults and exemptions
// live in the API server's own configuration, so there are none here.
func SecurityLevels(s *cluster.Snapshot, namespace string) api.Policy {
	return levelsOf(cluster.Get[*corev1.Namespace](s, "", namespace))
}

func levelsOf(namespace *corev1.Namespace) api.Policy {
	open := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	levels := api.Policy{Enforce: open, Audit: open, Warn: open}
	if namespace != nil {
		// A label that does not parse gives the strictest reading, as it does there.
		levels, _ = api.PolicyToEvaluate(namespace.Labels, levels)
	}
	return levels
}

// Violations says what a Pod Security level has against a pod, if anything.
func Violations(level api.LevelVersion, pod *corev1.Pod) (found words.Text, violated bool) {
	checks, err := securityChecks()
	if err != nil {
		panic(fmt.Sprintf("the Pod Security library refuses its own checks: %v", err))
	}
	result := policy.AggregateCheckResults(checks.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec))
	if result.Allowed {
		return words.Text{}, false
	}
	version := words.Value(level.Version.String()) // a label of the namespace
	return words.Say(`PodSecurity "%s:%s": %s`, words.Plain(level.Level), version, words.Quote(result.ForbiddenDetail(), pod)), true
}

func (a *admission) checkSecurity() error {
	levels := levelsOf(a.namespace)
	if levels.FullyPrivileged() {
		return nil
	}
	if found, violated := Violations(levels.Enforce, a.Pod); violated {
		return words.Errorf("violates %s", found)
	}
	if found, violated := Violations(levels.Warn, a.Pod); violated {
		a.Warnings = append(a.Warnings, words.Say("would violate %s", found))
	}
	if found, violated := Violations(levels.Audit, a.Pod); violated {
		a.Warnings = append(a.Warnings, words.Say("audit: would violate %s", found))
	}
	return nil
}
