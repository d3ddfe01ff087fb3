package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// At returns the store in dir for reading, and makes nothing.
func At(dir string) *Store { return &Store{dir} }

// Dir is the folder of a run.
func (s *Store) Dir(id string) string { return filepath.Join(s.dir, id) }

// names lists the folders that hold a run, or were meant to, oldest first.
func (s *Store) names() (names []string, err error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") &&
			(IsRun(s.Dir(name)) || entry.IsDir() && idForm.MatchString(name)) {
			names = append(names, name)
		}
	}
	return names, err
}

// Entry is a run in a store, without its timelines.
type Entry struct {
	*Run
	Dir string
}

// List returns the runs, oldest first, and why any others could not be read.
func (s *Store) List() (entries []Entry, damaged []error, err error) {
	names, err := s.names()
	for _, name := range names {
		run, err := Load(s.Dir(name))
		if _, gone := os.Stat(s.Dir(name)); err != nil && gone == nil { // not merely pruned meanwhile
			damaged = append(damaged, err)
		} else if err == nil {
			run.Timeline, run.ServiceTimeline = nil, nil
			entries = append(entries, Entry{run, s.Dir(name)})
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Started.Compare(b.Started) })
	return entries, damaged, err
}

// Find returns the folder of a run that is named by its folder, its id, either
// end of its id, or as "latest" or "previous".
func (s *Store) Find(name string) (dir string, err error) {
	if IsRun(name) {
		return name, nil
	}
	if back, relative := map[string]int{"latest": 1, "previous": 2}[name]; relative {
		entries, damaged, err := s.List()
		if len(entries) < back {
			return "", errors.Join(append(damaged, err, fmt.Errorf("there is no run %s in %s", name, s.dir))...)
		}
		return entries[len(entries)-back].Dir, nil
	}
	names, err := s.names()
	if slices.Contains(names, name) {
		return s.Dir(name), nil
	}
	const shortest = 4
	names = slices.DeleteFunc(names, func(id string) bool {
		return len(name) < shortest || !strings.HasPrefix(id, name) && !strings.HasSuffix(id, name)
	})
	switch len(names) {
	case 0:
		return "", errors.Join(err, fmt.Errorf("there is no run %s in %s", name, s.dir))
	case 1:
		return s.Dir(names[0]), nil
	}
	return "", fmt.Errorf("%s could be any of %d runs, such as %s and %s", name, len(names), names[0], names[1])
}

// Remove deletes a run, which others see go whole or not at all.
func (s *Store) Remove(entry Entry) error {
	aside := filepath.Join(s.dir, partialPrefix+"removed-"+filepath.Base(entry.Dir))
	if err := os.Rename(entry.Dir, aside); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.RemoveAll(aside)
}

// Sweep deletes what a brunt that was killed while saving has left.
func (s *Store) Sweep(now time.Time) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), partialPrefix) &&
			now.Sub(info.ModTime()) > 24*time.Hour {
			os.RemoveAll(filepath.Join(s.dir, entry.Name()))
		}
	}
}

// Surplus picks the runs to prune from some that are oldest first: those that
// are neither among the newest keep, nor younger than age. Zero is no such rule.
func Surplus(entries []Entry, keep int, age time.Duration, now time.Time) []Entry {
	surplus := slices.Clone(entries[:max(len(entries)-keep, 0)])
	return slices.DeleteFunc(surplus, func(e Entry) bool { return age > 0 && now.Sub(e.Started) < age })
}
