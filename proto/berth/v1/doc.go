// Package berthv1 is Berth's API: the messages, and gRPC clients and servers, generated from
// the .proto files beside it. Most programs reach it through clients/berth.
package berthv1
