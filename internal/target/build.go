package target

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/target/hooks"
)

const (
	probeVariable = "BRUNT_PROBE" // read by generated/start.go
	kitProbe      = "github.com/brunt-dev/brunt/kit/probe"
)

// Built is a service's binary with the probe compiled in.
type Built struct {
	Binary    string
	Socket    string // where its probe will listen
	Dir       string // the main package's directory
	ModuleDir string // the directory of the main package's go.mod
	// Warnings are sentences for the user. There is one if the binary has no hooks.
	Warnings []string
	scratch  string
}

// Package is a main package of the user's.
type Package struct {
	Dir, ImportPath  string
	moduleDir        string
	hasProbe         bool
	workDir, pattern string // how to name it to the go command
}

// FindPackage takes a name as `go build` does.
func FindPackage(ctx context.Context, name string) (Package, error) {
	// From its own folder, a package is found in its own module or workspace.
	p := Package{pattern: name}
	if info, err := os.Stat(name); err == nil {
		p.workDir, p.pattern = name, "."
		if !info.IsDir() {
			p.workDir = filepath.Dir(name)
		}
	}
	listed, err := goCommand(ctx, p.workDir, "list", "-json=Dir,ImportPath,Name,Module,Deps", "--", p.pattern)
	if err != nil {
		return p, fmt.Errorf("%w%s", err, mainPackages(ctx))
	}
	var main struct {
		Dir, ImportPath, Name string
		Deps                  []string
		Module                struct {
			Main bool
			Dir  string
		}
	}
	switch err := json.Unmarshal(listed, &main); {
	case err != nil || main.Name != "main":
		return p, fmt.Errorf("%s is not one main package%s", name, mainPackages(ctx))
	case !main.Module.Main:
		return p, fmt.Errorf("%s is in another module; clone that, and name the package's folder", name)
	}
	p.Dir, p.ImportPath, p.hasProbe = main.Dir, main.ImportPath, slices.Contains(main.Deps, kitProbe)
	p.moduleDir = main.Module.Dir
	return p, nil
}

// Build compiles a main package, named as for `go build`, into a private
// temporary folder. The probe and the standard library's hooks go in through an
// overlay, so nothing of the user's changes. Call Remove when done.
func Build(ctx context.Context, name string) (*Built, error) { return BuildGuided(ctx, name, nil) }

// BuildGuided is Build with profile-guided optimization, if there is a profile.
func BuildGuided(ctx context.Context, name string, cpuProfile []byte) (*Built, error) {
	main, err := FindPackage(ctx, name)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "brunt-")
	if err != nil {
		return nil, err
	}
	b := &Built{
		Binary:    filepath.Join(dir, filepath.Base(main.Dir)+executableSuffix),
		Socket:    filepath.Join(dir, "probe.sock"),
		Dir:       main.Dir,
		ModuleDir: main.moduleDir,
		scratch:   dir,
	}
	if err := b.build(ctx, main, cpuProfile); err != nil {
		b.Remove()
		return nil, err
	}
	return b, nil
}

// build falls back to a build without hooks. If that fails too, the fault is the service's, and is returned.
func (b *Built) build(ctx context.Context, main Package, cpuProfile []byte) error {
	var flags []string
	if cpuProfile != nil {
		profile := filepath.Join(b.scratch, "default.pgo")
		if err := os.WriteFile(profile, cpuProfile, 0o600); err != nil {
			return err
		}
		flags = []string{"-pgo", profile}
	}
	hookErr := b.buildWithHooks(ctx, main, flags)
	if hookErr == nil || ctx.Err() != nil {
		return hookErr
	}
	files, err := probeOverlay(main, "plain.go")
	if err != nil {
		return err
	}
	if err := b.compile(ctx, defaultToolchain(main), main, files, flags); err != nil {
		return err
	}
	b.Warnings = append(b.Warnings, "The service was built without brunt's standard-library hooks, so its routes, "+
		"SQL statements and database/sql pools can't be named. The reason: "+summarize(hookErr))
	return nil
}

func (b *Built) buildWithHooks(ctx context.Context, main Package, flags []string) error {
	t, err := patchableToolchain(ctx, main, b.scratch)
	if err != nil {
		return err
	}
	standard, own, err := t.listPackages(ctx, main)
	if err != nil {
		return err
	}
	patched, err := hooks.Overlay(t.goroot, standard)
	if err != nil {
		return err
	}
	files, err := probeOverlay(main, "hooked.go")
	if err != nil {
		return err
	}
	files.addPatterns(main, hooks.FindPatterns(own))
	maps.Copy(files, patched)
	return b.compile(ctx, t, main, files, flags)
}

func (b *Built) compile(ctx context.Context, t toolchain, main Package, files overlay, flags []string) error {
	path, err := files.write(b.scratch)
	if err != nil {
		return err
	}
	arguments := slices.Concat([]string{"build", "-overlay", path, "-o", b.Binary}, flags)
	_, err = t.run(ctx, append(arguments, "--", main.pattern)...)
	return err
}

// summarize puts the start of an error, which may be a compiler's whole output, on one line.
func summarize(err error) string {
	const maxLines = 3
	lines := strings.Split(err.Error(), "\n")
	return strings.Join(lines[:min(len(lines), maxLines)], "; ")
}

// Command starts the binary with its probe on.
func (b *Built) Command(arguments []string) Command {
	return Command{
		Args:    append([]string{b.Binary}, arguments...),
		Env:     []string{probeVariable + "=unix:" + b.Socket},
		scratch: b.scratch,
	}
}

// Remove deletes the binary and the socket. b may be nil.
func (b *Built) Remove() {
	if b != nil {
		os.RemoveAll(b.scratch)
	}
}

// mainPackages is a line that names a few of those beneath the working directory, or "".
func mainPackages(ctx context.Context) string {
	const maxFolders = 5
	listed, _ := goCommand(ctx, "", "list", "-e", "-find", "-f", `{{if eq .Name "main"}}{{.Dir}}{{end}}`, "./...")
	here, _ := os.Getwd()
	var folders []string
	for dir := range strings.Lines(string(listed)) {
		folders = append(folders, "."+strings.TrimPrefix(strings.TrimSpace(dir), here))
	}
	if folders == nil {
		return ""
	}
	return "\nMain packages here: " + strings.Join(folders[:min(len(folders), maxFolders)], " ")
}

func goCommand(ctx context.Context, dir string, arguments ...string) ([]byte, error) {
	return tool(ctx, dir, nil, "go", arguments...)
}

// tool runs a program to its end, and puts its complaints in the error.
func tool(ctx context.Context, dir string, environment []string, program string, arguments ...string) ([]byte, error) {
	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, program, arguments...)
	command.Dir, command.Stderr, command.WaitDelay = dir, &complaints, stopGrace
	command.Env = append(command.Environ(), environment...)
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", program, arguments[0], err, strings.TrimSpace(complaints.String()))
	}
	return output, nil
}
