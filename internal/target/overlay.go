package target

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/brunt-dev/brunt/internal/target/hooks"
	"github.com/brunt-dev/brunt/internal/target/hooks/brunthook"
	"github.com/brunt-dev/brunt/kit/probe"
)

// probePackage is the folder of the probe's copy. It is beneath the main package, where no name can collide.
const probePackage = "bruntprobe"

// starter joins the main package. Its one name is an import's, local to the file.
const starter = `package main

import brunt_probe_ %q

func init() { brunt_probe_.StartFromEnvironment() }
`

// generated holds files that compile only as part of the probe's copy.
//
//go:embed generated/*.go
var generated embed.FS

// overlay is the content of the files that the go command should see, by their paths.
type overlay map[string][]byte

// probeOverlay adds the probe to a main package. variant is "plain.go" or "hooked.go".
func probeOverlay(main Package, variant string) (overlay, error) {
	o := overlay{
		filepath.Join(main.Dir, "zz_brunt_probe.go"): fmt.Appendf(nil, starter, main.ImportPath+"/"+probePackage),
	}
	names, err := fs.Glob(probe.Source(), "*.go")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := fs.ReadFile(probe.Source(), name)
		if err != nil {
			return nil, err
		}
		o.addToProbe(main, name, text)
	}
	names = []string{"start.go", variant}
	if main.hasProbe {
		names = append(names, "kit.go")
	}
	for _, name := range names {
		text, err := generated.ReadFile("generated/" + name)
		if err != nil {
			return nil, err
		}
		o.addToProbe(main, name, bytes.TrimPrefix(text, []byte("//go:build ignore")))
	}
	return o, nil
}

// addToProbe gives the file a build constraint that sets its language to Go 1.21 or later, whatever the
// service's go.mod says.
func (o overlay) addToProbe(main Package, name string, text []byte) {
	constraint := "//go:build go1.21\n\n"
	text, hasConstraint := bytes.CutPrefix(text, []byte("//go:build "))
	if hasConstraint {
		constraint = "//go:build go1.21 && "
	}
	o[filepath.Join(main.Dir, probePackage, name)] = append([]byte(constraint), text...)
}

// addPatterns gives the hooks the service's routes.
func (o overlay) addPatterns(main Package, patterns []brunthook.Pattern) {
	text := fmt.Appendf(nil, "package probe\n\nimport %q\n\n", hooks.ImportPath)
	text = append(text, "func init() { brunthook.SetPatterns(patterns) }\n\nvar patterns = []brunthook.Pattern{\n"...)
	for _, p := range patterns {
		text = fmt.Appendf(text, "\t{Path: %q, Method: %q, Registered: %t},\n", p.Path, p.Method, p.Registered)
	}
	o.addToProbe(main, "patterns.go", append(text, "}\n"...))
}

// write stores the files in a new folder beneath scratch, and returns the file to give to -overlay.
func (o overlay) write(scratch string) (string, error) {
	dir, err := os.MkdirTemp(scratch, "overlay-")
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for seen, content := range o {
		replace[seen] = filepath.Join(dir, strconv.Itoa(len(replace))+"-"+filepath.Base(seen))
		if err := os.WriteFile(replace[seen], content, 0o600); err != nil {
			return "", err
		}
	}
	encoded, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, encoded, 0o600)
}
