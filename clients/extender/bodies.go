package extender

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"

	"golang.org/x/sync/semaphore"
)

// The bounds on a request, within which the program stays under 512 MiB.
const (
	// maxRequestBytes allows for 5,000 whole nodes of 50 kB.
	maxRequestBytes = 256 << 20
	maxNodes        = 100_000
	maxNameBytes    = 253
	// maxPodBytes is the most that a server takes. No string in any object is longer.
	maxPodBytes = 8 << 20
)

// A request is held once, and the answer is written from it. What else it takes, for names and
// Berth's answer, is at most so many times its size, and so much.
const (
	extraGrowth   = 100
	maxExtraBytes = 128 << 20
)

// memory has what the requests in progress may take together.
var memory = semaphore.NewWeighted(maxRequestBytes + maxExtraBytes)

// readBody waits until there is room for a request. Call release when it has been answered.
func readBody(r *http.Request) (body []byte, release func(), err error) {
	tooLarge := fmt.Errorf("it is over the limit of %d MiB", maxRequestBytes>>20)
	size := r.ContentLength
	switch {
	case size > maxRequestBytes:
		return nil, func() {}, tooLarge
	case size < 0: // kube-scheduler always says
		size = maxRequestBytes
	}
	weight := size + min(extraGrowth*size, maxExtraBytes)
	if err := memory.Acquire(r.Context(), weight); err != nil {
		return nil, func() {}, err
	}
	release = func() { memory.Release(weight) }
	if size > maxRequestBytes/4 {
		debug.FreeOSMemory() // the last one that was as large may not have been collected
	}
	body = make([]byte, size+1)
	n, err := io.ReadFull(r.Body, body)
	switch {
	case err == nil:
		err = tooLarge
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // if it is cut short, it is no JSON
		err = nil
	}
	return body[:n], release, err
}

// checkShape refuses JSON that would take far more than its size to decode: with a long
// string, which even as an unknown key is copied, or many values down to the depth of its list.
func checkShape(body []byte, listDepth, most int, tooMany error) error {
	const others = 1000
	depth, values := 0, 0
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '"':
			start := i
			for i++; i < len(body) && body[i] != '"'; i++ {
				if body[i] == '\\' {
					i++
				}
			}
			if i-start > maxPodBytes {
				return fmt.Errorf("a string is over the limit of %d MiB", maxPodBytes>>20)
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ',':
			if depth <= listDepth {
				values++
			}
		}
	}
	if values > most+others {
		return tooMany
	}
	return nil
}

var errTooManyNodes = fmt.Errorf("the nodes are over the limit of %d", maxNodes)
