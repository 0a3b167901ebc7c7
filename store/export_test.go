//go:build etcd

package store

import "time"

// Hurried makes a group quick to notice things and to make checkpoints, but slow to
// give up, so that a busy machine does not look like a lost etcd.
func Hurried(g Group, checkpointRevisions Revision) *Group {
	g.pace = usualPace
	g.pace.poll, g.pace.checkpointRevisions = 20*time.Millisecond, checkpointRevisions
	g.pace.request, g.pace.patience, g.pace.lease = time.Minute, 2*time.Minute, 60
	return &g
}

// Compacting makes a group keep etcd's history for only a moment.
func Compacting(g Group) *Group {
	g.pace.compaction = time.Millisecond
	return &g
}

// Impatient makes a group quick to give up on etcd.
func Impatient(g Group) *Group {
	g.pace.request, g.pace.lease = time.Second, 2
	return &g
}
