package rules

import (
	"encoding/binary"

	"github.com/berthproject/berth/engine/internal/cow"
	"github.com/berthproject/berth/engine/internal/kernels"
)

// loadMemo keeps load scores for pods of one size, so that each scores again only what has
// changed. It pays where bounds do not: among many nodes that are alike.
type loadMemo struct {
	follower
	wasted int         // the effort that it would have saved
	chunks []chunkMemo // nil until that is what filling it takes
}

type loadKey struct {
	profile *Profile
	demands string
}

type chunkMemo struct {
	known uint64
	// champions has several, since replicas take turns among zones.
	champions [4]struct {
		of   uint64 // the lanes that it is the best of
		best kernels.Best
	}
	crowned uint
	sums    kernels.Lane
}

// These keep a Memory's load scores within 45 MB.
const (
	keptLoads  = 1024
	keptChunks = 1 << 16
)

func (p *Plan) loadKey() loadKey {
	if p.demands == "" {
		key := make([]byte, 1, 64)
		for _, sc := range p.scorers {
			for i := range sc.demands {
				key = binary.BigEndian.AppendUint64(append(append(key, sc.demands[i].name...), 0), uint64(sc.demands[i].Amount))
			}
			if sc.load != nil {
				key = append(key, 0)
			}
		}
		if p.devices != nil && p.devices.provided != nil { // they may be scored, and other nodes may take them
			key = binary.AppendVarint(key, int64(p.devices.epoch))
		}
		p.demands = string(key)
	}
	return loadKey{p.profile, p.demands}
}

// expectReplicas counts a decision that a memo would have made quicker.
func (p *Plan) expectReplicas(wasted int) {
	m := p.memory
	if m.loads == nil || len(m.loads) == keptLoads {
		m.loads, m.chunks = map[loadKey]*loadMemo{}, 0
	}
	if m.loads[p.loadKey()] == nil {
		m.loads[p.loadKey()] = new(loadMemo)
	}
	m.loads[p.loadKey()].wasted += wasted
}

// loadMemo returns the plan's, up to date, or nil.
func (p *Plan) loadMemo() *loadMemo {
	m := p.memory
	if m.loads == nil {
		return nil
	}
	memo := m.loads[p.loadKey()]
	if memo == nil || memo.wasted < len(p.all)*cow.ChunkSize {
		return nil
	}
	if len(memo.chunks) != len(p.all) {
		if m.chunks += len(p.all); m.chunks > keptChunks {
			m.loads, m.chunks = map[loadKey]*loadMemo{p.loadKey(): memo}, len(p.all)
		}
		memo.chunks = make([]chunkMemo, len(p.all))
	}
	changed := p.emptySpare()
	memo.follow(p.s, p.all, changed)
	for w, lanes := range changed.Words() {
		chunk := &memo.chunks[w]
		chunk.known &^= lanes
		for i := range chunk.champions {
			if chunk.champions[i].of&lanes != 0 {
				chunk.champions[i].of = 0
			}
		}
	}
	return memo
}

// championOf returns the best of some lanes by load alone, if that is known. The best of more
// lanes will do if it is among them.
func (m *chunkMemo) championOf(lanes uint64) (_ kernels.Best, known bool) {
	for i := range m.champions {
		if c := &m.champions[i]; lanes&^c.of == 0 && lanes>>(uint(c.best.Node)%cow.ChunkSize)&1 != 0 {
			return c.best, true
		}
	}
	return kernels.Nobody, false
}

// crown works that out.
func (m *chunkMemo) crown(p *Plan, w int, lanes uint64) kernels.Best {
	if champion, known := m.championOf(lanes); known {
		return champion
	}
	if unknown := lanes &^ m.known; unknown != 0 {
		p.sumLoads(w, unknown, &m.sums)
		m.known |= unknown
	}
	c := &m.champions[m.crowned%uint(len(m.champions))]
	c.of, c.best, m.crowned = lanes, kernels.BestOf(w, lanes, &m.sums, p.s.TieBreaks(w)), m.crowned+1
	return c.best
}
