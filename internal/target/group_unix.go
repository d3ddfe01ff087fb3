//go:build unix

package target

import (
	"io"
	"os/exec"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

const executableSuffix = ""

// group is a process group and the descendants that have left it, with a guard that kills them if we die.
// A parent-death signal would reach only our own child, and not the server that `go run` starts.
type group struct {
	id         int
	vacated    atomic.Bool // the process group has emptied, so its id may now be another's
	marker     marker
	guard      *exec.Cmd // nil on a system with no shell
	parentPipe io.WriteCloser
}

// The guard waits for the end of its input. A line before that says that the process group has emptied.
// Its arguments are the group's id, a scratch folder or "", and cgroups.
const (
	guardWaits = `group=$0
while read -r _; do group=; done
[ -z "$group" ] || kill -s KILL -- "-$group"
`
	guardCleans = `[ -z "$1" ] || rm -rf -- "$1"
shift
[ $# = 0 ] || { sleep 1; rmdir -- "$@"; }
`
)

// startGroup starts command for c. The guard also removes c's scratch folder, and cgroups.
func startGroup(command *exec.Cmd, c Command, cgroups []string) (*group, error) {
	g := new(group)
	if !c.spareDaemons {
		g.marker = newMarker()
	}
	command.Env = append(command.Env, g.marker.environment()...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return nil, err
	}
	g.id = command.Process.Pid
	g.marker.apply(g.id)

	script := guardWaits + g.marker.killScript() + guardCleans
	guard := exec.Command("/bin/sh", append([]string{"-c", script, strconv.Itoa(g.id), c.scratch}, cgroups...)...)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of the terminal's Ctrl-C
	if parentPipe, err := guard.StdinPipe(); err == nil && guard.Start() == nil {
		g.guard, g.parentPipe = guard, parentPipe
	}
	return g, nil
}

func (g *group) inProcessGroup(pid int) bool {
	id, err := syscall.Getpgid(pid)
	return err == nil && id == g.id && !g.vacated.Load()
}

func (g *group) owns(pid int) bool {
	return pid > 0 && (g.inProcessGroup(pid) || g.marker.matches(pid))
}

// daemons lists the descendants that have left the process group.
func (g *group) daemons() []int { return slices.DeleteFunc(g.marker.processes(), g.inProcessGroup) }

// awaitDaemons is for when the command has ended. It returns once no daemon is left.
func (g *group) awaitDaemons() {
	const interval = 50 * time.Millisecond
	if len(g.marker.processes()) == 0 {
		return
	}
	time.Sleep(interval) // a child that was just forked may be about to leave the group
	for daemons := g.daemons(); len(daemons) > 0; daemons = g.daemons() {
		for slices.ContainsFunc(daemons, g.marker.matches) {
			g.noticeEmptyGroup()
			time.Sleep(interval)
		}
	}
}

// noticeEmptyGroup stops us and the guard from signaling a process group that has emptied.
func (g *group) noticeEmptyGroup() {
	if g.vacated.Load() || syscall.Kill(-g.id, 0) != syscall.ESRCH {
		return
	}
	g.vacated.Store(true)
	if g.guard != nil {
		io.WriteString(g.parentPipe, "\n")
	}
}

// signal reaches each process once, and reports whether there were daemons among them.
func (g *group) signal(signal syscall.Signal) bool {
	if !g.vacated.Load() {
		syscall.Kill(-g.id, signal)
	}
	daemons := g.daemons()
	for _, pid := range daemons {
		g.marker.signal(pid, signal)
	}
	return len(daemons) > 0
}

// terminate asks all to end, and waits for the daemons until the deadline.
func (g *group) terminate(deadline time.Time) {
	remain := g.signal(syscall.SIGTERM)
	for remain && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
		remain = len(g.daemons()) > 0
	}
}

func (g *group) kill() {
	// A daemon may fork between our listing it and killing it.
	deadline := time.Now().Add(stopGrace)
	for g.signal(syscall.SIGKILL) && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	if g.guard != nil {
		g.guard.Process.Kill()
		g.guard.Wait()
		g.parentPipe.Close()
	}
}
