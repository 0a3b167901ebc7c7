//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// The action's last step is run as a runner would, with each input in its variable.
func TestTheGitHubActionGates(t *testing.T) {
	var action struct {
		Runs struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	noError(t, yaml.Unmarshal(contentOf(t, repository+"/action.yml"), &action))
	step := action.Runs.Steps[len(action.Runs.Steps)-1]
	for flags, want := range map[string]struct {
		heading string
		status  int
	}{"": {"### PASS", 0}, "--no-learning\n--cordon=kubernetes.io/hostname\n": {"### FAIL", 1}} {
		summary := filepath.Join(t.TempDir(), "summary.md")
		inputs := map[string]string{"release": repository + "/examples/checkout.yaml", "namespace": "shop", "inventory": repository + "/examples/cluster", "flags": flags}
		cmd := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", step.Run)
		cmd.Env = append(os.Environ(), "GITHUB_STEP_SUMMARY="+summary)
		for name, expression := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+inputs[strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")])
		}
		out, _ := cmd.CombinedOutput()
		if got := string(contentOf(t, summary)); !strings.HasPrefix(got, want.heading) || cmd.ProcessState.ExitCode() != want.status {
			t.Errorf("with %q: status %d, and the summary\n%s\n%s", flags, cmd.ProcessState.ExitCode(), got, out)
		}
	}
}
