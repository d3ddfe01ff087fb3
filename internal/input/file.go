// Package input reads what people type and save, for brunt and the gateway alike.
package input

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a text file as UTF-8, however it was saved. "-" is the standard input.
func ReadText(path string, limit int64) ([]byte, error) {
	data, err := ReadFile(path, limit)
	if err != nil {
		return nil, err
	}
	return DecodeInPlace(path, data)
}

// DecodeText makes UTF-8 with plain line ends of what a file holds. It leaves
// data as it is, and returns it, not a copy, if it needs no change.
func DecodeText(path string, data []byte) ([]byte, error) {
	if !isUTF16(data) && bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.Clone(data)
	}
	return DecodeInPlace(path, data)
}

// DecodeInPlace is DecodeText for a caller that has no more use for data.
func DecodeInPlace(path string, data []byte) (_ []byte, err error) {
	if !isUTF16(data) {
		data = bytes.TrimPrefix(data, []byte("\ufeff"))
	} else if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	first := bytes.IndexByte(data, '\r')
	if first < 0 {
		return data, nil
	}
	text := data[:first]
	for line := range bytes.SplitSeq(data[first+1:], []byte("\r")) {
		text = append(append(text, '\n'), bytes.TrimPrefix(line, []byte("\n"))...)
	}
	return text, nil
}

func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
}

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

// ReadFile fails for one that is larger than limit.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	var data []byte
	if info, statErr := file.Stat(); statErr != nil || !info.Mode().IsRegular() {
		data, err = io.ReadAll(io.LimitReader(file, limit+1))
	} else if info.Size() > limit {
		return nil, tooLarge
	} else {
		// With room to find the end, so that it is never copied.
		whole := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		_, err = whole.ReadFrom(io.LimitReader(file, limit+1))
		data = whole.Bytes()
	}
	if int64(len(data)) > limit {
		return nil, tooLarge
	}
	return slices.Clip(data), err
}
