package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berthproject/berth/engine"
)

// ruleCase has the inventories that raise one finding, by a part of its text, and
// those that raise none, by the reason.
type ruleCase struct{ raises, spares map[string]docs }

type by = map[string]docs

var (
	onSSD      = "nodeSelector: {disk: ssd}, "
	apart      = affinity("podAntiAffinity", hostname, "")
	together   = affinity("podAffinity", zone, "")
	evenly     = spread("DoNotSchedule", ownPods)
	anyTaint   = "tolerations: [{operator: Exists}], "
	masterRole = "tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}], "
	guarded    = "node-restriction.kubernetes.io/pool"
	dnsPort    = "ports: [{port: 53, protocol: UDP}]"
)

func budget(name, spec string) string {
	return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: " + name + "}, spec: {selector: {matchLabels: {app: web}}, " + spec + "}}"
}

const usesDisk = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], "

var (
	threeReplicas = nodes.and(running("", "a1", "a2", "b1")...)
	podQuota      = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods}, spec: {hard: {pods: 3}}}"
	withDisk      = nodes.and(running(usesDisk, "a1")...).and(
		"{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv}, spec: {accessModes: [ReadWriteOnce], csi: {driver: disk.example.com, volumeHandle: a}}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], volumeName: pv}, status: {phase: Bound}}")
)

var ruleCases = map[string]ruleCase{
	"budget-blocks-drain": {
		by{
			"PodDisruptionBudget/default/web: minAvailable 3 lets none go of the 3 pods of Deployment/default/web": threeReplicas.and(budget("web", "minAvailable: 3")),

			"minAvailable 67% lets none go": threeReplicas.and(budget("web", "minAvailable: 67%")),
			"maxUnavailable 0 lets none go": threeReplicas.and(budget("web", "maxUnavailable: 0")),
			"none go of the 1 pods":         {deployment(1, ""), budget("web", "minAvailable: 1")},
			"lets only 2 run":               nodes.and(deployment(3, affinity("podAntiAffinity", zone, "")), budget("web", "maxUnavailable: 1")),
			"it has neither":                threeReplicas.and(budget("web", "")),
			"a pod that has two":            threeReplicas.and(budget("web", "maxUnavailable: 1"), budget("other", "maxUnavailable: 1")).with("name: other", "name: other, annotations: {berth/audit-ignore: budget-blocks-drain}"),
		},
		by{
			"one may go":              threeReplicas.and(budget("web", "minAvailable: 2")),
			"a share is rounded up":   threeReplicas.and(budget("web", "maxUnavailable: 1%")),
			"there are no pods":       {deployment(0, ""), budget("web", "minAvailable: 1")},
			"one of two zones may go": nodes.and(deployment(3, affinity("podAntiAffinity", zone, "")), budget("web", "maxUnavailable: 2")),
			"a drain skips daemons":   nodes.and(daemonSet(""), budget("web", "maxUnavailable: 0")),
		},
	},
	"next-pod-refused": {
		by{
			"violates PodSecurity": {deployment(1, ""), namespace("default", "restricted")},
			"exceeded quota: pods": threeReplicas.and(podQuota),
		},
		by{
			"an old pod goes first":       threeReplicas.and(podQuota).with("replicas: 3,", "replicas: 3, strategy: {type: Recreate},"),
			"the export may lack classes": {deployment(1, "priorityClassName: high, ")},
		},
	},
	"volume-holds-rollout": {
		by{"claim data is attached to a1": withDisk},
		by{
			"the old pod goes first": withDisk.with("replicas: 1,", "replicas: 1, strategy: {type: Recreate},"),
			"nodes share the volume": withDisk.with("ReadWriteOnce", "ReadWriteMany"),
			"it has only one node":   withDisk.with(usesDisk, usesDisk+onSSD),
		},
	},
	"drift-labels": {
		by{
			"Deployment/default/web: web-1 on a2: it needs disk=ssd, and the node has no label disk": nodes.and(running(onSSD, "a1", "a2")...),
			"web-4 on a2: it needs disk=ssd, and the node has no label disk; and 2 more":             nodes.and(running(onSSD, "a2", "a2", "a2", "a2", "a2", "a2", "a2")...),
			"Rollout/default/custom: web-0 on b1":                                                    nodes.and(podsOf("Rollout, name: custom", onSSD, "b1")...),
		},
		by{
			"they match":              nodes.and(running(onSSD, "a1", "a1")...),
			"one term of two matches": nodes.and(running(requiring(is("disk", "ssd"), is(zone, "b")), "a1", "b1")...),
			"only the template asks":  nodes.and(podsOf("ReplicaSet, name: web-h", "", "a2")...).and(deployment(1, onSSD)),
			"the node is gone":        nodes.and(running(onSSD, "z9")...),
		},
	},
	"drift-taints": {
		by{"web-1 on b2: the node has taint team=batch:NoSchedule": pooled.and(running("", "a1", "b2")...)},
		by{
			"tolerated":            pooled.and(running(toleratesPool, "b2")...),
			"the node is cordoned": running("", "c1").and(node("c1", "", "{key: node.kubernetes.io/unschedulable, effect: NoSchedule}")),
			"only a preference":    pooled.with("NoSchedule", "PreferNoSchedule").and(running("", "b2")...),
			"it names its node":    pooled.and(podsOf("ReplicaSet, name: web-h", "", "b2")...).and(deployment(1, "nodeName: b2, ")),
		},
	},
	"drift-affinity": {
		by{
			"web-0 on a1: it needs no pod with app=web in its kubernetes.io/hostname (kubernetes.io/hostname=a1 has pod default/web-1)": nodes.and(running(apart, "a1", "a1", "b1")...),
			"web-2 on b1: it needs a pod with app=web": nodes.and(running(together, "a1", "a2", "b1")...),
		},
		by{"no pod repels itself": nodes.and(running(apart, "a1", "a2")...), "the first of its kind": nodes.and(running(together, "a1")...)},
	},
	"drift-skew": {
		by{"the skew in a would be 2, above 1; matching pods: a 2, b 1": nodes.and(running(evenly, "a1", "a1", "a2", "b1")...)},
		by{"within maxSkew": nodes.and(running(evenly, "a1", "a2", "b1")...), "soft": nodes.and(running(spread("ScheduleAnyway", ownPods), "a1", "a1", "a2")...)},
	},
	"drift-node": { // the baseline is nodes
		by{
			`Node/a1: label disk is "hdd", and was "ssd"`:  {node("a1", "disk: hdd", "")},
			"label disk=ssd is gone; label gpu=yes is new": {node("a1", "gpu: 'yes'", "")},
			"Node/a2: taint team=batch:NoSchedule is new":  {node("a2", "", "{key: team, value: batch, effect: NoSchedule}")},
		},
		by{"a new node": pooled, "a passing taint": {node("a2", "", "{key: node.kubernetes.io/not-ready, effect: NoExecute}")}},
	},
	"single-node": {
		by{
			"all 2 running replicas are on a1":                 nodes.and(running("", "a1", "a1")...),
			"its 2 replicas can run only on a1":                nodes.and(deployment(2, onSSD)),
			"confines its 2 replicas to " + hostname + "=solo": {deployment(2, "nodeSelector: {"+hostname+": solo}, ")},
		},
		by{
			"two nodes": nodes.and(running("", "a1", "a2")...), "one replica": nodes.and(running(onSSD, "a1")...),
			"a Job": nodes.and(podsOf("Job, name: j", "", "a1", "a1")...), "the only node": nodes[:1].and(running("", "a1", "a1")...),
		},
	},
	"single-zone": {
		by{
			"all 2 running replicas are in a, of 2 zones": nodes.and(running("", "a1", "a2")...),
			"its 2 replicas can run only in a":            nodes.and(deployment(2, onSSD)),
			"confines its 2 replicas to " + zone + "=a":   {deployment(2, requiring(is(zone, "a")))},
		},
		by{
			"two zones": nodes.and(running("", "a1", "b1")...), "the only zone": nodes[:2].and(running("", "a1", "a2")...),
			"either of two": {deployment(2, requiring(is(zone, "a"), is(zone, "b")))}, "not yet running": nodes.and(deployment(2, "")),
		},
	},
	// A real control plane stalled on three replicas and three nodes, and finished
	// with maxUnavailable 1 or with matchLabelKeys.
	"no-room-to-surge": {
		by{
			"3 replicas needs 4 values of kubernetes.io/hostname, and its nodes have 3": pooled.and(running(apart, "a1", "a2", "b1")...),
			"needs host port 80 on 4 nodes, and it has 3":                               nodes.and(deployment(3, "")).with("image:", "ports: [{containerPort: 80, hostPort: 80}], image:"),
			"2 replicas needs 3 values of " + zone:                                      nodes.and(deployment(2, affinity("podAntiAffinity", zone, ""))),
		},
		by{
			"a spare node":      nodes.and(deployment(2, apart)),
			"one may be down":   nodes.and(controller("Deployment", "replicas: 3, strategy: {rollingUpdate: {maxUnavailable: 1}},", apart)),
			"25% of 4 is one":   pooled.and(deployment(4, toleratesPool+apart)),
			"recreated":         nodes.and(controller("Deployment", "replicas: 3, strategy: {type: Recreate},", apart)),
			"by revision":       nodes.and(deployment(3, affinity("podAntiAffinity", hostname, "matchLabelKeys: [pod-template-hash]"))),
			"nodes are unknown": {deployment(3, apart)},
		},
	},
	"no-room-to-scale": {
		by{"of its maximum of 1000": nodes.and(deployment(1, apart), autoscaler(1000))},
		by{"a maximum that it has": nodes.and(running("", "a1", "b1")...).and(autoscaler(2)), "no nodes to go by": {deployment(1, apart), autoscaler(1000)}},
	},
	"spread-misses-own-pods": {
		by{
			"spec.template.spec.topologySpreadConstraints[0].labelSelector asks for app=wbe": {deployment(1, spread("ScheduleAnyway", "labelSelector: {matchLabels: {app: wbe}}"))},
			"is missing or empty": {deployment(1, spread("DoNotSchedule", ""))},
		},
		by{"it matches": {deployment(1, evenly)}, "by keys": {deployment(1, spread("DoNotSchedule", "labelSelector: {}, matchLabelKeys: [pod-template-hash]"))}},
	},
	"no-node-matches": {
		by{
			"none of the 3 nodes has disk=nvme":            nodes.and(deployment(1, "nodeSelector: {disk: nvme}, ")),
			"has all of disk=ssd and " + zone + "=b":       nodes.and(deployment(1, onSSD+requiring(is(zone, "b")))),
			"no node could ever have disk=ssd and disk=hd": {deployment(1, onSSD+requiring(is("disk", "hd")))},
		},
		by{"one does": nodes.and(deployment(1, onSSD)), "nodes are unknown": {deployment(1, onSSD)}},
	},
	"wildcard-toleration": {
		by{"spec.template.spec.tolerations[0] tolerates every taint": {deployment(1, anyTaint)}},
		by{"by key": {deployment(1, toleratesPool)}, "a DaemonSet": {daemonSet(anyTaint)}},
	},
	"control-plane-toleration": {
		by{"tolerates node-role.kubernetes.io/control-plane": {deployment(1, masterRole)}},
		by{"a DaemonSet": {daemonSet(masterRole)}, "an add-on": docs{deployment(1, masterRole)}.with("{name: web}", "{name: web, namespace: kube-system}")},
	},
	"pool-not-required": {
		by{
			"it tolerates team=batch:NoSchedule, but may also run on a1 and 2 more": pooled.and(deployment(1, toleratesPool)),
			"it tolerates team, and requires no label":                              {deployment(1, toleratesPool+"nodeSelector: {kubernetes.io/os: linux}, ")},
		},
		by{
			"both halves": pooled.and(deployment(1, toleratesPool+requiresPool)), "both halves, and no nodes": {deployment(1, toleratesPool+requiresPool)},
			"no such pool": nodes.and(deployment(1, toleratesPool)), "a DaemonSet": pooled.and(daemonSet(toleratesPool)),
			"a device draws it": pooled.and(deployment(1, toleratesPool)).with("image:", "resources: {limits: {example.com/gpu: 1}}, image:"),
		},
	},
	"pool-not-tolerated": {
		by{"it requires pool=batch, where the taint team=batch:NoSchedule keeps it out": pooled.and(deployment(1, requiresPool))},
		by{"both halves": pooled.and(deployment(1, toleratesPool+requiresPool)), "it has other nodes": pooled.and(deployment(1, requiring(is(zone, "b"))))},
	},
	"pool-not-tainted": {
		by{
			"Node/c1: it has no taint, but has the label team=batch, which other nodes have as a taint": pooled.and(node("c1", "team: batch", "")),
			"which Deployment/default/web requires and tolerates":                                       {node("c1", "team: batch", ""), deployment(1, toleratesPool+"nodeSelector: {team: batch}, ")},
			"example.com/dedicated=db": {node("c1", "example.com/dedicated: db", "")},
		},
		by{"tainted": pooled.with("pool: batch", "dedicated: batch"), "a mere label": nodes.and(deployment(1, onSSD))},
	},
	"daemonset-misses-pool": {
		by{"DaemonSet/default/web: the taint team=batch:NoSchedule keeps it off b2": pooled.and(daemonSet(""))},
		by{
			"tolerated": pooled.and(daemonSet(toleratesPool)), "left out on purpose": pooled.and(daemonSet(onSSD)),
			"there already":     pooled.and(daemonSet("")).and(podsOf("DaemonSet, name: web", "", "b2")...),
			"the control plane": {daemonSet(""), node("c1", "", "{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}")},
		},
	},
	"unknown-scheduler": {
		by{"schedulerName is packer, and the known schedulers are: default-scheduler": {deployment(1, "schedulerName: packer, ")}},
		by{"the default": {deployment(1, "")}},
	},
	"kubelet-settable-label": {
		by{
			"spec.template.spec.nodeSelector[pool] requires pool=batch": {deployment(1, toleratesPool+requiresPool)},
			"requires node.kubernetes.io/tenant=a":                      {deployment(1, "nodeSelector: {node.kubernetes.io/tenant: a}, ")},
			"nodeSelectorTerms[1].matchExpressions[0] requires pool=b":  {deployment(1, toleratesPool+requiring(is(guarded, "a"), is("pool", "b")))},
		},
		by{
			"an architecture":     {deployment(1, "nodeSelector: {kubernetes.io/arch: arm64}, tolerations: [{key: kubernetes.io/arch, value: arm64}], ")},
			"a guarded label too": {deployment(1, toleratesPool+requiresPool+requiring(is(guarded, "batch")))},
			"no isolation":        {deployment(1, onSSD)}, "only a zone": {deployment(1, toleratesPool+requiring(is(zone, "a")))},
		},
	},
	"constraint-without-owner": {
		by{"it requires nodes with disk=ssd": {deployment(1, onSSD)}, "anti-affinity over " + hostname: {deployment(1, apart)}, "a spread over": {deployment(1, evenly)}},
		by{
			"owned": docs{deployment(1, onSSD)}.with("{name: web}", "{name: web, annotations: {berth/owner: shop}}"),
			"soft":  {deployment(1, spread("ScheduleAnyway", ownPods)+"nodeSelector: {kubernetes.io/os: linux}, ")},
		},
	},
	"missing-requests": {
		by{"container app has no cpu or memory request": running("", "a1", "a2"), "has no memory request": web("resources: {requests: {cpu: 1}}")},
		by{
			"from limits": web("resources: {limits: {cpu: 1, memory: 1Gi}}"), "from a LimitRange": web("").and(limitRange),
			"for the whole pod": {deployment(1, "resources: {requests: {cpu: 1, memory: 1Gi}}, ")},
		},
	},
	"missing-limits": {
		by{"container app has no memory limit": web("resources: {limits: {cpu: 1}}")},
		by{"memory is enough": web("resources: {limits: {memory: 1Gi}}"), "from a LimitRange": web("").and(limitRange)},
	},
	"limits-far-above-requests": {
		by{
			"requests 1Gi of memory and may use 5Gi": web("resources: {requests: {memory: 1Gi}, limits: {memory: 5Gi}}"),
			"requests 100m of cpu and may use 1,":    web("resources: {requests: {cpu: 100m}}").and(limitRange),
		},
		by{"at the bounds": web("resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 8, memory: 4Gi}}"), "neither": web("")},
	},
	"namespace-without-quota": {
		by{"Namespace/shop: it has no ResourceQuota": {namespace("shop", ""), quota}},
		by{"it has one": {namespace("default", ""), quota}, "Kubernetes' own": {namespace("kube-system", "")}},
	},
	"namespace-without-limit-range": {
		by{"it has no LimitRange": {namespace("default", ""), quota}},
		by{"it has one": {namespace("default", ""), limitRange}},
	},
	"namespace-without-pod-security": {
		by{"Namespace/shop: it has no label": {namespace("shop", "")}},
		by{"a choice was made": {namespace("shop", "privileged")}},
	},
	"next-pod-security-level": {
		by{
			`it would violate PodSecurity "baseline:latest": host namespaces`:            {deployment(1, "hostPID: true, ")},
			`it would violate PodSecurity "restricted:latest": allowPrivilegeEscalation`: web("").and(namespace("default", "baseline")),
			"already refuses": web("").and(namespace("default", "restricted")),
		},
		by{"it meets baseline": web(""), "it meets restricted": web("securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, " +
			"capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}").and(namespace("default", "baseline"))},
	},
	"default-service-account": {
		by{"ServiceAccount/default/default": web(""), "get the token": {quietToken, deployment(1, "automountServiceAccountToken: true, ")}},
		by{
			"its own": {deployment(1, "serviceAccountName: web, ")}, "the pod declines": {deployment(1, "automountServiceAccountToken: false, ")},
			"the account declines": web("").and(quietToken),
		},
	},
	"latest-image": {
		by{"runs app:latest": web("").with("app:1", "app:latest"), "which has no tag": web("").with("app:1", "registry.example:5000/app")},
		by{"a version": web(""), "a digest": web("").with("app:1", "app:latest@sha256:0123")},
	},
	"cluster-admin-binding": {
		by{
			"ServiceAccount ci/runner may do anything, by ClusterRole/cluster-admin": {binding("cluster-admin", "{kind: ServiceAccount, name: runner, namespace: ci}")},
			"User ci may do anything, by ClusterRole/r":                              granting("verbs: ['*'], apiGroups: ['*'], resources: ['*']"),
			"RoleBinding/default/b: User ci may do anything in default":              docs{binding("cluster-admin", "{kind: User, name: ci}")}.with("ClusterRoleBinding", "RoleBinding"),
			"b: Group system:authenticated may":                                      stockBinding("{kind: Group, name: 'system:masters'}, {kind: Group, name: 'system:authenticated'}"),
		},
		by{"Kubernetes' own": stockBinding("{kind: Group, name: 'system:masters'}"), "read only": granting("verbs: [get], apiGroups: ['*'], resources: ['*']")},
	},
	"node-writer": {
		by{
			"User ci may patch nodes,": granting("verbs: [get, patch], apiGroups: [''], resources: [nodes], resourceNames: [a1]"),
			"may update nodes/status":  granting("verbs: [update], apiGroups: [''], resources: ['*/status']"),
		},
		by{
			"read only":      granting("verbs: [get, list], apiGroups: [''], resources: [nodes]"),
			"in a namespace": granting("verbs: [patch], apiGroups: [''], resources: [nodes]").with("ClusterRoleBinding", "RoleBinding"),
		},
	},
	"egress-cuts-dns": {
		by{
			"NetworkPolicy/default/p: Deployment/default/web cannot reach": web("").and(egress("p", "")),
			"Deployment/default/web cannot":                                web("").and(egress("p", "{ports: [{port: 53}]}")),                  // TCP
			"web cannot reach":                                             web("").and(egress("p", "{to: [{podSelector: {}}], "+dnsPort+"}")), // its own namespace
			"the pods that it comes to select":                             {egress("p", "")},
		},
		by{
			"ingress only": web("").and(policy("p", "podSelector: {}")), "another allows it": web("").and(egress("p", ""), egress("q", "{"+dnsPort+"}")),
			"by address": web("").and(egress("p", "{to: [{ipBlock: {cidr: 10.0.0.0/8}}], "+dnsPort+"}")), "its own resolver": {deployment(1, "dnsPolicy: Default, "), egress("p", "")},
			"the server's own port": web("").and(egress("p", "{to: [{namespaceSelector: {}}], ports: [{port: 5353, protocol: UDP}]}"),
				"{apiVersion: v1, kind: Pod, metadata: {name: dns, namespace: dns, labels: {k8s-app: coredns}}, "+
					"spec: {containers: [{name: c, image: i, ports: [{name: dns, containerPort: 5353, protocol: UDP}]}]}}"),
		},
	},
	"policy-selects-no-pod": {
		by{
			"no pod or template in default has app=wbe": web("").and(policy("p", "podSelector: {matchLabels: {app: wbe}}")),
			"no pod or template in other has app=web":   web("").and(policy("p, namespace: other", "podSelector: {matchLabels: {app: web}}")),
		},
		by{
			"a template": web("").and(policy("p", "podSelector: {matchLabels: {app: web}}")), "all of a namespace": {policy("p", "podSelector: {}")},
			"an older pod": running("", "a1").and(policy("p", "podSelector: {matchLabels: {pod-template-hash: h}}")),
		},
	},
}

func autoscaler(most int) string {
	return fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: %d}}`, most)
}

func TestEachRuleRaisesAndSpares(t *testing.T) {
	rules, _ := engine.AuditRules(nil, nil)
	for _, rule := range rules {
		t.Run(rule.ID, func(t *testing.T) {
			c, q := ruleCases[rule.ID], engine.AuditQuestion{Baseline: nodes.snapshot(t)}
			if len(c.raises) == 0 || len(c.spares) == 0 {
				t.Fatal("it needs a case of each kind")
			}
			for want, inventory := range c.raises {
				if got := inventory.audit(t, q, rule.ID); len(got.Findings) != 1 || !strings.Contains(texts(got), want) {
					t.Errorf("want one finding with %q, got:\n%s", want, texts(got))
				}
			}
			for why, inventory := range c.spares {
				if got := texts(inventory.audit(t, q, rule.ID)); got != "" {
					t.Errorf("%s: got %s", why, got)
				}
			}
		})
	}
}
