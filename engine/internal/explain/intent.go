package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/near"
	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/words"
)

// A pod is meant for the nodes that are most nearly of the kind that it asks for and, if
// there is a choice, not kept for others. Whether they are full or well makes no difference.

// noDevice is the cause of a condition that only this package makes: that a node has any
// of a resource, where a rules.Request is about how much is free.
type noDevice struct{ name corev1.ResourceName }

// kindConditions returns the conditions that say what kind of node a pod is for.
func kindConditions(attempt *schedule.Attempt, conditions []*rules.Condition) (kind []*rules.Condition) {
	for _, c := range conditions {
		switch cause := c.Cause.(type) {
		case rules.Label, rules.Reach, rules.Feature:
			kind = append(kind, c)
		case rules.PodAffinity:
			if term := Companion(attempt.Shape()); term != nil && c.Fails.Len() < attempt.View.Nodes().Len() {
				beside := *c
				beside.Text = words.Say("a pod with %s", term.Selector.Words())
				kind = append(kind, &beside)
			}
		case rules.DevicePart:
			if cause.Kind <= rules.DeviceCapacity && cause.Kind != rules.DeviceTaint {
				kind = append(kind, c)
			}
		case rules.Request:
			if cluster.IsExtended(cause.Name) || cluster.IsHugePages(cause.Name) {
				kind = append(kind, hasDevice(attempt, c, cause))
			}
		case nil:
			if c.Rule == rules.NodeName || c.Rule == rules.NodeAffinity || c.Rule == rules.VolumeBinding {
				kind = append(kind, c)
			}
		}
	}
	return kind
}

// Companion returns the term by which a pod must share a node with another, or nil.
func Companion(shape *cluster.Shape) *cluster.Term {
	for _, term := range shape.Terms {
		if term.Required && !term.Anti && term.TopologyKey == corev1.LabelHostname {
			return term
		}
	}
	return nil
}

func hasDevice(attempt *schedule.Attempt, c *rules.Condition, request rules.Request) *rules.Condition {
	without := attempt.View.NewSet()
	for n := range c.Fails.All() {
		if request.Allocatable(n) == 0 {
			without.Add(n)
		}
	}
	text := words.Say("%s", words.Resource(request.Name))
	return &rules.Condition{Rule: c.Rule, Path: c.Path, Text: text, Fails: without, Cause: noDevice{request.Name}, Fact: c.Fact}
}

// lastingTaint returns the taint behind a condition, if it says what its nodes are for.
func lastingTaint(c *rules.Condition) (corev1.Taint, bool) {
	cause, isTaint := c.Cause.(rules.Taint)
	return cause.Taint, isTaint && !cluster.IsTransient(cause.Taint)
}

func isOutage(c *rules.Condition) bool {
	taint, isTaint := c.Cause.(rules.Taint)
	_, cordoned := c.Cause.(rules.Cordon)
	return cordoned || isTaint && cluster.IsTransient(taint.Taint)
}

// markMeant fills in what each miss is to the pod.
func markMeant(attempt *schedule.Attempt, kind []*rules.Condition, misses []*Miss) {
	for _, m := range misses {
		m.Wrong, m.Down = rules.Unmet(kind, m.Nearest), slices.ContainsFunc(m.Unmet, isOutage)
		m.Virtual = supply.Virtual(attempt.View.Node(m.Nearest))
	}
	picks := slices.DeleteFunc(slices.Clone(kind), func(c *rules.Condition) bool { return !picksPool(c) })
	picked := slices.DeleteFunc(slices.Clone(misses), func(m *Miss) bool {
		return len(picks) == 0 || m.Virtual || slices.ContainsFunc(m.Wrong, picksPool)
	})
	own := map[*rules.Condition]bool{}
	for _, m := range misses {
		for _, c := range m.Unmet {
			taint, lasting := lastingTaint(c)
			if _, known := own[c]; lasting && !known {
				everywhere := len(picked) > 0 && !slices.ContainsFunc(picked, func(m *Miss) bool { return !c.Fails.Has(m.Nearest) })
				own[c] = everywhere || NearlyTolerates(attempt.Admitted(), taint) || slices.ContainsFunc(picks, func(pick *rules.Condition) bool { return echoes(pick, taint) })
			}
			if lasting && !own[c] {
				m.Foreign = append(m.Foreign, c)
			}
		}
	}
	if len(misses) > 0 {
		best := slices.MinFunc(misses, (*Miss).compareFitness)
		for _, m := range misses {
			m.Meant = !m.Virtual && m.compareFitness(best) == 0
		}
	}
}

func (m *Miss) compareFitness(other *Miss) int {
	return cmp.Or(falseFirst(m.Virtual, other.Virtual), len(m.Wrong)-len(other.Wrong), falseFirst(m.Foreign != nil, other.Foreign != nil))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

var (
	placeKey = regexp.MustCompile(`(?i)zone|region`)
	// commonplace are the values that most nodes have, so that to select one names no pool.
	commonplace = []string{"linux", "amd64", "on-demand", "ON_DEMAND"}
)

// IsPlace reports whether a key is that of a zone or a region.
func IsPlace(key string) bool { return placeKey.MatchString(key) }

// Demands reports whether a requirement wants a node to have a label, rather than to lack one.
func Demands(label rules.Label) bool {
	return label.Operator == corev1.NodeSelectorOpIn || label.Operator == corev1.NodeSelectorOpExists
}

// picksPool reports whether a condition asks for particular nodes, and not just for a place or the usual.
func picksPool(c *rules.Condition) bool {
	switch cause := c.Cause.(type) {
	case rules.Label:
		usual := slices.ContainsFunc(cause.Values, func(value string) bool { return slices.Contains(commonplace, value) })
		return Demands(cause) && cause.From != rules.FromSpread && !placeKey.MatchString(cause.Key) && !usual
	case rules.Reach:
		key, _ := reachOf(cause)
		return key != "" && !placeKey.MatchString(key)
	case noDevice, rules.DevicePart, rules.PodAffinity:
		return true
	}
	return false
}

// echoes reports whether a taint has the name of what a condition asks for.
func echoes(c *rules.Condition, taint corev1.Taint) bool {
	switch cause := c.Cause.(type) {
	case rules.Label:
		if cause.Key == taint.Key {
			return cause.Values == nil || taint.Value == "" || slices.Contains(cause.Values, taint.Value)
		}
		return slices.Contains(cause.Values, taint.Key) || !near.Name(taint.Value, "true") && slices.Contains(cause.Values, taint.Value)
	case noDevice:
		return string(cause.name) == taint.Key
	}
	return false
}

// NearlyTolerates reports whether one of a pod's tolerations misses a taint only by a slip.
func NearlyTolerates(pod *corev1.Pod, taint corev1.Taint) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return t.Key != "" && near.Key(t.Key, taint.Key) && (t.Value == "" || near.Name(t.Value, taint.Value))
	})
}

// reachOf returns the narrowest label that says where a volume is. Its key is empty if none does.
func reachOf(reach rules.Reach) (key, value string) {
	breadth := func(key string) int { return strings.Count(key, "zone") + 2*strings.Count(key, "region") }
	for k, v := range reach.Labels {
		if key == "" || cmp.Or(breadth(k)-breadth(key), cmp.Compare(key, k)) < 0 {
			key, value = k, v
		}
	}
	return key, value
}

// Pin returns the one node that a condition allows, if it goes by name.
func Pin(c *rules.Condition) (node string, pinned bool) {
	label, _ := c.Cause.(rules.Label)
	if label.Operator != corev1.NodeSelectorOpIn || len(label.Values) != 1 || label.From != rules.FromField && label.Key != corev1.LabelHostname {
		return "", false
	}
	return label.Values[0], true
}

// NodeNear returns the node that a name which none has stands for. People leave off a long name's domain.
func NodeNear(s *cluster.Snapshot, written string) (string, bool) {
	if _, exists := s.NodeNamed(written); exists {
		return "", false
	}
	var names []string
	for n := range s.AllNodes().All() {
		names = append(names, s.Node(n).Name)
	}
	slices.Sort(names)
	return near.Best(written, slices.Values(names), func(a, b string) bool { return near.Name(a, b) || strings.HasPrefix(b, a+".") })
}

// Tie returns the condition that keeps a pod to one node or zone, or nil.
func Tie(conditions []*rules.Condition) (tie *rules.Condition) {
	alternatives := len(termsOf(conditions)) > 1
	for _, c := range conditions {
		if _, pinned := Pin(c); pinned && (c.Term == 0 || !alternatives) {
			return c
		}
		if reach, _ := c.Cause.(rules.Reach); len(reach.Labels) > 0 && (tie == nil || c.Fails.Len() > tie.Fails.Len()) {
			tie = c
		}
	}
	return tie
}

// VolumesOf returns those of a pod's volumes that a condition is about.
func VolumesOf(pod *corev1.Pod, c *rules.Condition) []corev1.Volume {
	return slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool {
		return c.Path != "spec.volumes" && c.Path != "spec.volumes["+v.Name+"]"
	})
}

// ClaimOf returns the name of the claim behind a volume of the pod at "namespace/name", or "".
func ClaimOf(path string, v corev1.Volume) string {
	switch _, pod, _ := strings.Cut(path, "/"); {
	case v.PersistentVolumeClaim != nil:
		return v.PersistentVolumeClaim.ClaimName
	case v.Ephemeral != nil:
		return cluster.Claim{Name: v.Name, Ephemeral: true}.NameFor(pod)
	}
	return ""
}

// Meant returns the misses that a pod is meant for: those in service, if any is.
func Meant(misses []*Miss) []*Miss {
	up := slices.ContainsFunc(misses, func(m *Miss) bool { return m.Meant && !m.Down })
	return slices.DeleteFunc(slices.Clone(misses), func(m *Miss) bool { return !m.Meant || m.Down && up })
}

// withoutEchoes leaves out each condition that only repeats another: the taint that follows
// a cordon, the anti-affinity of replicas that have the pod's own, a volume's second word on its zone.
func withoutEchoes(conditions []*rules.Condition) []*rules.Condition {
	sameCause := func(echo, c *rules.Condition) bool {
		switch cause := echo.Cause.(type) {
		case rules.Repelled:
			_, own := c.Cause.(rules.PodAntiAffinity)
			return own
		case rules.Taint:
			other, _ := c.Cause.(rules.Taint)
			_, cordon := c.Cause.(rules.Cordon)
			return cordon && cause.Key == corev1.TaintNodeUnschedulable || other.Key == cause.Key && other.Value == cause.Value
		case rules.Reach:
			_, reach := c.Cause.(rules.Reach)
			return reach && c.Path == echo.Path
		}
		return false
	}
	kept := slices.Clone(conditions)
	for i := len(kept) - 1; i >= 0; i-- {
		echo := kept[i]
		if slices.ContainsFunc(kept, func(c *rules.Condition) bool {
			return c != echo && sameCause(echo, c) && echo.Fails.Shared(c.Fails) == echo.Fails.Len()
		}) {
			kept = slices.Delete(kept, i, i+1)
		}
	}
	return kept
}
