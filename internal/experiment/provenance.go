package experiment

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/proc"
	"github.com/brunt-dev/brunt/internal/store"
)

// keptVariables is all of the environment that a run may hold. GOFLAGS is not
// among them, since a secret may be linked in with it.
var keptVariables = []string{
	"GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG", "GOEXPERIMENT", "GOAMD64", "GOARM64", "CGO_ENABLED",
}

// provenanceOf describes the settings and the machine. started is nil for a service that was running already.
func provenanceOf(ctx context.Context, s *Setup, started *process, observed bool) *store.Provenance {
	p := &store.Provenance{
		Settings: store.Settings{
			TimeoutSeconds: s.Timeout.Seconds(),
			WarmupSeconds:  s.Warmup.Seconds(),
			Observed:       observed,
		},
		Hardware: store.Hardware{System: runtime.GOOS + "/" + runtime.GOARCH, Cores: runtime.NumCPU()},
	}
	p.Hardware.CPU, p.Hardware.MemoryBytes = proc.Machine()
	dir := "."
	if started != nil {
		p.Environment = map[string]string{}
		for _, setting := range append(os.Environ(), s.Launch.Env...) {
			if name, value, _ := strings.Cut(setting, "="); slices.Contains(keptVariables, name) {
				p.Environment[name] = value
			}
		}
		if started.built != nil {
			dir = started.built.Dir
		}
	}
	p.Commit, p.Dirty = commitOf(ctx, dir)
	return p
}

// commitOf returns nothing outside a repository, or without git.
func commitOf(ctx context.Context, dir string) (commit string, dirty bool) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	git := exec.CommandContext(ctx, "git", "-C", dir, "--no-optional-locks", "status",
		"--porcelain=v2", "--branch", "--untracked-files=no")
	git.WaitDelay = time.Second // a child of its own may outlive it, and hold the pipe
	status, _ := git.Output()
	for line := range strings.Lines(string(status)) {
		if id, found := strings.CutPrefix(strings.TrimSpace(line), "# branch.oid "); found && id != "(initial)" {
			commit = id
		}
		dirty = dirty || !strings.HasPrefix(line, "#")
	}
	return commit, dirty
}
