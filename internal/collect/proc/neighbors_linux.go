package proc

import (
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/brunt-dev/brunt/internal/evidence"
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
			// PostgreSQL has a process for each connection, whose time goes to its parent when it ends.
			const ticksPerSecond = 100
			reading.Servers[protocol] += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
		}
	}
	return []Neighbors{reading}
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
