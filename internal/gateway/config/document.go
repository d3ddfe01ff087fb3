package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
)

// soleDocument refuses whatever follows the first, since a guard written there would be off.
func soleDocument(path string, text []byte) (root *yaml.Node, err error) {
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
		case !yamlfile.IsNull(document.Content[0]):
			return nil, fmt.Errorf("%s:%d:1: a second document begins here, and a config is one", path, document.Line)
		}
	}
}

// anchorName may be a secret that lacks its quotes.
var anchorName = regexp.MustCompile(`unknown anchor.*`)

// notYAML prefers yamlfile's words, which it has for the first document only.
func notYAML(path string, text []byte, cause error) error {
	if _, err := yamlfile.Parse(path, text); err != nil {
		return errors.New(anchorName.ReplaceAllLiteralString(err.Error(), "unknown anchor; a value that starts with * needs quotes"))
	} else if broken, placed := errors.AsType[*yaml.LoadError](cause); placed {
		path = fmt.Sprintf("%s:%d:%d", path, broken.Mark.Line, max(broken.Mark.Column, 1))
	}
	return fmt.Errorf("%s: this is not valid YAML, and comes after the config's end", path)
}
