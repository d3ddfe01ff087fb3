// Package input reads what people type and save, for brunt and the gateway alike.
package input

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
)

// Open takes "-" for the standard input.
func Open(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	return os.Open(path)
}

// IsPipe reports whether path may be one that can be read only once.
func IsPipe(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// ReadFile fails for one that is larger than limit. "-" is the standard input.
func ReadFile(path string, limit int64) ([]byte, error) {
	return read(path, limit, func(file io.Reader) io.Reader { return file })
}

func read(path string, limit int64, decode func(io.Reader) io.Reader) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	var size int64
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	if size > limit {
		return nil, tooLarge
	}
	limited := &io.LimitedReader{R: file, N: limit + 1}
	data, err := readAll(decode(limited), size)
	if limited.N == 0 {
		return nil, tooLarge
	}
	return data, err
}

// readAll leaves room to find the end after the likely size, so that the data is not copied.
func readAll(r io.Reader, likelySize int64) ([]byte, error) {
	whole := bytes.NewBuffer(make([]byte, 0, likelySize+bytes.MinRead))
	_, err := whole.ReadFrom(r)
	return slices.Clip(whole.Bytes()), err
}
