package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brunt-dev/brunt/internal/collect"
	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/store"
)

const casesDir = "internal/diagnose/testdata"

// keep writes what was observed in a stored run, with the right answer, as a test case.
func keep(p testCase, runDir string, run *store.Run) error {
	read := func(prefix string) (*evidence.Observation, error) {
		recording, err := collect.Saved(runDir, prefix)
		if err != nil {
			return nil, err
		}
		o, _ := recording.Observation(context.Background())
		return o, nil
	}
	loaded, err := read("loaded-")
	if err != nil {
		return err
	}
	healthy, err := read("healthy-")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	err = json.NewEncoder(zip).Encode(struct {
		Want  []string
		Input diagnose.Input
	}{p.answers(), diagnose.Input{Loaded: loaded, Healthy: healthy, Overloaded: run.Overloaded}})
	return errors.Join(err, zip.Close(),
		os.WriteFile(filepath.Join(casesDir, p.set+"-"+p.name+".json.gz"), packed.Bytes(), 0o644))
}
