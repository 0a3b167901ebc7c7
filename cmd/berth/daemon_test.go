package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/berthproject/berth/clients/berth"
	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// daemon is a `berth serve` process, and a client of it that repeats no call.
type daemon struct {
	*berth.Client
	address string
	process *exec.Cmd
}

func daemonCommand(dataDir string, flags ...string) *exec.Cmd {
	return exec.Command("berth", append([]string{"serve", "--data-dir", dataDir, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0"}, flags...)...)
}

func startDaemon(t *testing.T, dataDir string, flags ...string) *daemon {
	t.Helper()
	d := &daemon{process: daemonCommand(dataDir, flags...)}
	log, err := d.process.StderrPipe()
	noError(t, err)
	noError(t, d.process.Start())
	t.Cleanup(d.kill)
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		if match := servingLine.FindStringSubmatch(lines.Text()); match != nil {
			go io.Copy(io.Discard, log) //nolint:errcheck // it ends with the process
			d.address = match[1]
			d.Client, err = berth.Dial(d.address, berth.WithGRPCOptions(grpc.WithDisableRetry()))
			noError(t, err)
			return d
		}
	}
	t.Fatalf("the server ended without serving:\n%s", strings.Join(said, "\n"))
	return nil
}

func (d *daemon) kill() {
	_, _ = d.process.Process.Kill(), d.process.Wait() // it may have been killed before
	if d.Client != nil {
		d.Close()
	}
}

// ask runs a command against the server.
func (d *daemon) ask(t *testing.T, args ...string) string {
	t.Helper()
	return runBerth(t, 0, append(args, "--server", d.address)...)
}

// runBerth returns both outputs of a command, which must end with a status.
func runBerth(t *testing.T, status int, args ...string) string {
	t.Helper()
	return runToEnd(t, status, exec.Command("berth", args...))
}

func runToEnd(t *testing.T, status int, cmd *exec.Cmd) string {
	t.Helper()
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	noError(t, cmd.Start())
	defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop() // a server that should not have started
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%q: %v, want the exit status %d:\n%s", cmd.Args, err, status, &out)
	}
	return out.String()
}

func noError(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	noError(t, err)
	return data
}

func manifestOf(format string, args ...any) *berthv1.Manifest {
	return &berthv1.Manifest{Content: &berthv1.Manifest_Text{Text: fmt.Sprintf(format, args...)}}
}

// putNode gives it a label, some CPUs, and a kilobyte to fill the file with.
func putNode(name, mark string, cpus int) *berthv1.Change {
	return &berthv1.Change{Change: &berthv1.Change_Put{Put: manifestOf(
		`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {mark: %q}, annotations: {berth/filler: %s}}, status: {allocatable: {cpu: %d, pods: 100000}}}`,
		name, mark, strings.Repeat("x", 1000), cpus)}}
}

func (d *daemon) apply(t *testing.T, changes ...*berthv1.Change) (uint64, error) {
	response, err := d.Inventory().Apply(t.Context(), &berthv1.ApplyRequest{Changes: changes, Actor: "tester"})
	return response.GetRevision(), err
}

// gangSize is how many pods, of one CPU each, a gang has.
const gangSize = 3

func gang() *berthv1.Workload {
	pod := manifestOf(`{apiVersion: v1, kind: Pod, metadata: {name: gang}, spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]}}`)
	return &berthv1.Workload{Manifests: []*berthv1.Manifest{pod}, Replicas: new(int32(gangSize))}
}

func (d *daemon) reserveGang(t *testing.T, id string) (uint64, error) {
	response, err := d.Placement().Schedule(t.Context(), &berthv1.ScheduleRequest{
		Workload: gang(), AllOrNothing: true, Reserve: &berthv1.Reserve{Id: id, Ttl: durationpb.New(24 * time.Hour)},
	})
	if err == nil && response.GetReservation() != id {
		err = fmt.Errorf("nothing is held: %v", response)
	}
	return response.GetRevision(), err
}
