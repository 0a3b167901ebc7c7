// Package nodes holds the nodes that Berth adds to Karpenter's own scheduler, which
// ../karpenter runs, and those that it removes to a real control plane.
package nodes
