package explain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berthproject/berth/engine/internal/rules"
)

// Contradictory reports whether conditions are all on labels, and no node that
// could ever exist would meet them.
func Contradictory(conditions []*rules.Condition) bool {
	terms := []int{0}
	for _, c := range conditions {
		if _, isLabel := c.Cause.(rules.Label); !isLabel {
			return false
		}
		terms = append(terms, c.Term)
	}
	terms = slices.Compact(slices.Sorted(slices.Values(terms)))
	if len(terms) > 1 {
		terms = terms[1:]
	}
	return !slices.ContainsFunc(terms, func(term int) bool {
		return !slices.ContainsFunc(conditions, func(c *rules.Condition) bool {
			_, possible := LabelFor(conditions, term, c.Cause.(rules.Label).Key)
			return !possible
		})
	})
}

// LabelFor returns a value of one label that meets all that some conditions ask
// of it, taking one term of node affinity. Nil stands for leaving the label off.
func LabelFor(conditions []*rules.Condition, term int, key string) (value *string, possible bool) {
	var wanted corev1.NodeSelectorTerm
	candidates, unlisted := []*string{nil}, "other"
	for _, c := range conditions {
		label, isLabel := c.Cause.(rules.Label)
		if !isLabel || label.Key != key || c.Term != 0 && c.Term != term {
			continue
		}
		if label.From == rules.FromField {
			wanted.MatchFields = append(wanted.MatchFields, label.NodeSelectorRequirement)
		} else {
			wanted.MatchExpressions = append(wanted.MatchExpressions, label.NodeSelectorRequirement)
		}
		for _, operand := range label.Values {
			candidates = append(candidates, &operand)
			if strings.HasPrefix(operand, unlisted) {
				unlisted = operand + "2"
			}
			if n, err := strconv.ParseInt(operand, 10, 64); err == nil && n >= 0 { // no label is negative
				candidates = append(candidates, new(strconv.FormatInt(n+1, 10)), new(strconv.FormatInt(max(n-1, 0), 10)))
			}
		}
	}
	if wanted.Size() == 0 {
		return nil, true
	}
	selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{wanted}})
	for _, candidate := range append(candidates, new("true"), &unlisted) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: unlisted}}
		if candidate != nil {
			node.Name, node.Labels = cmp.Or(*candidate, unlisted), map[string]string{key: *candidate}
		}
		if met, _ := selector.Match(node); met { // a requirement that does not parse is never met
			return candidate, true
		}
	}
	return nil, false
}
