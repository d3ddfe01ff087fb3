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

// recordCase writes what was observed in a stored run, with the right answer, as a test case.
func recordCase(c testCase, runDir string, run *store.Run) error {
	read := func(prefix string) (*evidence.Observation, error) {
		recording, err := collect.Saved(runDir, prefix)
		if err != nil {
			return nil, err
		}
		observation, _ := recording.Observation(context.Background())
		return observation, nil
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
	recorded := struct {
		Want  []string
		Input diagnose.Input
	}{
		Want:  c.answers(),
		Input: diagnose.Input{Loaded: loaded, Healthy: healthy, Overloaded: run.Overloaded},
	}
	encodeErr := json.NewEncoder(zip).Encode(recorded)
	closeErr := zip.Close()
	writeErr := os.WriteFile(filepath.Join(casesDir, c.set+"-"+c.name+".json.gz"), packed.Bytes(), 0o644)
	return errors.Join(encodeErr, closeErr, writeErr)
}
