//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/test/rig"
)

// usualImports are files of the size that people have, by what each is.
var usualImports = []struct {
	title string
	file  generated
}{
	{"A HAR of 300 requests", generated{"a.har", `{"log":{"entries":[` + harEntry(0), 299, func(i int) string {
		return "," + harEntry(i+1)
	}, "]}}"}},
	{"A Postman collection of 300", generated{"a.json", `{"info":{"name":"a"},"item":[`, 299,
		numbered(`{"request":{"method":"POST","url":"http://app.test/a/%d","body":{"mode":"raw","raw":"{\"a\":%[1]d}"}}},`),
		`{"request":"http://app.test/"}]}`}},
	{"A .http file of 300", generated{"a.http", "", 300,
		numbered("###\nPOST http://app.test/a/%d\nContent-Type: application/json\n\n{\"a\":%[1]d}\n\n"), ""}},
	{"A script of 300 curl commands", generated{"a.sh", "B=http://app.test\n", 300,
		numbered("curl $B/a/%d -H 'X-A: b' -d a=%[1]d\n"), ""}},
	{"A Swagger file of 300 operations", generated{"a.yaml", "swagger: '2.0'\nhost: app.test\npaths:\n", 300,
		numbered("  /p%d/{id}: {get: {parameters: [{name: id, in: path, required: true, type: integer}]}}\n"), ""}},
	{"A log of 30,000 lines", generated{"a.log", "", 30_000,
		numbered(`10.0.0.1 - - [25/Dec/2026:10:00:00 +0000] "GET /a/%d?q=%[1]d HTTP/1.1" 200 5 "-" "app"` + "\n"), ""}},
}

// harEntry goes round a page with a form, a POST of its token that makes an id, and a PUT to that id.
func harEntry(i int) string {
	const firstID, links = 500_000, 100
	method := "PUT"
	path := fmt.Sprint("/items/", firstID+i-1)
	sent := `{"parent_id":10050}`
	received := "{}"
	kind := "application/json"
	switch i % 3 {
	case 0:
		method = "GET"
		path = fmt.Sprint("/list?page=", i)
		sent = ""
		kind = "text/html"
		received = repeated(links, `<p><a href="/items/100%02d">item %[1]d</a></p>`) +
			fmt.Sprintf("<form action=/items><input type=hidden name=t value=tok%08d></form>", i)
	case 1:
		method, path, sent = "POST", "/items", fmt.Sprintf(`{"t":"tok%08d"}`, i-1)
		received = fmt.Sprintf(`{"id":%d,"more":[%s{}]}`,
			firstID+i, repeated(links/2, `{"id":200%02d,"ref":"ref%08[1]d"},`))
	}
	type object = map[string]any
	request := object{"method": method, "url": "http://app.test" + path}
	if sent != "" {
		request["postData"] = object{"mimeType": "application/json", "text": sent}
	}
	entry, _ := json.Marshal(object{
		"startedDateTime": time.Unix(1.7e9, int64(i)*1e7), "time": 5, "request": request,
		"response": object{"status": 200, "content": object{"mimeType": kind, "text": received}},
	})
	return string(entry)
}

// imports gives the cost of importing a usual file of each format, and one of ten times the size.
func (b *bench) imports() error {
	fmt.Print("| File | CPU | Peak RSS | Ten times that: CPU | Peak RSS |\n|---|--:|--:|--:|--:|\n")
	for _, usual := range usualImports {
		cells := []string{usual.title}
		for _, times := range []int{1, 10} {
			file := usual.file
			file.count *= times
			if err := b.withFiles([]generated{file}, func(dir string) error {
				command := rig.Pinned(b.generatorCore, b.brunt, "import",
					filepath.Join(dir, file.name), "--to", "http://127.0.0.1:1")
				peak := b.onScale(command, filepath.Join(dir, "peak"))
				used, err := rig.Measure(command)
				if err != nil {
					return err
				}
				bytes, err := peak()
				cells = append(cells, stats.FormatDuration(used.CPU), stats.FormatBytes(bytes))
				return err
			}); err != nil {
				return err
			}
		}
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
	return nil
}
