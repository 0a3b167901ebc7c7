package cow_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berthproject/berth/engine/internal/cow"
)

func TestColumnEqualsASliceAndFrozenCopiesNeverMove(t *testing.T) {
	const length = 10_000 // several pages
	type twin struct {
		cow   cow.Column[int]
		plain []int
	}
	random := rand.New(rand.NewPCG(1, 0))
	frozen := []twin{{plain: make([]int, length)}}
	for range 60 {
		c, owner := frozen[random.IntN(len(frozen))], new(cow.Owner)
		c.plain = slices.Clone(c.plain)
		reach := 1 + random.IntN(length)
		for range random.IntN(200) {
			i, more := random.IntN(reach), random.IntN(100)
			*c.cow.Edit(owner, i) += more
			c.plain[i] += more
		}
		frozen = append(frozen, c)
	}
	for version, c := range frozen {
		for i, want := range c.plain {
			inChunk := 0
			if chunk := c.cow.Chunk(i / cow.ChunkSize); chunk != nil {
				inChunk = chunk[i%cow.ChunkSize]
			}
			if got := c.cow.Get(i); got != want || inChunk != want {
				t.Fatalf("copy %d has %d at index %d, and its chunk has %d; want %d", version, got, i, inChunk, want)
			}
		}
	}
}

func TestColumnKeepsNoChunksThatWereNeverWritten(t *testing.T) {
	var c cow.Column[int]
	*c.Edit(new(cow.Owner), 100*cow.ChunkSize) = 1
	for _, i := range []int{0, 99, 101, 1 << 20} {
		if c.Chunk(i) != nil {
			t.Errorf("chunk %d exists", i)
		}
	}
}
