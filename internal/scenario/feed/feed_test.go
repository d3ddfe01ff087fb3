package feed

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

var columns = []string{"user_name", "city"}

func joined(rows Rows) (text string) {
	row := make([]template.Value, len(columns))
	for i := range rows.Len() {
		rows.Bind(i, row, []int{0, 1})
		text += row[0].Text + "|" + row[1].Text + "|"
	}
	return text
}

func read(t *testing.T, name, content string) (Rows, error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path, columns, input.ReadText)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("user_name\tcity\r\nada\tKöln, West\r\n007\t\r\n")
	for name, content := range map[string]string{
		"clean.csv":      "user_name,city\nada,\"Köln, West\"\n007,\n",
		"windows.csv":    "\ufeffCity,User Name\r\n\"Köln, West\",ada\r\n,007",
		"semicolons.csv": "sep=;\nuser_name;age;city\nada;1,5;Köln, West\n007;2,5;\n",
		"title.csv":      "Test users,,\n,,\nuser_name, city,\nada, \"Köln, West\",\n\n,,\n007,,\n",
		"unicode.txt":    wide,
		"lines.jsonl":    "\ufeff{\"user_name\":\"ada\",\"city\":\"K\\u00f6ln, West\"}\r\n\r\n{\"City\":\"\",\"userName\":\"007\"}",
		"array.json":     "[\n {\"user_name\": \"ada\",\n  \"city\": \"Köln, West\"},\n {\"user_name\": \"007\", \"city\": \"\"}\n]\n",
	} {
		if rows, err := read(t, name, content); err != nil || joined(rows) != "ada|Köln, West|007||" {
			t.Errorf("%s: %s, %v", name, joined(rows), err)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for content, want := range map[string]string{
		"usr_name,city\na,b\n":                            `:1: no header row has the column "user_name"; did you mean "usr_name"?`,
		"user_name,city\na,b\nhush,Köln, West\n":          ":3: the row has 3 cells",
		"user_name,city\na,b\nhush\n":                     ":3: the row has 1 cells",
		"user_name,city\n\"hush,b\nc,d\n":                 ":2: a quote is not closed",
		"user_name,city\nhush,K\xf6ln\n":                  ":2: the file is not UTF-8",
		"user_name,city,City\n":                           `:1: two columns are named "city"`,
		"[\n{\"user_name\":1,\"city\":2},\n{\"city\":2}]": `:3: this row has no "user_name"`,
		"[\n{\"user_name\":1,\"city\":2},\n{hush}\n]":     ":3: this is not valid JSON",
		"[\n{\"user_name\":1,\"city\":2}\n":               ":1: this is not valid JSON",
		"user_name,city\n":                                ":2: the file has no rows",
		"{\"user_name\":1,\"city\":2}\n{\"hush\n":         ":2: this is not valid JSON",
		"{\"user_name\":1,\"city\":2}\n\n{\"city\":2}\n":  `:3: this row has no "user_name"`,
	} {
		if _, err := read(t, "users", content); err == nil || !strings.Contains(err.Error(), "users"+want) ||
			strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestWhatAWriterWritesComesBack(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(6, 6)), []string{"a", ",", ";", "\t", "|", `"`, "\n", " ", "é"}
	for range 500 {
		var file bytes.Buffer
		var want string
		writer := csv.NewWriter(&file)
		writer.Comma = rune(",;\t|"[random.IntN(4)])
		writer.Write(columns)
		for range 1 + random.IntN(20) {
			row := []string{
				"<" + pieces[random.IntN(len(pieces))] + ">",
				"<" + pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] + ">",
			}
			want += row[0] + "|" + row[1] + "|"
			writer.Write(row)
		}
		writer.Flush()
		if rows, err := parse(file.Bytes(), ".csv", columns); err != nil || joined(rows) != want {
			t.Fatalf("%q: %q, %v", &file, joined(rows), err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("title\nuser_name;city\na;\"b\"\n"))
	f.Add([]byte(`[{"user_name":1,"city":{"a":2}}] {"user_name":"","City":null}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		rows, err := parse(text, "", columns)
		if err == nil && joined(rows) == "" || err != nil && !strings.ContainsAny(err.Error()[:1], "123456789") {
			t.Errorf("%d rows, %v", rows.Len(), err)
		}
	})
}

func TestAFeedTakesAFewTimesItsSize(t *testing.T) {
	const n = 20_000
	long := strings.Repeat("x", 200)
	row, last := `{"user_name":"Ada Lovelace","city":1234567}`, `{"user_name":"`+long+`","city":1234567}`
	for name, text := range map[string][]byte{
		".csv":   []byte("user_name,city\n" + strings.Repeat("Ada Lovelace,1234567\n", n) + long + ",1234567"),
		".jsonl": []byte(strings.Repeat(row+"\n", n) + last),
		".json":  []byte("[" + strings.Repeat(row+",", n) + last + "]"),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		rows, err := parse(text, name, columns)
		runtime.ReadMemStats(&after)
		if took := int(after.TotalAlloc - before.TotalAlloc); err != nil || rows.Len() != n+1 || took > 3*len(text) {
			t.Fatalf("%s: %d rows, %v, in %d bytes for %d", name, rows.Len(), err, took, len(text))
		}
		vars, slots := make([]template.Value, 2), []int{1, 0}
		if testing.AllocsPerRun(1, func() { rows.Bind(n, vars, slots) }) > 0 || vars[1].Text != long ||
			vars[0] != (template.Value{Text: "1234567", Bare: name != ".csv", Set: true}) {
			t.Errorf("%s: %v", name, vars)
		}
	}
}
