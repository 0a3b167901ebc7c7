package engine

import (
	"fmt"
	"strings"
	"testing"
)

func TestANamespacesAnnotations(t *testing.T) {
	const (
		project     = "openshift.io/node-selector: pool=x"
		selector    = "scheduler.alpha.kubernetes.io/node-selector: pool=x"
		tolerations = `scheduler.alpha.kubernetes.io/defaultTolerations: '[{"key": "own", "operator": "Exists"}]'`
		inX, inY    = "nodeSelector: {pool: x}, ", "nodeSelector: {pool: z}, "
		none        = "-"
	)
	for name, c := range map[string]struct {
		annotation, live, spec string
		feasible               int
		verdict                Verdict
		refusal                string
	}{
		"OpenShift's selector":                {project, none, "", 1, Yes, ""},
		"a pod that conflicts with it":        {project, none, inY, 0, No, "pod node label selector conflicts with its project node label selector"},
		"the upstream one may be ignored":     {selector, none, "", 1, Unknown, ""},
		"which is nothing to a pod within it": {selector, none, inX, 1, Yes, ""},
		"a live pod shows it heeded":          {selector, inX, "", 1, Yes, ""},
		"and then a conflict is refused":      {selector, inX, inY, 0, No, "pod node label selector conflicts with its namespace node label selector"},
		"a live pod shows otherwise":          {selector, "", inY, 1, Unknown, ""},
		"tolerations may be ignored":          {tolerations, none, "", 3, Unknown, ""},
		"a live pod has them":                 {tolerations, "tolerations: [{key: own, operator: Exists}], ", "", 3, Yes, ""},
		"a live pod lacks them":               {tolerations, "", "", 2, Unknown, ""},
		"a list of those permitted":           {strings.Replace(tolerations, "defaultTolerations", "tolerationsWhitelist", 1), none, "", 2, Unknown, ""},
	} {
		t.Run(name, func(t *testing.T) {
			inventory := []string{
				nodeYAML("a", "pool: x", ""), nodeYAML("b", "pool: z", ""), nodeYAML("c", "", "taints: [{key: own, effect: NoSchedule}]"),
				"{apiVersion: v1, kind: Namespace, metadata: {name: default, annotations: {" + c.annotation + "}}}",
			}
			if c.live != none {
				inventory = append(inventory, runningDeployment("web", "", oneCPU, live{spec: c.live + oneCPU})...)
			}
			got := placementsOf(t, inventoryOf(t, inventory...), questionOf(t, podYAML("p", c.spec+anyContainer)))
			expect(t, "feasible nodes, and verdict", [2]int{got.Decisions[0].Feasible, int(got.Verdict)}, [2]int{c.feasible, int(c.verdict)})
			expect(t, "refusal", strings.TrimPrefix(got.Decisions[0].Message, `pods "p" is forbidden: `), c.refusal)
		})
	}
}

func TestAServiceAccountIsMissedOnlyWhereTheInventoryHasTheNamespaces(t *testing.T) {
	for account, want := range map[string]Outcome{"name: default": Rejected, "name: default, namespace: other": Placed, "name: one-of-a-chart": Placed} {
		s := clusterOf(t, []string{"{apiVersion: v1, kind: ServiceAccount, metadata: {" + account + "}}"})
		expect(t, account, placementsOf(t, s, questionOf(t, podYAML("p", "serviceAccountName: mine, "+anyContainer))).Decisions[0].Outcome, want)
	}
}

func TestCriticalClassesAreInDoubtOnlyOnGKE(t *testing.T) {
	const critical = "priorityClassName: system-node-critical, "
	gke := nodeYAML("b", "cloud.google.com/gke-nodepool: p", "")
	for name, c := range map[string]struct {
		inventory []string
		metadata  string
		want      Verdict
	}{
		"elsewhere":           {nil, "p", Yes},
		"on GKE":              {[]string{gke}, "p", Unknown},
		"in kube-system":      {[]string{gke}, "p, namespace: kube-system", Yes},
		"beside one that ran": {append(runningDeployment("web", "", critical+oneCPU, live{spec: critical + oneCPU}), gke), "p", Yes},
	} {
		expect(t, name, placementsOf(t, clusterOf(t, c.inventory), questionOf(t, podYAML(c.metadata, critical+anyContainer))).Verdict, c.want)
	}
}

func TestAPodThatCouldLandOnAnotherPlatformIsWarnedOf(t *testing.T) {
	for name, c := range map[string]struct{ nodes, spec, want string }{
		"all alike":                  {"linux/arm64 linux/arm64", "", ""},
		"a minority":                 {"linux/amd64 linux/amd64 linux/arm64", "", "arm64"},
		"the other way round":        {"linux/amd64 linux/arm64 linux/arm64", "", "amd64"},
		"a tie":                      {"linux/amd64 linux/arm64", "", "arm64"},
		"Windows, however common":    {"linux/amd64 windows/amd64 windows/amd64", "", "windows"},
		"it selects":                 {"linux/amd64 linux/amd64 linux/arm64", "nodeSelector: {kubernetes.io/arch: arm64}, ", ""},
		"it lists both":              {"linux/amd64 linux/amd64 linux/arm64", requiring(is("kubernetes.io/arch", "amd64, arm64")), ""},
		"it selects their pool":      {"linux/amd64 linux/amd64 linux/arm64", "nodeSelector: {pool: arm64}, ", ""},
		"it cannot land on the odd":  {"linux/amd64 linux/amd64 linux/arm64", requiring(is("pool", "amd64")), ""},
		"an OS does not settle arch": {"linux/amd64 linux/amd64 linux/arm64", "nodeSelector: {kubernetes.io/os: linux}, ", "arm64"},
	} {
		var nodes []string
		for i, platform := range strings.Fields(c.nodes) {
			os, arch, _ := strings.Cut(platform, "/")
			nodes = append(nodes, nodeYAML(fmt.Sprint("n", i), fmt.Sprintf("kubernetes.io/os: %s, kubernetes.io/arch: %s, pool: %[2]s", os, arch), ""))
		}
		for _, d := range placementsOf(t, inventoryOf(t, nodes...), questionOf(t, controllerYAML("Deployment", "replicas: 2,", c.spec+anyContainer))).Decisions {
			if expect(t, name, len(d.Warnings), min(len(c.want), 1)); c.want != "" {
				expectIn(t, strings.Join(d.Warnings, ""), "could land on a node that is "+c.want)
			}
		}
	}
}
