package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// replaceFile is os.WriteFile, but a failure such as a full disk leaves what was there.
func replaceFile(path string, content []byte, mode fs.FileMode) error {
	if old, err := os.Lstat(path); err == nil && !old.Mode().IsRegular() { // a link or a device must stay one
		return os.WriteFile(path, content, mode)
	} else if err == nil {
		mode = old.Mode().Perm()
	}
	draft := filepath.Join(filepath.Dir(path), ".brunt-"+rand.Text())
	defer os.Remove(draft)
	err := os.WriteFile(draft, content, mode)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if errors.Is(err, fs.ErrPermission) { // the file may be ours though its folder is not
		return os.WriteFile(path, content, mode)
	} else if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: cmp.Or(errors.Unwrap(err), err)}
	}
	return nil
}
