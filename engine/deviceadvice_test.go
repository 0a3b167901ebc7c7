package engine

import (
	"fmt"
	"strings"
	"testing"
)

func TestDevicesAreExplainedAndMended(t *testing.T) {
	const model = `device.attributes["gpu.example.com"].model`
	a, b, plain := gpusOn("a", 4), gpusOn("b", 4), gpusOn("plain", 0)
	tainted := []string{nodeYAML("a", "", ""), sliceYAML("a", "nodeName: a", "{name: gpu-0, taints: [{key: hot, effect: NoSchedule}]}")}
	for what, test := range map[string]struct {
		cluster  [][]string
		devices  string
		says     string
		firstFix string // empty if there is none
	}{
		"one term of a selector": {
			[][]string{a, b, plain}, gpuRequest(where(model + ` != "T4" && device.capacity["gpu.example.com"].memory.compareTo(quantity("80Gi")) >= 0`)),
			`quantity("80Gi")) >= 0, and of class gpu the cluster has 8 devices with memory=24Gi`, "drop the term device.capacity",
		},
		"part of a product's name": {[][]string{a, plain}, gpuRequest(where(model + ` == "A10"`)), "4 devices with model=NVIDIA A10", "did you mean NVIDIA A10?"},
		"all are held":             {[][]string{gpusOn("a", 2), plain, training("a", "a")}, gpuRequest(""), "2 matching devices, 0 free; held by pod default/web-0 and 1 more", "add a node like a"},
		"free, but not together": {
			[][]string{a, b, training("a", "b", "b")}, gpuRequest("count: 4"), "5 of the 8 that match are free, but no node has more than 3", "move default/web-0 off a",
		},

		"more than any node has": {[][]string{gpusOn("a", 2), b}, gpuRequest("count: 6"), "the most that match on the 2 nodes is 4", "ask for 4 devices in place of 6"},
		"a constraint": {
			[][]string{a}, gpuRequest("count: 3") + ", constraints: [{matchAttribute: gpu.example.com/numa}]",
			"2 devices with gpu.example.com/numa=0 and 2 devices with gpu.example.com/numa=1", "drop the constraint",
		},
		"a claim that nobody uses": {
			[][]string{gpusOn("a", 1), {allocatedYAML("name: forgotten", "a", 0)}}, gpuRequest(""), "held by claim default/forgotten, which no pod uses", "delete claim default/forgotten",
		},
		"no driver":        {[][]string{{nodeYAML("a", "", "")}}, gpuRequest(""), "no driver publishes a device of class gpu", "do without the devices of claim gpu"},
		"a misspelt class": {[][]string{a}, strings.Replace(gpuRequest(""), "ClassName: gpu", "ClassName: gpus", 1), "there is no DeviceClass gpus", "did you mean gpu?"},
		"a taint":          {[][]string{tainted}, gpuRequest(""), "1 device with taint hot:NoSchedule", "add a node like a"},
		"an attribute that some lack": {
			[][]string{b, {nodeYAML("a", "", ""), sliceYAML("a", "nodeName: a", "{name: gpu-0}")}}, gpuRequest(where(model + ` != "T4"`)),
			"no such key: model", `test first that "model" in device.attributes["gpu.example.com"]`,
		},
	} {
		t.Run(what, func(t *testing.T) {
			own := func(text string) string {
				return strings.NewReplacer("TemplateName: gpus}", "TemplateName: own}", "name: gpus}", "name: own}").Replace(text)
			}
			got := explanationOf(t, gpuLab(t, test.cluster...), questionOf(t, own(gpuTemplate(test.devices)), own(podYAML("p", claimsAGPU+anyContainer))))
			expectIn(t, got.Summary, test.says)
			if expect(t, "has a fix", got.Fixes != nil, test.firstFix != ""); got.Fixes != nil {
				expectIn(t, steps(got.Fixes[0]), test.firstFix)
			}
		})
	}
}

func TestAPendingPodsOwnClaimIsExplained(t *testing.T) {
	large := gpuRequest(where(`device.capacity["gpu.example.com"].memory.compareTo(quantity("80Gi")) >= 0`))
	s := gpuLab(t, gpusOn("a", 2), []string{
		gpuTemplate(large),
		withStatus(podYAML("p", claimsAGPU+anyContainer), "qosClass: BestEffort, resourceClaimStatuses: [{name: gpu, resourceClaimName: p-gpu-x}]"),
		resourceKind + "ResourceClaim, metadata: {name: p-gpu-x, ownerReferences: [{apiVersion: v1, kind: Pod, uid: '', controller: true, name: p}]}, spec: {devices: {" + large + "}}}",
	})
	got := explanationOf(t, s, questionAbout("Pod/default/p"))
	expect(t, "outcome", got.Decision.Outcome, Unschedulable)
	expect(t, "conflicts", conflictPaths(got), [][]string{{"spec.resourceClaims[gpu]"}})
	expect(t, "objects that the fix changes", len(fixWith(t, got, "create it and its pending pods again").Changes), 2)
}

func TestAQuotaOnDevicesCanBeRaised(t *testing.T) {
	got := explanationOf(t, gpuLab(t, gpusOn("a", 4), []string{quotaOf("gpu.deviceclass.resource.k8s.io/devices: 1")}), wantingGPUs(t, 3))
	expectIn(t, got.Summary, "exceeded quota: q")
	expect(t, "placed by the fix", fixWith(t, got, "gpu.deviceclass.resource.k8s.io/devices").Placed, 3)
}

func TestCapacityShowsStrandedDevices(t *testing.T) {
	plugin := strings.Replace(nodeYAML("plugin", "", ""), "cpu: 8", "vendor.io/fpga: 5, cpu: 8", 1)
	s := gpuLab(t, gpusOn("a", 8), gpusOn("b", 2), []string{plugin})
	for spec, want := range map[string]string{
		claimsAGPU + asking("cpu: 3"): "[{deviceclass.resource.kubernetes.io/gpu 6 1 [cpu]}]",
		"containers: [{name: app, image: app, resources: {limits: {memory: 3Gi, vendor.io/fpga: 1}}}]": "[{vendor.io/fpga 3 1 [memory]}]",
		claimsAGPU + asking("cpu: 1"): "[]",
	} {
		expect(t, spec, fmt.Sprint(headroomOf(t, s, questionOf(t, podYAML("p", spec))).Stranded), want)
	}
}
