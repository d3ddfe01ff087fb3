package yamlfile

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Parse returns the root of a file's text, which is nil if it holds nothing.
func Parse(path string, text []byte) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		if broken, known := errors.AsType[*yaml.LoadError](err); known {
			return nil, fmt.Errorf("%s:%d:%d: this is not valid YAML: %s%s", path, broken.Mark.Line, max(broken.Mark.Column, 1), broken.Message, yamlHint(text, broken.Mark.Line))
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	return document.Content[0], nil
}

func yamlHint(text []byte, line int) string {
	switch source := append(strings.Split(string(text), "\n"), "")[min(max(line-1, 0), strings.Count(string(text), "\n"))]; {
	case strings.Contains(source, "{{"):
		return "; put quotes around a value that has {{"
	case strings.HasPrefix(strings.TrimLeft(source, " "), "\t"):
		return "; indent with spaces, not tabs"
	}
	return ""
}
