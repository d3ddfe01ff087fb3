package observe

import "github.com/prometheus/procfs"

// Machine names this machine's processor and its memory, as far as they are known.
func Machine() (cpu string, memoryBytes uint64) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return "", 0
	}
	if cores, _ := fs.CPUInfo(); len(cores) > 0 {
		cpu = cores[0].ModelName
	}
	if memory, _ := fs.Meminfo(); memory.MemTotalBytes != nil {
		memoryBytes = *memory.MemTotalBytes
	}
	return cpu, memoryBytes
}
