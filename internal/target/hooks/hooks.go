// Package hooks makes the files with which `brunt --build` sees a service's routes, statements and pools.
//
// Overlay patches a few functions of net, crypto/tls, net/http and database/sql, so that they call package
// brunthook. That part is the same for every service, so the go command compiles it once. FindPatterns reads
// the service's own source for its routes, which go into the service's probe.
package hooks

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// ImportPath is the import path of package brunthook in a service.
const ImportPath = "brunthook"

//go:embed brunthook/event.go brunthook/http.go brunthook/route.go
//go:embed brunthook/pool.go brunthook/registry.go brunthook/borrowed.go
//go:embed brunthook/stream.go brunthook/framer.go brunthook/postgres.go brunthook/mysql.go brunthook/redis.go
//go:embed brunthook/normalize.go brunthook/lexer.go
var source embed.FS

// Package is what `go list -json` says of a package.
type Package struct {
	Dir, ImportPath   string
	GoFiles, CgoFiles []string
}

func (p Package) paths() []string {
	var paths []string
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		paths = append(paths, filepath.Join(p.Dir, name))
	}
	return paths
}

// StandardPackages returns the import paths of the packages that Overlay patches.
func StandardPackages() []string {
	var paths []string
	for _, p := range patches {
		paths = append(paths, p.pkg)
	}
	return paths
}

// Overlay returns the files to add to goroot or replace in it, by their paths. Patched files keep their line
// numbers. standard lists the StandardPackages of that GOROOT. It fails if a patch does not apply.
func Overlay(goroot string, standard []Package) (map[string][]byte, error) {
	files := map[string][]byte{}
	names, err := fs.Glob(source, "brunthook/*.go")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		files[filepath.Join(goroot, "src", ImportPath, path.Base(name))], err = source.ReadFile(name)
		if err != nil {
			return nil, err
		}
	}
	for _, p := range patches {
		i := slices.IndexFunc(standard, func(listed Package) bool { return listed.ImportPath == p.pkg })
		if i < 0 {
			return nil, fmt.Errorf("package %s is missing", p.pkg)
		}
		if err := p.apply(standard[i].paths(), files); err != nil {
			return nil, fmt.Errorf("package %s: %w", p.pkg, err)
		}
	}
	return files, nil
}

// apply adds the patched ones of a package's files to overlay.
func (p packagePatch) apply(paths []string, overlay map[string][]byte) error {
	applied := make([]bool, len(p.edits))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		patched, err := patchFile(path, text, p.edits, applied)
		if err != nil {
			return err
		}
		if patched != nil {
			overlay[path] = patched
		}
	}
	for i, e := range p.edits {
		if !applied[i] && !e.optional {
			return fmt.Errorf("%s is not as expected", e.in)
		}
	}
	return nil
}
