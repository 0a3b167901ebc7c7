package engine

import (
	"errors"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/manifest"
)

func TestAnArrivingWorkloadDoesNotFailForItsOrder(t *testing.T) {
	const (
		accounts = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}"
		classes  = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: other}, value: 1}"
		unbound  = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
		local    = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}"
		mounts   = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], "
		near     = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}]}}, "
	)
	const waits, fails = "UNKNOWN api not-judged", "FAIL api pods-do-not-run"
	for name, c := range map[string]struct {
		cluster    []string
		spec, want string
	}{
		"its claim":                {nil, mounts, waits},
		"its claim's class":        {[]string{unbound}, mounts, waits},
		"its claim's volume":       {[]string{unbound, local}, mounts, waits},
		"its account":              {[]string{accounts}, "serviceAccountName: api, ", waits},
		"its priority class":       {[]string{classes}, "priorityClassName: high, ", waits},
		"its devices' template":    {nil, "resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}], ", waits},
		"the pod to be near":       {nil, near, waits},
		"the lifting of its gate":  {nil, "schedulingGates: [{name: quota}], ", waits},
		"that pod's node is full":  {[]string{deploymentOf("cache", 1, "", asking("cpu: 8"))}, near, fails},
		"a label that no node has": {nil, "nodeSelector: {a: b}, ", fails},
	} {
		t.Run(name, func(t *testing.T) {
			s, object := settled(t, c.cluster...), deploymentOf("api", 2, "", c.spec+asking("cpu: 1"))
			for arriving, want := range map[bool]string{false: fails, true: c.want} {
				got, err := gateOf(t, s, Release{Arriving: arriving}, Question{}, object)
				expect(t, "error", err, nil)
				expect(t, "the answer", gateLines(got), []string{want})
			}
		})
	}
}

func TestAnArrivingWorkloadMayBeItsSchedulersFirst(t *testing.T) {
	got, err := gateOf(t, settled(t), Release{Arriving: true}, Question{}, deploymentOf("api", 1, "", "schedulerName: mine, "+asking("cpu: 1")))
	expect(t, "error", err, nil)
	expect(t, "the verdict", got.Verdict, Unknown)
}

// The lab has room for three such pods, and a Job's take turns.
func TestAnArrivingJobMayRunInWaves(t *testing.T) {
	for cpu, want := range map[string]string{"8": "UNKNOWN work not-judged", "9": "FAIL work pods-do-not-run"} {
		job := "{apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: {parallelism: 20, template: {spec: {restartPolicy: Never, " + asking("cpu: "+cpu) + "}}}}"
		got, err := gateOf(t, settled(t), Release{Arriving: true}, Question{}, job)
		expect(t, "error", err, nil)
		expect(t, "the answer", gateLines(got), []string{want})
	}
}

func TestAnOperatorsScalingIsNotJudgedOnArrival(t *testing.T) {
	owned := strings.Replace(deploymentOf("api", 1, "", asking("cpu: 8")), "metadata: {", "metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Shop, name: a, controller: true}], ", 1)
	got, err := inventoryOf(t, owned).Gate(t.Context(), Release{Arriving: true, Scales: []ReleaseScale{{Workload: manifest.ParseKey("Deployment/default/api"), Replicas: 4}}}, Question{})
	expect(t, "error", err, nil)
	expect(t, "the verdict", got.Verdict, Yes)
}

func TestAnArrivingWorkloadIsAppliedNow(t *testing.T) {
	s := settled(t, deploymentOf("api", 1, "", asking("cpu: 1")))
	otherSelector := strings.Replace(deploymentOf("web", 1, "", asking("cpu: 1")), "name: web", "name: api", 1)
	for object, want := range map[string]string{
		annotatedWith(deploymentOf("big", 1, "", asking("cpu: 9")), "helm.sh/hook: test"): "FAIL big pods-do-not-run",
		otherSelector: "PASS api", // the mirror has yet to hear that the old one is deleted
	} {
		got, err := gateOf(t, s, Release{Arriving: true}, Question{}, object)
		expect(t, "error", err, nil)
		expect(t, "the answer", gateLines(got), []string{want})
	}
}

func TestAScaleIsGated(t *testing.T) {
	s := settled(t, deploymentOf("api", 1, "", asking("cpu: 8")))
	scale := func(key string, replicas int32) (*GateAnswer, error) {
		return s.Gate(t.Context(), Release{Scales: []ReleaseScale{{Workload: manifest.ParseKey(key), Replicas: replicas}}}, Question{})
	}
	for replicas, want := range map[int32]string{0: "PASS api", 3: "PASS api", 4: "FAIL api pods-do-not-run"} { // the lab has three nodes
		got, err := scale("Deployment/default/api", replicas)
		expect(t, "error", err, nil)
		expect(t, "the answer", gateLines(got), []string{want})
	}
	_, missing := scale("Deployment/default/other", 1)
	_, negative := scale("Deployment/default/api", -1)
	_, node := scale("Node/n1", 1)
	expect(t, "errors", []bool{errors.Is(missing, ErrNotFound), errors.Is(negative, ErrInvalid), errors.Is(node, ErrInvalid)}, []bool{true, true, true})
}
