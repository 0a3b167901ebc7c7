package admit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/manifest"
)

const resourceQuota = "ResourceQuota"

// Quotas keeps the books of a batch. A namespace's usage is added up from the
// inventory when first needed, never read from a quota's status, so that it is
// right for hypothetical changes too.
type Quotas struct {
	s        *cluster.Snapshot
	accounts map[string][]*account // by namespace
}

// NewQuotas keeps books on a fork's view.
func NewQuotas(s *cluster.Snapshot) *Quotas { return &Quotas{s: s} }

type account struct {
	quota  *corev1.ResourceQuota
	keys   []corev1.ResourceName // of spec.hard, sorted
	scopes []corev1.ScopedResourceSelectorRequirement
	used   corev1.ResourceList
}

// use is something that quotas count.
type use interface {
	inScope(corev1.ScopedResourceSelectorRequirement) bool
	// amount returns how much it takes of one of a quota's keys.
	amount(key string) cluster.Amount
}

func (q *Quotas) accountsOf(namespace string) []*account {
	accounts, known := q.accounts[namespace]
	if known {
		return accounts
	}
	for quota := range cluster.List[*corev1.ResourceQuota](q.s, namespace) {
		a := &account{quota: quota, keys: slices.Sorted(maps.Keys(quota.Spec.Hard)), used: corev1.ResourceList{}}
		for _, scope := range quota.Spec.Scopes {
			a.scopes = append(a.scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
		}
		if quota.Spec.ScopeSelector != nil {
			a.scopes = append(a.scopes, quota.Spec.ScopeSelector.MatchExpressions...)
		}
		accounts = append(accounts, a)
	}
	if accounts == nil {
		return nil
	}
	for _, shape := range q.s.ShapesIn(namespace) {
		var overdue int64
		if shape.Terminating {
			for n, pods := range q.s.NodesRunning(shape) {
				if q.s.Node(n).Tainted(corev1.TaintNodeUnreachable) {
					overdue += int64(pods)
				}
			}
			q.chargePods(accounts, podUse{shape, true}, overdue)
		}
		q.chargePods(accounts, podUse{Shape: shape}, q.s.Replicas(shape)-overdue)
	}
	for claim := range cluster.List[*corev1.PersistentVolumeClaim](q.s, namespace) {
		charge(accounts, claimUse{claim}, 1)
	}
	for claim := range cluster.List[*resourcev1.ResourceClaim](q.s, namespace) {
		charge(accounts, storedDeviceUse(q.s, claim), 1)
	}
	if q.accounts == nil {
		q.accounts = map[string][]*account{}
	}
	q.accounts[namespace] = accounts
	return accounts
}

func (a *account) covers(u use) bool {
	return !slices.ContainsFunc(a.scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool { return !u.inScope(scope) })
}

func charge(accounts []*account, u use, times int64) {
	for _, a := range accounts {
		if !a.covers(u) {
			continue
		}
		for _, key := range a.keys {
			if amount := u.amount(string(key)); amount.Value != 0 {
				total, used := amount.Quantity(), a.used[key]
				total.Mul(times)
				used.Add(*total)
				a.used[key] = used
			}
		}
	}
}

// afford returns the complaint of the first quota that u would exceed.
func afford(accounts []*account, u use) error {
	for _, a := range accounts {
		if !a.covers(u) {
			continue
		}
		var requested, used, limited []words.Text
		for _, key := range a.keys {
			amount := u.amount(string(key))
			if amount.Value == 0 {
				continue
			}
			total := amount.Quantity()
			total.Add(a.used[key])
			if total.Cmp(a.quota.Spec.Hard[key]) > 0 {
				show := func(quantity resource.Quantity) words.Text {
					return words.Say("%s=%s", words.Resource(key), words.Plain(quantity.String()))
				}
				requested = append(requested, show(*amount.Quantity()))
				used, limited = append(used, show(a.used[key])), append(limited, show(a.quota.Spec.Hard[key]))
			}
		}
		if requested != nil {
			return &QuotaExceeded{a.quota, a.keys, maps.Clone(a.used), u, words.Say("exceeded quota: %s, requested: %s, used: %s, limited: %s",
				words.Name(a.quota.Name), words.Join(requested, ","), words.Join(used, ","), words.Join(limited, ","))}
		}
	}
	return nil
}

// QuotaExceeded is the cause of a refusal for want of quota.
type QuotaExceeded struct {
	Quota   *corev1.ResourceQuota
	keys    []corev1.ResourceName
	used    corev1.ResourceList
	refused use
	text    words.Text
}

func (e *QuotaExceeded) Error() string { return e.text.String() }

// Words implements words.Speaker.
func (e *QuotaExceeded) Words() words.Text { return e.text }

// Needed returns what each limit would have to become, if it is too low for a
// number of objects like the refused one.
func (e *QuotaExceeded) Needed(count int) corev1.ResourceList {
	needed := corev1.ResourceList{}
	for _, key := range e.keys {
		amount := e.refused.amount(string(key))
		total := amount.Quantity()
		total.Mul(int64(count))
		total.Add(e.used[key])
		if amount.Value != 0 && total.Cmp(e.Quota.Spec.Hard[key]) > 0 {
			needed[key] = *total
		}
	}
	return needed
}

// QuotaUnstated is the cause of a refusal for leaving out what a quota limits.
type QuotaUnstated struct {
	Quota *corev1.ResourceQuota
	text  words.Text
}

func (e *QuotaUnstated) Error() string { return e.text.String() }

// Words implements words.Speaker.
func (e *QuotaUnstated) Words() words.Text { return e.text }

// Pod checks whether an admitted pod may be added. It does not count the pod.
func (q *Quotas) Pod(pod *corev1.Pod, shape *cluster.Shape) *Refusal {
	accounts := q.accountsOf(pod.Namespace)
	for _, a := range accounts {
		if unstated := a.unstated(pod); !unstated.Empty() && a.covers(podUse{Shape: shape}) {
			return &Refusal{By: resourceQuota, Cause: &QuotaUnstated{a.quota, words.Say("failed quota: %s: must specify %s", words.Name(a.quota.Name), unstated)}}
		}
	}
	if err := afford(accounts, podUse{Shape: shape}); err != nil {
		return &Refusal{By: resourceQuota, Cause: err}
	}
	return nil
}

// Count must hear of each pod that the fork gains (1) or loses (-1).
func (q *Quotas) Count(pod *cluster.Pod, change int64) {
	q.chargePods(q.accounts[pod.Namespace], podUse{pod.Shape, pod.Terminating && q.s.Unreachable(pod.Node)}, change)
}

// chargePods leaves out a hold whose pod has arrived, since that pod counts.
func (q *Quotas) chargePods(accounts []*account, pod podUse, times int64) {
	shape := pod.Shape
	if shape.Hold != nil && shape.Hold.Claimant != "" {
		return
	}
	charge(accounts, pod, times)
	if shape.Hold == nil {
		return
	}
	for _, claim := range shape.Hold.Devices {
		if cluster.OwnerOf(claim) != "" {
			charge(accounts, deviceUse{q.s, claim, shape}, times)
		}
	}
	for _, claim := range shape.Hold.NewClaims {
		if q.s.Record(manifest.KeyOf(claim)).Data == nil {
			charge(accounts, claimUse{claim}, times)
		}
	}
}

// unstated lists the containers that leave out a CPU or memory figure that the
// quota limits.
func (a *account) unstated(pod *corev1.Pod) words.Text {
	if resourcehelper.IsPodLevelResourcesSet(pod) {
		return words.Text{}
	}
	var parts []words.Text
	for _, key := range a.keys {
		name, isLimit := resourceOf(string(key))
		if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
			continue
		}
		var silent []string
		for c := range manifest.Containers(&pod.Spec) {
			list := c.Resources.Requests
			if isLimit {
				list = c.Resources.Limits
			}
			if _, stated := list[name]; !stated {
				silent = append(silent, c.Name)
			}
		}
		slices.Sort(silent)
		if silent != nil {
			parts = append(parts, words.Say("%s for: %s", words.Resource(key), words.Join(words.Each(silent, words.Name), ",")))
		}
	}
	return words.Join(parts, "; ")
}
