package operating

import (
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
)

// memoryLimit returns the least of Go's limit and those of the process's control group and
// the groups above it, or zero if there is none. root is the file system from "/".
func memoryLimit(root fs.FS, least int64) int64 {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // other systems have none
	for line := range strings.Lines(string(groups)) {
		var mount, file string
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) < 3:
			continue
		case fields[1] == "":
			mount, file = "sys/fs/cgroup", "memory.max"
		case fields[1] == "memory":
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		default:
			continue
		}
		// A container may see its own group as the root, under whatever name.
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join(mount, group, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				least = min(least, limit)
			}
			if group == "/" {
				break
			}
		}
	}
	if least > math.MaxInt64/2 { // both Go and the kernel say "none" so
		return 0
	}
	return least
}
