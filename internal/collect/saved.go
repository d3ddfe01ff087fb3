package collect

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
)

const manifestFormat = 1

// Saved reads back a recording whose Files were written to dir, each with
// prefix before its name. If there is none, the error is fs.ErrNotExist.
func Saved(dir, prefix string) (*Recording, error) {
	r := &Recording{files: map[string][]byte{}}
	for _, name := range append([]string{manifestFile}, slices.Sorted(maps.Keys(fileTitles))...) {
		path := filepath.Join(dir, prefix+name)
		data, err := readLimited(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && name != manifestFile:
		case err != nil:
			return nil, fmt.Errorf("%s: %w", prefix+name, err)
		default:
			r.files[name] = data
		}
	}
	if err := json.Unmarshal(r.files[manifestFile], &r.manifest); err != nil || r.Format != manifestFormat {
		return nil, fmt.Errorf("%s is damaged, or not of format %d",
			filepath.Join(dir, prefix+manifestFile), manifestFormat)
	}
	return r, nil
}
