package heap

import (
	"testing"
	"testing/fstest"
)

func TestCgroupMemory(t *testing.T) {
	for name, test := range map[string]struct {
		memberships string
		files       map[string]string
		want        int64
	}{
		"no cgroups":          {},
		"a container":         {"0::/\n", map[string]string{"memory.max": "256\n"}, 256},
		"no limit":            {"0::/\n", map[string]string{"memory.max": "max\n"}, 0},
		"a parent's is lower": {"0::/pod/app\n", map[string]string{"pod/app/memory.max": "512", "pod/memory.max": "256"}, 256},
		"version 1, with its own cgroup at the top": {
			"5:cpu:/pod/app\n4:memory:/pod/app\n", map[string]string{"memory/memory.limit_in_bytes": "256"}, 256,
		},
		"version 1, with no limit": {"4:memory:/\n", map[string]string{"memory/memory.limit_in_bytes": "9223372036854771712"}, 0},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(test.memberships)}}
		for file, text := range test.files {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupMemory(root); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}
