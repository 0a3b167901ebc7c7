package audit

import (
	"slices"

	"github.com/berthproject/berth/engine/internal/rules"
	"github.com/berthproject/berth/engine/internal/words"
)

// Severity is how much a finding matters.
type Severity int

// The severities. The API's AuditSeverity describes them.
const (
	Low Severity = iota + 1
	Medium
	High
)

// Harm is what a finding will do if it is left. Zero is hygiene. The API's AuditHarm describes them.
type Harm int

// The harms.
const (
	BlocksDrain Harm = iota + 1
	StallsRollout
	LosesService
	OpensCluster
)

// Rule is one thing that an audit looks for.
type Rule struct {
	// ID is promised never to change: users' annotations and pipelines name it.
	ID, Group       string
	Severity        Severity
	Harm            Harm
	Summary, Remedy string
	Enabled         bool

	// A rule has one of these. The first returns its evidence, if it finds any.
	workload func(*candidate) []string
	cluster  func(*auditor, report)
	optional bool
	order    int
}

// Select returns every rule, turned on or off by id, by group or by "all". The
// narrowest name decides, and of two that are the same, the one that disables.
func Select(enable, disable []string) ([]Rule, error) {
	var selected []Rule
	known := map[string]bool{}
	for _, group := range catalogue {
		for _, rule := range group.rules {
			rule.Group, rule.Enabled, rule.order = group.name, !rule.optional, len(selected)
			for _, name := range [...]string{"all", rule.Group, rule.ID} {
				known[name] = true
				rule.Enabled = (rule.Enabled || slices.Contains(enable, name)) && !slices.Contains(disable, name)
			}
			selected = append(selected, rule)
		}
	}
	for _, name := range slices.Concat(enable, disable) {
		if !known[name] {
			return nil, words.Errorf("there is no rule or group %q: `berth audit --list-rules` shows them", name)
		}
	}
	return selected, nil
}

var catalogue = []struct {
	name  string
	rules []Rule
}{
	{"drift", []Rule{
		{
			ID: "drift-labels", Severity: High, Harm: BlocksDrain, workload: drifting(rules.NodeAffinity),
			Summary: "Pods run on nodes that no longer match their node selector or affinity.",
			Remedy:  "Put the nodes' labels back, or restart the pods once `berth explain` shows a node for them.",
		},
		{
			ID: "drift-taints", Severity: Medium, workload: drifting(rules.TaintToleration),
			Summary: "Pods run on nodes with a taint that they do not tolerate.",
			Remedy:  "Evict the pods if the taint is meant to keep them off. Otherwise tolerate or remove it.",
		},
		{
			ID: "drift-affinity", Severity: Medium, Harm: BlocksDrain, workload: drifting(rules.InterPodAffinity),
			Summary: "Pods run where required pod affinity or anti-affinity no longer holds.",
			Remedy:  "Restart the pods so that they are placed again, once `berth explain` shows a node for them.",
		},
		{
			ID: "drift-skew", Severity: Medium, workload: drifting(rules.PodTopologySpread),
			Summary: "Pods are spread less evenly than a hard constraint allows.",
			Remedy:  "Restart pods in the fullest domain. In a Deployment, matchLabelKeys: [pod-template-hash] keeps rollouts even.",
		},
		{
			ID: "drift-node", Severity: Medium, cluster: (*auditor).changedNodes,
			Summary: "A node's labels or taints differ from the baseline's.",
			Remedy:  "Put them back, or take a new baseline if the change was meant.",
		},
	}},
	{"placement", []Rule{
		{
			ID: "budget-blocks-drain", Severity: High, Harm: BlocksDrain, cluster: (*auditor).shutBudgets,
			Summary: "A disruption budget allows no eviction, even when all its pods are healthy.",
			Remedy:  "Give each pod one budget that lets at least one go, such as maxUnavailable: 1, or add a replica.",
		},
		{
			ID: "next-pod-refused", Severity: High, Harm: StallsRollout, workload: (*candidate).nextPodRefused,
			Summary: "Admission would refuse the workload's next pod.",
			Remedy:  "Change the template or what refuses it. `berth rollout` shows the stall, and its fixes.",
		},
		{
			ID: "volume-holds-rollout", Severity: Medium, Harm: StallsRollout, workload: (*candidate).volumeHoldsRollout,
			Summary: "A rollout starts a new pod first, and its volume can be attached to only one node.",
			Remedy:  "Use the Recreate strategy, or a StatefulSet.",
		},
		{
			ID: "single-node", Severity: High, Harm: LosesService, workload: (*candidate).singleNode,
			Summary: "All replicas are on one node.",
			Remedy:  "Allow several nodes, and add a topology spread constraint over kubernetes.io/hostname.",
		},
		{
			ID: "single-zone", Severity: Medium, Harm: LosesService, workload: (*candidate).singleZone,
			Summary: "All replicas are in one zone.",
			Remedy:  "Allow several zones, and add a topology spread constraint over topology.kubernetes.io/zone.",
		},
		{
			ID: "no-room-to-surge", Severity: High, Harm: StallsRollout, workload: (*candidate).noRoomToSurge,
			Summary: "Hard anti-affinity or a host port leaves no place for the extra pod that a rollout needs.",
			Remedy:  "Set maxSurge to 0 and maxUnavailable to 1, or add a node in a new domain. matchLabelKeys: [pod-template-hash] in the term helps only from the rollout after.",
		},
		{
			ID: "no-room-to-scale", Severity: Low, workload: (*candidate).noRoomToScale,
			Summary: "An autoscaler cannot reach its maximum on the nodes that there are.",
			Remedy:  "Lower the maximum, or see that nodes can be added. `berth capacity` says what is in the way.",
		},
		{
			ID: "spread-misses-own-pods", Severity: Medium, Harm: LosesService, workload: (*candidate).blindSpread,
			Summary: "A spread constraint does not count the pods that carry it, and so does not spread them.",
			Remedy:  "Give the constraint a labelSelector that matches the pod's own labels.",
		},
		{
			ID: "no-node-matches", Severity: High, Harm: LosesService, workload: (*candidate).noNodeMatches,
			Summary: "No node matches the node selector and required affinity.",
			Remedy:  "Correct the selector, or label or add a node. `berth explain` finds the smallest change.",
		},
		{
			ID: "wildcard-toleration", Severity: Medium, workload: (*candidate).wildcardToleration,
			Summary: "A toleration with no key admits pods to every pool, and to nodes that are failing.",
			Remedy:  "Tolerate each taint that is needed by its key.",
		},
		{
			ID: "control-plane-toleration", Severity: Medium, workload: (*candidate).controlPlaneToleration,
			Summary: "Pods may run on the control plane's nodes.",
			Remedy:  "Remove the toleration.",
		},
		{
			ID: "pool-not-required", Severity: Medium, workload: (*candidate).poolNotRequired,
			Summary: "Pods tolerate a pool's taint, but nothing keeps them in the pool.",
			Remedy:  "Require a label of the pool too: a toleration permits, and does not attract.",
		},
		{
			ID: "pool-not-tolerated", Severity: High, Harm: LosesService, workload: (*candidate).poolNotTolerated,
			Summary: "Pods require nodes whose taints they do not tolerate.",
			Remedy:  "Tolerate the pool's taint, or select other nodes.",
		},
		{
			ID: "pool-not-tainted", Severity: Medium, cluster: (*auditor).poolNotTainted,
			Summary: "A node has a dedicated pool's label, but no taint keeps other pods off it.",
			Remedy:  "Give the node the pool's taint, or take the label off.",
		},
		{
			ID: "daemonset-misses-pool", Severity: Medium, workload: (*candidate).daemonSetMissesPool,
			Summary: "A DaemonSet does not run in a tainted pool.",
			Remedy:  "Tolerate the pool's taint, or leave the pool out on purpose with node affinity.",
		},
		{
			ID: "unknown-scheduler", Severity: High, Harm: LosesService, workload: (*candidate).unknownScheduler,
			Summary: "Pods name a scheduler that is not known. Without one they stay Pending, with no event.",
			Remedy:  "Correct schedulerName, or give Berth the scheduler's profile with --scheduler-config.",
		},
		{
			ID: "kubelet-settable-label", Severity: Medium, workload: (*candidate).kubeletSettableLabel,
			Summary: "Isolation rests on a label that any node's kubelet can give itself.",
			Remedy:  "Require a label under node-restriction.kubernetes.io/, and run the NodeRestriction admission plugin.",
		},
		{
			ID: "constraint-without-owner", Severity: Low, workload: (*candidate).constraintWithoutOwner, optional: true,
			Summary: "A hard placement constraint has no one to ask about it.",
			Remedy:  "Name the team in the workload's " + ownerAnnotation + " annotation.",
		},
	}},
	{"baseline", []Rule{
		{
			ID: "missing-requests", Severity: Medium, workload: (*candidate).missingRequests,
			Summary: "A container requests no CPU or no memory.",
			Remedy:  "Request what it usually uses, or give the namespace a LimitRange with defaults.",
		},
		{
			ID: "missing-limits", Severity: Low, workload: (*candidate).missingLimits,
			Summary: "A container has no memory limit.",
			Remedy:  "Set one, or give the namespace a LimitRange with defaults.",
		},
		{
			ID: "limits-far-above-requests", Severity: Low, workload: (*candidate).limitsFarAboveRequests,
			Summary: "A limit is many times its request, so nodes are promised more than they have.",
			Remedy:  "Raise the request to what the container uses, or lower the limit.",
		},
		{
			ID: "namespace-without-quota", Severity: Low, cluster: namespacesWithout("ResourceQuota"),
			Summary: "A namespace can take the whole cluster.",
			Remedy:  "Add a ResourceQuota.",
		},
		{
			ID: "namespace-without-limit-range", Severity: Low, cluster: namespacesWithout("LimitRange"),
			Summary: "A namespace gives its containers no default requests or limits.",
			Remedy:  "Add a LimitRange.",
		},
		{
			ID: "namespace-without-pod-security", Severity: Medium, cluster: (*auditor).namespacesWithoutSecurity,
			Summary: "A namespace enforces no Pod Security level.",
			Remedy:  "Label it pod-security.kubernetes.io/enforce=baseline, or restricted.",
		},
		{
			ID: "next-pod-security-level", Severity: Low, workload: (*candidate).nextSecurityLevel,
			Summary: "The next Pod Security level would refuse these pods.",
			Remedy:  "Change what the evidence names, and then raise the namespace's level.",
		},
		{
			ID: "default-service-account", Severity: Low, workload: (*candidate).defaultServiceAccount,
			Summary: "Pods run as the default ServiceAccount, with its token mounted.",
			Remedy:  "Set automountServiceAccountToken: false, or give the workload an account of its own.",
		},
		{
			ID: "latest-image", Severity: Medium, workload: (*candidate).latestImage,
			Summary: "An image's tag is latest, so replicas can differ and a rollback may change nothing.",
			Remedy:  "Name a version or a digest.",
		},
	}},
	{"access", []Rule{
		{
			ID: "cluster-admin-binding", Severity: High, Harm: OpensCluster, cluster: (*auditor).clusterAdmins,
			Summary: "A binding grants cluster-admin, or a role as wide.",
			Remedy:  "Bind a role with only the verbs and resources that are needed.",
		},
		{
			ID: "node-writer", Severity: Medium, cluster: (*auditor).nodeWriters,
			Summary: "A binding lets its subjects change nodes, and so move workloads.",
			Remedy:  "Keep write access to nodes for those who run the cluster.",
		},
	}},
	{"network", []Rule{
		{
			ID: "egress-cuts-dns", Severity: High, Harm: LosesService, cluster: (*auditor).egressCutsDNS,
			Summary: "An egress policy leaves pods unable to resolve names.",
			Remedy:  "Allow UDP and TCP port 53 to the cluster's DNS pods, in this policy or another.",
		},
		{
			ID: "policy-selects-no-pod", Severity: Medium, cluster: (*auditor).idlePolicies,
			Summary: "A NetworkPolicy selects no pod, and so protects none.",
			Remedy:  "Correct its podSelector or its namespace, or delete it.",
		},
	}},
}
