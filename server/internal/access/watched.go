package access

import (
	"bytes"
	"log/slog"
	"os"
	"sync/atomic"
)

// watched is the last good content of a file.
type watched[T any] struct {
	path  string
	parse func(path string, data []byte) (T, error)
	good  atomic.Pointer[T]

	// What the last read found, so that each change is parsed and logged once.
	data       []byte
	unreadable bool
}

// watch returns nil for an empty path.
func watch[T any](path string, parse func(string, []byte) (T, error)) (w *watched[T], err error) {
	if path == "" {
		return nil, nil
	}
	w = &watched[T]{path: path, parse: parse}
	w.data, err = os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return w, w.take()
}

func (w *watched[T]) get() T { return *w.good.Load() }

func (w *watched[T]) take() error {
	value, err := w.parse(w.path, bytes.Clone(w.data))
	if err == nil {
		w.good.Store(&value)
	}
	return err
}

// reload is for one goroutine at a time.
func (w *watched[T]) reload(logger *slog.Logger) {
	if w == nil {
		return
	}
	data, err := os.ReadFile(w.path)
	if bytes.Equal(data, w.data) && w.unreadable == (err != nil) {
		return
	}
	w.data, w.unreadable = data, err != nil
	if err == nil {
		err = w.take()
	}
	if err != nil {
		logger.Error("a file is broken, so its last good version stays in force", "file", w.path, "error", err)
	} else {
		logger.Info("reloaded", "file", w.path)
	}
}
