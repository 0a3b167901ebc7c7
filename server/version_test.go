package server_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func kubelet(name, version string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s}, status: {allocatable: {pods: "9"}, nodeInfo: {kubeletVersion: %q}}}`, name, version)
}

// choosy needs a feature that no node here declares, which stops it from 1.36 on.
const choosy = `{apiVersion: v1, kind: Pod, metadata: {name: choosy}, spec: {hostNetwork: true, hostUsers: false, containers: [{name: app, image: app}]}}`

// askedAs returns the version that an answer names, and whether the pod is placed.
func (c *client) askedAs(version string, request *berthv1.ScheduleRequest) string {
	c.t.Helper()
	request.Workload, request.Assumptions = workload(choosy), &berthv1.Assumptions{KubernetesVersion: version}
	response := c.schedule(request)
	report := response.GetReport()
	return fmt.Sprintf("%s %s %t%s", report.GetKubernetesVersion(), strings.TrimPrefix(report.GetVersionSource().String(), "VERSION_SOURCE_"),
		response.GetDecisions()[0].GetNode() != "", strings.Join(append([]string{""}, report.GetWarnings()...), ": "))
}

func TestTheVersionIsTheRequestsOrTheNewestKubelets(t *testing.T) {
	c := overGRPC(t, start(t, ""))
	c.apply(put(kubelet("a", "")))
	equal(t, "with no kubelet", c.askedAs("", &berthv1.ScheduleRequest{}), "1.37 DEFAULT false")
	c.apply(put(kubelet("b", "v1.33.2"), kubelet("c", "v1.35.1-eks-113cf36")))
	equal(t, "with two", c.askedAs("", &berthv1.ScheduleRequest{}), "1.35 KUBELET true")
	equal(t, "supposing one gone", c.askedAs("", &berthv1.ScheduleRequest{View: &berthv1.View{Changes: changes(remove("node", "c"))}}), "1.35 KUBELET true")
	equal(t, "stated", c.askedAs("v1.36.2", &berthv1.ScheduleRequest{}), "1.36 REQUEST false")
	const nearest = ": Berth does not follow Kubernetes %s, and answers as the nearest version that it does, %s"
	equal(t, "too new", c.askedAs("1.40", &berthv1.ScheduleRequest{}), "1.37 REQUEST false"+fmt.Sprintf(nearest, "1.40", "1.37"))
	c.apply(remove("node", "c"))
	equal(t, "too old", c.askedAs("", &berthv1.ScheduleRequest{}), "1.34 KUBELET true"+fmt.Sprintf(nearest, "1.33", "1.34"))

	_, err := c.Schedule(t.Context(), &berthv1.ScheduleRequest{Workload: workload(choosy), Assumptions: &berthv1.Assumptions{KubernetesVersion: "latest"}})
	refused(t, err, codes.InvalidArgument, "not a version of Kubernetes")
}

func TestAReservationsVersionDoesNotOutliveIt(t *testing.T) {
	c := overGRPC(t, start(t, ""))
	c.apply(put(kubelet("a", "v1.36.0")))
	equal(t, "reserved", c.askedAs("1.35", &berthv1.ScheduleRequest{Reserve: &berthv1.Reserve{}}), "1.35 REQUEST true")
	equal(t, "afterwards", c.askedAs("", &berthv1.ScheduleRequest{}), "1.36 KUBELET false")
}

func TestTheClustersVersionOutranksItsKubelets(t *testing.T) {
	for said, want := range map[string]string{
		`{"gitVersion": "v1.36.1-gke.100"}`:                                        "1.36 CLUSTER false",
		`{"gitVersion": "v1.36.1", "emulationMajor": "1", "emulationMinor": "35"}`: "1.35 CLUSTER true",
		`{"gitVersion": "v0.0.0-master"}`:                                          "1.34 KUBELET true",
		`<html>`:                                                                   "1.34 KUBELET true",
	} {
		a := newAPIServer(t, kubelet("a", "v1.34.0"))
		a.do(func() { a.version = said })
		c := mirroring(t, a, "").current()
		equal(t, said, c.askedAs("", &berthv1.ScheduleRequest{}), want)
		equal(t, said+", stated", c.askedAs("1.37", &berthv1.ScheduleRequest{}), "1.37 REQUEST false")
	}
}
