// Package grpcplugin is Cluster Autoscaler's expander protocol, which berth-expander
// answers. It is no part of Berth's API.
package grpcplugin
