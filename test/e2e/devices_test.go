package e2e_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	resourcev1 "k8s.io/api/resource/v1"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
	"github.com/berthproject/berth/test/internal/plane"
)

const claimingGPUs = "resourceClaims: [{name: gpu, resourceClaimTemplateName: gpus}],"

// addGPUs adds a node with a GPU for each size. They go two to a NUMA node.
func (s story) addGPUs(node string, sizes ...string) {
	s.addNodes(node)
	var devices []string
	for i, size := range sizes {
		devices = append(devices, fmt.Sprintf("{name: gpu-%d, attributes: {numa: {int: %d}}, capacity: {memory: {value: %s}}}", i, i/2, size))
	}
	s.Apply(fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {selectors: [{cel: {expression: 'device.driver == "gpu.example.com"'}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %s},
 spec: {driver: gpu.example.com, nodeName: %[1]s, pool: {name: %[1]s, generation: 1, resourceSliceCount: 1}, devices: [%s]}}`, node, strings.Join(devices, ", ")))
	s.t.Cleanup(func() { s.Kubectl("delete", "resourceslices,deviceclasses,resourceclaims", "--all", "--wait=false") })
}

func gpuTemplate(devices string) string {
	return "{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpus}, spec: {spec: {devices: {" + devices + "}}}}"
}

func devicesIn(claims ...resourcev1.ResourceClaim) (devices []string) {
	for _, claim := range claims {
		if a := claim.Status.Allocation; a != nil {
			for _, r := range a.Devices.Results {
				devices = append(devices, r.Request+" "+r.Pool+"/"+r.Device)
			}
		}
	}
	slices.Sort(devices)
	return devices
}

// allocates waits until the cluster, and then a mirror of it, have given out some devices.
func (s story) allocates(server *plane.Server, want []string) {
	s.t.Helper()
	s.Eventually(func() error {
		var live resourcev1.ResourceClaimList
		var mirrored []resourcev1.ResourceClaim
		s.must(s.Call(http.MethodGet, "/apis/resource.k8s.io/v1/namespaces/"+s.Namespace+"/resourceclaims", nil, &live))
		s.must(list(s, server, "ResourceClaim", func(claim *resourcev1.ResourceClaim) {
			if claim.Namespace == s.Namespace {
				mirrored = append(mirrored, *claim)
			}
		}))
		if got, seen := devicesIn(live.Items...), devicesIn(mirrored...); !slices.Equal(got, want) || !slices.Equal(seen, want) {
			return fmt.Errorf("the cluster has allocated %q and the mirror has %q, want %q", got, seen, want)
		}
		return nil
	})
}

func TestThePodsThatGetDevicesAreThoseThatBerthSays(t *testing.T) {
	s := newStory(t)
	s.addGPUs("n1", "80Gi", "80Gi", "80Gi", "16Gi")
	s.addGPUs("n2", "80Gi", "16Gi", "80Gi")
	s.addGPUs("n3", "16Gi")
	// A pair of large ones on one NUMA node, or else a small one.
	s.Apply(gpuTemplate(`constraints: [{matchAttribute: gpu.example.com/numa}], requests: [{name: gpu, firstAvailable: [
  {name: pair, deviceClassName: gpu, count: 2, selectors: [{cel: {expression: 'device.capacity["gpu.example.com"].memory.isGreaterThan(quantity("40Gi"))'}}]},
  {name: small, deviceClassName: gpu, selectors: [{cel: {expression: 'device.capacity["gpu.example.com"].memory.isLessThan(quantity("40Gi"))'}}]}]}]`))
	server := s.mirror()

	var answer berthv1.ScheduleResponse
	s.ask(&answer, "schedule", "-f", s.File(web(6, claimingGPUs)))
	var promised []string
	for _, d := range answer.GetDecisions() {
		for _, device := range d.GetDevices() {
			promised = append(promised, device.GetRequest()+" "+device.GetPool()+"/"+device.GetDevice())
		}
	}
	slices.Sort(promised)
	want := predicted(answer.GetDecisions()...)
	if want[placed] != 4 {
		t.Fatalf("Berth predicts %v, and there is one pair and three small ones", want)
	}
	s.Apply(web(6, claimingGPUs))
	s.Eventually(func() error {
		got := fates{}
		for fate, count := range s.observed() { // the plugin adds that it has nothing to take back
			got[strings.Replace(fate, " still not schedulable,", "", 1)] += count
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the cluster and Berth differ:\n%v\n%v", got, want)
		}
		return nil
	})
	s.allocates(server, promised)

	fits := func() bool {
		_, yes := s.Berth("schedule", "--server", server.GRPC, "-n", s.Namespace, "-f", s.File(strings.ReplaceAll(web(4, claimingGPUs), "web", "other")))
		return yes
	}
	if fits() {
		t.Error("with every device that matches taken, the mirror says that more pods fit")
	}
	s.Kubectl("delete", "deployment", "web")
	s.allocates(server, nil)
	if !fits() {
		t.Error("with every device free again, the mirror says that four pods do not fit")
	}
}

func TestAQuotaOnADeviceClassLeavesPodsWithoutClaims(t *testing.T) {
	s := newStory(t)
	s.addGPUs("n1", "16Gi", "16Gi", "16Gi", "16Gi")
	s.Apply(gpuTemplate("requests: [{name: gpu, exactly: {deviceClassName: gpu}}]") + `
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus}, spec: {hard: {gpu.deviceclass.resource.k8s.io/devices: 2}}}`)
	s.Kubectl("wait", "resourcequota/gpus", "--for=jsonpath={.status.used}")

	var answer berthv1.ScheduleResponse
	s.ask(&answer, "schedule", "-f", s.File(web(3, claimingGPUs)))
	_, complaint, _ := strings.Cut(answer.GetDecisions()[2].GetMessage(), " is forbidden: ")
	if predicted(answer.GetDecisions()...)[placed] != 2 || complaint == "" {
		t.Fatalf("Berth predicts %v", answer.GetDecisions())
	}
	s.Apply(web(3, claimingGPUs))
	s.Eventually(func() error {
		events := s.Kubectl("get", "events", "--field-selector=reason=FailedResourceClaimCreation", "-o", "jsonpath={.items[*].message}")
		if got := s.observed(); got[placed] != 2 || got["undecided"] != 1 || !strings.Contains(events, complaint) {
			return fmt.Errorf("the cluster has %v, and says %q, not %q", got, events, complaint)
		}
		return nil
	})
}
