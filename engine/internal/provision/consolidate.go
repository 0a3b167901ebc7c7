package provision

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/parallel"
	"github.com/berthproject/berth/engine/internal/schedule"
	"github.com/berthproject/berth/engine/internal/verdict"
	"github.com/berthproject/berth/engine/internal/whatif"
	"github.com/berthproject/berth/engine/internal/words"
	"github.com/berthproject/berth/engine/internal/workload"
	"github.com/berthproject/berth/engine/manifest"
)

// Removal is the nodes that can go together.
type Removal struct {
	// Judgement is no if no node can go.
	verdict.Judgement
	Remove    []string
	Saving    float64             // their prices
	Displaced []schedule.Decision // when all are drained at once
	Kept      []Kept
}

// Kept is a node that must stay.
type Kept struct{ Node, Why string }

// Consolidate finds nodes that can be drained and removed together, with every pod
// placed again, none lost or preempted, and no budget in the way. It takes the
// emptiest first, so the set is a large one but not always the largest.
func Consolidate(ctx context.Context, w whatif.World, among whatif.Selection) (*Removal, error) {
	w.Options.NoPreemption, w.Memo = true, new(workload.Memo)
	candidates, err := emptiestFirst(w.Base, among)
	if err != nil {
		return nil, err
	}
	r, err := oneByOne(ctx, w, candidates)
	if err != nil {
		return nil, err
	}

	// Pods that move once land elsewhere than pods that move node by node, so the
	// set must be proven as a whole. Give back more nodes each time that it fails.
	for back := 1; len(r.Remove) > 0; back *= 2 {
		result, why, err := retire(ctx, w, r.Remove...)
		if err != nil {
			return nil, err
		}
		if why == "" {
			r.Displaced = result.Displaced
			break
		}
		keep := max(len(r.Remove)-back, min(len(r.Remove)-1, 1))
		for _, name := range r.Remove[keep:] {
			r.Kept = append(r.Kept, Kept{name, words.Say("if it goes with the others, %s", words.Worded(why)).String()})
		}
		r.Remove = r.Remove[:keep]
	}
	for _, name := range r.Remove {
		price, _, err := priceOf(cluster.Get[*corev1.Node](w.Base, "", name))
		if err != nil {
			return nil, err
		}
		r.Saving += price
	}
	t := verdict.Tally{Namer: w.Options.Namer}
	if len(r.Remove) == 0 {
		t.Fail(verdict.NoNodeCanGo, words.Text{})
	}
	for i := range r.Displaced {
		schedule.Doubt(&t, &r.Displaced[i])
	}
	if len(r.Displaced) > 0 {
		w.Options.DoubtUnread(&t, w.Base, func(kind manifest.Kind) bool { return kind == "PodDisruptionBudget" })
	}
	r.Judgement = t.Judgement()
	return r, nil
}

// oneByOne drains each node that can go after those before it. Nodes that must stay
// change nothing, so a run of them is tried side by side.
func oneByOne(ctx context.Context, w whatif.World, names []string) (*Removal, error) {
	const longest = 64
	r := &Removal{}
	for run := 1; len(names) > 0; {
		results, whys := make([]*whatif.Result, min(run, len(names))), make([]string, run)
		err := parallel.Each(len(results), func(i int) (err error) {
			results[i], whys[i], err = retire(ctx, w, names[i])
			return err
		})
		if err != nil {
			return nil, err
		}
		run = min(2*run, longest)
		for i, result := range results {
			name := names[0]
			names = names[1:]
			if whys[i] == "" {
				r.Remove, w.Base, run = append(r.Remove, name), result.After, 1
				break
			}
			r.Kept = append(r.Kept, Kept{name, whys[i]})
		}
	}
	return r, nil
}

func emptiestFirst(s *cluster.Snapshot, among whatif.Selection) (names []string, err error) {
	if among.Selector != "" || len(among.Names) > 0 {
		if names, err = whatif.Resolve(s, among); err != nil {
			return nil, err
		}
	} else {
		for n := range workers(s).All() {
			names = append(names, s.Node(n).Name)
		}
	}
	fullness := map[string]float64{}
	for _, name := range names {
		n, _ := s.NodeNamed(name)
		for _, r := range s.Resources() {
			fullness[name] = max(fullness[name], float64(r.Requested.Get(int(n)))/float64(max(r.Allocatable.Get(int(n)), 1)))
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(fullness[a], fullness[b]), cmp.Compare(a, b)) })
	return names, nil
}

// retire drains nodes, and says what speaks against it, if anything. They stay
// listed, as they do until a real drain ends, and so still count for spread.
func retire(ctx context.Context, w whatif.World, names ...string) (result *whatif.Result, why string, err error) {
	for _, name := range names {
		if holds := whatif.HoldsOn(w.Base, name); len(holds) > 0 {
			reservation, _ := holds[0].HeldBy()
			return nil, words.Say("reservation %s has a hold on it", reservation).For(w.Options.Namer), nil
		}
	}
	result, err = w.Run(ctx, []whatif.Change{{Action: whatif.Drain, Nodes: whatif.Selection{Names: names}}}, false)
	var text words.Text
	switch {
	case err != nil:
	case len(result.Lost) > 0:
		text = words.Say("%s has no controller to replace it", words.Pod(result.Lost[0]))
	case len(result.Failures) > 0:
		text = words.Say("%s would be stranded: %s", words.Pod(result.Failures[0].Pod), words.Worded(result.Failures[0].Message))
	case len(result.Budgets) > 0:
		text = words.Say("disruption budget %s does not allow it: %s", result.Budgets[0].Name, words.Worded(result.Budgets[0].Why))
	case len(result.Stays) > 0:
		text = words.Say("%s would stay: %s", words.Pod(result.Stays[0].Pod), words.Worded(result.Stays[0].Why))
	}
	return result, text.For(w.Options.Namer), err
}
