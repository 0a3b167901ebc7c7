package rules

import (
	"sync"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
)

const maxScore = kernels.MaxScore

// scorer is a rule's score for one pod. It has either raw and scale, or load.
type scorer struct {
	rule   Rule
	weight int64

	// raw gives the feasible nodes their raw values, or returns false if the
	// rule has nothing to say this time.
	raw func(feasible cluster.NodeSet, out *cells) bool
	// scale turns a raw value into a score, given the range of them all.
	scale func(raw, lowest, highest int64) int64

	// load is for a score that depends on a node's own requests and nothing
	// else. It adds weight times the score to some lanes of the chunk that the
	// demands look at.
	load    func(demands []demand, lanes uint64, weight int64, out *kernels.Lane)
	demands []demand
	// byRoom says that kernels.Room bounds that score, as the first or as the second of its two.
	byRoom roomRole
}

type roomRole int8

const (
	roomLeast roomRole = iota + 1
	roomBalance
)

func (sc *scorer) addLoad(w int, lanes uint64, out *kernels.Lane) {
	for i := range sc.demands {
		sc.demands[i].lookAt(w)
	}
	sc.load(sc.demands, lanes, sc.weight, out)
}

func shareOfHighest(raw, _, highest int64) int64 {
	if highest == 0 {
		return 0
	}
	return maxScore * raw / highest
}

// scratch is the working memory of one scoring.
type scratch struct {
	cells cells
	sums  kernels.Lane
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// beginScoring returns working memory, to be put back in scratches.
func (p *Plan) beginScoring() *scratch {
	if !p.scoring {
		p.scoring = true
		for _, score := range p.profile.Scores {
			if sc := scorers[score.Name](p); sc != nil {
				sc.rule, sc.weight = score.Name, score.Weight
				p.scorers = append(p.scorers, sc)
			}
		}
	}
	for _, sc := range p.scorers {
		for i := range sc.demands {
			sc.demands[i].locate(p.s)
			p.countDevices(&sc.demands[i])
		}
	}
	return scratches.Get().(*scratch)
}

// Scores calls visit with each rule's weighted score for each node that the last
// Filter left.
func (p *Plan) Scores(visit func(n cluster.NodeID, rule Rule, score int64)) {
	r := p.beginScoring()
	defer scratches.Put(r)
	for _, sc := range p.scorers {
		if r.cells.reset(p.feasible); sc.load == nil && !r.cells.score(sc, p.feasible) {
			continue
		}
		for w, part := range r.cells.each() {
			if r.sums = kernels.Zeros; sc.load != nil {
				sc.addLoad(w, part.lanes, &r.sums)
			}
			for lanes := part.lanes; lanes != 0; lanes &= lanes - 1 {
				i := kernels.Lowest(lanes)
				visit(cluster.NodeID(w*cow.ChunkSize+i), sc.rule, r.cells.all[part.cell].total+r.sums[i])
			}
		}
	}
}
