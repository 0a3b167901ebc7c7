package engine

import (
	"slices"
	"strings"
	"testing"
)

// As in advice_test.go, what is expected is what an operator would do: it is model-labelled.

func onlyPending(t *testing.T, objects ...[]string) *Explanation {
	t.Helper()
	groups, err := inventoryOf(t, slices.Concat(objects...)...).ExplainPending(t.Context(), "", Question{Detail: Detail{Fixes: true}})
	if err != nil || len(groups) != 1 {
		t.Fatalf("%d groups: %v", len(groups), err)
	}
	return groups[0].Explanation
}

func beside(label string) string {
	return "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {" + label + "}}}]}}, "
}

func TestASlipIsCorrectedAndGetsNoNodeOfItsOwn(t *testing.T) {
	cluster := slices.Concat(
		[]string{nodeYAML("n1.internal", zoneKey+": east1-a, topology.kubernetes.io/region: east1, nodegroup: system, type: m6i.2xlarge, env: blue", "")},
		workers("nodepool: general, tier: green, "+zoneKey+": east1-b"), runningSet("db", anyContainer, "n1"))
	for spec, want := range map[string]advice{
		asking("cpu: 500"):                 {first: `^did you mean 500m\?[^;]*$`},
		asking("cpu: 512Mi, memory: 250m"): {first: `to 512m, and the memory of app from 250m to 250Mi$`},
		asking("cpu: 500, memory: 512Gi"):  {first: `to 500m, and the memory of app from 512Gi to 512Mi$`},

		"nodeSelector: {" + zoneKey + ": east1}, " + anyContainer: {first: `Select topology.kubernetes.io/region=east1$`},
		"nodeSelector: {nodepool: system}, " + anyContainer:       {first: `Select nodegroup=system$`},
		"nodeSelector: {type: m6i.2xlrage}, " + anyContainer:      {first: `Select type=m6i.2xlarge$`},

		requiring(is(zoneKey, "east1-a")+", "+is(zoneKey, "east1-b")) + anyContainer: {first: `^did you mean either\?.*\(east1-a, east1-b\)[^;]*$`},
		beside("app.kubernetes.io/name: db") + anyContainer:                          {first: `^did you mean app=db\?[^;]*$`},
	} {
		e := onlyPending(t, cluster, waiting(spec))
		if want.check(t, e); e.NoNode != nil {
			t.Errorf("%s: %q", spec, e.NoNode)
		}
	}
	// That a tier is not an environment is plain, whatever their values.
	advice{never: "did you mean"}.check(t, onlyPending(t, cluster, waiting("nodeSelector: {tier: blue}, "+anyContainer)))
}

func TestANodeNamedWithoutItsDomainIsNotGone(t *testing.T) {
	s := inventoryOf(t, nodeYAML("n1.internal", "", ""))
	ask := func(spec string) *Explanation {
		return explanationOf(t, s, questionOf(t, controllerYAML("Deployment", "", spec+anyContainer)))
	}
	advice{first: `^did you mean n1.internal\?`}.check(t, ask("nodeName: n1, "))
	advice{headline: "it can run only on n1, and no node has quite that name"}.check(t, ask("nodeSelector: {kubernetes.io/hostname: n1}, "))
	advice{headline: "it can run only on n2, which is gone"}.check(t, ask("nodeSelector: {kubernetes.io/hostname: n2}, "))
}

func TestAPodIsMeantForTheNodeOfItsCompany(t *testing.T) {
	db := runningSet("db", "tolerations: [{operator: Exists}], "+asking("cpu: 1"), "n1")
	advice{headline: "it asks for 4 cpu, and the only node with a pod with app=db has 2 free", first: "^move default/shop-0 off n1$"}.
		check(t, onlyPending(t, workers("", ""), db, runningSet("shop", asking("cpu: 5"), "n1"), waiting(beside("app: db")+asking("cpu: 4"))))

	nodes := []string{nodeYAML("n1", "", tainted(noSchedule("dedicated", "data"))), nodeYAML("n2", "", "")}
	advice{headline: "it does not tolerate dedicated=data:NoSchedule, the taint of the only node with a pod with app=db", first: "^tolerate [^;]*$"}.
		check(t, onlyPending(t, nodes, db, waiting(beside("app: db")+anyContainer)))
}

func TestATaintOfUpkeepOrDepartureIsNotThePoolsOwn(t *testing.T) {
	for key, first := range map[string]string{
		"maintenance": "^mend n1", "example.com/drain": "^mend n1", "node.cluster.x-k8s.io/uninitialized": "^mend n1",
		"aws-node-termination-handler/spot-itn": "", "cloud.google.com/impending-node-termination": "",
	} {
		nodes := []string{nodeYAML("n1", "pool: search", tainted(noSchedule(key, "true"))), nodeYAML("n2", "", "")}
		want := advice{headline: "the only node with pool=search is out of service (" + key + ")", first: first, never: "tolerate"}
		if first == "" {
			want.never += "|mend"
		}
		want.check(t, onlyPending(t, nodes, waiting("nodeSelector: {pool: search}, "+anyContainer)))
	}
}

func TestADeviceIsFreedBeforeAnotherIsBought(t *testing.T) {
	const gpu = "containers: [{name: app, image: app, resources: {requests: {cpu: 5}, limits: {nvidia.com/gpu: 1}}}]"
	nodes := []string{sized(nodeYAML("n1", "", ""), "cpu: 8, memory: 8Gi, nvidia.com/gpu: 1"), nodeYAML("n2", "", "")}
	advice{first: "^move default/shop-0 off n1$"}.check(t, onlyPending(t, nodes, runningSet("shop", asking("cpu: 5"), "n1"), waiting(gpu)))

	taken := onlyPending(t, nodes, waiting(gpu, "n1"))
	if (advice{first: "^add "}).check(t, taken); !strings.HasPrefix(taken.Headline, "it asks for 1 nvidia.com/gpu") {
		t.Errorf("the device should lead: %s", taken.Headline)
	}
}

func TestADaemonDoesNotPreemptAnotherForItsPort(t *testing.T) {
	const exporter = "containers: [{name: app, image: app, ports: [{containerPort: 9100, hostPort: 9100}]}]"
	for _, spec := range []string{exporter, "hostNetwork: true, " + exporter} {
		other := []string{ownedPodYAML("old-0", "DaemonSet/old", "", "nodeName: n1, "+spec)}
		advice{first: "^use another host port than 9100[^;]*$", never: "priority"}.check(t, onlyPending(t, workers(""), other, waitingDaemon("n1", spec)))
	}
}

func TestADaemonsPodOutlivesItsNode(t *testing.T) {
	advice{never: ".", noFix: "left over from its node: delete it"}.check(t, onlyPending(t, workers(""), waitingDaemon("n2", anyContainer)))
}

func TestASpreadThatWantsMoreDomainsThanThereAre(t *testing.T) {
	spec := strings.Replace(hardSpread(zoneKey, ""), "maxSkew", "minDomains: 3, maxSkew", 1) + anyContainer
	advice{first: "^remove minDomains 3[^;]*$"}.check(t, onlyPending(t, inZones("a", "b"), waiting(spec, "n1", "n2")))
}

func TestADiskIsNoStandInForSharedFiles(t *testing.T) {
	cluster := append(workers(""), classOfStorage("gp3", "ebs.csi.aws.com", "WaitForFirstConsumer", true),
		strings.Replace(unboundClaim("data", "storageClassName: shared"), "ReadWriteOnce", "ReadWriteMany", 1))
	pod, files := waiting(mounting("data")+anyContainer), []string{classOfStorage("home", "efs.csi.aws.com", "WaitForFirstConsumer", false)}
	advice{first: "^create a ReadWriteMany volume", never: "gp3"}.check(t, onlyPending(t, cluster, pod))
	advice{first: `^did you mean home\?`, never: "gp3"}.check(t, onlyPending(t, cluster, files, pod))
}

func TestACostIsNeverNonsense(t *testing.T) {
	small := []string{sized(nodeYAML("n1", "", ""), "cpu: 8, memory: 8Gi, ephemeral-storage: 1Gi")}
	cut := onlyPending(t, small, waiting(asking("ephemeral-storage: 1Ti")))
	expect(t, "cost", fixWith(t, cut, "lower").Cost, "it must do with 99% less ephemeral-storage")
	flag := onlyPending(t, workers(`gpu: "false"`), waiting(`nodeSelector: {gpu: "true"}, `+anyContainer))
	expect(t, "cost", fixWith(t, flag, "prefer").Cost, "it may then run without gpu=true")
}
