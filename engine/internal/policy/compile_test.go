package policy

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestEachVersionOfAPolicyIsCompiledOnce(t *testing.T) {
	var compilations atomic.Int32
	var readers sync.WaitGroup
	versions := [...]*validating{new(validating), new(validating)}
	for i := range 20 {
		readers.Go(func() { compiled(versions[i%2], func() *program { compilations.Add(1); return new(program) }) })
	}
	if readers.Wait(); compilations.Load() != 2 {
		t.Errorf("two versions were compiled %d times", compilations.Load())
	}
}
