// Package proc reads what the kernel knows of processes on this machine. Only Linux tells; elsewhere it is all empty.
package proc

import (
	"context"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/snapshot"
	"github.com/brunt-dev/brunt/kit/probe"
)

// Process is the id of a process on this machine.
type Process int

// Poll implements snapshot.Source. It leaves alone the figures that a probe has read in the service's own namespaces.
// A process that has gone is no error here, and has no figures.
func (p Process) Poll(_ context.Context, now *snapshot.Snapshot) error {
	if now.Process == nil || now.Process.StartTicks == 0 {
		now.Process, _ = probe.ReadProcess(int(p))
	}
	return nil
}

// IsOutOfDescriptors reports whether the process has as many files open as it may.
func (p Process) IsOutOfDescriptors() bool {
	now, _ := probe.ReadProcess(int(p))
	return now != nil && now.DescriptorLimit > 0 && now.Descriptors >= now.DescriptorLimit
}

// Neighbors is the CPU-seconds that other processes on the service's machine had used by some moment.
type Neighbors struct {
	UnixSeconds float64 `json:"unix_seconds"`
	// Generator is brunt's own CPU time, if brunt may run on the service's cores.
	Generator float64 `json:"generator"`
	// Servers is the CPU time of database servers, by protocol.
	Servers map[string]float64 `json:"servers"`
}

// ServerUse is the CPU that a kind of database server on this machine has used, and that of the cores it may run on.
type ServerUse struct {
	At                         time.Time
	CPUSeconds                 float64
	HostCores, HostBusySeconds float64
}
