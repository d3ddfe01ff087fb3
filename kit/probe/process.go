package probe

import (
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
)

// Process is what Linux knows of a process at one moment. Counts run from some
// time in the past, so only their differences mean anything. A figure that
// can't be read is zero.
type Process struct {
	StartTicks      float64 `json:"start_ticks"` // differs for another process with the same id
	CPUSeconds      float64 `json:"cpu_seconds"`
	RunQueueSeconds float64 `json:"run_queue_seconds"` // the time that live threads waited for a core
	ContextSwitches float64 `json:"context_switches"`  // summed over the live threads
	Cores           float64 `json:"cores"`             // how many cores the process may run on
	Threads         float64 `json:"threads"`
	RSSBytes        float64 `json:"rss_bytes"`
	WrittenBytes    float64 `json:"written_bytes"` // to storage
	Descriptors     float64 `json:"descriptors"`
	DescriptorLimit float64 `json:"descriptor_limit"`

	// Of its cgroup, v1 or v2, or the tightest ancestor. Zero is no limit.
	QuotaCores       float64 `json:"quota_cores"`
	Periods          float64 `json:"periods"`
	ThrottledPeriods float64 `json:"throttled_periods"`
	MemoryLimitBytes float64 `json:"memory_limit_bytes"`

	// Of the CPUs that it may run on, whichever process used them. Time that a hypervisor stole counts as busy.
	MachineBusySeconds float64 `json:"machine_busy_seconds"`
	MachineCores       float64 `json:"machine_cores"`

	// Of its whole network namespace, which other processes may share.
	ListenOverflows float64 `json:"listen_overflows"`
	Retransmits     float64 `json:"retransmits"`
	TimeWait        float64 `json:"time_wait"`
}

const ticksPerSecond = 100 // fixed in the kernel's interface

// ReadProcess reads /proc and the cgroup files. It fails if there is no such
// process, and on systems other than Linux.
func ReadProcess(pid int) (*Process, error) {
	return readProcess(os.DirFS("/"), "proc/"+strconv.Itoa(pid))
}

func readProcess(root fs.FS, dir string) (*Process, error) {
	stat, err := fs.ReadFile(root, dir+"/stat")
	if err != nil {
		return nil, err
	}
	read := func(name string) string { return readText(root, path.Join(dir, name)) }
	// The command's name may hold spaces and brackets. After it comes field 3.
	afterName := string(stat[strings.LastIndexByte(string(stat), ')')+1:])
	statField := func(number int) float64 { return field(afterName, number-3) }
	status := read("status")
	p := &Process{
		StartTicks:      statField(22),
		CPUSeconds:      (statField(14) + statField(15)) / ticksPerSecond,
		Threads:         statField(20),
		Cores:           countCores(after(status, "Cpus_allowed_list:")),
		RSSBytes:        field(after(status, "VmRSS:"), 0) * 1024,
		WrittenBytes:    field(after(read("io"), "write_bytes:"), 0),
		DescriptorLimit: field(after(read("limits"), "Max open files"), 0),
		ListenOverflows: tabled(read("net/netstat"), "TcpExt:", "ListenOverflows"),
		Retransmits:     tabled(read("net/snmp"), "Tcp:", "RetransSegs"),
		TimeWait:        field(after(read("net/sockstat"), "TCP:"), 5),
	}
	descriptors, _ := fs.ReadDir(root, dir+"/fd")
	p.Descriptors = float64(len(descriptors))
	threads, _ := fs.ReadDir(root, dir+"/task")
	for _, thread := range threads {
		schedule := read("task/" + thread.Name() + "/schedstat")
		p.RunQueueSeconds += field(schedule, 1) / 1e9
		p.ContextSwitches += field(schedule, 2)
	}
	eachCgroup(root, read("cgroup"), "", p.readCgroup)
	p.readMachine(readText(root, "proc/stat"), after(status, "Cpus_allowed_list:"))
	return p, nil
}

// readMachine sums the busy time in /proc/stat of the CPUs in a list such as "0-3,8".
func (p *Process) readMachine(stat, allowed string) {
	const user, nice, system, irq, softIRQ, steal = 1, 2, 3, 6, 7, 8
	var ticks float64
	for _, line := range strings.Split(stat, "\n") {
		name, _, _ := strings.Cut(line, " ")
		number, isCPU := strings.CutPrefix(name, "cpu")
		if !isCPU || number == "" || !listsCore(allowed, field(number, 0)) {
			continue
		}
		p.MachineCores++
		for _, column := range []int{user, nice, system, irq, softIRQ, steal} {
			ticks += field(line, column)
		}
	}
	p.MachineBusySeconds = ticks / ticksPerSecond
}

// eachCgroup walks up from each of a process's cgroups; in v1, only that of the controller, unless
// that is "". In a container the path may be the host's, and then only the last step, the mount's root, exists.
func eachCgroup(root fs.FS, membership, controller string, visit func(read func(name string) string)) {
	for _, line := range strings.Split(membership, "\n") {
		parts := strings.SplitN(line, ":", 3)
		if len(parts) < 3 || parts[1] != "" && !strings.Contains(parts[1], controller) {
			continue
		}
		// A cgroup outside the reader's namespace starts with "/..". The mount then holds only the reader's own.
		if strings.HasPrefix(parts[2]+"/", "/../") {
			continue
		}
		for group := path.Clean("/" + parts[2]); ; group = path.Dir(group) {
			visit(func(name string) string { return readText(root, path.Join("sys/fs/cgroup", parts[1], group, name)) })
			if group == "/" {
				break
			}
		}
	}
}

// readCgroup tries the names of both versions; a folder has only one's.
func (p *Process) readCgroup(read func(name string) string) {
	quota := read("cpu.max") + read("cpu.cfs_quota_us") + " " + read("cpu.cfs_period_us")
	if allowed, period := field(quota, 0), field(quota, 1); allowed > 0 && period >= 1 &&
		(p.QuotaCores == 0 || allowed/period < p.QuotaCores) {
		stat := read("cpu.stat")
		p.QuotaCores, p.Periods, p.ThrottledPeriods = allowed/period, field(after(stat, "nr_periods "), 0), field(after(stat, "nr_throttled "), 0)
	}
	if limit := memoryLimit(read); limit > 0 && (p.MemoryLimitBytes == 0 || limit < p.MemoryLimitBytes) {
		p.MemoryLimitBytes = limit
	}
}

// memoryLimit is the limit that one cgroup's files show, or zero.
func memoryLimit(read func(name string) string) float64 {
	const unlimited = 1 << 62 // v1 writes a huge number where v2 writes "max"
	own := read("memory.limit_in_bytes")
	if own == "" {
		return field(read("memory.max"), 0)
	}
	limit := field(own, 0)
	// v1 also gives the tightest limit of the cgroup's ancestors, which a container may not see. An ECS task's is one.
	if inherited := field(after(read("memory.stat"), "hierarchical_memory_limit "), 0); inherited > 0 {
		limit = math.Min(limit, inherited)
	}
	if limit >= unlimited {
		return 0
	}
	return limit
}

func readText(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name)
	return string(data)
}

// after is the rest of the first line that starts with label.
func after(text, label string) string {
	_, rest, _ := strings.Cut("\n"+text, "\n"+label)
	rest, _, _ = strings.Cut(rest, "\n")
	return rest
}

// field is the i-th word as a whole number, or zero if it is none, like "max" and "-1".
func field(text string, i int) float64 {
	words := strings.Fields(text)
	if i >= len(words) {
		return 0
	}
	n, err := strconv.ParseUint(words[i], 10, 64)
	if err != nil {
		return 0
	}
	return float64(n)
}

// tabled reads a file in which a line of names is followed by a line of values.
func tabled(text, label, name string) float64 {
	names := after(text, label)
	_, rest, _ := strings.Cut(text, label+names)
	for i, word := range strings.Fields(names) {
		if word == name {
			return field(after(rest, label), i)
		}
	}
	return 0
}

// countCores reads a list such as "0-3,8".
func countCores(list string) (n float64) {
	for _, span := range strings.Split(list, ",") {
		if from, to, isRange := strings.Cut(span, "-"); isRange {
			n += math.Max(field(to, 0)-field(from, 0)+1, 0)
		} else if strings.TrimSpace(span) != "" {
			n++
		}
	}
	return n
}

// listsCore reports whether a list such as "0-3,8" includes a core.
func listsCore(list string, core float64) bool {
	for _, span := range strings.Split(list, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		if strings.TrimSpace(span) != "" && field(from, 0) <= core && core <= field(to, 0) {
			return true
		}
	}
	return false
}
