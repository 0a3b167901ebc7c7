package engine

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berthproject/berth/engine/internal/admit"
	"github.com/berthproject/berth/engine/manifest"
)

// storedPod is the fields of a pod that admission can change.
type storedPod struct {
	QOSClass                  corev1.PodQOSClass
	Priority                  []string // class, value and preemption policy
	Containers                map[string]corev1.ResourceRequirements
	Resources                 *corev1.ResourceRequirements
	Overhead                  corev1.ResourceList
	NodeSelector              map[string]string
	Affinity                  *corev1.Affinity
	TopologySpreadConstraints []corev1.TopologySpreadConstraint
	Tolerations               []corev1.Toleration
}

func storedFormOf(pod *corev1.Pod) storedPod {
	spec := &pod.Spec
	containers := map[string]corev1.ResourceRequirements{}
	for c := range manifest.Containers(spec) {
		if len(c.Resources.Requests)+len(c.Resources.Limits) > 0 {
			containers[c.Name] = c.Resources
		}
	}
	return storedPod{
		pod.Status.QOSClass, []string{spec.PriorityClassName, strconv.Itoa(int(*spec.Priority)), string(*spec.PreemptionPolicy)},
		containers, spec.Resources, spec.Overhead, spec.NodeSelector, spec.Affinity, spec.TopologySpreadConstraints, spec.Tolerations,
	}
}

func TestAdmissionAgreesWithTheAPIServer(t *testing.T) {
	var cases []struct {
		Name, Namespace, Refused, Warning string
		Spec                              json.RawMessage
		Stored                            storedPod
	}
	if err := yaml.UnmarshalStrict([]byte(fileText(t, "testdata/admission/pods.yaml")), &cases); err != nil {
		t.Fatal(err)
	}
	s := inventoryOf(t, fileText(t, "testdata/admission/cluster.yaml"))
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			text := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %q, namespace: %q, labels: {app: web, tier: front}}, spec: %s}",
				c.Name, c.Namespace, c.Spec)
			d := placementsOf(t, s, questionOf(t, text)).Decisions[0]
			if d.Outcome == Rejected || c.Refused != "" {
				if d.Outcome != Rejected || d.Message != c.Refused {
					t.Errorf("got  %s\nwant %s", d.Message, c.Refused)
				}
				return
			}
			if got := strings.Join(d.Warnings, "\n"); got != c.Warning || d.QOSClass != c.Stored.QOSClass {
				t.Errorf("got  %s, warning %q\nwant %s, warning %q", d.QOSClass, got, c.Stored.QOSClass, c.Warning)
			}
			admitted := admit.Pod(&s.state, questionOf(t, text).Objects[0].(*corev1.Pod))
			if diff := cmp.Diff(c.Stored, storedFormOf(admitted.Pod), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("stored pod (-Kubernetes +Berth):\n%s", diff)
			}
		})
	}
}

func TestAdmissionReportsWhatItInjected(t *testing.T) {
	s := inventoryOf(t, fileText(t, "testdata/admission/cluster.yaml"))
	d := placementsOf(t, s, questionOf(t, `{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: ranged}, spec: {
  runtimeClassName: sandbox, tolerations: [{effect: NoExecute, operator: Exists}],
  containers: [{name: app, image: app, resources: {limits: {cpu: 1}}}]}}`)).Decisions[0]
	var got []string
	for _, i := range d.Injected {
		got = append(got, i.By+" "+i.Path+" "+i.Value)
	}
	want := []string{
		"LimitRanger spec.containers[0].resources.requests[memory] 256Mi",
		"LimitRanger spec.containers[0].resources.limits[memory] 256Mi",
		"Priority spec.priorityClassName normal",
		"Priority spec.priority 100",
		"Priority spec.preemptionPolicy PreemptLowerPriority",
		"RuntimeClass spec.overhead[cpu] 250m",
		"RuntimeClass spec.overhead[memory] 120Mi",
		"RuntimeClass spec.nodeSelector[runtime] kata",
		"RuntimeClass spec.tolerations[1] sandbox:NoSchedule",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestQuotaRisesThroughABatch(t *testing.T) {
	const (
		quota   = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.cpu: 3}}}"
		oneCPU  = "containers: [{name: app, image: app, resources: {requests: {cpu: 1}}}]"
		refusal = "is forbidden: exceeded quota: q, requested: requests.cpu=1, used: requests.cpu=3, limited: requests.cpu=3"
	)
	other := func(spec, phase string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: other}, spec: {%s, %s}, status: {phase: %s}}", oneCPU, spec, phase)
	}
	for name, c := range map[string]struct {
		inventory []string
		want      []Outcome
	}{
		"placed pods count":               {[]string{nodeYAML("a", "", "")}, []Outcome{Placed, Placed, Placed, Rejected}},
		"pods that fit nowhere count":     {nil, []Outcome{Unschedulable, Unschedulable, Unschedulable, Rejected}},
		"a running pod counts":            {[]string{nodeYAML("a", "", ""), other("nodeName: a", "Running")}, []Outcome{Placed, Placed, Rejected, Rejected}},
		"a finished pod does not":         {[]string{nodeYAML("a", "", ""), other("nodeName: a", "Succeeded")}, []Outcome{Placed, Placed, Placed, Rejected}},
		"its own pending pod counts once": {[]string{nodeYAML("a", "", ""), ownedPodYAML("web-x", "ReplicaSet/web", "", oneCPU)}, []Outcome{Placed, Placed, Placed, Rejected}},
	} {
		t.Run(name, func(t *testing.T) {
			s := inventoryOf(t, append(c.inventory, quota)...)
			var got []Outcome
			for _, d := range placementsOf(t, s, questionOf(t, controllerYAML("ReplicaSet", "replicas: 4,", oneCPU))).Decisions {
				if got = append(got, d.Outcome); d.Outcome == Rejected && !strings.HasSuffix(d.Message, refusal) {
					t.Errorf("got  %s\nwant %s", d.Message, refusal)
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAStatefulSetsClaimsAreAdmitted(t *testing.T) {
	const (
		class = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: disks.example.com, volumeBindingMode: WaitForFirstConsumer,
  metadata: {name: fast, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`
		byClass = "fast.storageclass.storage.k8s.io/persistentvolumeclaims"
	)
	for policy, want := range map[string]string{
		"ResourceQuota, spec: {hard: {requests.storage: 3Gi}}":                             "exceeded quota: q, requested: requests.storage=2Gi, used: requests.storage=2Gi, limited: requests.storage=3Gi",
		"ResourceQuota, spec: {hard: {" + byClass + ": 1}}":                                fmt.Sprintf("exceeded quota: q, requested: %s=1, used: %[1]s=1, limited: %[1]s=1", byClass),
		"LimitRange, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Gi}}]}": "maximum storage usage per PersistentVolumeClaim is 1Gi, but request is 2Gi",
	} {
		s := inventoryOf(t, nodeYAML("a", "", ""), class, "{apiVersion: v1, metadata: {name: q}, kind: "+policy+"}")
		second := placementsOf(t, s, questionOf(t, controllerYAML("StatefulSet",
			"replicas: 2, volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 2Gi}}}}],", anyContainer))).Decisions[1]
		if want = `persistentvolumeclaims "data-web-1" is forbidden: ` + want; second.Message != want {
			t.Errorf("got  %s\nwant %s", second.Message, want)
		}
	}
}

func TestAdmissionExtensionsAreUnmodelled(t *testing.T) {
	const pods = `{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}`
	object := func(kind, body string) string {
		return fmt.Sprintf("{apiVersion: admissionregistration.k8s.io/v1, kind: %s, metadata: {name: p}, %s}", kind, body)
	}
	hook := func(kind, rule, more string) []string {
		return []string{object(kind+"WebhookConfiguration", "webhooks: [{name: h.example.com, rules: ["+rule+"], "+more+"}]")}
	}
	blind := map[string]string{"Validating": demanding("request.userInfo.uid == ''"), "Mutating": patching("op: 'remove', path: request.userInfo.uid")}
	policy := func(kind, binding string) []string {
		return []string{
			object(kind+"AdmissionPolicy", "spec: {matchConstraints: {resourceRules: ["+pods+"]}, "+blind[kind]+"}"),
			object(kind+"AdmissionPolicyBinding", "spec: {policyName: p, "+map[string]string{"Validating": "validationActions: [Deny], "}[kind]+binding+"}"),
		}
	}
	const restricted = "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: restricted}}}"
	for name, c := range map[string]struct {
		inventory []string
		want      string
	}{
		"mutating webhook":                 {hook("Mutating", pods, ""), `mutating webhook "h.example.com"`},
		"wildcards":                        {hook("Validating", `{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}`, ""), `validating webhook "h.example.com"`},
		"updates only":                     {hook("Mutating", strings.Replace(pods, "CREATE", "UPDATE", 1), ""), ""},
		"a subresource":                    {hook("Validating", strings.Replace(pods, "pods", "pods/eviction", 1), ""), ""},
		"this namespace, though unlisted":  {hook("Mutating", pods, "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}"), "mutating webhook"},
		"other namespaces":                 {hook("Mutating", pods, "namespaceSelector: {matchLabels: {mesh: enabled}}"), ""},
		"other pods":                       {hook("Mutating", pods, "objectSelector: {matchLabels: {app: db}}"), ""},
		"a webhook might mend a refusal":   {append(hook("Mutating", pods, ""), restricted), "mutating webhook"},
		"a second refusal changes nothing": {append(hook("Validating", pods, ""), restricted), ""},
		"validating policy":                {policy("Validating", ""), `validating admission policy "p"`},
		"mutating policy":                  {policy("Mutating", ""), `mutating admission policy "p"`},
		"unbound policy":                   {policy("Validating", "")[:1], ""},
		"excluded by the binding":          {policy("Validating", "matchResources: {excludeResourceRules: ["+pods+"]}"), ""},
		"a namespace's node selector": {
			[]string{"{apiVersion: v1, kind: Namespace, metadata: {name: default, annotations: {scheduler.alpha.kubernetes.io/node-selector: pool=a}}}"},
			"node-selector",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := placementsOf(t, inventoryOf(t, c.inventory...), questionOf(t, controllerYAML("Deployment", "", anyContainer))).Decisions[0].Unmodelled
			if len(got) != min(len(c.want), 1) || !strings.Contains(strings.Join(got, ""), c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestTerminatingNamespaceRefusesPods(t *testing.T) {
	s := inventoryOf(t, "{apiVersion: v1, kind: Namespace, metadata: {name: default}, status: {phase: Terminating}}")
	const want = `pods "web-0" is forbidden: unable to create new content in namespace default because it is being terminated`
	if got := placementsOf(t, s, questionOf(t, controllerYAML("Deployment", "", anyContainer))).Decisions[0].Message; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestInventoryChecks(t *testing.T) {
	for text, want := range map[string]string{
		"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: 'team:Web_pdb'}}":                                     "",
		"{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: csi.Example.com}}":                                      "",
		"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a/b}}":                                                "metadata.name",
		"{apiVersion: v1, kind: Node, metadata: {name: Node_1}}":                                                                   "metadata.name",
		"{apiVersion: v1, kind: Node, metadata: {name: a}, spec: {taints: [{key: k, effect: Never}]}}":                             "Node/a: spec.taints[0].effect",
		"{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: -1}}}":                                      "status.allocatable[cpu]",
		"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {nodeSelector: {disk: fast ssd}}}":                                 "Pod/default/a: spec.nodeSelector",
		"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {nodeSelector: {disk: fast ssd}}, status: {qosClass: BestEffort}}": "",
	} {
		_, err := Read(manifest.Source{Data: []byte(text)}, new(manifest.Report))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want %q", text, err, want)
		}
	}
}
