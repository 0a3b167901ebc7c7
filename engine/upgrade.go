package engine

import (
	"context"

	"github.com/berthproject/berth/engine/internal/whatif"
)

// UpgradeRequest is some nodes to replace. The API's message of that name describes it.
type UpgradeRequest = whatif.UpgradeRequest

// Replacing is the answer of Upgrade.
type Replacing struct {
	*whatif.Upgrade
	// Stranded explains the pods that do not run in the end.
	Stranded []PendingGroup
}

// Upgrade replaces some nodes as a managed service would. q gives the options, and no workload.
func (s *Snapshot) Upgrade(ctx context.Context, request UpgradeRequest, q Question) (*Replacing, error) {
	ss, err := s.newSession(q)
	if err != nil {
		return nil, err
	}
	upgrade, left, err := ss.world().Upgrade(ctx, request)
	if err != nil {
		return nil, err
	}
	stranded, err := ss.explainFailures(ctx, left)
	if err != nil {
		return nil, err
	}
	for _, group := range stranded {
		ss.aimPatches(group, left.After, false)
	}
	return &Replacing{upgrade, stranded}, nil
}
