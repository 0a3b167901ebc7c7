package engine

import (
	"testing"
)

func TestRedactedTexts(t *testing.T) {
	s := inventoryOf(t,
		nodeYAML("node-1", `zone: lab-a, account: "123456789012", rack: "7"`, ""), nodeYAML("a", "host: volume", ""),
		"{apiVersion: v1, kind: Service, metadata: {name: web}}",
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {volume.kubernetes.io/selected-node: gone}},
  spec: {accessModes: [ReadWriteOncePod]}}`)
	q := configured(t, configHeader+"profiles: [{schedulerName: acme, plugins: {filter: {enabled: [{name: AcmeFilter}]}}}]",
		questionOf(t, podYAML("web", "volumes: [{name: scratch, emptyDir: {}}], "+anyContainer)))
	q.Candidates = []string{"stranger"}
	answer := explanationOf(t, s, q)
	for text, want := range map[string]string{
		"add a node like node-1":                 "add a node like node-2", // no stand-in is a real name
		"node-1, stranger and node-1":            "node-2, node-3 and node-2",
		"the zone of volume data has zone=lab-a": "the zone of volume persistentvolumeclaim-1 has label-1=name-1",
		"host port 80/TCP":                       "host port 80/TCP",
		"a":                                      "node-2",
		"7 cpu free and rack=7":                  "7 cpu free and label-1=value-1",
		"matching pods: 123456789012 2":          "matching pods: value-1 2",
		"the claim is ReadWriteOncePod":          "the claim is ReadWriteOncePod",
		"getting its volume on gone":             "getting its volume on name-1",
		"claims web-scratch and data-web-0":      "claims name-1 and name-2",
		`acme has scheduler plugin "AcmeFilter"`: `name-1 has scheduler plugin "name-2"`,
		"kubernetes.io/hostname=node-1":          "kubernetes.io/hostname=node-2",
	} {
		expect(t, text, s.Redactor(answer).Text(text), want)
	}
}
