package audit_test

import (
	"fmt"
	"testing"

	"github.com/berthproject/berth/engine"
)

// BenchmarkDriftOfAStatefulSet has 2,000 replicas, no two of which have the same labels.
func BenchmarkDriftOfAStatefulSet(b *testing.B) {
	var inventory docs
	var names []string
	for i := range 2000 {
		names = append(names, fmt.Sprintf("%c%d", 'a'+i%3, i))
		inventory = append(inventory, node(names[i], "", ""))
	}
	s := inventory.and(stateful(apart+evenly, names...)...).snapshot(b)
	rules, _ := engine.AuditRules([]string{"drift"}, []string{"all"})
	for b.Loop() {
		if result, err := s.Audit(b.Context(), engine.AuditQuestion{Rules: rules}); err != nil || len(result.Findings) > 0 {
			b.Fatal(err, texts(result))
		}
	}
}
