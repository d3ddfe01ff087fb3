package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// linked is what `go list` says of a package.
type linked struct {
	Dir        string
	EmbedFiles []string
	Module     *struct { // nil in the standard library
		Path, Version, Dir string
		Main               bool
	}
}

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-_][\w.-]+)?(\.txt|\.md)?$`)

func isNotice(name string) bool { return noticeName.MatchString(name) && filepath.Ext(name) != ".go" }

// licences is the notices of all that is not ours in the programs.
func (t target) licences() ([]byte, error) {
	listing, err := t.runGo("list", "-deps", "-json=Dir,EmbedFiles,Module", "./cmd/...")
	if err != nil {
		return nil, err
	}
	var packages []linked
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p linked
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return gather(packages)
}

// gather fails if a module has no notice, since we may then have no leave to ship it.
func gather(packages []linked) ([]byte, error) {
	paths := map[string]string{} // by title
	for _, p := range packages {
		switch {
		case p.Module == nil:
		case p.Module.Main:
			for _, embedded := range p.EmbedFiles {
				if isNotice(filepath.Base(embedded)) {
					paths["Embedded in brunt: "+embedded] = filepath.Join(p.Dir, embedded)
				}
			}
		default:
			found, err := noticesAbove(p.Dir, p.Module.Dir)
			if err != nil {
				return nil, err
			} else if len(found) == 0 {
				return nil, fmt.Errorf("%s has no licence file", p.Module.Path)
			}
			for _, path := range found {
				within := filepath.ToSlash(strings.TrimPrefix(path, p.Module.Dir))
				paths[p.Module.Path+"@"+p.Module.Version+within] = path
				// Distributions move Go's own copy out of GOROOT, and the text is the same.
				if p.Module.Path == "golang.org/x/sys" {
					paths["The Go runtime and standard library: "+within[1:]] = path
				}
			}
		}
	}
	text := []byte("brunt and brunt-gateway contain the following software, each under its own terms.\n")
	for _, title := range slices.Sorted(maps.Keys(paths)) {
		notice, err := os.ReadFile(paths[title])
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "\n%[1]s\n%[2]s\n%[1]s\n\n%[3]s\n",
			strings.Repeat("=", 80), title, bytes.TrimRight(notice, "\r\n"))
	}
	return text, nil
}

// noticesAbove looks in a package's folder, and in each above it within its module.
func noticesAbove(dir, module string) (paths []string, err error) {
	for ; len(dir) >= len(module); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() && isNotice(entry.Name()) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths, nil
}
