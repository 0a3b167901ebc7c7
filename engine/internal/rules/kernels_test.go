package rules

import (
	"math/rand/v2"
	"testing"

	"github.com/berthproject/berth/engine/internal/cluster"
	"github.com/berthproject/berth/engine/internal/cow"
)

const kernelSeeds = 5000

// awkwardDemand has capacities at the edges of the kernels' range, and leaves
// them within a unit of a whole percentage, where rounding would show.
func awkwardDemand(random *rand.Rand) demand {
	d := demand{weight: 1, amount: random.Int64N(1 << random.IntN(48)), allocatable: new(lane), requested: new(lane)}
	for i := range cow.ChunkSize {
		capacities := [...]int64{
			0, 1, 100, cluster.MaxAmount,
			exactBelow - 1, exactBelow, exactBelow + 1, exactBelow - random.Int64N(1000), exactBelow + random.Int64N(1000),
			random.Int64N(exactBelow), random.Int64N(1 << random.IntN(57)), 100 * random.Int64N(exactBelow/100),
		}
		capacity := capacities[random.IntN(len(capacities))]
		used := capacity*random.Int64N(110)/100 + random.Int64N(3) - 1
		if random.IntN(2) == 0 {
			used -= d.amount // the edge is met once the pod is there
		}
		d.allocatable[i], d.requested[i] = capacity, max(used, 0)
	}
	return d
}

func TestKernelsEqualTheGeneralLoops(t *testing.T) {
	least := &Profile{Strategy: LeastAllocated}
	for name, twins := range map[string]struct{ kernel, general loadScore }{
		"least allocated": {tuned(leastOfTwo, least.allocation), least.allocation},
		"balance":         {tuned(balanceOfTwo, balance), balance},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(kernelSeeds) {
				random := rand.New(rand.NewPCG(seed, 0))
				demands := []demand{awkwardDemand(random), awkwardDemand(random)}
				lanes, weight := random.Uint64()|random.Uint64(), 1+random.Int64N(5)
				var got lane
				for i := range got {
					got[i] = random.Int64N(maxScore)
				}
				want := got
				twins.kernel(demands, lanes, weight, &got)
				twins.general(demands, lanes, weight, &want)
				for i := range got {
					if x, y := &demands[0], &demands[1]; got[i] != want[i] {
						t.Fatalf("seed %d: got %d, want %d, for %d+%d of %d and %d+%d of %d", seed, got[i], want[i],
							x.requested[i], x.amount, x.allocatable[i], y.requested[i], y.amount, y.allocatable[i])
					}
				}
			}
		})
	}
}

func TestKernelsHandBackOnlyUnusualCapacities(t *testing.T) {
	d := demand{allocatable: &lane{0, 1, exactBelow, exactBelow + 1}, requested: &zeros}
	if least, balanced := leastOfTwo(&d, &d, 0b1111, 1, new(lane)), balanceOfTwo(&d, &d, 0b1111, 1, new(lane)); least != 0b1001 || balanced != 0b1001 {
		t.Errorf("they hand back lanes %04b and %04b, want 1001", least, balanced)
	}
}

func TestShortEqualsAComparison(t *testing.T) {
	for seed := range uint64(kernelSeeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := awkwardDemand(random)
		var want uint64
		for i := range cow.ChunkSize {
			if d.allocatable[i]-d.requested[i] < d.amount {
				want |= 1 << i
			}
		}
		if got := short(d.allocatable, d.requested, d.amount); got != want {
			t.Fatalf("seed %d: got %064b, want %064b", seed, got, want)
		}
	}
}
