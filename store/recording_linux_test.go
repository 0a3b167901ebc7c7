package store_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"
)

// An event is something that a process asked of the disk, or told its caller.
type event struct {
	kind   eventKind
	offset int64 // of a write, or the size of a resize
	data   []byte
}

type eventKind int

const (
	wrote eventKind = iota
	resized
	synced
	madeFolder
	syncedParent
	named
	syncedFolder
	acknowledged // by a write to standard output
)

// systemCall is the kernel's struct ptrace_syscall_info.
type systemCall struct {
	stage  uint8
	_      [23]byte
	number uint64 // at its exit, the result
	args   [6]uint64
}

// record runs a process that makes a store in dir, and follows its system calls. bbolt has
// no seam for its syncs, and one that was only modelled would prove nothing.
func record(t *testing.T, dir string, cmd *exec.Cmd) (events []event) {
	const getInfo, entry, exitKill, atCall = 0x420e, 1, 0x100000, syscall.SIGTRAP | 0x80
	runtime.LockOSThread() // only the thread that starts it may trace it
	defer runtime.UnlockOSThread()
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	must(t, cmd.Start())
	defer cmd.Process.Kill() //nolint:errcheck // it has ended, unless the test fails
	r, entered := recorder{t: t, dir: dir}, map[int]systemCall{}
	for first := true; ; first = false {
		var status syscall.WaitStatus
		thread, err := syscall.Wait4(-cmd.Process.Pid, &status, syscall.WALL, nil)
		must(t, err)
		if first {
			must(t, syscall.PtraceSetOptions(thread, syscall.PTRACE_O_TRACESYSGOOD|syscall.PTRACE_O_TRACECLONE|exitKill))
		}
		signal := status.StopSignal()
		switch {
		case !status.Stopped() && thread == cmd.Process.Pid:
			if status.ExitStatus() != 0 {
				t.Fatalf("the writer ended with %#x", status)
			}
			return r.events
		case !status.Stopped():
			continue
		case signal == atCall:
			var call systemCall
			_, _, errno := syscall.Syscall6(syscall.SYS_PTRACE, getInfo, uintptr(thread), unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
			switch {
			case errno == syscall.ESRCH: // the process is ending
			case errno != 0:
				t.Fatal("tracing needs Linux 5.3: ", errno)
			case call.stage == entry:
				entered[thread] = call
			case int64(call.number) >= 0:
				r.note(thread, entered[thread], call.number)
			}
			signal = 0
		case signal == syscall.SIGTRAP, signal == syscall.SIGSTOP: // a new thread
			signal = 0
		}
		_ = syscall.PtraceSyscall(thread, int(signal)) // it may have ended
	}
}

type recorder struct {
	t                  *testing.T
	dir                string
	events             []event
	hasFolder, hasName bool
}

func (r *recorder) note(thread int, call systemCall, result uint64) {
	descriptor := fmt.Sprintf("/proc/%d/fd/%d", thread, call.args[0])
	path, _ := os.Readlink(descriptor) // the argument may be no descriptor
	ofStore := strings.HasPrefix(path, filepath.Join(r.dir, "berth.db"))
	switch sync := call.number == syscall.SYS_FSYNC || call.number == syscall.SYS_FDATASYNC; {
	case sync && ofStore:
		r.add(event{kind: synced})
	case sync && path == r.dir:
		r.add(event{kind: syncedFolder})
	case sync && path == filepath.Dir(r.dir):
		r.add(event{kind: syncedParent})
	case call.number == syscall.SYS_WRITE && call.args[0] == 1:
		r.add(event{kind: acknowledged})
	case call.number == syscall.SYS_FTRUNCATE && ofStore:
		r.add(event{kind: resized, offset: int64(call.args[1])})
	case call.number == syscall.SYS_PWRITE64 && ofStore:
		e := event{wrote, int64(call.args[3]), make([]byte, result)}
		file, err := os.Open(descriptor)
		must(r.t, err)
		defer file.Close()
		_, err = file.ReadAt(e.data, e.offset)
		must(r.t, err)
		r.add(e)
	}
}

// add first notes the names that have appeared.
func (r *recorder) add(e event) {
	if _, err := os.Stat(r.dir); err == nil && !r.hasFolder {
		r.events, r.hasFolder = append(r.events, event{kind: madeFolder}), true
	}
	if _, err := os.Stat(filepath.Join(r.dir, "berth.db")); err == nil && !r.hasName {
		r.events, r.hasName = append(r.events, event{kind: named}), true
	}
	r.events = append(r.events, e)
}
