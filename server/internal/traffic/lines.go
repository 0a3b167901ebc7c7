package traffic

import "sync"

// lines has a line for each caller with a call that takes turns. Only the first in a line
// waits for a processor, so turns go round by caller, however many calls each has.
type lines struct {
	mu     sync.Mutex
	byName map[string]*line
}

type line struct {
	front chan struct{} // has a value while a call is there
	turns chan struct{} // has a value for each of theirs in progress
	calls int
}

func (l *lines) has(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byName[name] != nil
}

// join takes the most turns that the caller may have at once.
func (l *lines) join(name string, turns int) *line {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName[name] == nil {
		l.byName[name] = &line{front: make(chan struct{}, 1), turns: make(chan struct{}, turns)}
	}
	l.byName[name].calls++
	return l.byName[name]
}

func (l *lines) leave(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byName[name].calls--
	if l.byName[name].calls == 0 {
		delete(l.byName, name)
	}
}
