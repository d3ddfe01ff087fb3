//go:build !linux

package proc

// PinnedApart reports whether the local process that listens on port is known
// to run on none of our cores. Only Linux can tell.
func PinnedApart(port uint16) bool { return false }

// Listeners returns the TCP listeners of local processes. Only Linux can tell.
func Listeners() []Listener { return nil }

// Machine knows nothing here.
func Machine() (cpu string, memoryBytes uint64) { return "", 0 }

// Neighbors has no reading here.
func (p Process) Neighbors() []Neighbors { return nil }

// MachineTime is not known here.
func MachineTime() (worked, stolen float64) { return 0, 0 }

// UseOf is not known here.
func UseOf(protocol string) ServerUse { return ServerUse{} }
