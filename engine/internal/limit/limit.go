// Package limit holds the bounds on what the engine takes in, which
// docs/limits.md states, and the error for passing one.
package limit

import (
	"errors"
	"fmt"
)

// Of a manifest.
const (
	// ObjectBytes is well over the 3 MiB that an API server takes.
	ObjectBytes = 8 << 20
	// ObjectValues bounds it too, since `{},` can decode to a container of 400 bytes.
	ObjectValues = 250_000
	// DocumentBytes bounds YAML that is converted whole, at 15 times its size in memory.
	DocumentBytes = 64 << 20
	// DocumentValues bounds it too, since `[a,a,a]` takes far more for its size.
	DocumentValues = 3_000_000
	// AliasBytes is what aliases may add to all the documents of one request, beyond
	// doubling each.
	AliasBytes = 16 << 20
	// Objects bounds a file's documents and list items, which cost memory even if empty.
	Objects = 2_000_000
	// Depth is the parsers' own bound on nesting.
	Depth = 10_000
	// ListDepth bounds Lists within Lists, each of which scans its content again.
	ListDepth = 10
	// Items bounds an object's containers, its tolerations, and so on.
	Items = 1000
)

// Of a question.
const (
	// Pods is as many as Kubernetes supports in a whole cluster.
	Pods = 150_000
	// CopyBytes bounds the encoded size of the pods that cannot share a template.
	CopyBytes = 128 << 20
	Changes   = 10_000
	Edits     = 1000
	NewNodes  = 10_000
	Templates = 5000
	// Offerings bounds a catalogue, and the kinds of node that one NodePool makes of it.
	Offerings = 100_000
)

// Of the search for one pod's devices.
const (
	// SelectorCost bounds the CEL that is evaluated, in its own units. It is five times what
	// Kubernetes allows one selector on one device.
	SelectorCost = 5_000_000
	// NodeSearch bounds the devices that are looked at on one node, and Search on all that take long.
	NodeSearch = 2_000_000
	Search     = 10_000_000
)

// Of reservations.
const (
	// Holds bounds the pods in one, since other writes may wait while they are checked.
	Holds = 1000
	// Reservations bounds those that live at once. Each keeps its answer until it
	// ends, even with no hold left, so the size of the cluster does not bound them.
	Reservations = 10_000
)

// ErrExceeded is what every error from Errorf is.
var ErrExceeded = errors.New("a limit is exceeded")

type exceeded string

func (e exceeded) Error() string      { return string(e) }
func (exceeded) Is(target error) bool { return target == ErrExceeded }

// Errorf returns a refusal, whose text must name the limit and its value.
func Errorf(format string, args ...any) error { return exceeded(fmt.Sprintf(format, args...)) }

// Check refuses a count of things that is over the most allowed.
func Check(count, most int, things string) error {
	if count <= most {
		return nil
	}
	return Errorf("there are %d %s, and the limit is %d", count, things, most)
}

// CheckSize refuses a thing that is over the most allowed, in whole mebibytes.
func CheckSize(bytes, most int, thing string) error {
	if bytes <= most {
		return nil
	}
	return Errorf("%s is over the limit of %d MiB", thing, most>>20)
}
