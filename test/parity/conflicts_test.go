package parity_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

func TestConflictsAreUnsatisfiableAndMinimal(t *testing.T) {
	eachInquiry(t, engine.Detail{Fixes: true}, func(q *inquiry) {
		if len(q.pods) > 1 || q.answer.Decision.Considered == 0 || q.dependsOnCandidates() {
			return
		}
		nodes := q.nodes()
		q.checkAgainstScheduler(nodes)
		for _, conflict := range q.answer.Conflicts {
			q.seen["conflict"]++
			if conflict.Contradiction {
				q.seen["contradiction"]++
			}
			q.checkConflict("node by node", conflict.Clauses, func(clauses []engine.Clause) bool {
				return slices.ContainsFunc(nodes, func(n node) bool { return q.meets(n, clauses) })
			})
			if fitting, _ := q.probe(nil); fitting == len(nodes) {
				if _, expressible := q.probe(conflict.Clauses); expressible {
					q.seen["conflict put to kube-scheduler"]++
					q.checkConflict("for kube-scheduler", conflict.Clauses, func(clauses []engine.Clause) bool {
						fitting, _ := q.probe(clauses)
						return fitting > 0
					})
				}
			}
		}
	}, "conflict", "contradiction", "conflict put to kube-scheduler")
}

// dependsOnCandidates reports whether a node may fare otherwise by itself: an error on one node
// rules out the others, and an idle claim loses its devices if no node fits.
func (q *inquiry) dependsOnCandidates() bool {
	pod := q.pods[0]
	return strings.Contains(q.answer.Decision.Message, "filter plugin") || slices.ContainsFunc(pod.Spec.ResourceClaims, func(c corev1.PodResourceClaim) bool {
		if c.ResourceClaimName == nil {
			return false
		}
		claim, _ := q.Snapshot().Get(manifest.Key{Kind: "ResourceClaim", Namespace: pod.Namespace, Name: *c.ResourceClaimName}).Decode()
		stored, exists := claim.(*resourcev1.ResourceClaim)
		return exists && stored.Status.Allocation != nil && len(stored.Status.ReservedFor) == 0
	})
}

func (q *inquiry) checkConflict(how string, clauses []engine.Clause, satisfiable func([]engine.Clause) bool) {
	if satisfiable(clauses) {
		q.failf("%s, %v is satisfiable", how, clauses)
	}
	for i, clause := range clauses {
		if !satisfiable(slices.Delete(slices.Clone(clauses), i, i+1)) {
			q.failf("%s, %v has no need of %v", how, clauses, clause)
		}
	}
}

// node is a node with the clauses that it fails.
type node struct {
	*corev1.Node
	fails []engine.Clause
}

// nodes learns what each node fails from the funnel of a question about it alone,
// in which the search for conflicts has no part.
func (q *inquiry) nodes() (nodes []node) {
	for record := range q.Snapshot().List(manifest.Node, "", manifest.Key{}) {
		object, err := record.Decode()
		q.must(err)
		question := q.Question(q.pods...)
		question.Candidates = []string{record.Key.Name}
		alone, err := q.Snapshot().Explain(q.Context(), question)
		q.must(err)
		n := node{Node: object.(*corev1.Node)}
		for _, step := range alone.Funnel {
			if step.Alone == 0 {
				n.fails = append(n.fails, step.Clause)
			}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// checkAgainstScheduler sees that the clauses rule out just the nodes that it does.
func (q *inquiry) checkAgainstScheduler(nodes []node) {
	verdict, err := q.Verdict(q.pods[0])
	q.must(err)
	if verdict.Nominated != "" {
		return
	}
	for _, n := range nodes {
		if _, fits := verdict.Feasible[n.Name]; fits != (n.fails == nil) {
			q.failf("%s fails %v, but kube-scheduler says %v", n.Name, n.fails, verdict.Rejected[n.Name])
		}
	}
}

var (
	termPath     = regexp.MustCompile(`nodeSelectorTerms\[(\d+)\]\.match(Expressions|Fields)\[(\d+)\]$`)
	selectorPath = regexp.MustCompile(`^spec\.nodeSelector\[(.*)\]$`)
	requestPath  = regexp.MustCompile(`\.(?:requests|overhead)\[(.*)\]$`)
)

// selection follows clauses' paths into the pod, and returns a pod that selects
// nodes by those alone, with the clauses that are about something else.
func (q *inquiry) selection(clauses []engine.Clause) (selecting *corev1.Pod, rest []engine.Clause) {
	pod := q.pods[0]
	selecting = &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: map[string]string{}}}
	var own, kept []corev1.NodeSelectorTerm
	for _, clause := range clauses {
		if match := selectorPath.FindStringSubmatch(clause.Path); match != nil {
			selecting.Spec.NodeSelector[match[1]] = pod.Spec.NodeSelector[match[1]]
			continue
		}
		match := termPath.FindStringSubmatch(clause.Path)
		if match == nil {
			rest = append(rest, clause)
			continue
		}
		if own == nil {
			own = pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
			kept = make([]corev1.NodeSelectorTerm, len(own))
		}
		t, _ := strconv.Atoi(match[1])
		if i, _ := strconv.Atoi(match[3]); match[2] == "Fields" {
			kept[t].MatchFields = append(kept[t].MatchFields, own[t].MatchFields[i])
		} else {
			kept[t].MatchExpressions = append(kept[t].MatchExpressions, own[t].MatchExpressions[i])
		}
	}
	for t := range own {
		if kept[t].Size() == 0 && own[t].Size() > 0 {
			return selecting, rest // an alternative that has lost all its clauses holds everywhere
		}
	}
	if own != nil {
		selecting.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: kept},
		}}
	}
	return selecting, rest
}

// meets leaves labels, and so the alternatives, to Kubernetes' own matcher.
func (q *inquiry) meets(n node, clauses []engine.Clause) bool {
	selecting, rest := q.selection(clauses)
	selected, _ := nodeaffinity.GetRequiredNodeAffinity(selecting).Match(n.Node) // a term that does not parse matches nothing
	return selected && !slices.ContainsFunc(rest, func(c engine.Clause) bool { return slices.Contains(n.fails, c) })
}

// probe counts the nodes on which kube-scheduler would put a pod that has only
// some clauses. Labels and requests can be had apart from the rest; others cannot.
func (q *inquiry) probe(clauses []engine.Clause) (fitting int, expressible bool) {
	pod := q.Question(q.pods...).Objects[0].(*corev1.Pod) // with its defaults
	probe, rest := q.selection(clauses)
	total, requests := resource.PodRequests(pod, resource.PodResourcesOptions{}), corev1.ResourceList{}
	for _, clause := range rest {
		match := requestPath.FindStringSubmatch(clause.Path)
		if match == nil || strings.HasPrefix(match[1], "hugepages-") || pod.Spec.Resources != nil {
			return 0, false
		}
		requests[corev1.ResourceName(match[1])] = total[corev1.ResourceName(match[1])]
	}
	probe.Name, probe.Namespace, probe.UID = pod.Name, pod.Namespace, pod.UID
	probe.Spec.Priority, probe.Spec.SchedulerName = pod.Spec.Priority, pod.Spec.SchedulerName
	probe.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	probe.Spec.Containers = []corev1.Container{{Name: "probe", Image: "probe", Resources: corev1.ResourceRequirements{Requests: requests}}}
	verdict, err := q.Verdict(probe)
	q.must(err)
	return len(verdict.Feasible), true
}
