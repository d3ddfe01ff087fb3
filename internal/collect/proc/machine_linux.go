package proc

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

// MachineTime is the CPU-seconds that this machine has worked, and those that it
// wanted and its hypervisor gave to others.
func MachineTime() (worked, stolen float64) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, 0
	}
	stat, _ := fs.Stat()
	t := stat.CPUTotal
	return t.User + t.Nice + t.System + t.IRQ + t.SoftIRQ, t.Steal
}
