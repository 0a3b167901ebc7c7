package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/berthproject/berth/engine/manifest"
)

// State is how a mirror stands at one moment. It never changes.
type State struct {
	// Cause is why the mirror is stale, and nil if it is not.
	Cause error
	// Since is when it became stale.
	Since time.Time
	// Unread are the kinds that cannot be read.
	Unread map[manifest.Kind]Reason
	// Lacking are those of them that may have objects, in order.
	Lacking []manifest.Kind
	// Version is the API server's, such as "1.34", or empty if it has never said.
	Version string
}

var (
	errFirstSync  = errors.New("the first sync has not finished")
	errCatchingUp = errors.New("catching up")
	errSlowStore  = fmt.Errorf("it has taken over %v", patience)
)

// health is everything that a State follows from.
type health struct {
	synced      bool
	awaited     map[manifest.Kind]bool  // the first sync waits for these
	behind      map[manifest.Kind]error // readable as far as is known, and not watched
	unread      map[manifest.Kind]Reason
	unreachable error  // the last ping's
	unstored    error  // the last commit's
	version     string // the last ping's, if it had one

	// A list counts once it is in the inventory. These say that there is one in the
	// pending batch, and in the one being committed.
	uncommitted, committing bool
}

func newHealth() health {
	h := health{awaited: map[manifest.Kind]bool{}, behind: map[manifest.Kind]error{}, unread: map[manifest.Kind]Reason{}}
	for _, kind := range manifest.Kinds() {
		h.awaited[kind] = true
	}
	return h
}

func (h *health) settled() bool { return len(h.awaited) == 0 }

func (h *health) cause() error {
	if h.unreachable != nil {
		return fmt.Errorf("the API server does not answer: %w", h.unreachable)
	}
	if h.unstored != nil {
		return fmt.Errorf("a commit has not succeeded: %w", h.unstored)
	}
	for _, kind := range slices.Sorted(maps.Keys(h.behind)) {
		if err := h.behind[kind]; !errors.Is(err, errCatchingUp) {
			return fmt.Errorf("%s: %w", kind.Resource().Resource, err)
		}
	}
	if !h.synced {
		return errFirstSync
	}
	for _, kind := range []manifest.Kind{manifest.Node, manifest.Pod} { // no answer stands without these
		if reason, unread := h.unread[kind]; unread {
			return fmt.Errorf("%s: %w", kind.Resource().Resource, reason)
		}
	}
	if len(h.behind) > 0 || h.uncommitted || h.committing {
		return errCatchingUp
	}
	return nil
}

func (h *health) state(before *State) *State {
	s := &State{Cause: h.cause(), Since: before.Since, Unread: maps.Clone(h.unread), Lacking: lacking(h.unread), Version: cmp.Or(h.version, before.Version)}
	// Most clusters lack most custom resources, which is no news.
	maps.DeleteFunc(s.Unread, func(kind manifest.Kind, reason Reason) bool { return kind.IsCustom() && reason == NotServed })
	if before.Cause == nil {
		s.Since = time.Now()
	}
	return s
}

func lacking(unread map[manifest.Kind]Reason) []manifest.Kind {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(unread)), func(kind manifest.Kind) bool { return unread[kind] == NotServed })
}

// log says what has changed, so that a failure that lasts is one line.
func (s *State) log(logger *slog.Logger, before *State) {
	for kind, reason := range s.Unread {
		if before.Unread[kind] != reason {
			logger.Info("a kind cannot be read", "kind", kind, "reason", string(reason))
		}
	}
	for kind := range before.Unread {
		if _, still := s.Unread[kind]; !still {
			logger.Info("a kind can be read again", "kind", kind)
		}
	}
	switch {
	case s.Cause == nil && before.Cause != nil:
		logger.Info("the mirror is current", "after", time.Since(before.Since).Round(time.Millisecond))
	case isFault(s.Cause) && !isFault(before.Cause):
		logger.Warn("the mirror is stale", "cause", s.Cause)
	}
}

func isFault(cause error) bool {
	return cause != nil && !errors.Is(cause, errFirstSync) && !errors.Is(cause, errCatchingUp)
}
