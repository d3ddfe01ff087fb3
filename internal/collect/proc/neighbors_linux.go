package proc

import (
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/kit/probe"
)

// serverProtocols gives the protocol of a database server by the name of its processes.
var serverProtocols = map[string]string{
	"postgres": evidence.ProtocolPostgres, "postmaster": evidence.ProtocolPostgres, "pgbouncer": evidence.ProtocolPostgres,
	"mysqld": evidence.ProtocolMySQL, "mariadbd": evidence.ProtocolMySQL,
	"redis-server": evidence.ProtocolRedis, "valkey-server": evidence.ProtocolRedis,
}

// Neighbors returns one reading, or none if the process is not on this machine.
func (p Process) Neighbors() []Neighbors {
	pid := int(p)
	if pid == 0 {
		return nil
	}
	processes, err := procfs.AllProcs()
	if err != nil {
		return nil
	}
	reading := Neighbors{UnixSeconds: float64(time.Now().UnixMicro()) / 1e6, Servers: map[string]float64{}}
	for _, process := range processes {
		stat, err := process.Stat()
		if err != nil || process.PID == pid {
			continue
		}
		if process.PID == os.Getpid() && shareCores(process.PID, pid) {
			reading.Generator = stat.CPUTime()
		}
		if protocol := serverProtocols[stat.Comm]; protocol != "" {
			reading.Servers[protocol] += cpuWithChildren(stat)
		}
	}
	return []Neighbors{reading}
}

// cpuWithChildren suits PostgreSQL, which has a process for each connection, whose time goes to its parent when it
// ends.
func cpuWithChildren(stat procfs.ProcStat) float64 {
	const ticksPerSecond = 100
	return stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
}

// UseOf reads the CPU of this machine's database servers of one protocol. It is empty if there are none.
func UseOf(protocol string) ServerUse {
	use := ServerUse{At: time.Now()}
	processes, _ := procfs.AllProcs()
	busiest, maxCPUTime := 0, -1.0
	for _, process := range processes {
		stat, err := process.Stat()
		if err != nil || serverProtocols[stat.Comm] != protocol {
			continue
		}
		use.CPUSeconds += cpuWithChildren(stat)
		if stat.CPUTime() > maxCPUTime {
			busiest, maxCPUTime = process.PID, stat.CPUTime()
		}
	}
	if process, err := probe.ReadProcess(busiest); err == nil {
		use.HostCores, use.HostBusySeconds = process.MachineCores, process.MachineBusySeconds
	}
	return use
}

// shareCores reports whether two processes may run on the same core.
func shareCores(pid, otherPID int) bool {
	var cores, otherCores unix.CPUSet
	if unix.SchedGetaffinity(pid, &cores) != nil || unix.SchedGetaffinity(otherPID, &otherCores) != nil {
		return true
	}
	for i := range cores {
		if cores[i]&otherCores[i] != 0 {
			return true
		}
	}
	return false
}
