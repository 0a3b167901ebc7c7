package access

import "path"

const apiGroup = "berth"

// Right is what an RBAC rule must allow.
type Right struct{ verb, resource, subresource, url string }

// The rights. Their verbs are not Kubernetes' own, so that a role which may "get" or
// "create" every resource has none of them by accident.
var (
	Ask             = Right{verb: "ask", resource: "workloads"}
	Reserve         = Right{verb: "reserve", resource: "workloads"}
	Read            = Right{verb: "read", resource: "objects"}
	WriteObjects    = Right{verb: "write", resource: "objects"}
	WriteNodes      = Right{verb: "write", resource: "nodes"}
	WriteRestricted = Right{verb: "write", resource: "nodes", subresource: "restricted-labels"}
	Administer      = Right{verb: "administer", resource: "server"}
)

// Fetch is the right to an HTTP path that is no RPC.
func Fetch(url string) Right { return Right{verb: "get", url: url} }

// String returns a right as `kubectl auth can-i` has it: "ask workloads".
func (r Right) String() string { return r.verb + " " + path.Join(r.resource, r.subresource) + r.url }
