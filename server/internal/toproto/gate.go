package toproto

import (
	"github.com/berthproject/berth/engine"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Gate converts what a release would do.
func Gate(a *engine.GateAnswer) (*berthv1.GateResponse, error) {
	m := &berthv1.GateResponse{Verdict: Verdict(a.Judgement), Causes: Causes(a.Judgement), Notes: a.Notes, Growth: Growth(&a.Growth)}
	for _, w := range a.Workloads {
		workload, err := gateWorkload(w)
		if err != nil {
			return nil, err
		}
		m.Workloads = append(m.Workloads, workload)
	}
	return m, nil
}

func gateWorkload(w *engine.GateWorkload) (m *berthv1.GateWorkload, err error) {
	m = &berthv1.GateWorkload{
		Name: w.Name, Verdict: Verdict(w.Judgement), Source: w.Place.Template, Change: berthv1.GateChange(w.Change), Pods: int32(w.Pods), Sample: decision(w.Sample),
	}
	if m.GetSource() == "" {
		m.Source, m.Line = w.Place.File, int32(w.Place.Line)
	}
	for _, f := range w.Findings {
		finding := &berthv1.GateFinding{Rule: f.Rule, Verdict: berthv1.Verdict(f.Verdict), Message: f.Message}
		if f.Fix != nil {
			if finding.Fix, err = fix(f.Fix); err != nil {
				return nil, err
			}
		}
		m.Findings = append(m.Findings, finding)
	}
	return m, nil
}
