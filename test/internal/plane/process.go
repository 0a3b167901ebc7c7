package plane

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// patience is how long anything may take, on a machine that is very busy.
const patience = 2 * time.Minute

// Process is a program whose output goes to a file.
type Process struct {
	command []string
	log     string
	process *os.Process
	exited  chan struct{}
}

// start runs the program, again if it has run before.
func (p *Process) start() error {
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, dieWithParent()
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	p.process, p.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // alive reports an early end, with the log
		close(exited)
	}()
	return nil
}

// Kill ends the process as a crash would, and waits until it is gone.
func (p *Process) Kill() {
	if p.process != nil {
		_ = p.process.Kill() // it may have ended already
		<-p.exited
	}
}

// Pause freezes the process, as a machine that is suspended would.
func (p *Process) Pause() error { return p.process.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() error { return p.process.Signal(syscall.SIGCONT) }

func (p *Process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// await polls until a check passes, the process ends or patience runs out.
func (p *Process) await(check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if !p.alive() || time.Now().After(deadline) {
			return fmt.Errorf("%w\n%s", err, p.tail())
		}
	}
}

// Log returns all that the process has written, in all its runs.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (p *Process) tail() string {
	const most = 20
	lines := strings.SplitAfter(p.Log(), "\n")
	return fmt.Sprintf("--- the end of %s's log:\n%s", filepath.Base(p.command[0]), strings.Join(lines[max(len(lines)-most, 0):], ""))
}

// find looks for a program in $KUBEBUILDER_ASSETS, and then on the PATH.
func find(name string) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is in neither $KUBEBUILDER_ASSETS nor $PATH; `make control-plane` installs it", name)
	}
	return path, nil
}
