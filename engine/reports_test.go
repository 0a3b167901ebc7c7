package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// report is a Pending pod, rebuilt in small from a public issue or pull request. Its first
// fix is model-labelled: it was chosen from the report, before Berth was asked.
type report struct {
	source  string // on GitHub
	objects []string
	first   string // a pattern for the steps of the first fix
}

const (
	zoneKey          = "topology.kubernetes.io/zone"
	controlPlaneRole = "node-role.kubernetes.io/control-plane"
)

func tainted(taints ...string) string { return "taints: [" + strings.Join(taints, ", ") + "]" }

func noSchedule(key, value string) string {
	return fmt.Sprintf("{key: %s, value: %q, effect: NoSchedule}", key, value)
}

func workers(labels ...string) (nodes []string) {
	for i, own := range labels {
		nodes = append(nodes, nodeYAML(fmt.Sprint("n", i+1), "kubernetes.io/os: linux, "+own, ""))
	}
	return nodes
}

func inZones(zones ...string) []string {
	labels := make([]string, len(zones))
	for i, zone := range zones {
		labels[i] = zoneKey + ": " + zone
	}
	return workers(labels...)
}

func controlPlaneNode(labels string) []string {
	return []string{nodeYAML("cp", controlPlaneRole+`: "", `+labels, tainted(noSchedule(controlPlaneRole, "")))}
}

func having(node, resources string) string { return strings.Replace(node, "pods: 110", resources, 1) }

// waiting is a ReplicaSet with a replica on each of some nodes, and one more that is Pending.
func waiting(spec string, nodes ...string) []string {
	return runningSet("web", spec, append(nodes, "")...)
}

func waitingMember(spec string) []string { return runningAs("StatefulSet", "web", spec, "") }

func waitingDaemon(node, spec string) []string {
	pinned := strings.Replace(requiring(is("metadata.name", node)), "matchExpressions", "matchFields", 1)
	return []string{controllerYAML("DaemonSet", "", spec), ownedPodYAML("web-0", "DaemonSet/web", "", pinned+spec)}
}

// stalled is a Deployment whose first new pod waits beside the old ones.
func stalled(spec string, nodes ...string) []string {
	objects := []string{
		controllerYAML("Deployment", fmt.Sprintf("replicas: %d,", len(nodes)), spec),
		revisionYAML("old", 1, "was: earlier", spec), revisionYAML("new", 2, "", spec),
		ownedPodYAML("web-new-0", "ReplicaSet/web-new", "pod-template-hash: new", spec),
	}
	for i, node := range nodes {
		objects = append(objects, ownedPodYAML(fmt.Sprint("web-old-", i), "ReplicaSet/web-old", "pod-template-hash: old", "nodeName: "+node+", "+spec))
	}
	return objects
}

func mounting(claim string) string {
	return "volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim + "}}], "
}

func classOfStorage(name, provisioner, mode string, isDefault bool) string {
	return fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: %s, volumeBindingMode: %s,
  metadata: {name: %s, annotations: {storageclass.kubernetes.io/is-default-class: "%t"}}}`, provisioner, mode, name, isDefault)
}

func unboundClaim(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, creationTimestamp: "2026-01-01T00:00:00Z"},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, %s}, status: {phase: Pending}}`, name, spec)
}

func volumeIn(phase, name, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, status: {phase: %s},
  spec: {capacity: {storage: 10Gi}, accessModes: [ReadWriteOnce], csi: {driver: disk.example.com, volumeHandle: %[1]s}, %[3]s}}`, name, phase, spec)
}

// boundAt is a claim whose volume only the nodes with a label can reach, and its class.
func boundAt(claim, key, value string) []string {
	bound := strings.NewReplacer("phase: Pending", "phase: Bound", "creationTimestamp", `annotations: {pv.kubernetes.io/bind-completed: "yes"}, creationTimestamp`)
	return []string{
		classOfStorage("disk", "disk.example.com", "WaitForFirstConsumer", true),
		bound.Replace(unboundClaim(claim, "storageClassName: disk, volumeName: pv")),
		volumeIn("Bound", "pv", "storageClassName: disk, claimRef: {namespace: default, name: "+claim+"}, "+
			"nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: ["+is(key, value)+"]}]}}"),
	}
}

func reports() []report {
	all, one := slices.Concat[[]string], func(objects ...string) []string { return objects }
	const (
		host     = "kubernetes.io/hostname"
		onPort80 = "containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}]}]"
		oneGPU   = "containers: [{name: app, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]"
	)
	return []report{
		{"Altinity/helm-charts#87", all(workers("", ""), waiting(asking("cpu: 100, memory: 512Mi"))), `^did you mean 100m\?[^;]*$`},
		{"openshift/sandboxed-containers-operator#279", all(workers("", ""), waiting(asking("cpu: 250M"))), `^did you mean 250m\?[^;]*$`},
		{"elle-la/ckad_4#5", all(workers("", ""), waiting("containers: [{name: app, image: app, resources: {limits: {cpu: 200m, memory: 100Gi}}}]")),
			`^did you mean 100Mi\?[^;]*$`},
		{"aws-samples/aws-do-eks#48", all(one(strings.Replace(nodeYAML("n1", "", ""), "cpu: 8", "cpu: 95690m", 1)), waiting(asking("cpu: 96"))),
			`^lower the cpu request of app from 96 to 95[^;]*$`},
		{"SREGym/SREGym#56", all(workers("", "", ""), waiting(asking("cpu: 2, memory: 64Gi"))), `^lower the memory request[^;]*$`},
		{"hwameistor/hwameistor#230", all(workers("", ""), controlPlaneNode(""),
			waiting("tolerations: [{operator: Exists}], "+requiring("{key: node-role.kubernetes.io/master, operator: Exists}")+anyContainer)),
			`^did you mean node-role.kubernetes.io/control-plane[^;]*$`},
		{"projectcalico/calico#6087", all(controlPlaneNode(""), waiting("tolerations: [{key: node-role.kubernetes.io/master, effect: NoSchedule}], "+anyContainer)),
			`^[^;]*[Tt]olerate[^;]*$`},
		{"kubeedge/sedna#95", all(workers("", ""), controlPlaneNode("sedna: control-plane"), waiting("nodeSelector: {sedna: control-plane}, "+anyContainer)),
			`^tolerate node-role.kubernetes.io/control-plane:NoSchedule$`},
		{"kubernetes/kubernetes#116133", all(controlPlaneNode(""), waiting(anyContainer)), `^(tolerate|remove (the )?taint) node-role.kubernetes.io/control-plane[^;]*$`},
		{"kubernetes/kubernetes#83315", all(workers(""), controlPlaneNode(""), waiting(asking("cpu: 5"), "n1")), `^add [^;]*$`},
		{"k3d-io/k3d#18", all(one(nodeYAML("n1", "", tainted(noSchedule("node.kubernetes.io/disk-pressure", "")))), waiting(anyContainer)),
			`^[^;]*n1[^;]*disk-pressure[^;]*$`},
		{"SovereignCloudStack/k8s-cluster-api-provider#196",
			all(one(nodeYAML("n1", "", tainted(noSchedule("node.cloudprovider.kubernetes.io/uninitialized", "true")))), waiting(anyContainer)),
			`^[^;]*n1[^;]*uninitialized[^;]*$`},
		{"kubernetes/kubernetes#116118", all(workers("", "", ""), controlPlaneNode(""), waiting(hardSpread(host, "")+anyContainer, "n1", "n2", "n3")),
			`^[^;]*nodeTaintsPolicy: Honor[^;]*$`},
		{"kubernetes/kubernetes#123019", all(inZones("e1", "e2"), one(nodeYAML("n3", zoneKey+": e3", tainted(noSchedule("node.kubernetes.io/unreachable", "")))),
			waiting(hardSpread(zoneKey, "")+anyContainer, "n1", "n2")), `^[^;]*nodeTaintsPolicy: Honor[^;]*$`},
		{"cozystack/cozystack#3358", all(workers("", "", ""), waiting(hardSpread(zoneKey, "")+anyContainer)), `^[^;]*ScheduleAnyway[^;]*$`},
		{"aws-samples/eks-workshop-v2#427", all(workers("", ""), waiting(apartBy(host)+anyContainer, "n1", "n2")), `^add [^;]*$`},
		{"kubernetes/ingress-nginx#4626", all(workers(""), stalled(onPort80, "n1")), `^[^;]*maxUnavailable 1[^;]*$`},
		{"giantswarm/k8scloudconfig#239", all(workers("", "", ""), stalled(apartBy(host)+anyContainer, "n1", "n2", "n3")), `^[^;]*maxUnavailable 1[^;]*$`},
		{"aws/karpenter-provider-aws#4793", all(workers("", ""), runningSet("shop", asking("cpu: 3950m"), "n1", "n1"), waitingDaemon("n1", asking("cpu: 200m"))),
			`^(move default/shop-\d[^;]*|set priorityClassName.*)$`},
		{"kubernetes/kubernetes#140984", all(one(having(nodeYAML("n1", "", ""), "pods: 3"), nodeYAML("n2", "", "")),
			runningSet("shop", anyContainer, "n1", "n1", "n1"), waitingDaemon("n1", anyContainer)), `^(move default/shop-\d[^;]*|set priorityClassName.*)$`},
		{"aws/karpenter-provider-aws#2971", all(inZones("a", "b"), boundAt("data", zoneKey, "a"), one(podYAML("batch", "nodeName: n1, "+asking("cpu: 7"))),
			waitingMember(mounting("data")+asking("cpu: 4"))), `^add [^;]*$`},
		{"kubernetes/kubernetes#113139", all(workers(""), one(nodeYAML("n2", "", "unschedulable: true")), boundAt("data", host, "n2"),
			waitingMember(mounting("data")+anyContainer)), `^uncordon n2$`},
		{"rancher/local-path-provisioner#533", all(workers("", ""), boundAt("data", host, "n3"), waitingMember(mounting("data")+anyContainer)),
			`^[^;]*delete claim data[^;]*$`},
		{"kubernetes/kubernetes#81020", all(workers("role: games", ""), boundAt("data", host, "n2"), waiting("nodeSelector: {role: games}, "+mounting("data")+anyContainer)),
			`^(label n2 role=games|prefer role=games)[^;]*$`},
		{"rackerlabs/understack#54", all(workers(""), one(classOfStorage("local-path", "rancher.io/local-path", "WaitForFirstConsumer", true),
			unboundClaim("data", "storageClassName: standard")), waiting(mounting("data")+anyContainer)), `^[^;]*local-path[^;]*$`},
		{"prometheus-community/helm-charts#4946", all(workers(""), one(classOfStorage("block", "disk.example.com", "WaitForFirstConsumer", false),
			unboundClaim("data", "")), waiting(mounting("data")+anyContainer)), `^[^;]*class[^;]*block[^;]*$`},
		{"hashicorp/consul-helm#48", all(workers("", ""), one(unboundClaim("data", "")), waitingMember(mounting("data")+anyContainer)), `^create a volume[^;]*$`},
		{"kubernetes-csi/csi-driver-smb#821", all(workers(""), one(classOfStorage("smb", "smb.csi.k8s.io", "Immediate", true),
			unboundClaim("data", "storageClassName: smb, volumeName: pv"),
			volumeIn("Released", "pv", "storageClassName: smb, claimRef: {namespace: default, name: data, uid: earlier}")),
			waiting(mounting("data")+anyContainer)), `^[^;]*released volume pv[^;]*$`},
		{"jupyterhub/helm-chart#35", all(inZones("a"), boundAt("claim-user-2", zoneKey, "a"), waiting(mounting("claim-user")+anyContainer)),
			`^did you mean claim-user-2\?[^;]*$`},
		{"NVIDIA/k8s-device-plugin#585", all(workers(`nvidia.com/gpu.present: "true"`), waiting(oneGPU)), `^[^;]*device plugin[^;]*$`},
	}
}

func TestTheFirstFixIsTheOneThatAReportNeeded(t *testing.T) {
	for _, r := range reports() {
		t.Run(r.source, func(t *testing.T) {
			groups, err := inventoryOf(t, r.objects...).ExplainPending(t.Context(), "", Question{Detail: Detail{Fixes: true}})
			if err != nil || len(groups) != 1 {
				t.Fatalf("%d groups: %v", len(groups), err)
			}
			e, all := groups[0].Explanation, []string{}
			for _, fix := range e.Fixes {
				all = append(all, steps(fix))
			}
			t.Logf("%s\n%q", e.Summary, all)
			if len(all) == 0 || !regexp.MustCompile(r.first).MatchString(all[0]) {
				t.Errorf("the first fix should match %s", r.first)
			}
		})
	}
}
