package profiles

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"

	"github.com/berthproject/berth/engine/internal/rules"
)

// applyArgs sets each rule's options, to their defaults where none are given.
func applyArgs(profile *rules.Profile, configs []configv1.PluginConfig) error {
	return errors.Join(
		withArgs(profile, configs, rules.NodeResourcesFit, fitArgs),
		withArgs(profile, configs, rules.BalancedAllocation, balanceArgs),
		withArgs(profile, configs, rules.NodeAffinity, nodeAffinityArgs),
		withArgs(profile, configs, rules.PodTopologySpread, spreadArgs),
		withArgs(profile, configs, rules.InterPodAffinity, podAffinityArgs),
		withArgs(profile, configs, rules.VolumeBinding, volumeArgs),
	)
}

func withArgs[Args any](profile *rules.Profile, configs []configv1.PluginConfig, rule rules.Rule, apply func(*rules.Profile, *Args) error) (err error) {
	var args Args
	for _, config := range configs {
		if config.Name == string(rule) && config.Args.Raw != nil {
			err = errors.Join(err, decode(config.Args.Raw, &args))
		}
	}
	if err == nil {
		err = apply(profile, &args)
	}
	if err != nil {
		return fmt.Errorf("pluginConfig[%s].args: %w", rule, err)
	}
	return nil
}

func orCPUAndMemory(resources []configv1.ResourceSpec) []configv1.ResourceSpec {
	if len(resources) == 0 {
		return []configv1.ResourceSpec{{Name: string(corev1.ResourceCPU)}, {Name: string(corev1.ResourceMemory)}}
	}
	return resources
}

func fitArgs(profile *rules.Profile, args *configv1.NodeResourcesFitArgs) (err error) {
	profile.IgnoredResources, profile.IgnoredGroups = args.IgnoredResources, args.IgnoredResourceGroups
	strategy := ptr.Deref(args.ScoringStrategy, configv1.ScoringStrategy{Type: configv1.LeastAllocated})
	for _, r := range orCPUAndMemory(strategy.Resources) {
		if r.Weight < 0 || r.Weight > 100 {
			return fmt.Errorf("the weight of %s is %d, not from 1 to 100", r.Name, r.Weight)
		}
		profile.ScoredResources = append(profile.ScoredResources,
			rules.Weighted[corev1.ResourceName]{Name: corev1.ResourceName(r.Name), Weight: cmp.Or(r.Weight, 1)})
	}
	switch strategy.Type {
	case configv1.LeastAllocated:
		profile.Strategy = rules.LeastAllocated
	case configv1.MostAllocated:
		profile.Strategy = rules.MostAllocated
	case configv1.RequestedToCapacityRatio:
		profile.Strategy = rules.RequestedToCapacityRatio
		profile.Curve, err = curveOf(ptr.Deref(strategy.RequestedToCapacityRatio, configv1.RequestedToCapacityRatioParam{}).Shape)
	default:
		err = fmt.Errorf("scoringStrategy.type is %q, not LeastAllocated, MostAllocated or RequestedToCapacityRatio", strategy.Type)
	}
	return err
}

func curveOf(shape []configv1.UtilizationShapePoint) (curve rules.Curve, err error) {
	if len(shape) == 0 {
		return nil, errors.New("the shape needs at least one point")
	}
	previous := int32(-1)
	for i, point := range shape {
		if point.Utilization <= previous || point.Utilization > 100 || point.Score < 0 || point.Score > 10 {
			return nil, fmt.Errorf("shape[%d]: utilization must rise within 0 to 100, and a score be from 0 to 10", i)
		}
		previous = point.Utilization
		curve = append(curve, rules.Point{Percent: int64(point.Utilization), Score: 10 * int64(point.Score)})
	}
	return curve, nil
}

func balanceArgs(profile *rules.Profile, args *configv1.NodeResourcesBalancedAllocationArgs) error {
	for _, r := range orCPUAndMemory(args.Resources) {
		profile.BalancedResources = append(profile.BalancedResources, corev1.ResourceName(r.Name))
	}
	return nil
}

func nodeAffinityArgs(profile *rules.Profile, args *configv1.NodeAffinityArgs) error {
	profile.AddedAffinity = ptr.Deref(args.AddedAffinity, corev1.NodeAffinity{})
	return nil
}

var builtInSpread = []corev1.TopologySpreadConstraint{
	{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway},
	{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway},
}

func spreadArgs(profile *rules.Profile, args *configv1.PodTopologySpreadArgs) error {
	switch kind := cmp.Or(args.DefaultingType, configv1.SystemDefaulting); {
	case kind == configv1.ListDefaulting:
		profile.DefaultSpread = args.DefaultConstraints
	case kind == configv1.SystemDefaulting && len(args.DefaultConstraints) == 0:
		profile.DefaultSpread, profile.BuiltInSpread = builtInSpread, true
	default:
		return errors.New("defaultingType must be System, or List if there are defaultConstraints")
	}
	for i, c := range args.DefaultConstraints {
		known := c.WhenUnsatisfiable == corev1.DoNotSchedule || c.WhenUnsatisfiable == corev1.ScheduleAnyway
		if c.MaxSkew <= 0 || c.TopologyKey == "" || !known || c.LabelSelector != nil {
			return fmt.Errorf("defaultConstraints[%d] needs a positive maxSkew, a topologyKey, whenUnsatisfiable and no labelSelector", i)
		}
	}
	return nil
}

func podAffinityArgs(profile *rules.Profile, args *configv1.InterPodAffinityArgs) error {
	profile.HardAffinityWeight = int64(ptr.Deref(args.HardPodAffinityWeight, 1))
	profile.IgnoreOthersPreferences = args.IgnorePreferredTermsOfExistingPods
	if profile.HardAffinityWeight < 0 || profile.HardAffinityWeight > 100 {
		return fmt.Errorf("hardPodAffinityWeight is %d, not from 0 to 100", profile.HardAffinityWeight)
	}
	return nil
}

func volumeArgs(profile *rules.Profile, args *configv1.VolumeBindingArgs) (err error) {
	profile.OwnVolumeCurve = len(args.Shape) > 0
	if !profile.OwnVolumeCurve { // the most room is best
		args.Shape = []configv1.UtilizationShapePoint{{Utilization: 0, Score: 10}, {Utilization: 100, Score: 0}}
	}
	profile.VolumeCurve, err = curveOf(args.Shape)
	return err
}
