package target

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Each of these prints the id of a process that has left the group, closed its output and lost its parent.
var daemonScripts = map[string]string{
	"setsid":         `setsid -f sh -c 'echo $$; exec sleep 60 >&- 2>&-'`,
	"no environment": `sleep 0.5; env -i setsid -f sh -c 'echo $$; exec sleep 60 >&- 2>&-'; sleep 60`,
}

func printedPID(t *testing.T, s *Service) (pid int) {
	eventually(t, "it has printed an id", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(s.Output()))
		return pid > 0
	})
	return pid
}

func isRunning(pid int) bool {
	status, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	return err == nil && !strings.Contains(string(status), "State:\tZ")
}

func TestADaemonEndsWithItsService(t *testing.T) {
	waysOut := map[string]func(*Service){
		"stop":   (*Service).Stop,
		"we die": func(s *Service) { s.group.parentPipe.Close() },
	}
	for name, script := range daemonScripts {
		for way, end := range waysOut {
			t.Run(name+", "+way, func(t *testing.T) {
				t.Parallel()
				s, other := start(t, script), start(t, script)
				pid, otherPID := printedPID(t, s), printedPID(t, other)
				time.Sleep(200 * time.Millisecond)
				if !s.Owns(pid) || s.Owns(otherPID) || s.Owns(os.Getpid()) {
					t.Errorf("owns its daemon: %v, another's: %v, us: %v", s.Owns(pid), s.Owns(otherPID), s.Owns(os.Getpid()))
				}
				if death := s.Death(); death != "" {
					t.Errorf("while its daemon runs, the service %s", death)
				}
				end(s)
				eventually(t, "the daemon has ended", func() bool { return !isRunning(pid) })
				if !isRunning(otherPID) {
					t.Error("another service's daemon was ended")
				}
			})
		}
	}
}

// A command that runs between trials may restart a database.
func TestRunSparesADaemon(t *testing.T) {
	t.Parallel()
	script := `setsid -f sh -c 'echo $$; exec sleep 5 >&- 2>&-' | cat`
	output, err := Run(t.Context(), Command{Args: []string{"sh", "-c", script + "; exit 0"}}, time.Minute)
	pid, _ := strconv.Atoi(strings.TrimSpace(output))
	if err != nil || !isRunning(pid) {
		t.Errorf("%q, %v: the daemon is gone", output, err)
	}
}
