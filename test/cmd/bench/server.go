package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/manifest"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// server is a `berth serve` process on loopback.
type server struct {
	berth, dataDir string
	flags          []string

	process *exec.Cmd
	address string
	conn    *grpc.ClientConn

	importSeconds float64 // set by serveWith
}

// serve starts a server with an empty store. The caller must close it.
func (b *bench) serve(ctx context.Context, flags ...string) (_ *server, err error) {
	s := &server{berth: b.berth, flags: flags}
	if s.dataDir, err = os.MkdirTemp(b.scratch, "data-"); err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// serveWith starts a server that has an inventory.
func (b *bench) serveWith(ctx context.Context, inventory []manifest.Object, flags ...string) (*server, error) {
	path, err := writeList(b.scratch, "inventory", slices.Values(inventory))
	if err != nil {
		return nil, err
	}
	s, err := b.serve(ctx, flags...)
	if err != nil {
		return nil, err
	}
	if _, s.importSeconds, err = s.run(ctx, "apply", "-f", path); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

var serving = regexp.MustCompile(`msg=serving grpc=(\S+) http=(\S+)`)

// start returns once /readyz has answered.
func (s *server) start(ctx context.Context) error {
	process := exec.CommandContext(ctx, s.berth, "serve", "--data-dir", s.dataDir, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0")
	process.Args = append(process.Args, s.flags...)
	pipe, err := process.StderrPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	log := bufio.NewReader(pipe)
	var addresses []string
	for said := ""; addresses == nil; addresses = serving.FindStringSubmatch(said) {
		line, err := log.ReadString('\n')
		if said += line; err != nil {
			return fmt.Errorf("the server did not start: %s", said)
		}
	}
	go io.Copy(os.Stderr, log) //nolint:errcheck // it ends with the process

	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(50 * time.Millisecond) { // a mirror lists first
		response, err := http.Get("http://" + addresses[2] + "/readyz")
		if err != nil {
			return err
		}
		if response.Body.Close(); response.StatusCode == http.StatusOK {
			break
		} else if time.Now().After(deadline) {
			return fmt.Errorf("the server is not ready: %s", response.Status)
		}
	}
	s.address = addresses[1]
	s.conn, err = grpc.NewClient(s.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	return err
}

// kill ends the process as a crash would.
func (s *server) kill() {
	if s.conn != nil {
		s.conn.Close()
	}
	if s.process != nil {
		_ = s.process.Process.Kill() // it may have gone already
		_ = s.process.Wait()         // which reports the kill
	}
	s.conn, s.process = nil, nil
}

func (s *server) close() {
	s.kill()
	os.RemoveAll(s.dataDir)
}

// put commits a pod, which must be a change.
func (s *server) put(ctx context.Context, pod *corev1.Pod) error {
	request := &berthv1.ApplyRequest{Changes: []*berthv1.Change{{Change: &berthv1.Change_Put{Put: encoded(pod)}}}}
	response, err := berthv1.NewInventoryServiceClient(s.conn).Apply(ctx, request)
	if response.GetCounts().GetUnchanged() > 0 {
		return fmt.Errorf("putting %s changed nothing", pod.Name)
	}
	return err
}

// run times a berth command against the server. An answer of no is no error.
func (s *server) run(ctx context.Context, args ...string) (output []byte, seconds float64, err error) {
	cmd := exec.CommandContext(ctx, s.berth, append(args, "--server", s.address)...)
	start := time.Now()
	output, err = cmd.Output()
	seconds = time.Since(start).Seconds()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if exit.ExitCode() == 1 {
			return output, seconds, nil
		}
		err = fmt.Errorf("berth %s: %w: %s", args[0], err, exit.Stderr)
	}
	return output, seconds, err
}
