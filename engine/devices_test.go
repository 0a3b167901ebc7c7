package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

// kube-scheduler judges single decisions in test/parity. These are of what comes before and after.

const (
	resourceKind = "{apiVersion: resource.k8s.io/v1, kind: "
	gpuClass     = resourceKind + `DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: example.com/gpu, selectors: [{cel: {expression: 'device.driver == "gpu.example.com"'}}]}}`
	claimsAGPU   = "resourceClaims: [{name: gpu, resourceClaimTemplateName: gpus}], "
	sharesAGPU   = "resourceClaims: [{name: gpu, resourceClaimName: shared}], "
)

// gpusOn returns a node with some A10s, two to a NUMA node.
func gpusOn(node string, count int) []string {
	var devices []string
	for i := range count {
		devices = append(devices, fmt.Sprintf("{name: gpu-%d, attributes: {model: {string: NVIDIA A10}, numa: {int: %d}}, capacity: {memory: {value: 24Gi}}}", i, i/2))
	}
	return []string{nodeYAML(node, "", ""), sliceYAML(node, "nodeName: "+node, devices...)}
}

func sliceYAML(pool, where string, devices ...string) string {
	return fmt.Sprintf(resourceKind+"ResourceSlice, metadata: {name: %s}, spec: {driver: gpu.example.com, %s, pool: {name: %[1]s}, devices: [%[3]s]}}", pool, where, strings.Join(devices, ", "))
}

func gpuRequest(terms string) string {
	return "requests: [{name: gpu, exactly: {deviceClassName: gpu, " + terms + "}}]"
}

func where(expression string) string { return "selectors: [{cel: {expression: '" + expression + "'}}]" }

func gpuTemplate(devices string) string {
	return resourceKind + "ResourceClaimTemplate, metadata: {name: gpus}, spec: {spec: {devices: {" + devices + "}}}}"
}

// allocatedYAML is a claim that has one GPU of a node, for some pods.
func allocatedYAML(metadata, node string, gpu int, users ...string) string {
	for i, user := range users {
		users[i] = "{resource: pods, uid: '', name: " + user + "}"
	}
	return fmt.Sprintf(resourceKind+`ResourceClaim, metadata: {%s}, spec: {devices: {%s}}, status: {reservedFor: [%s], allocation: {
  devices: {results: [{request: gpu, driver: gpu.example.com, pool: %s, device: gpu-%d}]},
  nodeSelector: {nodeSelectorTerms: [{matchFields: [%s]}]}}}}`, metadata, gpuRequest(""), strings.Join(users, ", "), node, gpu, is("metadata.name", node))
}

func ownClaimYAML(pod, node string, gpu int) string {
	return allocatedYAML("name: "+pod+"-x, ownerReferences: [{apiVersion: v1, kind: Pod, uid: '', controller: true, name: "+pod+"}]", node, gpu, pod)
}

// training is a ReplicaSet with a pod on each of some nodes, which take their GPUs in order.
func training(nodes ...string) []string {
	objects, taken := runningSet("web", claimsAGPU+anyContainer, nodes...), map[string]int{}
	for i, node := range nodes {
		objects = append(objects, ownClaimYAML(fmt.Sprint("web-", i), node, taken[node]))
		taken[node]++
	}
	return objects
}

// gpuLab has a template for one GPU, unless the parts have another.
func gpuLab(t *testing.T, parts ...[]string) *Snapshot {
	t.Helper()
	return inventoryOf(t, append([]string{gpuClass, gpuTemplate(gpuRequest(""))}, slices.Concat(parts...)...)...)
}

func devicesOf(decisions ...Decision) (texts []string) {
	for _, d := range decisions {
		for _, device := range d.Devices {
			texts = append(texts, device.Pool+"/"+device.Device)
		}
	}
	return slices.Sorted(slices.Values(texts))
}

func wantingGPUs(t *testing.T, replicas int, more ...string) Question {
	t.Helper()
	return questionOf(t, append(more, deploymentOf("new", replicas, "", claimsAGPU+anyContainer))...)
}

func TestSixReplicasGetTheFourGPUsThatAreFree(t *testing.T) {
	s := gpuLab(t, gpusOn("large", 4), gpusOn("small", 1), gpusOn("plain", 0), training("large"))
	got := placementsOf(t, s, wantingGPUs(t, 6))
	expect(t, "devices", devicesOf(got.Decisions...), []string{"large/gpu-1", "large/gpu-2", "large/gpu-3", "small/gpu-0"})
	expect(t, "the first's", got.Decisions[0].Devices[0].Claim+" "+got.Decisions[0].Devices[0].Request, "new-0-gpu gpu")
	expect(t, "the fifth", got.Decisions[4].Message, "0/3 nodes are available: 3 cannot allocate all claims.")
	expect(t, "the verdict on four", placementsOf(t, s, wantingGPUs(t, 4)).Verdict, Yes)
	expect(t, "capacity", headroomOf(t, s, wantingGPUs(t, 1)).Replicas, 4)
}

func TestAPodGivesUpItsDevicesWhenItGoes(t *testing.T) {
	s := gpuLab(t, gpusOn("a", 2), gpusOn("b", 2), training("a", "a", "b"))
	expect(t, "a drain", fatesByWorkload(consequencesOf(t, s, onNodes(Drain, "a")).Displaced), map[string][2]int{"web": {1, 1}})
	scaled := consequencesOf(t, s, scalingOf("ReplicaSet/default/web", 1)).Snapshot()
	expect(t, "room after scaling down", headroomOf(t, scaled, wantingGPUs(t, 1)).Replicas, 3)
	expect(t, "claims left", scaled.Count("ResourceClaim"), 1)

	// In a store, the claim's going is a write of its own.
	b := booksOf(t, s)
	b.apply("-Pod/default/web-0")
	expect(t, "room without the pod", headroomOf(t, b.Snapshot, wantingGPUs(t, 1)).Replicas, 1)
	b.apply("-ResourceClaim/default/web-0-x")
	expect(t, "room without its claim", headroomOf(t, b.Snapshot, wantingGPUs(t, 1)).Replicas, 2)
}

func TestASharedClaimKeepsItsDevicesUntilItsLastPodGoes(t *testing.T) {
	s := gpuLab(t, gpusOn("a", 1), gpusOn("b", 1), runningSet("web", sharesAGPU+anyContainer, "a", "a"), []string{allocatedYAML("name: shared", "a", 0, "web-0", "web-1")})
	expect(t, "one replica", landings(consequencesOf(t, s, onNodes(Cordon, "a"), deletionOf("Pod/default/web-0")).Displaced), []string{"default/web-0 nowhere"})
	both := consequencesOf(t, s, onNodes(Remove, "a"))
	expect(t, "both", devicesOf(both.Displaced...), []string{"b/gpu-0", "b/gpu-0"})

	again := resourceKind + "ResourceClaim, metadata: {name: shared}, spec: {devices: {" + gpuRequest("") + "}}}"
	expect(t, "applying it again frees nothing", devicesOf(placementsOf(t, s, wantingGPUs(t, 2, again)).Decisions...), []string{"b/gpu-0"})
}

func TestAPodOnAFailedNodeKeepsANetworkDevice(t *testing.T) {
	fabric := sliceYAML("fabric", "allNodes: true", "{name: gpu-0}")
	s := gpuLab(t, gpusOn("a", 0), gpusOn("b", 0), runningSet("web", claimsAGPU+anyContainer, "a"), []string{fabric, ownClaimYAML("web-0", "fabric", 0)})
	expect(t, "drained", landings(consequencesOf(t, s, onNodes(Drain, "a")).Displaced), []string{"default/web-0 on b"})
	expect(t, "failed", landings(consequencesOf(t, s, onNodes(Fail, "a")).Displaced), []string{"default/web-0 nowhere"})
}

func TestARolloutWithNoSpareGPUNeedsAPodToGoFirst(t *testing.T) {
	for strategy, completes := range map[string]bool{rollingBy("1", "0"): false, rollingBy("0", "1"): true} {
		spec := "replicas: 2, " + strategy
		s := rollingLab(t, "Deployment", spec, claimsAGPU+anyContainer, "n1 n1",
			gpuClass, gpuTemplate(gpuRequest("")), gpusOn("n1", 2)[1], ownClaimYAML("web-0", "n1", 0), ownClaimYAML("web-1", "n1", 1))
		expect(t, strategy, progressOf(t, s, questionOf(t, nextVersion("Deployment", spec, claimsAGPU+anyContainer))).Completes, completes)
	}
}

func TestNewNodesBringTheirDevices(t *testing.T) {
	s := gpuLab(t, gpusOn("large", 4), gpusOn("small", 1), gpusOn("plain", 0), training("large", "large", "large", "large", "small"))
	grown := consequencesOf(t, s, Change{Action: AddNodes, Key: manifest.ParseKey("Node/large"), Count: 2}).Snapshot()
	expect(t, "room", headroomOf(t, grown, wantingGPUs(t, 1)).Replicas, 8)

	templates := questionOf(t, nodeYAML("large", "", ""), nodeYAML("small", "", ""), nodeYAML("plain", "", "")).Objects
	expectPlan(t, provisioningOf(t, s, wantingGPUs(t, 200), templates), "50 large")
	asResource := deploymentOf("new", 40, "", "containers: [{name: app, image: app, resources: {limits: {example.com/gpu: 2}}}]")
	expectPlan(t, provisioningOf(t, s, questionOf(t, asResource), templates), "20 large")
}

func TestANewTaintOnADeviceEvictsItsPods(t *testing.T) {
	s := gpuLab(t, gpusOn("a", 2), gpusOn("b", 1), training("a", "a"))
	rule := resourceKind + "DeviceTaintRule, metadata: {name: repair}, spec: {deviceSelector: {pool: a}, taint: {key: repair, effect: NoExecute}}}"
	got := consequencesOf(t, s, Change{Action: Apply, Objects: questionOf(t, rule).Objects})
	expect(t, "evictions", evictionTexts(got), []string{"default/web-0 after 0", "default/web-1 after 0"})
	expect(t, "their devices", devicesOf(got.Displaced...), []string{"b/gpu-0"})
}

func TestReservationsHoldDevices(t *testing.T) {
	b := booksOf(t, gpuLab(t, gpusOn("a", 3)))
	room := func() int { return headroomOf(t, b.Snapshot, wantingGPUs(t, 1)).Replicas }
	expect(t, "held", devicesOf(b.reserve("r", podYAML("p", claimsAGPU+anyContainer))...), []string{"a/gpu-0"})
	expect(t, "room for others", room(), 2)

	// kube-scheduler does not know of the hold, and gives its device away.
	b.apply(podYAML("other", "nodeName: a, "+claimsAGPU+anyContainer), ownClaimYAML("other", "a", 0))
	expect(t, "room then", room(), 1)
	b.reserve("s", podYAML("q", claimsAGPU+anyContainer))
	expect(t, "room with all held", room(), 0)
	expect(t, "a hold's own pod", devicesOf(b.decide(podYAML("p", claimsAGPU+anyContainer))), []string{"a/gpu-1"})

	b.apply(podYAML("p", "nodeName: a, "+claimsAGPU+anyContainer), ownClaimYAML("p", "a", 1))
	b.apply("-Pod/default/p", "-ResourceClaim/default/p-x")
	expect(t, "room once it has come and gone", room(), 1)
}

func TestQuotasCountDevicesByClassAndAsResources(t *testing.T) {
	asResource := "containers: [{name: app, image: app, resources: {limits: {example.com/gpu: 1}}}]"
	for _, key := range []string{
		"gpu.deviceclass.resource.k8s.io/devices", "count/resourceclaims.resource.k8s.io", "requests.example.com/gpu", "requests.deviceclass.resource.kubernetes.io/gpu",
	} {
		s := gpuLab(t, gpusOn("a", 8), training("a"), []string{quotaOf(key + ": 3")})
		for _, spec := range []string{claimsAGPU + anyContainer, asResource} {
			got := placementsOf(t, s, questionOf(t, deploymentOf("new", 4, "", spec))).Decisions
			expect(t, key+" for "+spec, len(devicesOf(got...)), 2)
			expectIn(t, got[3].Message, "exceeded quota: q, requested: "+key+"=1, used: "+key+"=3")
		}
		expect(t, key+" after a replacement", len(devicesOf(consequencesOf(t, s, scalingOf("ReplicaSet/default/web", 5), deletionOf("Pod/default/web-0")).Displaced...)), 1)
	}
}

func TestAdminAccessNeedsItsNamespacesLeave(t *testing.T) {
	for labels, want := range map[string]Outcome{"": Unschedulable, "resource.kubernetes.io/admin-access: 'true'": Placed} {
		s := gpuLab(t, gpusOn("a", 1), training("a"), []string{"{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {" + labels + "}}}"})
		expect(t, labels, placementsOf(t, s, wantingGPUs(t, 1, gpuTemplate(gpuRequest("adminAccess: true")))).Decisions[0].Outcome, want)
	}
}

func TestAPodThatNamesItsNodeGetsNoDevices(t *testing.T) {
	s := gpuLab(t, gpusOn("a", 2), []string{allocatedYAML("name: shared", "a", 0)})
	for claims, want := range map[string]Outcome{claimsAGPU: CannotStart, sharesAGPU: Placed} {
		expect(t, claims, placementsOf(t, s, questionOf(t, podYAML("p", "nodeName: a, "+claims+anyContainer))).Decisions[0].Outcome, want)
	}
}

// The versions are those in which each gate is on by default.
func TestDevicesFollowTheVersionsGates(t *testing.T) {
	plain, node := podYAML("p", claimsAGPU+anyContainer), nodeYAML("a", "", "")
	for what, test := range map[string]struct {
		cluster      []string
		pod          string
		since        string
		before, then int // pods that fit
	}{
		"a taint":  {[]string{node, sliceYAML("a", "nodeName: a", "{name: d, taints: [{key: hot, effect: NoSchedule}]}")}, plain, "1.36", 1, 0},
		"a share":  {[]string{node, sliceYAML("a", "nodeName: a", "{name: d, allowMultipleAllocations: true, capacity: {cores: {value: 3, requestPolicy: {default: 1}}}}")}, plain, "1.36", 1, 3},
		"a rule":   {append(gpusOn("a", 1), resourceKind+"DeviceTaintRule, metadata: {name: r}, spec: {deviceSelector: {}, taint: {key: hot, effect: NoSchedule}}}"), plain, "1.37", 1, 0},
		"resource": {gpusOn("a", 2), podYAML("p", "containers: [{name: app, image: app, resources: {limits: {example.com/gpu: 1}}}]"), "1.36", 0, 2},
	} {
		for _, version := range []string{"1.34", "1.35", "1.36", "1.37"} {
			s, err := gpuLab(t, test.cluster).As(version)
			if err != nil {
				t.Fatal(err)
			}
			want := map[bool]int{true: test.before, false: test.then}[version < test.since]
			expect(t, what+" in "+version, headroomOf(t, s, questionOf(t, test.pod)).Replicas, want)
		}
	}
}

func TestWhatIsTooDearToJudgeIsUnknown(t *testing.T) {
	digits := "[0,1,2,3,4,5,6,7,8,9]"
	endless := strings.Repeat(digits+".all(x, ", 9) + "true" + strings.Repeat(")", 9)
	var long []string
	for i := range 32 {
		long = append(long, fmt.Sprintf(`{cel: {expression: 'device.driver != "%d%s"'}}`, i, strings.Repeat("x", 10_000)))
	}
	for what, devices := range map[string]string{
		"a selector":      gpuRequest(where(endless)),
		"much to compile": gpuRequest("selectors: [" + strings.Join(long, ", ") + "]"),
		// There are sixteen NUMA nodes, and the allocator tries every way to pick from them.
		"a search": gpuRequest("count: 17") + ", constraints: [{distinctAttribute: gpu.example.com/numa}]",
	} {
		got := placementsOf(t, gpuLab(t, gpusOn("a", 32), gpusOn("b", 32)), wantingGPUs(t, 3, gpuTemplate(devices)))
		expect(t, what, got.Verdict, Unknown)
		expectIn(t, got.Causes[0].Message, "over Berth's limit")
	}
}

func TestAnInventoryWithoutItsClaimsIsDoubted(t *testing.T) {
	got := placementsOf(t, gpuLab(t, gpusOn("a", 1), runningSet("web", claimsAGPU+anyContainer, "a")), wantingGPUs(t, 1))
	expect(t, "unknowns", unknownsOf(got.Judgement), []string{"the devices that default/web-0 has on a, as its claim is not in the inventory"})
}

func TestADriversParametersAreNeverStored(t *testing.T) {
	const config = "config: [{opaque: {driver: gpu.example.com, parameters: {password: hunter2}}}]"
	text, _ := exportOf(t, inventoryOf(t, gpuTemplate(gpuRequest("")+", "+config), resourceKind+"DeviceClass, metadata: {name: gpu}, spec: {"+config+"}}",
		resourceKind+"ResourceClaim, metadata: {name: c}, spec: {devices: {"+config+"}}, status: {allocation: {devices: {"+config+"}}}}"), false)
	expect(t, "stored", strings.Contains(text, "hunter2"), false)
}

func TestAClaimInAnOlderFormIsRefused(t *testing.T) {
	_, err := Read(manifest.Source{Data: []byte(gpuTemplate("requests: [{name: gpu, deviceClassName: gpu}]"))}, new(manifest.Report))
	expectIn(t, fmt.Sprint(err), "spec.spec.devices.requests[0]", "exactly")
}
