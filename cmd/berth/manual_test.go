//go:build unix

package main

import (
	"bufio"
	"io"
	"iter"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/berthproject/berth/clients/expander"
	"github.com/berthproject/berth/clients/extender"
)

const repository = "../.."

func manualPages(t *testing.T) []string {
	pages, err := filepath.Glob(repository + "/docs/*.md")
	noError(t, err)
	return append(pages, repository+"/README.md")
}

var (
	shellBlock = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```")
	// ours is one of our programs with its arguments, anywhere in a line or a page.
	ours = regexp.MustCompile("(?m)(?:^|`|[$|&] )(?:bin/)?(berth(?:-extender|-expander)?) ([^`|&#\n]*)")
	// runnable needs no other program, and needsMore is what the example cannot stand in for.
	runnable  = regexp.MustCompile(`^(bin/)?berth [^|]*$`)
	needsMore = regexp.MustCompile(`berth serve|--context|--server`)
	apiCall   = regexp.MustCompile(`^(curl|grpcurl) .*berth\.v1\.`)
	method    = regexp.MustCompile(`berth\.v1\.\w+/\w+`)
	body      = regexp.MustCompile(`(?s)-d '(.*?)'`)
)

// TestTheManualsCommandsWork runs each page's commands in order, against the server of
// `make run`. All must answer, and those of a console block must print what it shows,
// in which "…" stands for any text.
func TestTheManualsCommandsWork(t *testing.T) {
	for _, page := range manualPages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			var example *exampleServer
			for _, block := range shellBlock.FindAllStringSubmatch(string(contentOf(t, page)), -1) {
				for command, shown := range commandsIn(block[2], block[1] == "console") {
					isCall := apiCall.MatchString(command)
					if !isCall && (!runnable.MatchString(command) || needsMore.MatchString(command)) {
						continue
					}
					if example == nil {
						example = serveExample(t)
					}
					if isCall {
						example.call(t, method.FindString(command), body.FindStringSubmatch(command)[1])
					} else if out := example.run(t, command); shown != "" && !resembles(out, shown) {
						t.Errorf("%s printed:\n%s\nThe page shows:\n%s", command, out, shown)
					}
				}
			}
		})
	}
}

// commandsIn yields a block's commands, with the output that it shows for each.
func commandsIn(block string, prompted bool) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		block = strings.ReplaceAll(block, "\\\n", "")
		parts := regexp.MustCompile(`(?:'[^']*'|[^\n])+`).FindAllString(block, -1) // a quote can span lines
		if prompted {
			parts = strings.Split("\n"+block, "\n$ ")[1:]
		}
		for _, part := range parts {
			command, shown := part, ""
			if prompted {
				command, shown, _ = strings.Cut(part, "\n")
			}
			if !yield(command, shown) {
				return
			}
		}
	}
}

func resembles(out, shown string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(shown)), "…", ".*")
	return regexp.MustCompile(`(?s)^` + pattern + `$`).MatchString(strings.TrimSpace(out))
}

type exampleServer struct{ folder, grpc, http string }

// serveExample also makes a folder with the files that the manual speaks of.
func serveExample(t *testing.T) *exampleServer {
	e := &exampleServer{folder: t.TempDir()}
	examples, err := filepath.Abs(repository + "/examples")
	noError(t, err)
	program, err := exec.LookPath("berth")
	noError(t, err)
	for name, target := range map[string]string{
		"examples": examples, "bin": filepath.Dir(program),
		"app.yaml": "examples/checkout.yaml", "next-quarter-nodes.yaml": "examples/provisioner/large.yaml",
	} {
		noError(t, os.Symlink(target, filepath.Join(e.folder, name)))
	}

	serve := exec.Command("examples/serve.sh", "bin/berth", "--data-dir", "data", "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0")
	serve.Dir, serve.SysProcAttr = e.folder, &syscall.SysProcAttr{Setpgid: true}
	log, err := serve.StdoutPipe()
	noError(t, err, serve.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-serve.Process.Pid, syscall.SIGTERM)
		_, _ = io.Copy(io.Discard, log) // until the last of them has ended
		_ = serve.Wait()
	})
	addresses := regexp.MustCompile(`msg=serving grpc=(\S+) http=(\S+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := addresses.FindStringSubmatch(lines.Text()); match != nil {
			e.grpc, e.http = match[1], match[2]
		} else if e.grpc != "" && strings.Contains(lines.Text(), "http://"+e.http) { // it has been filled
			e.run(t, "berth export -o json > cluster.json")
			return e
		}
	}
	t.Fatal("the example ended without serving")
	return nil
}

func (e *exampleServer) run(t *testing.T, command string) string {
	t.Helper()
	shell := exec.Command("sh", "-c", command)
	shell.Dir, shell.Env = e.folder, append(os.Environ(), "BERTH_SERVER="+e.grpc)
	out, err := shell.CombinedOutput()
	if status := shell.ProcessState.ExitCode(); status != 0 && status != 1 {
		t.Errorf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

// call stands in for curl and grpcurl, which send the same JSON.
func (e *exampleServer) call(t *testing.T, method, request string) {
	response, err := http.Post("http://"+e.http+"/"+method, "application/json", strings.NewReader(request))
	noError(t, err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		t.Errorf("%s: %s", method, answer)
	}
}

// This covers the commands that need more than the example, and those within a sentence.
func TestTheManualsFlagsExist(t *testing.T) {
	helps := map[string]string{"berth-extender": extender.Command().UsageString(), "berth-expander": expander.Command().UsageString()}
	flag := regexp.MustCompile(`(?:^| )(--[a-z-]+)`)
	for _, page := range manualPages(t) {
		for _, match := range ours.FindAllStringSubmatch(strings.ReplaceAll(string(contentOf(t, page)), "\\\n", ""), -1) {
			name := match[1]
			if name == "berth" {
				words := strings.Fields(match[2])
				if name = words[0]; name == "reservations" && len(words) > 1 && words[1][0] != '-' {
					name += " " + words[1]
				}
			}
			if helps[name] == "" {
				helps[name] = runBerth(t, 0, append(strings.Fields(name), "--help")...)
			}
			for _, used := range flag.FindAllStringSubmatch(match[2], -1) {
				if used[1] != "--help" && !strings.Contains(helps[name], " "+used[1]+" ") {
					t.Errorf("%s: %s has no %s", page, name, used[1])
				}
			}
		}
	}
}

func TestTheManualsLinksLead(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	anchorOf := func(heading []string) string {
		return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
	}
	references, err := filepath.Glob(repository + "/docs/reference/*.md")
	noError(t, err)
	for _, page := range append(manualPages(t), references...) {
		anchors := map[string][]string{}
		for _, match := range link.FindAllStringSubmatch(string(contentOf(t, page)), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
				continue
			}
			if match[2] != "" && anchors[target] == nil {
				for _, h := range heading.FindAllStringSubmatch(string(contentOf(t, target)), -1) {
					anchors[target] = append(anchors[target], anchorOf(h))
				}
			}
			if match[2] != "" && !slices.Contains(anchors[target], match[2]) {
				t.Errorf("%s: %s has no heading %s", page, target, match[2])
			}
		}
	}
}
