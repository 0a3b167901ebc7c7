package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

var errNeedsLinux = errors.New("it needs Linux")

func (s *server) procPath(name string) string {
	return fmt.Sprintf("/proc/%d/%s", s.process.Process.Pid, name)
}

// processorSeconds returns what the process has used, in all its threads.
func (s *server) processorSeconds() (seconds float64, err error) {
	threads, _ := filepath.Glob(s.procPath("task/*/schedstat"))
	if len(threads) == 0 {
		return 0, errNeedsLinux
	}
	for _, path := range threads {
		text, err := os.ReadFile(path)
		if err != nil {
			return 0, err
		}
		var nanoseconds float64
		if _, err := fmt.Sscan(string(text), &nanoseconds); err != nil {
			return 0, fmt.Errorf("read %s: %w", path, err)
		}
		seconds += nanoseconds / 1e9
	}
	return seconds, nil
}

// spending returns the processor seconds that a berth command costs the server.
func (s *server) spending(ctx context.Context, args []string) (float64, error) {
	before, err := s.processorSeconds()
	if err != nil {
		return 0, err
	}
	if _, _, err := s.run(ctx, args...); err != nil {
		return 0, err
	}
	after, err := s.processorSeconds()
	return after - before, err
}

// megabytes returns the process's resident size, and the most that it has been.
func (s *server) megabytes() (now, peak float64, err error) {
	status, err := os.ReadFile(s.procPath("status"))
	if err != nil {
		return 0, 0, errNeedsLinux
	}
	for field, figure := range map[string]*float64{"VmRSS:": &now, "VmHWM:": &peak} {
		_, value, _ := strings.Cut(string(status), field)
		if _, err := fmt.Sscan(value, figure); err != nil {
			return 0, 0, fmt.Errorf("read %s %w", field, err)
		}
		*figure *= 1024 / 1e6
	}
	return now, peak, nil
}
