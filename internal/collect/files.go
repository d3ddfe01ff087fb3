package collect

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/brunt-dev/brunt/internal/collect/pages"
	"github.com/brunt-dev/brunt/internal/collect/pprof"

	"github.com/google/pprof/profile"

	"github.com/brunt-dev/brunt/internal/collect/trace"
)

// FromFiles makes a passive recording of profiles and a trace that the user
// saved, whatever their names. It takes one of each kind, or two heap profiles.
// A file that can't be used is a warning, unless none can.
func FromFiles(paths []string) (*Recording, error) {
	r := &Recording{files: map[string][]byte{}, manifest: manifest{Format: manifestFormat, Passive: true}}
	pathOf := map[string]string{}
	var heapTimes []int64
	var problems []error
	for _, path := range paths {
		data, err := readLimited(path)
		if errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
		var file string
		var taken int64
		if err == nil {
			file, data, taken, err = identify(data)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", path, err))
			continue
		}
		if file == heapAfterFile {
			heapTimes = append(heapTimes, taken)
			if len(heapTimes) > 1 {
				file = heapBeforeFile
			}
		}
		if pathOf[file] != "" {
			return nil, fmt.Errorf("%s and %s: one %s too many; diagnose one moment of one process at a time",
				pathOf[file], path, fileTitles[file])
		}
		pathOf[file], r.files[file] = path, data
	}
	if len(r.files) == 0 {
		return nil, errors.Join(problems...)
	}
	for _, problem := range problems {
		r.warnings = append(r.warnings, "the diagnosis is partial: "+problem.Error())
	}
	if len(heapTimes) == 2 {
		if heapTimes[0] < heapTimes[1] {
			r.files[heapBeforeFile], r.files[heapAfterFile] = r.files[heapAfterFile], r.files[heapBeforeFile]
		}
		r.Rate, r.Requests = 1000, uint64(slices.Max(heapTimes)-slices.Min(heapTimes))/1e6
	}
	return r, nil
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAtMost(file)
}

func readAtMost(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, pprof.MaxDownload+1))
	if len(data) > pprof.MaxDownload {
		return nil, pages.TooLarge(pprof.MaxDownload)
	}
	return data, err
}

// identify names the file of a recording that data would be. It also returns
// data as that file holds it, and when it was taken, in nanoseconds.
func identify(data []byte) (file string, content []byte, taken int64, err error) {
	plain := data
	if unzip, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		plain, _ = readAtMost(unzip) // the start of a trace is of use, and readProfile reports the rest
	}
	switch start := plain[:min(len(plain), 32)]; {
	case len(data) == 0:
		return "", nil, 0, errors.New("it is empty")
	case bytes.HasPrefix(start, []byte("go 1.")):
		return traceFile, plain, 0, trace.Check(plain)
	case bytes.HasPrefix(start, []byte("goroutine ")) || bytes.HasPrefix(start, []byte("heap profile:")):
		return "", nil, 0, errors.New("it is the text form of a profile; fetch it without ?debug")
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		return "", nil, 0, errors.New("it was saved as UTF-16 text, as PowerShell's > does, which ruins it; fetch it with curl -o")
	}
	p, err := pprof.Read(data)
	if err != nil {
		return "", nil, 0, err
	}
	for _, known := range [][2]string{{"cpu", cpuFile}, {"alloc_space", heapAfterFile}, {"goroutine", goroutineFile}} {
		if slices.ContainsFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == known[0] }) {
			return known[1], data, p.TimeNanos, nil
		}
	}
	return "", nil, 0, errors.New("it is not a CPU, heap or goroutine profile; for waits, brunt reads an execution trace")
}
