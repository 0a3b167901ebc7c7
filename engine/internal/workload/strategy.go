package workload

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/words"
)

var errNoProgress = words.Errorf("maxSurge and maxUnavailable cannot both be 0")

// checkType allows RollingUpdate, and one other type, which takes no limits.
func checkType(given string, other words.Plain, hasLimits bool) error {
	switch {
	case given == string(other) && hasLimits:
		return words.Errorf("the type %s takes no rollingUpdate", other)
	case given != string(other) && given != "" && given != "RollingUpdate":
		return words.Errorf("the type is %q, not RollingUpdate or %s", words.Name(given), other)
	}
	return nil
}

func checkLimit(name words.Plain, limit *intstr.IntOrString, atMostAll bool) error {
	if limit == nil {
		return nil
	}
	n, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, false)
	switch {
	case err != nil || n < 0 || strings.ContainsAny(limit.StrVal, "+-"):
		return words.Errorf("%s is %q, not a number of pods or a percentage such as 25%%", name, words.Value(limit.String()))
	case atMostAll && limit.Type == intstr.String && n > 100:
		return words.Errorf("%s is %s, which is more than 100%%", name, words.Value(limit.String()))
	}
	return nil
}

func checkText(name words.Plain, limit string) error {
	return checkLimit(name, new(intstr.Parse(cmp.Or(limit, "0"))), false)
}

func isZero(limit *intstr.IntOrString, fallback string) bool {
	return Scaled(limit, fallback, 100, true) == 0
}

// Scaled resolves a number or a percentage, or fallback if there is none.
func Scaled(value *intstr.IntOrString, fallback string, total int, roundUp bool) int {
	if value == nil {
		value = new(intstr.Parse(fallback))
	}
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp) // validation has seen to it
	return n
}
