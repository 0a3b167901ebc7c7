package plane

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/berthproject/berth/clients/berth"
	"github.com/berthproject/berth/internal/loopback"
)

// build compiles cmd/... in Berth's own module, with the versions that users get.
func (p *Plane) build() error {
	root, err := output("go", []string{"list", "-m", "-f", "{{.Dir}}", "github.com/berthproject/berth"})
	if err != nil {
		return err
	}
	if out, err := exec.Command("go", "-C", strings.TrimSpace(root), "build", "-o", p.path("bin")+"/", "./cmd/...").CombinedOutput(); err != nil {
		return fmt.Errorf("build Berth: %w\n%s", err, out)
	}
	return nil
}

// Program returns the path of one of Berth's programs, such as "berth-expander".
func (c *Cluster) Program(name string) string {
	c.t.Helper()
	c.must(c.plane.built())
	return filepath.Join(c.plane.path("bin"), name)
}

// Berth runs the CLI, and returns its output and whether its answer is yes. No
// answer fails the test.
func (c *Cluster) Berth(args ...string) (out string, yes bool) {
	c.t.Helper()
	out, err := output(c.Program("berth"), args)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return out, false
	}
	c.must(err)
	return out, true
}

// FreeAddress returns a loopback HOST:PORT that nothing listens on.
func (c *Cluster) FreeAddress() string {
	c.t.Helper()
	addresses, err := loopback.Addresses(1)
	c.must(err)
	return addresses[0]
}

// Run starts one of Berth's programs, for the rest of the test.
func (c *Cluster) Run(program string, args ...string) *Process {
	c.t.Helper()
	process := &Process{command: append([]string{c.Program(program)}, args...), log: filepath.Join(c.t.TempDir(), "log")}
	c.must(process.start())
	c.t.Cleanup(func() {
		if process.Kill(); c.t.Failed() {
			c.t.Log(process.tail())
		}
	})
	return process
}

// Dial returns a Go client, for the rest of the test.
func (c *Cluster) Dial(address string, options ...berth.Option) *berth.Client {
	c.t.Helper()
	client, err := berth.Dial(address, options...)
	c.must(err)
	c.t.Cleanup(func() { client.Close() })
	return client
}

// Server is a running `berth serve`, and a client of it.
type Server struct {
	*Process
	*berth.Client
	GRPC, HTTP string // as HOST:PORT

	cluster *Cluster
}

// Serve starts `berth serve` with a new store and any more flags, and waits until it is ready.
func (c *Cluster) Serve(flags ...string) *Server {
	c.t.Helper()
	addresses, err := loopback.Addresses(2)
	c.must(err)
	s := &Server{Client: c.Dial(addresses[0]), GRPC: addresses[0], HTTP: addresses[1], cluster: c}
	s.Process = c.Run("berth", append([]string{"serve", "--data-dir", c.t.TempDir(), "--grpc-addr", s.GRPC, "--http-addr", s.HTTP}, flags...)...)
	c.must(s.await(s.ready))
	return s
}

// Restart kills the server if it runs, starts it on the same store and addresses,
// and waits until it is ready.
func (s *Server) Restart() {
	s.cluster.t.Helper()
	s.Kill()
	s.cluster.must(s.start())
	s.cluster.must(s.await(s.ready))
}

func (s *Server) ready() error { return healthy("http://" + s.HTTP + "/readyz") }

func healthy(url string) error {
	response, err := (&http.Client{Timeout: patience}).Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	return nil
}
