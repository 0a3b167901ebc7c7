//go:build etcd

package store

import "time"

// Hurried makes a group quick to notice things, and to make checkpoints.
func Hurried(g Group, checkpointRevisions Revision) *Group {
	g.pace = usualPace
	g.pace.poll, g.pace.lease, g.pace.checkpointRevisions = 20*time.Millisecond, 2, checkpointRevisions
	return &g
}
