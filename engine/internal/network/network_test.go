package network_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

const pods = `
{apiVersion: v1, kind: Namespace, metadata: {name: ops, labels: {team: ops}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {containers: [{name: c, image: i, ports: [{name: sql, containerPort: 1}]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: ops, labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: cron, namespace: ops}, spec: {containers: [{name: c, image: i}]}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}},
  spec: {containers: [{name: c, image: i, ports: [{name: sql, containerPort: 5432}]}]}}}}
`

// inventory has the pods, and policies called a, b and so on.
func inventory(specs ...string) (*engine.Snapshot, error) {
	text := pods
	for i, spec := range specs {
		text += "---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: " + string(rune('a'+i)) + "}, spec: {" + spec + "}}\n"
	}
	records, err := engine.Read(manifest.Source{Data: []byte(text)}, &manifest.Report{})
	if err != nil {
		return nil, err
	}
	s, _, err := new(engine.Snapshot).Apply(records)
	return s, err
}

// connection reads "FROM TO PORT [PROTOCOL]".
func connection(text string) engine.Connection {
	end := func(word string) engine.Endpoint {
		name, ip, _ := strings.Cut(word, "@")
		key := map[string]string{"web": "Pod/default/web", "db": "StatefulSet/default/db", "ops-web": "Pod/ops/web", "ops-cron": "Pod/ops/cron"}[name]
		return engine.Endpoint{Workload: manifest.ParseKey(cmp.Or(key, name)), IP: ip}
	}
	words := append(strings.Fields(text), "")
	return engine.Connection{From: end(words[0]), To: end(words[1]), Port: words[2], Protocol: words[3]}
}

const (
	ofDB  = "podSelector: {matchLabels: {app: db}}, "
	ofWeb = "podSelector: {matchLabels: {app: web}}, "
	inOps = "namespaceSelector: {matchLabels: {team: ops}}"
)

func TestPolicies(t *testing.T) {
	for name, c := range map[string]struct {
		specs           []string
		allows, refuses string
	}{
		"none":                          {nil, "web db 1, @192.0.2.1 db 1", ""},
		"deny all is ingress only":      {[]string{"podSelector: {}"}, "web ops-web 1, web web 1", "web db 1, ops-web web 1, db db 1"},
		"empty egress isolates nothing": {[]string{ofWeb + "egress: []"}, "web db 1", "db web 1"},
		"egress rules imply ingress":    {[]string{ofWeb + "egress: [{}]"}, "web db 1", "db web 1"},
		"rules of an unlisted type":     {[]string{ofWeb + "policyTypes: [Ingress], egress: [{ports: [{port: 2}]}]"}, "web db 1", ""},
		"pods of its own namespace":     {[]string{ofDB + "ingress: [{from: [{" + ofWeb + "}]}]"}, "web db 1", "ops-web db 1, @192.0.2.1 db 1"},
		"one peer is an intersection":   {[]string{ofDB + "ingress: [{from: [{" + ofWeb + inOps + "}]}]"}, "ops-web db 1", "web db 1, ops-cron db 1"},
		"two peers are a union":         {[]string{ofDB + "ingress: [{from: [{" + ofWeb + "}, {" + inOps + "}]}]"}, "web db 1, ops-cron db 1", "db db 1"},
		"all namespaces":                {[]string{ofDB + "ingress: [{from: [{namespaceSelector: {}}]}]"}, "web db 1, ops-cron db 1", "@192.0.2.1 db 1"},
		"an unlisted namespace's name": {
			[]string{ofDB + "ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}}]}]"}, "web db 1", "ops-web db 1",
		},
		"ranges and protocols": {
			[]string{ofDB + "ingress: [{ports: [{port: 10, endPort: 20}, {protocol: SCTP}]}]"}, "web db 10, web db 20, web db 9 sctp", "web db 9, web db 21, web db 15 udp",
		},
		"a name is the destination's": {
			[]string{ofWeb + "policyTypes: [Egress], egress: [{ports: [{port: sql}]}]"}, "web db 5432, web db sql", "web db 1, web ops-web 5432, web @192.0.2.1 5432",
		},
		"blocks": {
			[]string{ofWeb + "policyTypes: [Egress], egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}, {ipBlock: {cidr: '2001:db8::/32'}}]}]"},
			"web @10.2.0.1 1, web db@10.2.0.1 1, web @2001:db8::1 1", "web @10.1.0.1 1, web @11.0.0.1 1, web db 1, web @2001:db9::1 1",
		},
		"policies add up":      {[]string{ofDB, ofDB + "ingress: [{ports: [{port: 1}]}]", ofDB + "ingress: [{ports: [{port: 2}]}]"}, "web db 1, web db 2", "web db 3"},
		"both ends must agree": {[]string{ofDB + "ingress: [{ports: [{port: 1}, {port: 2}]}]", ofWeb + "egress: [{ports: [{port: 2}, {port: 3}]}]"}, "web db 2", "web db 1, web db 3"},
	} {
		s, err := inventory(c.specs...)
		if err != nil {
			t.Fatal(name, err)
		}
		for want, list := range map[bool]string{true: c.allows, false: c.refuses} {
			for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
				if got, err := s.CanReach(connection(text)); err != nil || got.Allowed != want {
					t.Errorf("%s: %s: got %+v, %v", name, text, got, err)
				}
			}
		}
	}
}

func TestTheAnswerNamesWhatDecides(t *testing.T) {
	s, err := inventory(ofDB, ofDB+"ingress: [{ports: [{port: 1}], from: [{ipBlock: {cidr: 0.0.0.0/0}}]}, {ports: [{port: 2}]}]")
	if err != nil {
		t.Fatal(err)
	}
	allowed, _ := s.CanReach(connection("web db 2"))
	if v := allowed.Ingress; v.Policy.Name != "b" || v.Rule != "spec.ingress[1]" || len(allowed.Notes) != 1 || !strings.Contains(allowed.Notes[0], "network plugin") {
		t.Errorf("got %+v", allowed)
	}
	denied, _ := s.CanReach(connection("web db 1"))
	if len(denied.Ingress.Isolating) != 2 || !denied.Egress.Allowed || !strings.Contains(denied.Notes[0], "ipBlock") {
		t.Errorf("got %+v", denied)
	}
}

func TestBadInput(t *testing.T) {
	s, _ := inventory()
	for text, want := range map[string]string{
		"web db 0": "1 to 65535", "web db 65536": "1 to 65535", "web db http": "name of a TCP port", "web db sql udp": "name of a UDP port",
		"web db 1 icmp": "not TCP", "web @10.0.0 1": "not an IP", "@10.0.0.1 @10.0.0.2 1": "at least one end", "web @ 1": "each end needs",
		"web Pod/default/gone 1": "not in the inventory", "web Namespace/ops 1": "makes none",
	} {
		if _, err := s.CanReach(connection(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	for spec, want := range map[string]string{
		"policyTypes: [egress]":                                                  "spec.policyTypes[0]",
		"ingress: [{from: [{}]}]":                                                "must specify a peer",
		"ingress: [{ports: [{port: '80'}]}]":                                     "at least one letter",
		"ingress: [{ports: [{port: 9, endPort: 8}]}]":                            "greater than or equal",
		"egress: [{to: [{ipBlock: {cidr: 10.0.0.1}}]}]":                          "valid CIDR",
		"egress: [{to: [{ipBlock: {cidr: 10.0.0.0/16, except: [10.0.0.0/8]}}]}]": "strict subset",
	} {
		if _, err := inventory(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}
