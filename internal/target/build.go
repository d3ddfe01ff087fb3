package target

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/kit/probe"
)

const (
	probePackage  = "bruntprobe"
	probeVariable = "BRUNT_PROBE"
	kitProbe      = "github.com/brunt-dev/brunt/kit/probe"
)

// starter joins the main package. Its one name is an import's, local to the file.
const starter = `package main

import brunt_probe_ %q

func init() { brunt_probe_.StartFromEnvironment() }
`

// fromEnvironment joins the probe's package. It clears the variable, so that a
// service that runs itself again doesn't fight over the socket.
const fromEnvironment = `package probe

import "os"
%s

func StartFromEnvironment() {
	if address := os.Getenv("` + probeVariable + `"); address != "" {
		os.Unsetenv("` + probeVariable + `")
		if _, err := Start(address, Options{}); err != nil {
			os.Stderr.WriteString(err.Error() + "\n")
		}
	}
}
`

// Built is a service's binary with the probe compiled in.
type Built struct {
	Binary  string
	Socket  string // where its probe will listen
	Dir     string // of its main package
	scratch string
}

// Package is a main package of the user's.
type Package struct {
	Dir, ImportPath  string
	hasProbe         bool
	workDir, pattern string // how to name it to the go command
}

// FindPackage takes a name as `go build` does.
func FindPackage(ctx context.Context, name string) (Package, error) {
	// From its own folder, a package is found in its own module or workspace.
	p := Package{pattern: name}
	if info, err := os.Stat(name); err == nil {
		if p.workDir, p.pattern = name, "."; !info.IsDir() {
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
		Module                struct{ Main bool }
	}
	switch err := json.Unmarshal(listed, &main); {
	case err != nil || main.Name != "main":
		return p, fmt.Errorf("%s is not one main package%s", name, mainPackages(ctx))
	case !main.Module.Main:
		return p, fmt.Errorf("%s is in another module; clone that, and name the package's folder", name)
	}
	p.Dir, p.ImportPath, p.hasProbe = main.Dir, main.ImportPath, slices.Contains(main.Deps, kitProbe)
	return p, nil
}

// Build compiles a main package, named as for `go build`, into a private
// temporary folder. The probe goes in through an overlay, so nothing of the
// user's changes. Call Remove when done.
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
	b := &Built{Binary: filepath.Join(dir, filepath.Base(main.Dir)+executableSuffix), Socket: filepath.Join(dir, "probe.sock"), Dir: main.Dir, scratch: dir}
	overlay, err := writeOverlay(dir, main)
	arguments := []string{"build", "-overlay", overlay, "-o", b.Binary}
	if profile := filepath.Join(dir, "default.pgo"); err == nil && cpuProfile != nil {
		arguments, err = append(arguments, "-pgo", profile), os.WriteFile(profile, cpuProfile, 0o600)
	}
	if err == nil {
		_, err = goCommand(ctx, main.workDir, append(arguments, "--", main.pattern)...)
	}
	if err != nil {
		b.Remove()
		return nil, err
	}
	return b, nil
}

// Command starts the binary with its probe on.
func (b *Built) Command(arguments []string) Command {
	return Command{Args: append([]string{b.Binary}, arguments...), Env: []string{probeVariable + "=unix:" + b.Socket}, scratch: b.scratch}
}

// Remove deletes the binary and the socket. b may be nil.
func (b *Built) Remove() {
	if b != nil {
		os.RemoveAll(b.scratch)
	}
}

// writeOverlay puts the probe in a package of its own beneath the main one,
// where no name can collide, and returns the overlay's file.
func writeOverlay(scratch string, main Package) (string, error) {
	entries, err := fs.ReadDir(probe.Source(), ".")
	var own string
	if main.hasProbe { // only that one knows the service's pools and guards
		entries, own = nil, fmt.Sprintf("import . %q", kitProbe)
	}
	files := map[string][]byte{
		filepath.Join(main.Dir, "zz_brunt_probe.go"):            fmt.Appendf(nil, starter, main.ImportPath+"/"+probePackage),
		filepath.Join(main.Dir, probePackage, "environment.go"): fmt.Appendf(nil, fromEnvironment, own),
	}
	for _, entry := range entries {
		if files[filepath.Join(main.Dir, probePackage, entry.Name())], err = fs.ReadFile(probe.Source(), entry.Name()); err != nil {
			return "", err
		}
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for seen, content := range files {
		overlay.Replace[seen] = filepath.Join(scratch, filepath.Base(seen))
		err = errors.Join(err, os.WriteFile(overlay.Replace[seen], content, 0o600))
	}
	encoded, _ := json.Marshal(overlay)
	path := filepath.Join(scratch, "overlay.json")
	return path, errors.Join(err, os.WriteFile(path, encoded, 0o600))
}

// mainPackages is a line that names a few of those beneath the working directory, or "".
func mainPackages(ctx context.Context) string {
	const most = 5
	listed, _ := goCommand(ctx, "", "list", "-e", "-find", "-f", `{{if eq .Name "main"}}{{.Dir}}{{end}}`, "./...")
	here, _ := os.Getwd()
	var folders []string
	for dir := range strings.Lines(string(listed)) {
		folders = append(folders, "."+strings.TrimPrefix(strings.TrimSpace(dir), here))
	}
	if folders == nil {
		return ""
	}
	return "\nMain packages here: " + strings.Join(folders[:min(len(folders), most)], " ")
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
