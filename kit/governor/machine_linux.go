package governor

import "syscall"

// machineMemory is the machine's RAM in bytes, or zero if that is not known.
func machineMemory() float64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return 0
	}
	return float64(info.Totalram) * float64(info.Unit)
}
