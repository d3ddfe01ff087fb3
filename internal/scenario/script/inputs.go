package script

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/brunt-dev/brunt/internal/input"
)

// inputs is all that a script takes from its machine. A nil one reads that and keeps nothing.
type inputs struct {
	// A sealed one has only what it was given: a worker reads nothing of its own.
	sealed bool

	mu    sync.Mutex // .proto files are read in parallel
	files map[string][]byte
	size  int64 // the total size of the files read so far
	env   map[string]string
}

func (in *inputs) read(path string, limit int64) ([]byte, error) {
	if in == nil {
		return input.ReadFile(path, limit)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	name := filepath.ToSlash(path)
	if data, has := in.files[name]; has {
		return data, nil
	} else if in.sealed {
		return nil, fmt.Errorf("%s was not sent with the scenario: %w", path, fs.ErrNotExist)
	}
	if err := in.checkRoom(path, limit); err != nil {
		return nil, err
	}
	data, err := input.ReadFile(path, limit)
	if err == nil {
		in.files[name], in.size = data, in.size+int64(len(data))
	}
	return data, err
}

// checkRoom fails for a file that is within its own limit, and too large to travel with the rest.
func (in *inputs) checkRoom(path string, limit int64) error {
	if in == nil || in.sealed {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.Size() <= limit && in.size+info.Size() > MaxBundle {
		return errTooLargeToSend
	}
	return nil
}

func (in *inputs) readText(path string, limit int64) ([]byte, error) {
	if in == nil {
		return input.ReadText(path, limit)
	}
	data, err := in.read(path, limit)
	if err != nil {
		return nil, err
	}
	return input.DecodeText(path, data)
}

// opener is for readers that stream.
func (in *inputs) opener(limit int64) func(string) (io.ReadCloser, error) {
	return func(path string) (io.ReadCloser, error) {
		if in == nil {
			return input.Open(path)
		}
		data, err := in.read(path, limit)
		return io.NopCloser(bytes.NewReader(data)), err
	}
}

func (in *inputs) lookUp(name string) (value string, set bool) {
	if in == nil {
		return os.LookupEnv(name)
	}
	if in.sealed {
		value, set = in.env[name]
		return value, set
	}
	value, set = os.LookupEnv(name)
	if set {
		in.env[name] = value
	}
	return value, set
}
