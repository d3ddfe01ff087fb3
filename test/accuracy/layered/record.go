package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/brunt-dev/brunt/internal/evidence"
)

const recordedDir = "internal/diagnose/testdata/layered"

// recordCase writes what was observed in a stored run, with the right answer, as a test case.
func recordCase(a *app, c testCase, runDir string, overloaded bool) error {
	type input struct {
		Loaded, Healthy *evidence.Observation
		Strained        bool
	}
	in := input{Strained: overloaded}
	var err error
	in.Loaded, err = observationOf(runDir, "loaded-")
	if err != nil {
		return err
	}
	in.Healthy, err = observationOf(runDir, "healthy-")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err := json.Marshal(struct {
		Findings, Lines []string
		Gain            float64
		Input           input
	}{c.Findings, a.marks[c.Cause], a.proofs[c.Name].gain(), in})
	if err != nil {
		return err
	}
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(recordedDir, a.name+"-"+c.Name+".json.zst"),
		compressor.EncodeAll(text, nil), 0o644)
}
