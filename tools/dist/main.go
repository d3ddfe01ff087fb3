// Dist builds the release archives, with their checksums. Run it from the module's root, as `make dist` does.
// The same commit and Go version give the same bytes.
package main

import (
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/brunt-dev/brunt/internal/release"
)

var (
	allPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}
	// extraFiles go into each archive as they are.
	extraFiles  = []string{"LICENSE", "README.md", "CHANGELOG.md", "docs", "deploy"}
	versionForm = regexp.MustCompile(`^(v[0-9][0-9A-Za-z.+-]*)?$`)
)

func main() {
	log.SetFlags(0)
	folder := flag.String("o", "dist", "the `folder` for the archives")
	version := flag.String("version", "", "the version, as v1.2.0 (default: from git)")
	flag.Parse()
	platforms := flag.Args()
	if len(platforms) == 0 {
		platforms = allPlatforms
	}
	if err := distribute(*folder, *version, platforms); err != nil {
		log.Fatal("dist: ", err)
	}
}

func distribute(folder, version string, platforms []string) error {
	if !versionForm.MatchString(version) {
		return fmt.Errorf("%q is no version; write one as v1.2.0", version)
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	for _, platform := range platforms {
		system, processor, ok := strings.Cut(platform, "/")
		if !ok {
			return fmt.Errorf("%q is no platform; write one as linux/amd64", platform)
		}
		name, content, err := target{system, processor}.archive(version)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o644); err != nil {
			return err
		}
		fmt.Println(filepath.Join(folder, name))
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), name)
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), []byte(sums.String()), 0o644)
}

// target is a platform, as GOOS and GOARCH name it.
type target struct{ system, processor string }

func (t target) runGo(arguments ...string) ([]byte, error) {
	command := exec.Command("go", arguments...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.system, "GOARCH="+t.processor)
	command.Stderr = os.Stderr
	return command.Output()
}

func (t target) archive(version string) (name string, content []byte, err error) {
	files, version, err := t.build(version)
	if err != nil {
		return "", nil, err
	}
	notices, err := t.licences()
	if err != nil {
		return "", nil, err
	}
	files = append(files, file{"THIRD-PARTY-LICENSES.txt", 0o644, notices})
	for _, root := range extraFiles {
		err := fs.WalkDir(os.DirFS("."), root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			files = append(files, file{path, 0o644, content})
			return err
		})
		if err != nil {
			return "", nil, err
		}
	}
	top := strings.Join([]string{"brunt", version, t.system, t.processor}, "_")
	if t.system == "windows" {
		content, err = zipped(top, files)
		return top + ".zip", content, err
	}
	content, err = tarred(top, files)
	return top + ".tar.gz", content, err
}

// build returns the programs, and the version that they report.
func (t target) build(given string) (programs []file, version string, err error) {
	scratch, err := os.MkdirTemp("", "brunt-dist-")
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(scratch)
	if _, err := t.runGo("build", "-trimpath", "-buildvcs=auto", "-ldflags=-s "+release.LinkerFlag(given),
		"-o", scratch, "./cmd/..."); err != nil {
		return nil, "", err
	}
	built, err := os.ReadDir(scratch)
	if err != nil {
		return nil, "", err
	}
	for _, entry := range built {
		path := filepath.Join(scratch, entry.Name())
		info, err := buildinfo.ReadFile(path)
		if err != nil {
			return nil, "", err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, "", err
		}
		programs, version = append(programs, file{entry.Name(), 0o755, content}), cmp.Or(given, release.Stamped(info))
	}
	return programs, version, nil
}
