package feed

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// maxTitleRows is how far down the header is looked for.
const maxTitleRows = 50

// table is a reader that has passed the header.
type table struct {
	*csv.Reader
	header []string
	places []int // the indexes of the columns that are wanted
}

// parseCSV finds the separator and the header together: the header is the first
// row that has all the columns.
func parseCSV(text []byte, columns []string, w *writer) error {
	var best *table
	var seen []string
	for _, separator := range ",;\t|" {
		t, cells, err := findHeader(text, separator, columns)
		if err != nil {
			return err
		}
		seen = append(seen, cells...)
		if t != nil && (best == nil || len(t.header) > len(best.header)) {
			best = t
		}
	}
	if best == nil {
		missing := columns[max(slices.IndexFunc(columns, func(c string) bool {
			return !slices.ContainsFunc(seen, func(cell string) bool { return fold(cell) == fold(c) })
		}), 0)]
		return fmt.Errorf("1: no header row has the column %q%s", missing, input.Suggest(missing, seen))
	}
	best.ReuseRecord = true
	for {
		row, err := best.Read()
		if broken, known := errors.AsType[*csv.ParseError](err); known {
			return fmt.Errorf("%d: a quote is not closed, or stands inside a cell without being doubled",
				broken.StartLine)
		} else if err == io.EOF {
			return nil
		}
		line, _ := best.FieldPos(0)
		switch filled := len(withoutBlankEnd(row)); {
		case filled == 0 || slices.Equal(row, best.header):
			continue
		case filled > len(best.header):
			return fmt.Errorf("%d: the row has %d cells, and the header %d; put quotes around a cell that has a %q",
				line, filled, len(best.header), best.Comma)
		case len(row) <= slices.Max(best.places):
			return fmt.Errorf("%d: the row has %d cells, and the header %d", line, len(row), len(best.header))
		}
		for _, place := range best.places {
			w.add(template.Value{Text: strings.TrimSpace(row[place]), Set: true})
		}
	}
}

func withoutBlankEnd(row []string) []string {
	for len(row) > 0 && strings.TrimSpace(row[len(row)-1]) == "" {
		row = row[:len(row)-1]
	}
	return row
}

// findHeader also returns the cells of the first rows, for a suggestion.
func findHeader(text []byte, separator rune, columns []string) (_ *table, seen []string, _ error) {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	for i := range maxTitleRows {
		row, err := reader.Read()
		if err == io.EOF {
			break
		}
		if i < 3 {
			seen = append(seen, row...)
		}
		t := &table{Reader: reader, header: row}
		for _, column := range columns {
			named := func(cell string) bool { return fold(cell) == fold(column) }
			place := slices.IndexFunc(row, named)
			if place >= 0 && slices.ContainsFunc(row[place+1:], named) {
				line, _ := reader.FieldPos(0)
				return nil, nil, fmt.Errorf("%d: two columns are named %q", line, column)
			}
			t.places = append(t.places, place)
		}
		if err == nil && !slices.Contains(t.places, -1) {
			return t, seen, nil
		}
	}
	return nil, seen, nil
}
