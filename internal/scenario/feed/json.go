package feed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// parseJSON takes objects one after another, on any number of lines, or in arrays.
func parseJSON(text []byte, columns []string) (values []template.Value, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var raw json.RawMessage
		from := int(decoder.InputOffset())
		from += len(text[from:]) - len(bytes.TrimLeft(text[from:], " \t\n"))
		if err := decoder.Decode(&raw); err == io.EOF {
			return values, nil
		} else if syntax, known := errors.AsType[*json.SyntaxError](err); known && text[from] == '[' {
			return nil, fmt.Errorf("%d: this is not valid JSON", lineAt(text, min(int(syntax.Offset), len(text))))
		} else if err != nil {
			return nil, fmt.Errorf("%d: this is not valid JSON", lineAt(text, from))
		}
		for _, row := range gjson.ParseBytes(raw).Array() {
			for _, column := range columns {
				value, err := member(row, column)
				if err != nil {
					return nil, fmt.Errorf("%d: %w", lineAt(text, min(from+row.Index, len(text))), err)
				}
				values = append(values, value)
			}
		}
	}
}

func member(row gjson.Result, name string) (template.Value, error) {
	if value := ValueOf(row.Get(name)); value.Set {
		return value, nil
	}
	var known []string
	for key, value := range row.ForEach {
		if known = append(known, key.Str); fold(key.Str) == fold(name) {
			return ValueOf(value), nil
		}
	}
	return template.Value{}, fmt.Errorf("this row has no %q%s", name, input.Suggest(name, known))
}
