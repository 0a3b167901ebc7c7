package plane

// Promtool runs Prometheus' tool, and returns its standard output. An error has its standard error.
func Promtool(args ...string) (string, error) {
	program, err := find("promtool")
	if err != nil {
		return "", err
	}
	return output(program, args)
}
