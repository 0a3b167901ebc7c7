package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"berth": main, "kubectl-berth": main})
}

// TestScripts runs the scripts in testdata, which have these commands of ours:
//
//	exits N ARG...     run berth, which must end with status N
//	field PATH VALUE   the JSON on stdout has VALUE at PATH, such as decisions.0.pod or nodes.length
//	serve ARG...       start a server on free ports, and set $SERVER to its gRPC address
//	stop TERM|KILL     signal the server, and wait for it to end
//	cluster RESOURCE...  start an API server that forbids these, and write the file kubeconfig
//	ready              wait until the server has read its cluster
func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			env.Values[serverKey{}] = new(serverProcess)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "field": field, "serve": serve, "stop": stop, "cluster": cluster, "ready": ready},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec("berth", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, want %s", status, args[0])
	}
}

func field(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for step := range strings.SplitSeq(args[0], ".") {
		object, _ := value.(map[string]any)
		list, isList := value.([]any)
		switch i, err := strconv.Atoi(step); {
		case isList && step == "length":
			value = len(list)
		case err == nil && i < len(list):
			value = list[i]
		case object[step] != nil:
			value = object[step]
		default:
			ts.Fatalf("%s: there is no %q", args[0], step)
		}
	}
	if got := fmt.Sprint(value); got != args[1] {
		ts.Fatalf("%s is %q, want %q", args[0], got, args[1])
	}
}

type serverKey struct{}

type serverProcess struct{ *exec.Cmd }

var servingLine = regexp.MustCompile(`msg=serving .*\bgrpc=(\S+)`)

func serve(ts *testscript.TestScript, _ bool, args []string) {
	log, logWriter, err := os.Pipe()
	ts.Check(err)
	cmd := exec.Command("berth", append([]string{"serve", "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0"}, args...)...)
	cmd.Dir, cmd.Stderr = ts.MkAbs("."), logWriter
	cmd.Env = append(os.Environ(), "KUBECONFIG="+ts.MkAbs("kubeconfig")) // never the developer's own
	ts.Check(errors.Join(cmd.Start(), logWriter.Close()))
	ts.Value(serverKey{}).(*serverProcess).Cmd = cmd
	ts.Defer(func() {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), log.Close() // the script may have stopped it already
	})
	for lines := bufio.NewScanner(log); lines.Scan(); {
		ts.Logf("%s", lines.Text())
		if match := servingLine.FindStringSubmatch(lines.Text()); match != nil {
			ts.Setenv("SERVER", match[1])
			return
		}
	}
	ts.Fatalf("the server ended without serving")
}

func stop(ts *testscript.TestScript, _ bool, args []string) {
	server := ts.Value(serverKey{}).(*serverProcess)
	ts.Check(server.Process.Signal(map[string]os.Signal{"TERM": syscall.SIGTERM, "KILL": os.Kill}[args[0]]))
	if err := server.Wait(); args[0] == "TERM" {
		ts.Check(err)
	}
}
