package rules

import (
	"math/rand/v2"
	"testing"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
)

const kernelSeeds = 5000

// awkwardDemand has capacities at the edges of the kernels' range, and leaves
// them within a unit of a whole percentage, where rounding would show.
func awkwardDemand(random *rand.Rand) demand {
	d := demand{weight: 1, Demand: kernels.Demand{Amount: random.Int64N(1 << random.IntN(48)), Allocatable: new(kernels.Lane), Requested: new(kernels.Lane)}}
	for i := range cow.ChunkSize {
		capacities := [...]int64{
			0, 1, 100, cluster.MaxAmount,
			kernels.ExactBelow - 1, kernels.ExactBelow, kernels.ExactBelow + 1, kernels.ExactBelow - random.Int64N(1000), kernels.ExactBelow + random.Int64N(1000),
			random.Int64N(kernels.ExactBelow), random.Int64N(1 << random.IntN(57)), 100 * random.Int64N(kernels.ExactBelow/100),
		}
		capacity := capacities[random.IntN(len(capacities))]
		used := capacity*random.Int64N(110)/100 + random.Int64N(3) - 1
		if random.IntN(2) == 0 {
			used -= d.Amount // the edge is met once the pod is there
		}
		d.Allocatable[i], d.Requested[i] = capacity, max(used, 0)
	}
	return d
}

func TestKernelsEqualTheGeneralLoops(t *testing.T) {
	least := &Profile{Strategy: LeastAllocated}
	for name, twins := range map[string]struct{ kernel, general loadScore }{
		"least allocated": {tuned(kernels.LeastOfTwo, least.allocation), least.allocation},
		"balance":         {tuned(kernels.BalanceOfTwo, balanceByChange), balanceByChange},
		"evenness":        {tuned(kernels.EvennessOfTwo, balanceByResult), balanceByResult},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(kernelSeeds) {
				random := rand.New(rand.NewPCG(seed, 0))
				demands := []demand{awkwardDemand(random), awkwardDemand(random)}
				lanes, weight := random.Uint64()|random.Uint64(), 1+random.Int64N(5)
				var got kernels.Lane
				for i := range got {
					got[i] = random.Int64N(maxScore)
				}
				want := got
				twins.kernel(demands, lanes, weight, &got)
				twins.general(demands, lanes, weight, &want)
				for i := range got {
					if x, y := &demands[0], &demands[1]; got[i] != want[i] {
						t.Fatalf("seed %d: got %d, want %d, for %d+%d of %d and %d+%d of %d", seed, got[i], want[i],
							x.Requested[i], x.Amount, x.Allocatable[i], y.Requested[i], y.Amount, y.Allocatable[i])
					}
				}
			}
		})
	}
}

func TestKernelsHandBackOnlyUnusualCapacities(t *testing.T) {
	d := kernels.Demand{Allocatable: &kernels.Lane{0, 1, kernels.ExactBelow, kernels.ExactBelow + 1}, Requested: &kernels.Zeros}
	if least, balanced := kernels.LeastOfTwo(&d, &d, 0b1111, 1, new(kernels.Lane)), kernels.BalanceOfTwo(&d, &d, 0b1111, 1, new(kernels.Lane)); least != 0b1001 || balanced != 0b1001 {
		t.Errorf("they hand back lanes %04b and %04b, want 1001", least, balanced)
	}
}

func TestShortEqualsAComparison(t *testing.T) {
	for seed := range uint64(kernelSeeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := awkwardDemand(random)
		var want uint64
		for i := range cow.ChunkSize {
			if d.Allocatable[i]-d.Requested[i] < d.Amount {
				want |= 1 << i
			}
		}
		if got := kernels.Short(d.Allocatable, d.Requested, d.Amount); got != want {
			t.Fatalf("seed %d: got %064b, want %064b", seed, got, want)
		}
	}
}
