// Package feed reads the rows of data that a scenario takes values from.
package feed

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// MaxFile bounds a feed, which is held in memory.
const MaxFile = 256 << 20

// Read takes at least one column from a file of CSV, JSON Lines or a JSON array.
// There is at least one row. Errors never quote a value. readText is as input.ReadText.
func Read(path string, columns []string, readText func(string, int64) ([]byte, error)) (Rows, error) {
	text, err := readText(path, MaxFile)
	if err != nil {
		return Rows{}, err
	}
	rows, err := parse(text, strings.ToLower(filepath.Ext(path)), columns)
	if err != nil {
		return rows, fmt.Errorf("%s:%w", path, err)
	}
	return rows, nil
}

// FromJSON takes at least one column from a JSON object, which is the only row.
func FromJSON(object []byte, columns []string) (Rows, error) {
	rows, err := parse(object, ".jsonl", columns)
	if err != nil {
		_, cause, _ := strings.Cut(err.Error(), ": ")
		return rows, errors.New(cause)
	}
	return rows, nil
}

// parse starts its errors with a line's number.
func parse(text []byte, extension string, columns []string) (rows Rows, err error) {
	if bad := firstBadByte(text); bad >= 0 {
		return rows, fmt.Errorf("%d: the file is not UTF-8, and its encoding can't be told; save it as \"CSV UTF-8\"",
			lineAt(text, bad))
	}
	w := newWriter(len(columns))
	start := bytes.TrimSpace(text)
	startsLikeJSON := bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("["))
	if slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension) || extension != ".csv" && startsLikeJSON {
		err = parseJSON(text, columns, w)
	} else {
		err = parseCSV(text, columns, w)
	}
	rows = w.finish()
	if err == nil && rows.Len() == 0 {
		err = fmt.Errorf("%d: the file has no rows of data", lineAt(text, len(text)))
	}
	return rows, err
}

func firstBadByte(text []byte) int {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
	return -1
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// fold makes names alike that differ in letter case, or in what parts their words.
func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

var separators = strings.NewReplacer(" ", "", "_", "", "-", "", "\u00a0", "", "\t", "")

// ValueOf is a piece of JSON as a variable holds it.
func ValueOf(r gjson.Result) template.Value {
	if r.Type == gjson.String {
		return template.Value{Text: r.Str, Set: true}
	}
	return template.Value{Text: r.Raw, Bare: true, Set: r.Exists()}
}
