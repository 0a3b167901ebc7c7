package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

// Caveats prints what a response rests on or lacks: its report, and what is said of
// the decisions in it. Then it prints any other warnings.
func Caveats(p *Printer, response proto.Message, warnings []string) {
	switch r := response.(type) {
	case *berthv1.AuditResponse:
		EarlyReport(p, r.GetReport())
		printSkipped(p, r.GetWorkloads() == 0) // or it would seem that they had been judged
	case interface{ GetReport() *berthv1.ReadReport }:
		Report(p, r.GetReport())
	case freshness:
		printStaleness(p, r)
	}
	printSkipped(p, false)
	if r, ok := response.(interface{ GetUnknownNodes() []string }); ok && len(r.GetUnknownNodes()) > 0 {
		warn(p, "these candidates are not in the inventory: "+strings.Join(r.GetUnknownNodes(), ", "))
	}
	if response != nil {
		decisions := decisionsIn(response.ProtoReflect(), nil)
		printDecisionWarnings(p, decisions)
		if _, shown := response.(*berthv1.ExplainResponse); !shown {
			printLearnt(p, decisions)
		}
	}
	for _, warning := range warnings {
		warn(p, warning)
	}
}

func warn(p *Printer, text string) { p.printf("%s %s\n", p.paint(yellow, "warning:"), text) }

var versionSources = map[berthv1.VersionSource]string{
	berthv1.VersionSource_VERSION_SOURCE_REQUEST: "--kubernetes-version",
	berthv1.VersionSource_VERSION_SOURCE_CLUSTER: "the cluster",
	berthv1.VersionSource_VERSION_SOURCE_KUBELET: "the newest kubelet",
}

// Report prints what was passed over in reading files or a cluster.
func Report(p *Printer, report *berthv1.ReadReport) {
	EarlyReport(p, report)
	printSkipped(p, false)
}

// EarlyReport is Report for an inventory. Its skipped kinds wait for those of the question, so as to be said once.
func EarlyReport(p *Printer, report *berthv1.ReadReport) {
	printStaleness(p, report)
	if source, said := versionSources[report.GetVersionSource()]; said {
		p.printf("%s\n", p.paint(dim, "as Kubernetes "+report.GetKubernetesVersion()+", going by "+source))
	}
	if p.HideReports {
		return
	}
	for _, warning := range report.GetWarnings() {
		warn(p, warning)
	}
	if p.skipped == nil {
		p.skipped = map[string]int32{}
	}
	for kind, objects := range report.GetSkipped() {
		p.skipped[kind] += objects
	}
}

// inert are the everyday kinds that nobody expects to bear on where pods run.
var inert = strings.Fields(`APIService Certificate ClusterIssuer ComponentStatus ConfigMap CustomResourceDefinition DestinationRule
	EndpointSlice Endpoints Event ExternalSecret FlowSchema Gateway GatewayClass HTTPRoute Ingress IngressClass Issuer Lease PodMonitor
	PriorityLevelConfiguration PrometheusRule Route SealedSecret Secret ServiceMonitor VirtualService`)

func printSkipped(p *Printer, evenInert bool) {
	var skipped []string
	for _, kind := range slices.Sorted(maps.Keys(p.skipped)) {
		if evenInert || !slices.Contains(inert, kind) {
			skipped = append(skipped, fmt.Sprint(p.skipped[kind], " ", kind))
		}
	}
	clear(p.skipped)
	if skipped != nil {
		p.printf("%s\n", p.paint(dim, "skipped, as kinds that Berth does not read: "+strings.Join(skipped, ", ")))
	}
}

// decisionsIn appends a message's decisions, however deep they lie.
func decisionsIn(m protoreflect.Message, found []*berthv1.Decision) []*berthv1.Decision {
	if d, ok := m.Interface().(*berthv1.Decision); ok {
		return append(found, d)
	}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case field.Message() == nil || field.IsMap() || !m.Has(field):
		case field.IsList():
			for list, j := m.Get(field).List(), 0; j < list.Len(); j++ {
				found = decisionsIn(list.Get(j).Message(), found)
			}
		default:
			found = decisionsIn(m.Get(field).Message(), found)
		}
	}
	return found
}

// printDecisionWarnings gives each text once, with the first pod that has it.
func printDecisionWarnings(p *Printer, decisions []*berthv1.Decision) {
	const most = 20
	shown := map[string]bool{}
	for _, d := range decisions {
		for _, text := range d.GetWarnings() {
			if shown[text] {
				continue
			}
			if len(shown) == most {
				warn(p, "there are more; -o json has each pod's")
				return
			}
			shown[text] = true
			warn(p, d.GetPod()+": "+text)
		}
	}
}

// printLearnt says, for each workload, what its pods were given beyond their template.
// Labels and limits are left to the explanation.
func printLearnt(p *Printer, decisions []*berthv1.Decision) {
	var lines []string
	seen := map[string]bool{}
	for _, d := range decisions {
		if seen[d.GetWorkload()] {
			continue
		}
		var what, who []string
		shownBy := ""
		for _, i := range d.GetInjected() {
			if i.GetShownBy() != "" && !strings.HasPrefix(i.GetPath(), "metadata.") && !strings.Contains(i.GetPath(), ".limits[") {
				what, who, shownBy = append(what, i.GetValue()), append(who, i.GetBy()), cmp.Or(shownBy, i.GetShownBy())
			}
		}
		if what != nil {
			seen[d.GetWorkload()] = true
			lines = append(lines, fmt.Sprintf("%s is counted with %s: from %s, as %s shows",
				d.GetWorkload(), strings.Join(what, ", "), strings.Join(slices.Compact(who), " and "), shownBy))
		}
	}
	shown, left := firstFew(p, lines, 3)
	for _, line := range shown {
		p.printf("%s\n", p.paint(dim, line))
	}
	if left > 0 {
		p.printf("%s\n", p.paint(dim, fmt.Sprintf("and likewise %s; -o wide lists all", count(left, "more workload"))))
	}
}

type freshness interface {
	GetMirror() *berthv1.MirrorState
	GetReplica() *berthv1.ReplicaState
}

// printStaleness says what an answer may lack. A kind that is not served lacks nothing.
func printStaleness(p *Printer, answer freshness) {
	state := answer.GetMirror()
	if replica := answer.GetReplica(); replica.GetStale() {
		warn(p, "this replica has been stale since "+timeOf(replica.GetSince().AsTime())+"; 'berth status' says why")
	} else if state.GetStale() {
		warn(p, "the mirror of the cluster has been stale since "+timeOf(state.GetSince().AsTime())+"; 'berth status' says why")
	}
	for _, reason := range []berthv1.UnreadReason{berthv1.UnreadReason_UNREAD_REASON_FORBIDDEN, berthv1.UnreadReason_UNREAD_REASON_OTHER_VERSION} {
		if kinds := unreadFor(state, reason); kinds != "" {
			p.printf("%s\n", p.paint(dim, "not read from the cluster, as "+unreadReasons[reason]+": "+kinds))
		}
	}
}
