package engine

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/berthproject/berth/engine/manifest"
)

const configHeader = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

const twoProfiles = configHeader + `profiles:
- schedulerName: default-scheduler
- schedulerName: packer
  plugins: {score: {disabled: [{name: "*"}], enabled: [{name: NodeResourcesFit, weight: 4}]}}
  pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]
`

func configured(t *testing.T, config string, q Question) Question {
	t.Helper()
	var err error
	if q.Schedulers, err = ReadSchedulerConfig(manifest.Source{Data: []byte(config)}); err != nil {
		t.Fatal(err)
	}
	return q
}

func TestProfilesAndWeights(t *testing.T) {
	s := inventoryOf(t, nodeYAML("empty", "", ""), nodeYAML("busy", "", ""), podYAML("other", "nodeName: busy, "+asking("cpu: 4, memory: 4Gi")))
	crlf := strings.ReplaceAll(twoProfiles, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for name, config := range map[string]string{"plain": twoProfiles, "BOM and CRLF": "\uFEFF" + crlf, "UTF-16": wide, "empty documents": "---\n# Source: a\n---\n" + twoProfiles + "\n---\n"} {
		best := func(spec, profile string) NodeVerdict {
			q := configured(t, config, questionOf(t, podYAML("p", spec+asking("cpu: 2, memory: 2Gi"))))
			q.Profile = profile
			return explanationOf(t, s, q).Nodes[0]
		}
		expect(t, name+", default", best("", "").Name, "empty")
		for _, packed := range []NodeVerdict{best("schedulerName: packer, ", ""), best("", "packer")} {
			expect(t, name+", packed", packed.Name, "busy")
			expect(t, name+", three quarters full at weight 4", packed.Total, 300)
		}
	}
}

func TestUnknownPluginsAndExtendersAreUnmodelled(t *testing.T) {
	q := configured(t, configHeader+`profiles: [{plugins: {multiPoint: {enabled: [{name: Coscheduling}]}, score: {enabled: [{name: Coscheduling}]}}}]
extenders: [{urlPrefix: "https://user:secret@extender.example", filterVerb: filter}]`, questionOf(t, podYAML("p", anyContainer)))
	d := placementsOf(t, lab(t), q).Decisions[0]
	expect(t, "outcome", d.Outcome, Placed)
	expect(t, "unmodelled", d.Unmodelled, []string{`scheduler plugin "Coscheduling"`, "scheduler extender 1 of the configuration"})
}

func TestBadSchedulerConfigs(t *testing.T) {
	args := func(plugin, args string) string {
		return configHeader + "profiles: [{pluginConfig: [{name: " + plugin + ", args: {" + args + "}}]}]"
	}
	for config, want := range map[string]string{
		"":                              "want a KubeSchedulerConfiguration",
		podYAML("p", anyContainer):      `found kind "Pod"`,
		configHeader + "---\nkind: Pod": "line 4: a second document",
		configHeader + "profiles: [":    "line 3",
		configHeader + "profile: []":    `unknown field "profile"`,
		configHeader + "profiles: all":  "profiles",
		configHeader + "profiles: [{schedulerName: a}, {schedulerName: a}]":                            "profiles[1].schedulerName",
		configHeader + "profiles: [{plugins: {score: {enabled: [{name: NodeAffinity, weight: -1}]}}}]": "the weight of NodeAffinity is -1",
		args("NodeResourcesFit", "scoringStrategy: {type: Fullest}"):                                   `pluginConfig[NodeResourcesFit].args: scoringStrategy.type is "Fullest"`,
		args("NodeResourcesFit", "scoringStrategy: {type: RequestedToCapacityRatio}"):                  "at least one point",
		args("InterPodAffinity", "hardPodAffinityWeigth: 2"):                                           `unknown field "hardPodAffinityWeigth"`,
		args("PodTopologySpread", "defaultConstraints: [{maxSkew: 1}]"):                                "defaultingType",
	} {
		_, err := ReadSchedulerConfig(manifest.Source{Name: "config.yaml", Data: []byte(config)})
		if err == nil {
			t.Errorf("accepted %q", config)
			continue
		}
		expectIn(t, err.Error(), "config.yaml: ", want)
	}
}

func TestAPodThatNoSchedulerServes(t *testing.T) {
	got := explanationOf(t, lab(t), questionOf(t, podYAML("p", "schedulerName: volcano, "+anyContainer)))
	expect(t, "outcome", got.Decision.Outcome, NoScheduler)
	expect(t, "unmodelled", got.Decision.Unmodelled, []string{`the rules of scheduler "volcano", if the cluster runs one`})
	fixWith(t, got, "set schedulerName to default-scheduler")
}

func TestASchedulerIsKnownToRunAfterAQuestionTakesItsOnlyPod(t *testing.T) {
	const spec = "schedulerName: volcano, " + anyContainer
	s := inventoryOf(t, nodeYAML("a", "", ""), nodeYAML("b", "", ""), ownedPodYAML("p", "ReplicaSet/web", "", "nodeName: a, "+spec))
	expect(t, "the pod itself", placementsOf(t, s, questionAbout("Pod/default/p")).Verdict, Unknown)
	drain := onNodes(Drain, "kubernetes.io/hostname=a")
	expect(t, "a drain", consequencesOf(t, s, drain).Verdict, Unknown)
	drained, _, err := s.After(t.Context(), []Change{drain}, nil)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "another pod, in a view", placementsOf(t, drained, questionOf(t, podYAML("q", spec))).Verdict, Unknown)

	// The inventory has no memory.
	emptied, _, err := s.Apply([]manifest.Record{{Key: manifest.ParseKey("Pod/default/p")}})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "once it is gone", placementsOf(t, emptied, questionOf(t, podYAML("q", spec))).Verdict, No)
}

func TestAPodThatNamesItsNodeMeetsOnlyTheKubelet(t *testing.T) {
	s := inventoryOf(t, nodeYAML("shut", "", "unschedulable: true, taints: [{key: team, effect: NoSchedule}]"),
		nodeYAML("emptied", "", "taints: [{key: team, effect: NoExecute}]"), nodeYAML("open", "", ""))
	for spec, want := range map[string]string{
		"nodeName: shut, schedulerName: volcano, " + anyContainer:     "shut",
		"nodeName: emptied, " + anyContainer:                          "",
		"nodeName: open, " + asking("cpu: 9"):                         "",
		"nodeName: open, nodeSelector: {disk: nvme}, " + anyContainer: "",
		"nodeName: gone, " + anyContainer:                             "",
	} {
		got := explanationOf(t, s, questionOf(t, podYAML("p", spec)))
		expect(t, spec, got.Decision.Node, want)
		expect(t, spec+" has a conflict", len(got.Conflicts) > 0, want == "")
	}
}
