//go:build !linux

package governor

func machineMemory() float64 { return 0 }
