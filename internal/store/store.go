package store

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	runFile    = "run.json"
	reportFile = "report.md"
	// maxRunFile is several times what the longest timeline takes.
	maxRunFile = 256 << 20
)

// Store is a folder with a folder for each run, private to its user.
type Store struct{ dir string }

// Open makes the folder if need be, and checks that runs can be saved in it, so
// that a long test is not lost at its end.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, listErr := os.ReadDir(dir)
	trial, err := os.MkdirTemp(dir, partialPrefix)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(trial)
	// A full disk may still take a folder.
	if err := writeFile(trial, ignoreFile, []byte(ignoreAll)); err != nil {
		return nil, plainly(dir, err)
	}
	// A folder with other things in it is not ours to hide from git. Each run
	// in it still hides itself.
	if listErr == nil && len(entries) == 0 {
		err = os.Rename(filepath.Join(trial, ignoreFile), filepath.Join(dir, ignoreFile))
	}
	return &Store{dir}, err
}

// plainly names the store in place of a temporary file in it.
func plainly(dir string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: "write to", Path: dir, Err: failed.Err}
	}
	return err
}

const (
	ignoreFile    = ".gitignore"
	ignoreAll     = "*\n"
	partialPrefix = ".partial-"
)

var idForm = regexp.MustCompile(`^\d{8}-\d{6}-\w{4}$`)

// NewID names a run that began at the given time. Names sort by time.
func NewID(started time.Time) string {
	return started.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// Save writes the run and returns its folder, which appears whole or not at
// all. If there is no room for the profiles, it keeps the rest, and returns
// both the folder and an error. It replaces an earlier save of the same run, and never another run that has its id.
func (s *Store) Save(run *Run, report string) (dir string, err error) {
	partial, err := os.MkdirTemp(s.dir, partialPrefix)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	var encoded strings.Builder
	if err := errors.Join(
		run.Encode(&encoded),
		writeFile(partial, ignoreFile, []byte(ignoreAll)),
		writeFile(partial, runFile, []byte(encoded.String())),
		writeFile(partial, reportFile, []byte(report)),
	); err != nil {
		return "", plainly(s.dir, err)
	}
	var lost error
	for name, data := range run.Files {
		if err := writeFile(partial, name, data); err != nil {
			lost = fmt.Errorf("not all of its profiles were kept: %w", plainly(s.dir, err))
			os.Remove(filepath.Join(partial, name))
		}
	}
	dir = filepath.Join(s.dir, run.ID)
	if earlier, _ := Load(dir); earlier != nil && earlier.Started.Equal(run.Started) {
		err = moveFiles(partial, dir)
	} else {
		err = os.Rename(partial, dir)
	}
	if err != nil {
		return "", err
	}
	return dir, lost
}

func moveFiles(from, to string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		err = errors.Join(err, os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}

func writeFile(dir, name string, data []byte) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// Encode writes the run as one JSON object.
func (run *Run) Encode(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(run)
}

// IsRun reports whether dir is a run's folder.
func IsRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, runFile))
	return err == nil
}

// Load reads the run in a folder, without its profiles.
func Load(dir string) (*Run, error) {
	path := filepath.Join(dir, runFile)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxRunFile {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxRunFile>>20)
	}
	run := new(Run)
	if err := json.NewDecoder(io.LimitReader(file, maxRunFile)).Decode(run); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if run.Format != Format {
		return nil, fmt.Errorf("%s: it has format %d, and this brunt reads format %d", path, run.Format, Format)
	}
	return run, nil
}
