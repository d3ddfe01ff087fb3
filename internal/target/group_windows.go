package target

import (
	"os/exec"
	"strconv"
	"time"
)

const executableSuffix = ".exe"

// group is a process and its descendants. Windows has no signal that asks them to end.
type group struct{ command *exec.Cmd }

func startGroup(command *exec.Cmd, _ Command, _ []string) (*group, error) {
	return &group{command}, command.Start()
}

func (g *group) owns(pid int) bool { return pid == g.command.Process.Pid }

func (g *group) awaitDaemons() {}

func (g *group) terminate(time.Time) {
	exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(g.command.Process.Pid)).Run()
}

func (g *group) kill() { g.command.Process.Kill() }
