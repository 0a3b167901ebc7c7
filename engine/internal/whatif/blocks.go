package whatif

import (
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/supply"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Block is a reason why a node's drain never ends.
type Block struct {
	Node, Reason string
	// Remedy, unless empty, is a change with which the upgrade was played again and did not
	// block so. Command makes it, if one does.
	Remedy  string
	Command []string

	// protected says that Karpenter leaves the node alone. Otherwise budgets keep a pod of source there.
	protected bool
	budgets   []manifest.Key
	source    manifest.Key
	// waited says that another pod of source has no node, and unready that the one which stays is not ready.
	waited, unready bool
}

// cause is the same for the blocks that one remedy would end.
func (b *Block) cause() string {
	if b.protected || len(b.budgets) > 0 {
		return fmt.Sprint(b.protected, b.budgets)
	}
	return b.Node
}

// block enters why some drains do not end, once for each cause.
func (u *upgrade) block(sim *simulation, nodes []string) {
	for _, stay := range sim.Stays {
		if !slices.Contains(nodes, stay.Node) {
			continue
		}
		b, why := Block{Node: stay.Node}, words.Say("%s stays: %s", words.Pod(stay.Pod), words.Worded(stay.Why))
		if p := sim.pods[stay.Pod]; p != nil && p.State.Live() && p.Pod != nil {
			b.unready = p.State != workload.Ready
			for _, g := range sim.guardsOf(p.Pod.Shape) {
				i := slices.IndexFunc(sim.Budgets, func(b Budget) bool { return b.Name == g.path && b.Verdict == BlocksDrain })
				if i < 0 {
					continue
				}
				key := manifest.Key{Kind: "PodDisruptionBudget", Namespace: g.Namespace, Name: g.Name}
				if b.source, b.budgets = p.source, append(b.budgets, key); len(b.budgets) == 1 {
					why = words.Say("budget %s keeps %s: %s", words.Path(key), words.Pod(stay.Pod), words.Worded(sim.Budgets[i].Why))
				}
			}
		}
		if f, waits := u.firstFailureOf(b.source); waits {
			b.waited, why = true, words.Say("%s. %s does not run: %s", why, words.Pod(f.Pod), words.Worded(f.Message))
		}
		if !slices.ContainsFunc(u.Blocked, func(old Block) bool { return old.Node == b.Node && old.cause() == b.cause() }) {
			b.Reason, u.step(b.Node).Forced = why.For(u.Options.Namer), true
			u.Blocked = append(u.Blocked, b)
		}
	}
}

func (u *upgrade) firstFailureOf(source manifest.Key) (first Failure, found bool) {
	for _, f := range u.failures {
		if f.Workload == source && (!found || f.Pod < first.Pod) {
			first, found = f, true
		}
	}
	return first, found
}

// attempt is an upgrade with some remedies in it.
type attempt struct {
	upgrade
	fork    *cluster.Fork
	changes []Change // before it begins
}

// idea makes a remedy for a block a part of an attempt. It describes it, or returns nothing if it does not apply.
type idea func(*attempt, *Block) (description words.Text, command []string)

// remedy plays the upgrade again for each idea, from the gentlest, with that idea applied to every block that is left.
func (u *upgrade) remedy(plan upgrade) error {
	ideas := []idea{
		lift, surgeMore(plan.how.surge + 1), addNodes(1), addNodes(3), addNodes(len(plan.how.order)),
		evictUnready, dropOverlap, addReplica, allowOne, deleteBudgets,
	}
	for _, try := range ideas {
		a := &attempt{upgrade: plan, fork: plan.Base.Fork()}
		a.Memo = new(workload.Memo)
		tried := map[string]Block{}
		for _, b := range u.Blocked {
			if _, seen := tried[b.cause()]; b.Remedy != "" || seen {
				continue
			}

			if description, command := try(a, &b); !description.Empty() {
				tried[b.cause()] = Block{Remedy: description.For(u.Options.Namer), Command: command}
			}
		}
		if len(tried) == 0 {
			continue
		}
		a.Base = a.fork.Freeze()
		before, err := a.Run(u.ctx, a.changes, true)
		if err == nil {
			a.Base = before.After
			err = a.play()
		}
		if err != nil {
			return err
		}
		if len(before.Failures)+len(a.failures) > len(u.failures) {
			continue
		}
		for i := range u.Blocked {
			b := &u.Blocked[i]
			recurs := slices.ContainsFunc(a.Blocked, func(again Block) bool {
				return again.cause() == b.cause() || b.source != manifest.Key{} && again.source == b.source
			})
			_, strands := a.firstFailureOf(b.source)
			if remedy, has := tried[b.cause()]; has && !recurs && !strands {
				b.Remedy, b.Command = remedy.Remedy, remedy.Command
			}
		}
	}
	return nil
}

func lift(a *attempt, b *Block) (words.Text, []string) {
	if !b.protected {
		return words.Text{}, nil
	}
	a.heedless = true
	return words.Say("remove " + supply.DoNotDisrupt + ", or raise the NodePool's budget, for the time of the upgrade"), nil
}

func surgeMore(surge int) idea {
	return func(a *attempt, b *Block) (words.Text, []string) {
		if !b.waited || surge > len(a.how.order) {
			return words.Text{}, nil
		}
		a.how.surge = surge
		return words.Say("surge by %s, and drain no more at a time", words.Count(surge, "node")), nil
	}
}

func addNodes(count int) idea {
	return func(a *attempt, b *Block) (words.Text, []string) {
		if !b.waited || count > len(a.how.order) {
			return words.Text{}, nil
		}
		for i := len(a.changes); i < count; i++ { // from all along the order, and so from each zone
			next := a.successors[a.how.order[i*len(a.how.order)/count]]
			if !next.barred.Empty() {
				return words.Text{}, nil
			}
			a.changes = append(a.changes, Change{Action: AddNodes, template: next.Template})
		}
		return words.Say("first add %s of the new kind to the pool", words.Count(count, "node")), nil
	}
}

// patchBudget edits the one budget of a block, unless the edit says that it does not apply.
func (a *attempt) patchBudget(b *Block, patch string, edit func(*policyv1.PodDisruptionBudgetSpec) bool) []string {
	if len(b.budgets) != 1 {
		return nil
	}
	key := b.budgets[0]
	budget := cluster.Get[*policyv1.PodDisruptionBudget](a.Base, key.Namespace, key.Name).DeepCopy()
	if !edit(&budget.Spec) {
		return nil
	}
	a.fork.PutObject(budget)
	return []string{"kubectl", "patch", "pdb", key.Name, "-n", key.Namespace, "--type", "merge", "-p", patch}
}

func evictUnready(a *attempt, b *Block) (words.Text, []string) {
	command := a.patchBudget(b, `{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}`, func(spec *policyv1.PodDisruptionBudgetSpec) bool {
		spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		return b.unready
	})
	if command == nil {
		return words.Text{}, nil
	}
	return words.Say("let budget %s give up pods that are not ready", words.Path(b.budgets[0])), command
}

func allowOne(a *attempt, b *Block) (words.Text, []string) {
	command := a.patchBudget(b, `{"spec":{"minAvailable":null,"maxUnavailable":1}}`, func(spec *policyv1.PodDisruptionBudgetSpec) bool {
		spec.MinAvailable, spec.MaxUnavailable = nil, new(intstr.FromInt32(1))
		return true
	})
	if command == nil {
		return words.Text{}, nil
	}
	return words.Say("give budget %s maxUnavailable: 1", words.Path(b.budgets[0])), command
}

// addReplica is for a Deployment, whose replicas are nobody in particular, and that nothing scales back.
func addReplica(a *attempt, b *Block) (words.Text, []string) {
	object := a.Base.Object(b.source)
	if object == nil || b.source.Kind.IsCustom() || workload.TraitsOf(b.source.Kind).Named || workload.GrowthOf(a.Base, object) != nil {
		return words.Text{}, nil
	}
	replicas, scales := workload.Of(object).Replicas()
	if !scales || !workload.TraitsOf(b.source.Kind).Scales {
		return words.Text{}, nil
	}
	a.changes = append(a.changes, Change{Action: Scale, Key: b.source, Count: replicas + 1})
	return words.Say("scale %s to %d replicas", b.source, replicas+1),
		[]string{"kubectl", "scale", b.source.Kind.Resource().Resource, b.source.Name, "-n", b.source.Namespace, fmt.Sprint("--replicas=", replicas+1)}
}

func dropOverlap(a *attempt, b *Block) (words.Text, []string) {
	if len(b.budgets) < 2 {
		return words.Text{}, nil
	}
	names, command := a.deleteAll(b.budgets[1:])
	return words.Say("leave the pods one budget: delete %s", names), command
}

func deleteBudgets(a *attempt, b *Block) (words.Text, []string) {
	if len(b.budgets) == 0 {
		return words.Text{}, nil
	}
	names, command := a.deleteAll(b.budgets)
	return words.Say("delete %s for the time of the upgrade, and accept that its pods may all be down at once", names), command
}

func (a *attempt) deleteAll(budgets []manifest.Key) (names words.Text, command []string) {
	command = []string{"kubectl", "delete", "pdb", "-n", budgets[0].Namespace}
	for _, key := range budgets {
		a.fork.Delete(key)
		command = append(command, key.Name)
	}
	return words.Say("budget %s", words.List(words.Each(budgets, words.Path))), command
}
