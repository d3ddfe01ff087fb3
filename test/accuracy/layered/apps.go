package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const appsDir = "test/accuracy/apps"

// app is one application, with the cases that were asked for.
type app struct {
	name, dir string
	cases     []testCase
	// marks has the lines that end in "// want SWITCH", by switch, as "internal/store/orders.go:41".
	marks  map[string][]string
	proofs map[string]proof // by case
	// observesDatabases is set if brunt gets access to the database servers. Such an application also uses MariaDB.
	observesDatabases bool
}

// testCase is an entry of cases.json.
type testCase struct {
	Name   string
	Faults []string
	// Cause is the switch whose repair gains the most. It is empty for a healthy case.
	Cause string
	// Findings lists the ids that are a true name for the cause.
	Findings []string
	// Statements has pieces of text, of which the finding's statement must contain one.
	Statements []string
	// Without lists what the servers lack: pg_stat_statements, hypopg or performance_schema.
	Without []string
	// MaxRate caps the load, for a case that is not about capacity.
	MaxRate   float64 `json:"max_rate"`
	Env       map[string]string
	RepairEnv map[string]string `json:"repair_env"`
}

// repaired returns the case with its cause switched off.
func (c testCase) repaired() testCase {
	c.Faults = slices.DeleteFunc(slices.Clone(c.Faults), func(fault string) bool { return fault == c.Cause })
	if c.RepairEnv != nil {
		c.Env = c.RepairEnv
	}
	return c
}

// hasStatement ignores letter case, spaces and quotes. It is true of any statement for a case that lists none.
func (c testCase) hasStatement(statement string) bool {
	strip := strings.NewReplacer(" ", "", "`", "", `"`, "")
	normalize := func(text string) string { return strip.Replace(strings.ToLower(text)) }
	return c.Statements == nil || slices.ContainsFunc(c.Statements, func(piece string) bool {
		return strings.Contains(normalize(statement), normalize(piece))
	})
}

func loadApps(only []string) ([]*app, error) {
	files, err := filepath.Glob(appsDir + "/*/cases.json")
	if err != nil {
		return nil, err
	}
	var apps []*app
	unmatched := slices.Clone(only)
	for _, file := range files {
		a, err := loadApp(filepath.Dir(file))
		if err != nil {
			return nil, err
		}
		a.cases = slices.DeleteFunc(a.cases, func(c testCase) bool {
			matches := func(name string) bool { return name == a.name || name == a.name+"/"+c.Name }
			unmatched = slices.DeleteFunc(unmatched, matches)
			return len(only) > 0 && !slices.ContainsFunc(only, matches)
		})
		if len(a.cases) > 0 {
			apps = append(apps, a)
		}
	}
	if len(unmatched) > 0 || len(apps) == 0 {
		return nil, fmt.Errorf("%s has no application or case %q", appsDir, unmatched)
	}
	return apps, nil
}

func loadApp(dir string) (*app, error) {
	a := &app{name: filepath.Base(dir), dir: dir, marks: map[string][]string{}, proofs: map[string]proof{}}
	var listed struct {
		Cases             []testCase
		ObservesDatabases bool `json:"looks_inside"`
	}
	if err := readJSON(filepath.Join(dir, "cases.json"), &listed); err != nil {
		return nil, err
	}
	a.cases = listed.Cases
	a.observesDatabases = listed.ObservesDatabases
	if err := readJSON(a.proofsFile(), &a.proofs); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return a, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		return a.readMarks(path)
	})
}

func (a *app) proofsFile() string { return filepath.Join(a.dir, "proofs.json") }

func (a *app) readMarks(path string) error {
	source, err := os.ReadFile(filepath.Join(a.dir, path))
	for i, line := range strings.Split(string(source), "\n") {
		if _, switches, marked := strings.Cut(line, "// want "); marked {
			for name := range strings.SplitSeq(switches, ", ") {
				a.marks[name] = append(a.marks[name], fmt.Sprintf("%s:%d", path, i+1))
			}
		}
	}
	return err
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
