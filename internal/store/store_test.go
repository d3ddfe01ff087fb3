package store

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
)

// contains reports whether everything in want is in got, which may have more fields.
func contains(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for key := range want {
			if value, present := got[key]; !present || !contains(value, want[key]) {
				return false
			}
		}
		return true
	case []any:
		got, _ := got.([]any)
		for i := range want {
			if len(got) != len(want) || !contains(got[i], want[i]) {
				return false
			}
		}
		return true
	}
	return reflect.DeepEqual(got, want)
}

// The fixture is a run as it was released. It is never regenerated.
func TestFormat1OpensWhole(t *testing.T) {
	run, err := Load("testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	run.Encode(&again)
	original, _ := os.ReadFile("testdata/format1/run.json")
	var got, want any
	if json.Unmarshal(again.Bytes(), &got) != nil || json.Unmarshal(original, &want) != nil || !contains(got, want) {
		t.Errorf("something was lost:\n%s", &again)
	}
	var counted uint64
	var slowest time.Duration
	for _, interval := range run.Timeline {
		h, err := interval.Histogram.Unpack()
		if err != nil {
			t.Fatal(err)
		}
		counted, slowest = counted+h.Count(), max(slowest, h.Quantile(1))
	}
	if counted != run.Requests.Scheduled || round(slowest.Seconds()*1e3) != *run.Latency.Max {
		t.Errorf("the histograms hold %d requests, the slowest %v", counted, slowest)
	}
}

func TestSavedRunIsPrivateAndWhole(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "runs")
	s, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	run := &Run{Format: Format, ID: NewID(time.Now()), Files: map[string][]byte{"cpu.pprof": {1}}}
	saved, err := s.Save(run, "# report")
	if loaded, loadErr := Load(saved); err != nil || loadErr != nil || loaded.ID != run.ID {
		t.Fatal(err, loadErr)
	}
	if _, err := s.Save(&Run{Format: Format, ID: run.ID, Started: time.Now()}, "# another"); err == nil {
		t.Error("a run was overwritten")
	}
	run.Command = "find"
	s.Save(run, "# with its diagnosis")
	if loaded, _ := Load(saved); loaded.Command != run.Command {
		t.Error("a later save of the same run was lost")
	}
	var names []string
	filepath.Walk(dir, func(path string, info os.FileInfo, _ error) error {
		names = append(names, info.Name())
		if info.Mode()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return nil
	})
	if got, want := strings.Join(names, " "), "runs .gitignore "+run.ID+" .gitignore cpu.pprof report.md run.json"; got != want {
		t.Errorf("the store holds %s", got)
	}
}

func TestFolderOfTheUsersIsNotHiddenFromGit(t *testing.T) {
	dir := t.TempDir()
	os.WriteFile(filepath.Join(dir, "main.go"), nil, 0o600)
	if _, err := Open(dir); err != nil {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("it now holds %v", entries)
	}
}

func TestLaterFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	os.WriteFile(filepath.Join(dir, runFile), []byte(`{"format": 2}`), 0o600)
	if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("err = %v", err)
	}
}
