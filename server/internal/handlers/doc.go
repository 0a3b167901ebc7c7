// Package handlers answers the RPCs, with one type for each service. A handler knows
// no transport. By the time that it runs, its method's row in the server's table has
// been applied: the caller is known, and the call has its place in a lane.
package handlers
