package engine_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berthproject/berth/engine"
	"github.com/berthproject/berth/engine/manifest"
)

// BenchmarkViewsOfAMirror has 5,000 nodes, of which 50 are planned, and 100,000 pods.
func BenchmarkViewsOfAMirror(b *testing.B) {
	var records []manifest.Record
	for i := range 5000 {
		record := manifest.Mirror(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}})
		if i < 50 {
			record.Origin = manifest.Given
		}
		records = append(records, record)
	}
	for i := range 100_000 {
		records = append(records, manifest.Mirror(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint("p", i)}, Spec: corev1.PodSpec{NodeName: fmt.Sprint("n", i%5000)},
		}))
	}
	s, err := new(engine.Snapshot).Restore(records)
	if err != nil {
		b.Fatal(err)
	}
	for name, view := range map[string]func() *engine.Snapshot{"WithoutPlanned": s.WithoutPlanned, "MirroredOnly": s.MirroredOnly} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				view()
			}
		})
	}
}
