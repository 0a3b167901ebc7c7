package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/manifest"
)

// checkStrategy refuses what the API server would, since no rollout would start.
func checkStrategy(object manifest.Object) (err error) {
	path := "spec.updateStrategy"
	switch o := object.(type) {
	case *appsv1.Deployment:
		path, err = "spec.strategy", checkDeployment(o.Spec.Strategy)
	case *appsv1.StatefulSet:
		err = checkStatefulSet(o.Spec.UpdateStrategy)
	case *appsv1.DaemonSet:
		err = checkDaemonSet(o.Spec.UpdateStrategy)
	}
	if err != nil {
		return fmt.Errorf("%s: %s: %w", manifest.KeyOf(object), path, err)
	}
	return nil
}

var errNoProgress = errors.New("maxSurge and maxUnavailable cannot both be 0")

func checkDeployment(s appsv1.DeploymentStrategy) error {
	limits := ptr.Deref(s.RollingUpdate, appsv1.RollingUpdateDeployment{})
	err := cmp.Or(checkType(string(s.Type), "Recreate", s.RollingUpdate != nil),
		checkLimit("maxSurge", limits.MaxSurge, false), checkLimit("maxUnavailable", limits.MaxUnavailable, true))
	if err == nil && isZero(limits.MaxSurge, "25%") && isZero(limits.MaxUnavailable, "25%") {
		return errNoProgress
	}
	return err
}

func checkStatefulSet(s appsv1.StatefulSetUpdateStrategy) error {
	limits := ptr.Deref(s.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	err := cmp.Or(checkType(string(s.Type), "OnDelete", s.RollingUpdate != nil), checkLimit("maxUnavailable", limits.MaxUnavailable, true))
	switch {
	case err != nil:
		return err
	case isZero(limits.MaxUnavailable, "1"):
		return errors.New("maxUnavailable cannot be 0")
	case ptr.Deref(limits.Partition, 0) < 0:
		return errors.New("partition cannot be negative")
	}
	return nil
}

func checkDaemonSet(s appsv1.DaemonSetUpdateStrategy) error {
	if s.Type == appsv1.OnDeleteDaemonSetStrategyType { // alone of the three, it may keep its limits
		return nil
	}
	limits := ptr.Deref(s.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
	err := cmp.Or(checkType(string(s.Type), "OnDelete", false),
		checkLimit("maxSurge", limits.MaxSurge, true), checkLimit("maxUnavailable", limits.MaxUnavailable, true))
	switch noSurge := isZero(limits.MaxSurge, "0"); {
	case err != nil || noSurge != isZero(limits.MaxUnavailable, "1"):
		return err
	case noSurge:
		return errNoProgress
	}
	return errors.New("with a maxSurge, maxUnavailable must be set to 0")
}

// checkType allows RollingUpdate, and one other type, which takes no limits.
func checkType(given, other string, hasLimits bool) error {
	switch {
	case given == other && hasLimits:
		return fmt.Errorf("the type %s takes no rollingUpdate", other)
	case given != other && given != "" && given != "RollingUpdate":
		return fmt.Errorf("the type is %q, not RollingUpdate or %s", given, other)
	}
	return nil
}

func checkLimit(name string, limit *intstr.IntOrString, atMostAll bool) error {
	if limit == nil {
		return nil
	}
	n, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, false)
	switch {
	case err != nil || n < 0 || strings.ContainsAny(limit.StrVal, "+-"):
		return fmt.Errorf("%s is %q, not a number of pods or a percentage such as 25%%", name, limit)
	case atMostAll && limit.Type == intstr.String && n > 100:
		return fmt.Errorf("%s is %s, which is more than 100%%", name, limit)
	}
	return nil
}

func isZero(limit *intstr.IntOrString, fallback string) bool {
	return scaled(limit, fallback, 100, true) == 0
}
