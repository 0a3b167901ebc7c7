package cow

import "slices"

// ChunkSize is the number of values in a chunk: as many as a word has bits, so
// that one word of a set of indexes selects from one chunk.
const ChunkSize = 64

// pageSize is the number of chunks in a page. Pages keep the cost of a first
// write nearly flat: about 1 kB of pointers for 50,000 values.
const pageSize = 32

// Column is an unbounded array whose values start as zero. Stretches that were
// never written take no memory. The zero value is ready to use.
type Column[T any] struct {
	owner *Owner // of pages
	pages []*page[T]
}

type page[T any] struct {
	owner  *Owner
	owned  uint32 // bit i: chunks[i] was allocated by owner
	chunks [pageSize]*[ChunkSize]T
}

// Chunk returns the values from index i*ChunkSize on, for reading, or nil if
// they are all still zero.
func (c *Column[T]) Chunk(i int) *[ChunkSize]T {
	if p := uint(i) / pageSize; p < uint(len(c.pages)) && c.pages[p] != nil {
		return c.pages[p].chunks[uint(i)%pageSize]
	}
	return nil
}

// Get returns the value at an index.
func (c *Column[T]) Get(i int) (value T) {
	if chunk := c.Chunk(int(uint(i) / ChunkSize)); chunk != nil {
		return chunk[uint(i)%ChunkSize]
	}
	return value
}

// Edit returns the value at an index for writing.
func (c *Column[T]) Edit(o *Owner, i int) *T {
	if c.owner != o {
		c.owner, c.pages = o, slices.Clone(c.pages)
	}
	at, slot := i/ChunkSize/pageSize, i/ChunkSize%pageSize
	for len(c.pages) <= at {
		c.pages = append(c.pages, nil)
	}
	p := c.pages[at]
	if p == nil || p.owner != o {
		mine := &page[T]{owner: o}
		if p != nil {
			mine.chunks = p.chunks
		}
		p, c.pages[at] = mine, mine
	}
	if p.owned&(1<<slot) == 0 {
		mine := new([ChunkSize]T)
		if shared := p.chunks[slot]; shared != nil {
			*mine = *shared
		}
		p.chunks[slot] = mine
		p.owned |= 1 << slot
	}
	return &p.chunks[slot][i%ChunkSize]
}
