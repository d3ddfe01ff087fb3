package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Parse returns the root of a file's text, which is nil if it holds nothing.
// It refuses a second document, since what is written there would have no effect.
func Parse(path string, text []byte) (root *yaml.Node, err error) {
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case err == io.EOF:
			return root, nil
		case err != nil:
			return nil, notYAML(path, text, err)
		case len(document.Content) == 0:
		case root == nil:
			root = document.Content[0]
		case !IsNull(document.Content[0]):
			return nil, fmt.Errorf("%s:%d:1: a second document begins here, and the file may have only one",
				path, document.Line)
		}
	}
}

// anchorName may be a secret that lacks its quotes.
var anchorName = regexp.MustCompile(`unknown anchor.*`)

func notYAML(path string, text []byte, err error) error {
	broken, known := errors.AsType[*yaml.LoadError](err)
	if !known {
		return fmt.Errorf("%s: %w", path, err)
	}
	cause := anchorName.ReplaceAllLiteralString(broken.Message,
		"unknown anchor; a value that starts with * needs quotes")
	return fmt.Errorf("%s:%d:%d: this is not valid YAML: %s%s",
		path, broken.Mark.Line, max(broken.Mark.Column, 1), cause, yamlHint(text, broken.Mark.Line))
}

func yamlHint(text []byte, line int) string {
	switch source := append(strings.Split(string(text), "\n"), "")[min(max(line-1, 0),
		strings.Count(string(text), "\n"))]; {
	case strings.Contains(source, "{{"):
		return "; put quotes around a value that has {{"
	case strings.HasPrefix(strings.TrimLeft(source, " "), "\t"):
		return "; indent with spaces, not tabs"
	}
	return ""
}
