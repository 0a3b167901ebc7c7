package verdict

import "strconv"

// Kind is a kind of cause. The values are those of the API, which describes them.
type Kind int

// The causes of a no.
const (
	PodStranded Kind = iota + 1
	PodPreempts
	PodLost
	PodStuck
	EvictionLoop
	BudgetBlocksDrain
	BudgetBroken
	RolloutStalls
	Outage
	NoRoom
	NoNodeCanGo
	Finding
	Denied
	FitsWorse
	Differs
	HoldLost
	NotCurrent
	PodCannotStart
	PodNotCreated
	PodWaitsForPerson
	BriefOutage
	Refused
	UpgradeBlocks
)

// The causes of an unknown.
const (
	Webhook Kind = iota + firstUnknown
	Policy
	NamespaceDefaults
	Scheduler
	Devices
	Volume
	Unread
	Controller
	Kubelet
	Platform
	Operator
	Stranger
	Queue
	NodePool
	Rollout
	Awaited
)

const firstUnknown = 100

// kinds has the words for each kind: for a failure, what befalls one thing and several.
var kinds = map[Kind]struct{ one, many, remedy string }{
	PodStranded:       {one: "pod stranded", many: "pods stranded"},
	PodPreempts:       {one: "pod placed only by preempting", many: "pods placed only by preempting"},
	PodLost:           {one: "pod lost", many: "pods lost"},
	PodStuck:          {one: "pod stuck", many: "pods stuck"},
	EvictionLoop:      {one: "pod evicted for ever", many: "pods evicted for ever"},
	BudgetBlocksDrain: {one: "budget blocking a drain", many: "budgets blocking a drain"},
	BudgetBroken:      {one: "budget broken", many: "budgets broken"},
	RolloutStalls:     {one: "rollout stalled", many: "rollouts stalled"},
	Outage:            {one: "workload loses all its replicas", many: "workloads lose all their replicas"},
	BriefOutage:       {one: "workload is down until it is replaced", many: "workloads are down until they are replaced"},
	NoRoom:            {one: "no more replicas fit"},
	NoNodeCanGo:       {one: "no node can go"},
	Finding:           {one: "finding is at or above the threshold", many: "findings are at or above the threshold"},
	Denied:            {one: "it is not allowed"},
	FitsWorse:         {one: "workload fits worse", many: "workloads fit worse"},
	Differs:           {one: "object differs", many: "objects differ"},
	HoldLost:          {one: "reservation has lost a hold", many: "reservations have lost holds"},
	NotCurrent:        {one: "the server is not ready, or is stale"},
	PodCannotStart:    {one: "pod has a node and cannot start", many: "pods have nodes and cannot start"},
	PodNotCreated:     {one: "pod never created", many: "pods never created"},
	Refused:           {one: "object is refused", many: "objects are refused"},
	UpgradeBlocks:     {one: "drain blocks", many: "drains block"},
	PodWaitsForPerson: {one: "pod waits for a person", many: "pods wait for a person"},

	Operator:          {remedy: "Accept its kind if that changes nothing about where its pods fit."},
	Stranger:          {remedy: "Describe the kind with --kinds, or accept it if it makes no pods that matter."},
	NodePool:          {remedy: "Accept it if the pool does start such nodes."},
	Queue:             {remedy: "Accept the queue if it has the quota, on nodes that fit."},
	Awaited:           {remedy: "Apply that too, and ask again."},
	Webhook:           {remedy: "Accept it if it neither refuses the pod nor changes where it fits."},
	Policy:            {remedy: "Accept it if it neither refuses the pod nor changes where it fits."},
	NamespaceDefaults: {remedy: "Accept it if the cluster's API server ignores it."},
	Scheduler:         {remedy: "Accept it if it places pods wherever kube-scheduler could."},
	Devices:           {remedy: "Accept it if devices are free on the nodes that fit."},
	Volume:            {remedy: "Accept it if the pod can run wherever the volume is."},
	Unread:            {remedy: "Let Berth list and watch them, or accept them if there are none that matter."},
	Controller:        {remedy: "Accept it if the pods that it makes are not this cluster's concern."},
	Platform:          {remedy: "Add such a quota, or accept it if the pods are admitted without."},
	Kubelet:           {remedy: "Accept it if the nodes' kubelets allow it."},
	Rollout:           {remedy: "`berth gate` and `berth rollout` play it out. Accept it if only the missing replicas matter."},
}

// Verdict returns what a cause of this kind makes of an answer.
func (k Kind) Verdict() Verdict {
	if k >= firstUnknown {
		return Unknown
	}
	return No
}

func (k Kind) describe(count int) string {
	switch says := kinds[k]; {
	case says.many == "":
		return says.one
	case count == 1:
		return "1 " + says.one
	default:
		return strconv.Itoa(count) + " " + says.many
	}
}
