package target

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/version"
	"os"
	"path/filepath"

	"github.com/brunt-dev/brunt/internal/target/hooks"
)

// toolchain is a way to run the go command for one main package.
type toolchain struct {
	program     string
	dir         string
	environment []string
	goroot      string // set by patchableToolchain
}

func defaultToolchain(main Package) toolchain { return toolchain{program: "go", dir: main.workDir} }

// patchableToolchain returns the package's toolchain, with a GOROOT that can take the hooks. The go command
// refuses overlays beneath GOMODCACHE, where a downloaded toolchain lives, and older ones don't find a standard
// package that is only in an overlay. Those get a mirror of their GOROOT in scratch.
func patchableToolchain(ctx context.Context, main Package, scratch string) (toolchain, error) {
	t := defaultToolchain(main)
	output, err := t.run(ctx, "env", "-json", "GOROOT", "GOMODCACHE", "GOVERSION")
	if err != nil {
		return t, err
	}
	var env struct{ GOROOT, GOMODCACHE, GOVERSION string }
	if err := json.Unmarshal(output, &env); err != nil {
		return t, fmt.Errorf("go env: %w", err)
	}
	t.goroot = env.GOROOT
	relative, err := filepath.Rel(env.GOMODCACHE, env.GOROOT)
	isDownloaded := err == nil && filepath.IsLocal(relative)
	if !isDownloaded && version.Compare(env.GOVERSION, "go1.26") >= 0 {
		return t, nil
	}
	t.goroot = filepath.Join(scratch, "goroot")
	t.program = filepath.Join(t.goroot, "bin", "go"+executableSuffix)
	t.environment = []string{"GOROOT=" + t.goroot, "GOTOOLCHAIN=local"}
	return t, mirrorGOROOT(env.GOROOT, t.goroot)
}

// mirrorGOROOT makes a GOROOT of links to another's files, with an empty package for the hooks.
func mirrorGOROOT(goroot, mirror string) error {
	hookDir := filepath.Join(mirror, "src", hooks.ImportPath)
	if err := os.MkdirAll(hookDir, 0o700); err != nil {
		return err
	}
	for _, dir := range []string{".", "src"} {
		entries, err := os.ReadDir(filepath.Join(goroot, dir))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			name := filepath.Join(dir, entry.Name())
			if name == "src" {
				continue
			}
			if err := os.Symlink(filepath.Join(goroot, name), filepath.Join(mirror, name)); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(filepath.Join(hookDir, "empty.go"), []byte("package brunthook\n"), 0o600)
}

func (t toolchain) run(ctx context.Context, arguments ...string) ([]byte, error) {
	return tool(ctx, t.dir, t.environment, t.program, arguments...)
}

// listPackages returns the standard packages that the hooks patch, and those that main is built from that
// are the user's own: in a main module, or in a folder that replaces a module.
func (t toolchain) listPackages(ctx context.Context, main Package) (standard, own []hooks.Package, err error) {
	arguments := []string{"list", "-deps", "-json=Dir,ImportPath,GoFiles,CgoFiles,Standard,Module", "--", main.pattern}
	output, err := t.run(ctx, append(arguments, hooks.StandardPackages()...)...)
	if err != nil {
		return nil, nil, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var listed struct {
			hooks.Package
			Standard bool
			Module   struct {
				Main    bool
				Replace *struct{ Version string }
			}
		}
		if err := decoder.Decode(&listed); err != nil {
			return nil, nil, fmt.Errorf("go list: %w", err)
		}
		switch module := listed.Module; {
		case listed.Standard:
			standard = append(standard, listed.Package)
		case module.Main, module.Replace != nil && module.Replace.Version == "":
			own = append(own, listed.Package)
		}
	}
	return standard, own, nil
}
