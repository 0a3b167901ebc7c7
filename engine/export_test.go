package engine

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

func exportOf(t *testing.T, s *Snapshot, redact bool) (text string, keys []manifest.Key) {
	t.Helper()
	for record, err := range s.Export(redact) {
		data, errJSON := record.JSON()
		if err != nil || errJSON != nil {
			t.Fatal(err, errJSON)
		}
		text, keys = text+string(data)+"\n", append(keys, record.Key)
	}
	return text, keys
}

// storedAnyway is inventoryOf for pods that an API server might refuse.
func storedAnyway(t *testing.T, text string) *Snapshot {
	t.Helper()
	records, err := Read(manifest.Source{Data: []byte(text)}, new(manifest.Report))
	if err != nil {
		t.Fatal(err)
	}
	s, _, err := new(Snapshot).Apply(records)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// namelessAnswer is what is left of an explanation without names.
func namelessAnswer(t *testing.T, s *Snapshot, key manifest.Key) (lines []string) {
	t.Helper()
	q := Question{Stored: []manifest.Key{key}, Replicas: new(int32(9))}
	for _, d := range placementsOf(t, s, q).Decisions {
		lines = append(lines, fmt.Sprint(d.Outcome, d.Feasible, len(d.Reasons), len(d.Unmodelled)))
	}
	for _, node := range explanationOf(t, s, q).Nodes {
		lines = append(lines, fmt.Sprint(node.Total, node.Scores, len(node.Rejections)))
	}
	slices.Sort(lines)
	return lines
}

func TestExportsGiveTheSameAnswers(t *testing.T) {
	inventories := map[string]string{"lab": fileText(t, "testdata/exports/all.yaml")}
	dirs, _ := filepath.Glob("testdata/cases/*/cluster.yaml")
	for _, file := range dirs {
		inventories[filepath.Base(filepath.Dir(file))] = fileText(t, file) + "\n---\n" + fileText(t, filepath.Dir(file), "workload.yaml")
	}
	for name, text := range inventories {
		t.Run(name, func(t *testing.T) {
			s := storedAnyway(t, text)
			plain, keys := exportOf(t, s, false)
			again, _ := exportOf(t, storedAnyway(t, plain), false)
			expect(t, "the export of an export", again, plain)

			redacted, standIns := exportOf(t, s, true)
			hidden := storedAnyway(t, redacted)
			for i, key := range keys {
				if workload.Is(s.state.Object(key)) {
					expect(t, key.String(), namelessAnswer(t, hidden, standIns[i]), namelessAnswer(t, s, key))
				}
				if key.Name == standIns[i].Name && !regexp.MustCompile(`^(default|kube-system|system-.*-critical|node-\d+|.*\.csi\..*)$`).MatchString(key.Name) {
					t.Errorf("%s keeps its name", key)
				}
			}
		})
	}
}

func TestARedactedExportHasNoPrivateWord(t *testing.T) {
	text, _ := exportOf(t, inventoryOf(t, `
apiVersion: v1
kind: Node
metadata:
  name: ip-172-31-4-9.acme.internal
  labels: {kubernetes.io/hostname: ip-172-31-4-9, acme.com/team: acme, node-role.kubernetes.io/acme: "", cores: "64",
    acme.node-restriction.kubernetes.io/acme: acme, topology.kubernetes.io/zone: eu-west-1a}
  annotations: {acme: "call 555 acme"}
spec: {providerID: "aws:///i-acme", taints: [{key: acme, value: acme, effect: NoSchedule}]}
status:
  allocatable: {cpu: 4, acme.com/fpga: 1}
  addresses: [{type: InternalIP, address: 172.31.4.9}]
  conditions: [{type: acme.com/Ready, status: "True", message: acme}]
  images: [{names: ["123456789012.acme.com/acme:1"]}]`, `
apiVersion: v1
kind: Pod
metadata: {name: proxy-ip-172-31-4-9, namespace: acme, uid: acme, labels: {app.kubernetes.io/name: acme}, finalizers: [acme.com/acme]}
spec:
  nodeName: acme-gone
  serviceAccountName: acme
  containers: [{name: acme, image: acme, envFrom: [{secretRef: {name: acme}}], volumeMounts: [{name: acme, mountPath: /acme}]}]
  volumes: [{name: acme, secret: {secretName: acme, items: [{key: acme, path: acme}]}}]`, `
apiVersion: v1
kind: ResourceQuota
metadata: {name: acme, namespace: acme}
spec: {hard: {acme.storageclass.storage.k8s.io/requests.storage: 1Gi, requests.acme.com/fpga: 1, count/widgets.acme.com: 3}}`), true)
	if left := regexp.MustCompile(`.{0,40}(acme|172|555|123456789012).{0,20}`).FindAllString(text, -1); left != nil {
		t.Errorf("left in the export:\n%s", strings.Join(left, "\n"))
	}
	expectIn(t, text, `"topology.kubernetes.io/zone":"eu-west-1a"`, `:"64"`, `"cpu":"4"`, "NoSchedule", ".storageclass.storage.k8s.io/requests.storage")
}

func TestARedactedExportHidesThirdPartiesAPIs(t *testing.T) {
	text, _ := exportOf(t, inventoryOf(t, `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: a}
rules:
- {apiGroups: [acme.com, acme], resources: [acmes, acmes/status, pods/acme], verbs: [acme]}
- {apiGroups: ["", apps, "*"], resources: [pods/exec, deployments, "*/scale"], verbs: [get, "*"]}`, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: a}
webhooks: [{name: a.b.c, rules: [{apiGroups: [acme.com], apiVersions: [v1], resources: [acmes], operations: [CREATE]}]}]`, `
apiVersion: v1
kind: Node
metadata: {name: a}
status:
  nodeInfo: {kubeletVersion: v1.37.2-acme.1}
  conditions: [{type: AcmeReady, status: "True", reason: AcmeIsUp}, {type: Ready, status: "True"}]`, `
apiVersion: v1
kind: Pod
metadata:
  name: a
  annotations: {container.apparmor.security.beta.kubernetes.io/c: localhost/acme}
  ownerReferences: [{apiVersion: acme.com/v1, kind: AcmeSet, name: a, uid: a}, {apiVersion: apps/v1, kind: ReplicaSet, name: a, uid: b}]
spec:
  readinessGates: [{conditionType: AcmeReady}]
  securityContext: {seLinuxOptions: {type: acme_t}}
  containers: [{name: c, image: c}]
  volumes: [{name: v, downwardAPI: {items: [{path: p, fieldRef: {fieldPath: "metadata.labels['acme.com/team']"}}]}}]`, `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: a}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, dataSourceRef: {apiGroup: acme.com, kind: AcmeImage, name: a}}`, `
apiVersion: v1
kind: ResourceQuota
metadata: {name: a}
spec: {hard: {count/acmes.acme.k8s.com: 1, count/deployments.apps: 1, count/pods: 1}}`), true)
	if left := regexp.MustCompile(`(?i).{0,40}acme.{0,20}`).FindAllString(text, -1); left != nil {
		t.Errorf("left in the export:\n%s", strings.Join(left, "\n"))
	}
	expectIn(t, text, `{"verbs":["get","*"],"apiGroups":["","apps","*"],"resources":["pods/exec","deployments","*/scale"]}`,
		`"apiVersion":"apps/v1","kind":"ReplicaSet"`, `"v1.37.2"`, `"type":"Ready"`, `"localhost/`, `"count/deployments.apps"`, `"count/pods"`)
}
