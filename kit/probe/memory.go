package probe

import (
	"io/fs"
	"math"
	"os"
)

// Memory is what Linux lets this process have, and what counts against that.
type Memory struct {
	// LimitBytes is the tightest of its cgroups' limits, v1 or v2. Zero is none.
	LimitBytes float64
	// OwnBytes is what the process holds that the kernel can't drop: no files, mapped or cached.
	OwnBytes float64
	// GroupBytes is the same for all of the cgroup with that limit, with the kernel's memory for it. If that
	// cgroup is hidden from the process, it is for the highest one that the process can see.
	GroupBytes float64
}

// ReadMemory is cheap enough to call several times a second. What can't be read,
// as on systems other than Linux, is zero.
func ReadMemory() Memory { return readMemory(os.DirFS("/")) }

func readMemory(root fs.FS) (m Memory) {
	status := readText(root, "proc/self/status")
	m.OwnBytes = 1024 * (field(after(status, "RssAnon:"), 0) + field(after(status, "RssShmem:"), 0))
	eachCgroup(root, readText(root, "proc/self/cgroup"), "memory", func(read func(string) string) {
		limit := memoryLimit(read)
		if high := field(read("memory.high"), 0); high > 0 && (limit == 0 || high < limit) { // where v2 begins to throttle
			limit = high
		}
		// Of two cgroups that show one limit, the ancestor comes later, and has all that counts against it.
		if limit == 0 || m.LimitBytes > 0 && limit > m.LimitBytes {
			return
		}
		stat := read("memory.stat")
		figure := func(name string) float64 { return field(after(stat, name+" "), 0) }
		m.LimitBytes = limit
		m.GroupBytes = math.Max(
			figure("anon")+figure("shmem")+figure("sock")+figure("kernel_stack")+figure("pagetables")+
				figure("slab_unreclaimable"),
			figure("total_rss")+figure("total_shmem"))
	})
	return m
}
