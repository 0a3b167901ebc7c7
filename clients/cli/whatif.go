package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	berthv1 "github.com/berthproject/berth/proto/berth/v1"
)

func (s *session) whatIfCommand() *cobra.Command {
	var (
		q        question
		pressure berthv1.MemoryPressure
	)
	cmd := &cobra.Command{
		Use:   "whatif CHANGE...",
		Short: "Say what a drain, a failure or another change would do",
		Long: `Make changes on a copy of the inventory, and let controllers and scheduler react.
The exit status is 1 if a pod is stranded, lost, stuck, evicted for ever or placed
only by preempting, a rollout stalls, or a disruption budget blocks a drain or
stays broken.

` + changesHelp + `
They work on the other questions too.`,
		Example: `  berth whatif --drain node-a --drain node-b
  berth whatif --fail-nodes topology.kubernetes.io/zone=eu-1a
  berth whatif --add-like 2:node-a --scale deployment/api=40 -n shop
  berth whatif --taint maintenance:NoExecute@pool=batch
  berth whatif --memory-pressure node-a --usage shop/db-0=3Gi`,
		Args: cobra.NoArgs,
	}
	s.commonFlags(cmd, "wide")
	s.clusterFlags(cmd, &q)
	cmd.Flags().StringVar(&pressure.Node, "memory-pressure", "", "list the pods of `NODE` in the order that its kubelet would evict them")
	cmd.Flags().StringToStringVar(&pressure.Usage, "usage", nil, "for --memory-pressure: a pod's memory, as `NAMESPACE/POD=QUANTITY`; others are at their limits")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case pressure.Node == "" && len(pressure.Usage) > 0:
			return errors.New("--usage needs --memory-pressure")
		case pressure.Node == "" && len(q.changes) == 0:
			return errors.New("give a change, such as --drain NODE\nSee 'berth whatif --help'")
		}
		if err := s.readView(&q); err != nil {
			return err
		}
		request := &berthv1.WhatIfRequest{View: q.view, Profile: q.profile, SchedulerConfig: q.config}
		request.Changes, q.view.Changes = q.view.Changes, nil // the view is the cluster before them
		if pressure.Node != "" {
			request.MemoryPressure = &pressure
		}
		return s.connect(cmd.Context(), func(c client) error {
			response, err := c.WhatIf(cmd.Context(), request)
			if err != nil {
				return err
			}
			s.printCaveats(response, slices.Concat(response.GetDisplaced(), response.GetCreated())...)
			return cmp.Or(s.show(response, func() { s.printConsequences(response) }), noIf(len(harms(response)) > 0))
		})
	}
	return cmd
}

// harms lists what makes the answer no.
func harms(r *berthv1.WhatIfResponse) (all []string) {
	add := func(n int, noun, what string) {
		if n > 0 {
			all = append(all, count(n, noun)+" "+what)
		}
	}
	decisions := slices.Concat(r.GetDisplaced(), r.GetCreated())
	add(countIf(decisions, func(d *berthv1.Decision) bool { return !placed(d) && d.GetPreemption() == nil }), "pod", "stranded")
	add(countIf(decisions, func(d *berthv1.Decision) bool { return d.GetPreemption() != nil }), "pod", "placed only by preempting")
	add(len(r.GetLost()), "pod", "lost")
	add(len(r.GetStuck()), "pod", "stuck")
	add(countIf(r.GetEvictions(), (*berthv1.Eviction).GetLoops), "pod", "evicted for ever")
	add(countIf(r.GetBudgets(), lasting), "budget", "blocking a drain or broken")
	add(countIf(r.GetRollouts(), func(r *berthv1.Rollout) bool { return !r.GetCompletes() }), "rollout", "stalled")
	return all
}

func (s *session) printConsequences(r *berthv1.WhatIfResponse) {
	moves := fmt.Sprintf("%s displaced, %d created", count(len(r.GetDisplaced()), "pod"), len(r.GetCreated()))
	if harmed := harms(r); harmed != nil {
		s.out.printf("%s: %s.\n", moves, s.out.paint(red, strings.Join(harmed, ", ")))
	} else {
		s.out.printf("%s: %s.\n", moves, s.out.paint(green, "none stranded or lost"))
	}
	s.printDecisionSection("Displaced pods", r.GetDisplaced())
	s.printDecisionSection("New pods", r.GetCreated())
	s.printDecisionSection("Pending pods that now fit", r.GetUnblocked())
	s.printFailures("Why pods get no node", r.GetStranded())
	s.printNames("Lost, with no controller to replace them", r.GetLost())
	s.printNames("Stuck, since they tolerate a failed node for ever", r.GetStuck())
	s.printNames("Deleted", r.GetDeleted())
	section(s, "Data left behind", []string{"POD", "VOLUMES"}, r.GetLocalData(), func(d *berthv1.LocalData) []styled {
		return []styled{plain(d.GetPod()), plain(strings.Join(d.GetVolumes(), ", "))}
	})
	section(s, "Evicted by NoExecute taints", []string{"POD", "NODE", "WHEN"}, r.GetEvictions(), s.evictionRow)
	section(s, "Disruption budgets", nil, r.GetBudgets(), func(b *berthv1.Budget) []styled {
		return []styled{plain(b.GetName() + " " + describeBudget(b))}
	})
	for i, rollout := range r.GetRollouts() {
		if i == 0 {
			s.out.heading("Rollouts")
		}
		s.printOutline(rollout)
	}
	section(s, "Order of eviction under memory pressure", []string{"POD", "QOS", "PRIORITY", "REQUEST", "USAGE"}, r.GetEvictionOrder(), pressureRow)
	s.printUtilisation(r.GetUsageBefore(), r.GetUsageAfter())
	s.printRemarks(asNotes(r.GetNotes())...)
}

func (s *session) evictionRow(e *berthv1.Eviction) []styled {
	when := styled("at once")
	if e.GetDelaySeconds() > 0 {
		when = plain(fmt.Sprintf("after %d s", e.GetDelaySeconds()))
	}
	if e.GetLoops() {
		when += s.out.paint(red, ", then bound there again, for ever")
	}
	return []styled{plain(e.GetPod()), plain(e.GetNode()), when}
}

func pressureRow(p *berthv1.PressuredPod) []styled {
	usage := amount("memory", p.GetUsageBytes())
	if p.GetWorstCase() {
		usage += " (the worst case)"
	}
	return []styled{plain(p.GetPod()), plain(p.GetQosClass()), number(p.GetPriority()), plain(amount("memory", p.GetRequestBytes())), plain(usage)}
}

func (s *session) printUtilisation(before, after []*berthv1.Usage) {
	var resources []string
	columns := map[string][2]*berthv1.Usage{}
	for i, column := range [][]*berthv1.Usage{before, after} {
		for _, u := range column {
			pair := columns[u.GetResource()]
			pair[i] = u
			if columns[u.GetResource()] = pair; u.GetRequested() > 0 && !slices.Contains(resources, u.GetResource()) {
				resources = append(resources, u.GetResource())
			}
		}
	}
	section(s, "Requested of the nodes in service", []string{"RESOURCE", "BEFORE", "AFTER"}, resources, func(resource string) []styled {
		return []styled{plain(resource), share(columns[resource][0]), share(columns[resource][1])}
	})
}
