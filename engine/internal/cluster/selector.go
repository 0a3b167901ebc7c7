package cluster

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine/internal/words"
)

// Selector is a label selector. The zero value matches everything.
//
// apimachinery's own validates with regular expressions each time that one is
// built, which takes longer than the rest of a decision.
type Selector struct {
	Nothing      bool
	Requirements []metav1.LabelSelectorRequirement
}

// SelectorOf converts a selector. As in Kubernetes, nil matches nothing.
func SelectorOf(from *metav1.LabelSelector) Selector {
	if from == nil {
		return Selector{Nothing: true}
	}
	s := Selector{Requirements: slices.Clone(from.MatchExpressions)}
	for key, value := range from.MatchLabels {
		s.Require(key, value)
	}
	s.Sort()
	return s
}

// Sort puts the requirements in the order of their keys.
func (s *Selector) Sort() {
	slices.SortStableFunc(s.Requirements, func(a, b metav1.LabelSelectorRequirement) int { return strings.Compare(a.Key, b.Key) })
}

// Equal reports whether two selectors are written alike.
func (s Selector) Equal(other Selector) bool {
	return s.Nothing == other.Nothing && slices.EqualFunc(s.Requirements, other.Requirements, func(a, b metav1.LabelSelectorRequirement) bool {
		return a.Key == b.Key && a.Operator == b.Operator && slices.Equal(a.Values, b.Values)
	})
}

// Require adds the requirement that a label has a value.
func (s *Selector) Require(key, value string) {
	s.Requirements = append(s.Requirements, metav1.LabelSelectorRequirement{
		Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value},
	})
}

// Everything reports whether the selector demands nothing at all.
func (s Selector) Everything() bool { return !s.Nothing && len(s.Requirements) == 0 }

// Matches reports whether labels satisfy the selector.
func (s Selector) Matches(labels map[string]string) bool {
	for i := range s.Requirements {
		r := &s.Requirements[i]
		value, has := labels[r.Key]
		met := false
		switch r.Operator {
		case metav1.LabelSelectorOpIn:
			met = has && slices.Contains(r.Values, value)
		case metav1.LabelSelectorOpNotIn:
			met = !has || !slices.Contains(r.Values, value)
		case metav1.LabelSelectorOpExists:
			met = has
		case metav1.LabelSelectorOpDoesNotExist:
			met = !has
		}
		if !met {
			return false
		}
	}
	return !s.Nothing
}

// Words describes a selector.
func (s Selector) Words() words.Text {
	switch {
	case s.Nothing:
		return words.Say("no selector")
	case len(s.Requirements) == 0:
		return words.Say("any labels")
	}
	parts := words.Each(s.Requirements, func(r metav1.LabelSelectorRequirement) words.Text {
		return DescribeRequirement(r.Key, string(r.Operator), r.Values)
	})
	return words.Join(words.Compact(parts), ", ")
}

func (s Selector) String() string { return s.Words().String() }

var operatorSigns = map[string]words.Plain{"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}

// DescribeRequirement describes a requirement of a label or node selector.
func DescribeRequirement(key, operator string, values []string) words.Text {
	label := words.Key(key)
	list := words.Join(words.Each(values, func(value string) words.Word { return words.ValueOf(key, value) }), ", ")
	switch {
	case operator == "Exists":
		return words.Say("label %s", label)
	case operator == "DoesNotExist":
		return words.Say("no label %s", label)
	case len(values) == 1:
		return words.Say("%s%s%s", label, operatorSigns[operator], list)
	case operator == "NotIn":
		return words.Say("%s not in (%s)", label, list)
	}
	return words.Say("%s in (%s)", label, list)
}
