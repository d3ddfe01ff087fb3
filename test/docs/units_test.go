package docs

import (
	"strings"
	"testing"
)

// A Go program exits with 2 after a panic, so a unit can't take that status for bad input and stay down.
func TestUnitsRestartAfterAnyCrash(t *testing.T) {
	for _, name := range glob(t, "deploy/systemd/*") {
		unit := read(t, name)
		restarts := strings.Contains(unit, "\nRestart=always\n")
		neverGivesUp := strings.Contains(unit, "\nStartLimitIntervalSec=0\n")
		if !restarts || !neverGivesUp || strings.Contains(unit, "RestartPreventExitStatus") {
			t.Errorf("%s may stay down after a crash", name)
		}
	}
}
