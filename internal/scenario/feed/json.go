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
func parseJSON(text []byte, columns []string, w *writer) error {
	p := jsonParser{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, columns: columns, w: w}
	for {
		from := p.next()
		var err error
		switch {
		case from == len(text):
			return nil
		case text[from] == '[':
			err = p.array()
		default:
			err = p.row(true)
		}
		syntax, broken := errors.AsType[*json.SyntaxError](err)
		switch {
		case err == nil:
			continue
		case !broken && err != io.EOF && err != io.ErrUnexpectedEOF:
			return err
		// The decoder's own offsets leave out what it read as tokens.
		case broken && text[from] == '[' && errors.As(json.Unmarshal(text[from:], new(struct{})), &syntax):
			from = min(from+int(syntax.Offset), len(text))
		}
		return fmt.Errorf("%d: this is not valid JSON", lineAt(text, from))
	}
}

// jsonParser holds one row at a time, even of an array.
type jsonParser struct {
	*json.Decoder
	text    []byte
	columns []string
	w       *writer
	raw     json.RawMessage
}

// next is the offset of the next token.
func (p *jsonParser) next() int {
	return len(p.text) - len(bytes.TrimLeft(p.text[p.InputOffset():], " \t\r\n"))
}

func (p *jsonParser) array() error {
	_, err := p.Token()
	for err == nil && p.More() {
		err = p.row(false)
	}
	if err == nil {
		_, err = p.Token()
	}
	return err
}

func (p *jsonParser) row(mayBeNull bool) error {
	if err := p.Decode(&p.raw); err != nil || mayBeNull && string(p.raw) == "null" {
		return err
	}
	row := gjson.ParseBytes(p.raw)
	for _, column := range p.columns {
		value, err := member(row, column)
		if err != nil {
			return fmt.Errorf("%d: %w", lineAt(p.text, int(p.InputOffset())-len(p.raw)), err)
		}
		p.w.add(value)
	}
	return nil
}

func member(row gjson.Result, name string) (template.Value, error) {
	if value := ValueOf(row.Get(name)); value.Set {
		return value, nil
	}
	var known []string
	for key, value := range row.ForEach {
		known = append(known, key.Str)
		if fold(key.Str) == fold(name) {
			return ValueOf(value), nil
		}
	}
	return template.Value{}, fmt.Errorf("this row has no %q%s", name, input.Suggest(name, known))
}
