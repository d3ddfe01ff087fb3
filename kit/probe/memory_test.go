package probe

import (
	"testing"
	"testing/fstest"
)

func TestReadMemory(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  Memory
	}{
		"v2, limited by a parent": {map[string]string{
			"proc/self/cgroup": "0::/pod/app\n", "sys/fs/cgroup/pod/app/memory.max": "max\n", "sys/fs/cgroup/pod/memory.max": "9000\n",
			"sys/fs/cgroup/pod/memory.high": "8000\n", "sys/fs/cgroup/pod/memory.stat": "anon 5000\nfile 700\nsock 20\nanon_thp 1\n",
		}, Memory{8000, 3072, 5020}},
		"v1, with the host's path": {map[string]string{
			"proc/self/cgroup": "3:cpu:/docker/a\n2:memory:/docker/a\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9000\n",
			"sys/fs/cgroup/memory/memory.stat": "rss 1\nshmem 2\ntotal_cache 700\ntotal_rss 5000\ntotal_shmem 2\n",
		}, Memory{9000, 3072, 5002}},
		"v1, limited by a hidden parent": {map[string]string{
			"proc/self/cgroup":                           "2:memory:/ecs/task/app\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
			"sys/fs/cgroup/memory/memory.stat":           "hierarchical_memory_limit 9000\nhierarchical_memsw_limit 1\ntotal_rss 5000\n",
		}, Memory{9000, 3072, 5000}},
		"v1, limited by a parent that has other children": {map[string]string{
			"proc/self/cgroup": "2:memory:/pod/app\n",
			"sys/fs/cgroup/memory/pod/app/memory.limit_in_bytes": "20000\n",
			"sys/fs/cgroup/memory/pod/app/memory.stat":           "hierarchical_memory_limit 9000\ntotal_rss 1000\n",
			"sys/fs/cgroup/memory/pod/memory.limit_in_bytes":     "9000\n",
			"sys/fs/cgroup/memory/pod/memory.stat":               "hierarchical_memory_limit 9000\ntotal_rss 5000\n",
		}, Memory{9000, 3072, 5000}},
		"v1, unlimited": {map[string]string{"proc/self/cgroup": "2:memory:/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n"}, Memory{0, 3072, 0}},
	} {
		root := fstest.MapFS{"proc/self/status": {Data: []byte("VmRSS:\t9 kB\nRssAnon:\t2 kB\nRssFile:\t6 kB\nRssShmem:\t1 kB\n")}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := readMemory(root); got != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
