package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

var workloadKinds = append([]manifest.Kind{manifest.Pod}, workload.Kinds()...)

// inputs returns the kinds that a rule reads. Without one that it needs it would
// take the lack for a fault, and without one that it searches it may miss some.
func (r *Rule) inputs() (needs, searches []manifest.Kind) {
	switch r.ID {
	case "drift-affinity":
		return []manifest.Kind{"Namespace"}, []manifest.Kind{manifest.Node, manifest.Pod}
	case "drift-labels", "drift-taints", "drift-skew":
		return nil, []manifest.Kind{manifest.Node, manifest.Pod}
	case "drift-node":
		return nil, []manifest.Kind{manifest.Node}
	case "missing-requests", "missing-limits", "limits-far-above-requests":
		return []manifest.Kind{"LimitRange"}, workloadKinds
	case "namespace-without-quota":
		return []manifest.Kind{"ResourceQuota"}, []manifest.Kind{"Namespace"}
	case "namespace-without-limit-range":
		return []manifest.Kind{"LimitRange"}, []manifest.Kind{"Namespace"}
	case "namespace-without-pod-security":
		return nil, []manifest.Kind{"Namespace"}
	case "next-pod-security-level":
		return []manifest.Kind{"Namespace"}, workloadKinds
	case "default-service-account":
		return []manifest.Kind{"ServiceAccount"}, workloadKinds
	case "cluster-admin-binding":
		return nil, []manifest.Kind{"ClusterRole", "ClusterRoleBinding", "RoleBinding"}
	case "node-writer":
		return nil, []manifest.Kind{"ClusterRole", "ClusterRoleBinding"}
	case "egress-cuts-dns": // one policy may allow what another does not
		return []manifest.Kind{"Namespace", "NetworkPolicy"}, workloadKinds
	case "policy-selects-no-pod":
		return workloadKinds, []manifest.Kind{"NetworkPolicy"}
	}
	if r.Group == "placement" {
		return nil, append([]manifest.Kind{manifest.Node, "RuntimeClass"}, workloadKinds...)
	}
	return nil, workloadKinds
}

// doubts counts the kinds that could not be read, and that a rule grave enough to fail
// the audit reads.
func (a *auditor) doubts() *verdict.Tally {
	var gaps []verdict.Gap
	for _, kind := range a.s.Unread {
		if slices.ContainsFunc(a.Rules, func(rule Rule) bool {
			needs, searches := rule.inputs()
			return rule.Enabled && rule.Severity >= a.FailOn && slices.Contains(slices.Concat(needs, searches), kind)
		}) {
			gaps = append(gaps, schedule.Unread(kind))
		}
	}
	t := new(verdict.Tally)
	t.Include(a.Accepted.Unknowns(nil, gaps))
	return t
}

// allowForUnread turns off the rules that need a kind which could not be read. It
// returns their ids with those of the rules that may miss something, and notes on both.
func (a *auditor) allowForUnread() (ids, notes []string) {
	a.Rules = slices.Clone(a.Rules)
	var effects []string
	affected := map[string][]string{}
	for i := range a.Rules {
		rule := &a.Rules[i]
		if !rule.Enabled {
			continue
		}
		needs, searches := rule.inputs()
		unread, effect := a.s.UnreadOf(needs...), "are not run"
		rule.Enabled = unread == ""
		if rule.Enabled {
			unread, effect = a.s.UnreadOf(searches...), "may miss findings"
		}
		if unread == "" {
			continue
		}
		effect = fmt.Sprintf("the cluster's %s could not be read, so these rules %s: ", unread, effect)
		if affected[effect] == nil {
			effects = append(effects, effect)
		}
		ids, affected[effect] = append(ids, rule.ID), append(affected[effect], rule.ID)
	}
	for _, effect := range effects {
		notes = append(notes, effect+strings.Join(affected[effect], ", "))
	}
	return ids, notes
}
