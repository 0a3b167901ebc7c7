package engine

import "testing"

func TestTheDeprecatedRedactorStillHidesNames(t *testing.T) {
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
		"like node-1":                            "like node-2", // no stand-in is a real name
		"node-1, stranger and node-1":            "node-2, name-1 and node-2",
		"data has zone=lab-a":                    "name-1 has name-2=name-3",
		"port 80/TCP":                            "port 80/TCP",
		"a":                                      "node-2",
		"matching pods: 123456789012 2":          "matching pods: name-1 2",
		"the claim is ReadWriteOncePod":          "the claim is ReadWriteOncePod",
		"on gone":                                "on name-1",
		"claims web-scratch and data-web-0":      "claims name-1 and name-2",
		`acme has scheduler plugin "AcmeFilter"`: `name-1 has scheduler plugin "name-2"`,
		"kubernetes.io/hostname=node-1":          "kubernetes.io/hostname=node-2",
	} {
		expect(t, text, s.Redactor(answer).Text(text), want)
	}
}

func TestTheDeprecatedConcealStillHidesOtherNamespaces(t *testing.T) {
	s := inventoryOf(t, "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: bank}, spec: {"+anyContainer+"}}",
		"{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {"+anyContainer+"}}",
		"{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {claimRef: {namespace: gone, name: c}}}")
	expect(t, "the text", s.Conceal("0/3: shop/a evicts Pod/bank/a, for claim gone/c, in namespace bank, by example.com/x.", []string{"shop"}),
		"0/3: shop/a evicts (hidden), for claim (hidden), in namespace (hidden), by example.com/x.")
}
