package plane

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"sigs.k8s.io/yaml"
)

// RestartScheduler gives kube-scheduler a KubeSchedulerConfiguration, as YAML, until
// the test ends, and any more flags. Only its client connection and leader election are overridden.
func (c *Cluster) RestartScheduler(config string, flags ...string) {
	c.t.Helper()
	scheduler := c.plane.scheduler
	usual := scheduler.command
	c.t.Cleanup(func() {
		scheduler.command = usual
		c.must(c.plane.restartScheduler(""))
	})
	scheduler.command = slices.Concat(usual, flags)
	c.must(c.plane.restartScheduler(config))
}

// SchedulerLog returns all that kube-scheduler has written.
func (c *Cluster) SchedulerLog() string { return c.plane.scheduler.Log() }

// WithoutScheduler makes changes while kube-scheduler is down. Running, it can take up
// a pod before its caches have an earlier change; starting, it reads everything first.
func (c *Cluster) WithoutScheduler(change func()) {
	c.t.Helper()
	c.plane.scheduler.Kill()
	defer func() { c.must(c.plane.scheduler.start()) }()
	change()
}

func (p *Plane) restartScheduler(text string) error {
	var config map[string]any
	if text == "" {
		text = "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}"
	}
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		return fmt.Errorf("read the scheduler's configuration: %w", err)
	}
	config["clientConnection"] = map[string]any{"kubeconfig": p.Kubeconfig, "qps": 500, "burst": 500}
	config["leaderElection"] = map[string]any{"leaderElect": false}
	data, err := json.Marshal(config)
	if err != nil {
		return err
	}
	p.scheduler.Kill()
	if err := os.WriteFile(p.path("scheduler.json"), data, 0o600); err != nil {
		return err
	}
	return p.scheduler.start()
}
