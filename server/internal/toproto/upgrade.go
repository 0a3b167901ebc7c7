package toproto

import (
	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Upgrade converts how replacing nodes goes, but for its stranded pods.
func Upgrade(u *engine.Replacing) *berthv1.UpgradeResponse {
	m := &berthv1.UpgradeResponse{Strategy: u.Strategy, PeakExtraNodes: int32(u.PeakNodes), Lost: u.Lost, Growth: Growth(&u.Growth), Notes: u.Notes}
	m.Verdict, m.Causes = Judgement(u.Judgement)
	for _, s := range u.Steps {
		m.Steps = append(m.Steps, &berthv1.UpgradeStep{
			Node: s.Node, Replacement: s.Replacement, Round: int32(s.Round), MovedPods: int32(s.Moved), WaitingPods: int32(s.Waiting), Blocked: s.Forced,
		})
	}
	for _, b := range u.Blocked {
		m.Blocked = append(m.Blocked, &berthv1.UpgradeBlock{Node: b.Node, Reason: b.Reason, Remedy: b.Remedy, Command: b.Command})
	}
	for _, o := range u.Outages {
		m.Outages = append(m.Outages, &berthv1.UpgradeOutage{Workload: o.Workload.Brief(), Replicas: int32(o.Replicas), Node: o.Node})
	}
	for _, move := range u.Moves {
		m.Moves = append(m.Moves, &berthv1.RepeatedMove{Pod: move.Pod, Times: int32(move.Times)})
	}
	return m
}
