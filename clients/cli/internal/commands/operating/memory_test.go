package operating

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestTheMemoryLimitIsTheLeastThatApplies(t *testing.T) {
	const none = math.MaxInt64
	for name, c := range map[string]struct {
		files     map[string]string
		own, want int64
	}{
		"nothing":          {nil, none, 0},
		"GOMEMLIMIT alone": {nil, 500, 500},
		"a container":      {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "900\n"}, 1000, 900},
		"a group above": {map[string]string{
			"proc/self/cgroup": "0::/pod/app\n", "sys/fs/cgroup/pod/app/memory.max": "max\n", "sys/fs/cgroup/pod/memory.max": "700\n",
		}, none, 700},
		"version 1": {map[string]string{"proc/self/cgroup": "5:cpu:/a\n4:memory:/docker/a\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "800\n"}, none, 800},
		"version 1, without a limit": {map[string]string{
			"proc/self/cgroup": "4:memory:/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, none, 0},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := memoryLimit(root, c.own); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
