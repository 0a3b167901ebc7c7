package workload

// Gang is pods that start only together.
type Gang struct {
	// Least of its Pods must fit at once.
	Least int
	Pods  []Pod
}

// enlist does nothing for a nil gang.
func (g *Gang) enlist(pods []Pod) {
	if g == nil {
		return
	}
	g.Pods = append(g.Pods, pods...)
	for i := range pods {
		pods[i].Gang = g
	}
}
