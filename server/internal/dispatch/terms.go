package dispatch

import (
	"github.com/berthproject/berth/server/internal/access"
	"github.com/berthproject/berth/server/internal/traffic"
)

// Terms say who may call a method, and how its calls are limited.
type Terms struct {
	Callers Callers
	// Rights are those of which a caller needs one. Known and Anyone have none.
	Rights []access.Right
	Lane   traffic.Lane
}

// Callers says who may call a method under access control.
type Callers int

const (
	// ClusterWide is those who have the right in all namespaces. It is checked before
	// the request is read.
	ClusterWide Callers = iota
	// ByNamespace is also those who have it only in the namespaces that they ask about,
	// whose answers conceal the others. Making the question checks the right; a handler
	// that makes none must check it itself.
	ByNamespace
	// Known is whoever shows who they are.
	Known
	// Anyone includes those who have no credentials.
	Anyone
)
