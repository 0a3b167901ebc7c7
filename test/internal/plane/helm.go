package plane

// Helm runs helm as an administrator, in the test's namespace, and returns its
// standard output. An error has its standard error.
func (c *Cluster) Helm(args ...string) (string, error) {
	c.t.Helper()
	program, err := find("helm")
	c.must(err)
	for _, variable := range []string{"KUBECACHEDIR", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"} {
		c.t.Setenv(variable, c.plane.path("cache"))
	}
	return output(program, append([]string{"--kubeconfig", c.Kubeconfig, "--namespace", c.Namespace}, args...))
}
