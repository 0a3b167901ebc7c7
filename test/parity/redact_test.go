package parity_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// The pods that are asked about go in the inventory, so that they are redacted with it.
func TestRedactionKeepsOutcomesAndScores(t *testing.T) {
	eachInquiry(t, engine.Detail{}, func(q *inquiry) {
		plain, err := q.Snapshot().Restore([]manifest.Record{manifest.Encode(q.Question(q.pods[0]).Objects[0])})
		q.must(err)
		var records []manifest.Record
		for record, err := range plain.Export(true) {
			q.must(err)
			records = append(records, record)
		}
		redacted, err := new(engine.Snapshot).Restore(records)
		q.must(err)
		key := manifest.KeyOf(q.pods[0])
		place := slices.IndexFunc(slices.Collect(plain.List("", "", manifest.Key{})), func(r manifest.Record) bool { return r.Key == key })

		answer := func(s *engine.Snapshot, key manifest.Key) (lines []string) {
			e, err := s.Explain(t.Context(), engine.Question{Stored: []manifest.Key{key}, Admitted: true})
			q.must(err)
			for _, node := range e.Nodes {
				lines = append(lines, fmt.Sprint(node.Total, node.Scores, len(node.Rejections), node.Name == e.Decision.Node))
			}
			slices.Sort(lines)
			q.seen[fmt.Sprint("placed ", e.Decision.Outcome == engine.Placed)]++
			return append(lines, fmt.Sprint(e.Decision.Outcome))
		}
		if want, got := answer(plain, key), answer(redacted, records[place].Key); !slices.Equal(want, got) {
			q.failf("redacted: %q\n\tplain:    %q", got, want)
		}
	}, "placed true", "placed false")
}
