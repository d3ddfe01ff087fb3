package scenario

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// Limits on the files that describe a request.
const (
	MaxHeaderFile = 1 << 20
	MaxBody       = 256 << 20
)

// ReadHeaders reads the values of a flag such as -H: each is "Name: value" or "@FILE". Errors
// never repeat a value, which may be a secret.
func ReadHeaders(flag string, arguments []string) ([]http1.Field, error) {
	var fields []http1.Field
	for i, argument := range arguments {
		path, isFile := strings.CutPrefix(argument, "@")
		if !isFile {
			f, err := ParseHeader(argument)
			if err != nil {
				return nil, fmt.Errorf("%s number %d: %w", flag, i+1, err)
			}
			fields = append(fields, f)
			continue
		}
		data, err := input.ReadFile(path, MaxHeaderFile)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		fromFile, err := parseHeaderFile(path, data)
		if err != nil {
			return nil, err
		}
		fields = append(fields, fromFile...)
	}
	return fields, nil
}

// parseHeaderFile reads a header a line, passing over blank lines and # comments.
func parseHeaderFile(path string, data []byte) ([]http1.Field, error) {
	data, err := input.DecodeText(path, data)
	if err != nil {
		return nil, err
	}
	var fields []http1.Field
	for i, line := range strings.Split(string(data), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if strings.Contains(line, "\x00") {
			return nil, fmt.Errorf("%s:%d: the line holds NUL bytes; save the file as UTF-8", path, i+1)
		}
		f, err := ParseHeader(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		fields = append(fields, f)
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s: the file has no headers; write one 'Name: value' on each line", path)
	}
	return fields, nil
}

// ParseHeader reads "Name: value". Its errors never repeat the value.
func ParseHeader(line string) (http1.Field, error) {
	name, value, found := strings.Cut(line, ":")
	f := http1.Field{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value)}
	switch {
	case !found:
		return f, errors.New("a header is written 'Name: value', and this has no colon")
	case !http1.IsToken(f.Name):
		return f, errors.New("the text before the colon is not a header name: it is empty, or has a space, quote or other separator")
	case !http1.IsFieldValue(f.Value):
		return f, fmt.Errorf("the value of %s has a line break or other control character", f.Name)
	}
	return f, nil
}

// ReadBody reads the value of --body: the text itself, or "@FILE", whose bytes
// are sent as they are. The result is never nil.
func ReadBody(argument string) ([]byte, error) {
	path, isFile := strings.CutPrefix(argument, "@")
	if !isFile {
		return append([]byte{}, argument...), nil
	}
	body, err := input.ReadFile(path, MaxBody)
	if err != nil {
		return nil, fmt.Errorf("--body: %w", err)
	}
	return body, nil
}

// ReadText reads a small text file as UTF-8, however it was saved.
func ReadText(path string) ([]byte, error) { return input.ReadText(path, MaxHeaderFile) }
