package rules

import (
	"math"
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

// inEachForm runs a test with the Go loops, and with the vector kernels if this processor has them.
func inEachForm(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if kernels.Vector {
		t.Run("vector", test)
		kernels.Vector = false
		defer func() { kernels.Vector = true }()
	}
	t.Run("go", test)
}

func TestKernels(t *testing.T) {
	inEachForm(t, func(t *testing.T) {
		t.Run("equal the general loops", kernelsEqualTheGeneralLoops)
		t.Run("hand back only unusual capacities", kernelsHandBackOnlyUnusualCapacities)
		t.Run("Short is a comparison", shortEqualsAComparison)
		t.Run("AtLeast is a comparison", atLeastEqualsAComparison)
	})
}

func kernelsEqualTheGeneralLoops(t *testing.T) {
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

func kernelsHandBackOnlyUnusualCapacities(t *testing.T) {
	d := kernels.Demand{Allocatable: &kernels.Lane{0, 1, kernels.ExactBelow, kernels.ExactBelow + 1}, Requested: &kernels.Zeros}
	if least, balanced := kernels.LeastOfTwo(&d, &d, 0b1111, 1, new(kernels.Lane)), kernels.BalanceOfTwo(&d, &d, 0b1111, 1, new(kernels.Lane)); least != 0b1001 || balanced != 0b1001 {
		t.Errorf("they hand back lanes %04b and %04b, want 1001", least, balanced)
	}
}

func shortEqualsAComparison(t *testing.T) {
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

func TestRoomBoundsTheLoadScoresOfAnyPod(t *testing.T) {
	least, tight := &Profile{Strategy: LeastAllocated}, 0
	for seed := range uint64(kernelSeeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		// Amounts are near whole percentages of the capacity, where rounding would show.
		capacities := [2]int64{1 + random.Int64N(1<<random.IntN(43)), 1 + random.Int64N(1<<random.IntN(43))}
		near := func(capacity, most int64) int64 { return max(capacity*random.Int64N(most)/100+random.Int64N(3)-1, 0) }
		var assumed, requested [2]demand
		for r, capacity := range capacities {
			asked := near(capacity, 1<<random.IntN(8))
			requested[r] = demand{Demand: kernels.Demand{Amount: asked, Allocatable: new(kernels.Lane), Requested: new(kernels.Lane)}}
			assumed[r] = demand{weight: 1, Demand: kernels.Demand{Amount: asked + random.Int64N(2), Allocatable: requested[r].Allocatable, Requested: new(kernels.Lane)}}
			for i := range cow.ChunkSize {
				requested[r].Allocatable[i], requested[r].Requested[i] = capacity, near(capacity, 110)
				assumed[r].Requested[i] = requested[r].Requested[i] + random.Int64N(2)*near(capacity, 100)
			}
		}
		var scores kernels.Lane
		least.allocation(assumed[:], math.MaxUint64, 1, &scores)
		balanceByChange(requested[:], math.MaxUint64, 1, &scores)
		for i, score := range scores {
			use := func(r int) kernels.Use {
				return kernels.Use{Allocatable: capacities[r], Requested: requested[r].Requested[i], Assumed: assumed[r].Requested[i]}
			}
			bound := int64(kernels.Room(use(0), use(1))) + kernels.NeutralBalance
			if score > bound {
				t.Fatalf("seed %d: %d and %d more on %v and %v score %d, above the bound of %d", seed, requested[0].Amount, requested[1].Amount, use(0), use(1), score, bound)
			}
			tight += int(oneIf(score == bound))
		}
	}
	if tight == 0 {
		t.Error("no score reaches its bound")
	}
}

func atLeastEqualsAComparison(t *testing.T) {
	for seed := range uint64(kernelSeeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		var values [cow.ChunkSize]uint8
		least, want := uint8(seed), uint64(0)
		for i := range values {
			if values[i] = least + uint8(random.IntN(1<<random.IntN(9))) - 2; values[i] >= least {
				want |= 1 << i
			}
		}
		if got := kernels.AtLeast(&values, least); got != want {
			t.Fatalf("seed %d: got %064b, want %064b", seed, got, want)
		}
	}
}
