//go:build unix

package target

import (
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

const executableSuffix = ""

// group is a process group, with a guard that kills it if we die. A parent-death
// signal would reach only our own child, and not the server that `go run` starts.
type group struct {
	id       int
	guard    *exec.Cmd // nil on a system with no shell
	lifeline io.Closer
}

// startGroup has the guard also remove a scratch folder, which may be "", and cgroups.
func startGroup(command *exec.Cmd, scratch string, cgroups []string) (*group, error) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return nil, err
	}
	g := &group{id: command.Process.Pid}
	const script = `read -r _; kill -s KILL -- "-$0"; [ -z "$1" ] || rm -rf -- "$1"; shift; [ $# = 0 ] || { sleep 1; rmdir -- "$@"; }`
	guard := exec.Command("/bin/sh", append([]string{"-c", script, strconv.Itoa(g.id), scratch}, cgroups...)...)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of the terminal's Ctrl-C
	if lifeline, err := guard.StdinPipe(); err == nil && guard.Start() == nil {
		g.guard, g.lifeline = guard, lifeline
	}
	return g, nil
}

func (g *group) terminate() { syscall.Kill(-g.id, syscall.SIGTERM) }

func (g *group) kill() {
	syscall.Kill(-g.id, syscall.SIGKILL)
	if g.guard != nil {
		g.guard.Process.Kill()
		g.guard.Wait()
		g.lifeline.Close()
	}
}
