package words

import (
	"errors"
	"strings"

	"github.com/berthproject/berth/engine/internal/limit"
)

// ErrInvalid is what an error from Errorf is, unless it wraps a fault of Berth's own.
var ErrInvalid = errors.New("the question is malformed")

// Error is an error whose text is typed.
type Error interface {
	error
	Speaker
}

type textError struct {
	text  Text
	cause error // nil unless the format has a %w
}

// Errorf returns an error that is the caller's to mend. As in package fmt, %w wraps
// another: the last argument that is one.
func Errorf(format constant, args ...any) error {
	e := &textError{text: Say(format, args...)}
	for _, arg := range args {
		if cause, ok := arg.(error); ok && strings.Contains(string(format), "%w") {
			e.cause = cause
		}
	}
	return e
}

func (e *textError) Error() string        { return e.text.String() }
func (e *textError) Words() Text          { return e.text }
func (e *textError) Unwrap() error        { return e.cause }
func (e *textError) Is(target error) bool { return target == ErrInvalid && e.cause == nil }

// Of returns the text of an error. That of a foreign one could hold anything, but
// for a limit's, which has only numbers.
func Of(err error) Text {
	if speaker, ok := err.(Speaker); ok { // not errors.As: a wrapper has words of its own
		return speaker.Words()
	}
	if errors.Unwrap(err) == nil && errors.Is(err, limit.ErrExceeded) {
		return Say("%s", Plain(err.Error()))
	}
	return Say("%s", err.Error())
}
