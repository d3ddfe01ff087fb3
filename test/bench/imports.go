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

// typicalImports has one file of a typical size for each format.
var typicalImports = []struct {
	title string
	file  generatedFile
}{
	{"A HAR of 300 requests", generatedFile{
		name:  "a.har",
		head:  `{"log":{"entries":[` + harEntry(0),
		count: 299,
		piece: func(i int) string { return "," + harEntry(i+1) },
		tail:  "]}}",
	}},
	{"A Postman collection of 300", generatedFile{
		name:  "a.json",
		head:  `{"info":{"name":"a"},"item":[`,
		count: 299,
		piece: numbered(`{"request":{"method":"POST","url":"http://app.test/a/%d","body":{"mode":"raw","raw":"{\"a\":%[1]d}"}}},`),
		tail:  `{"request":"http://app.test/"}]}`,
	}},
	{"A .http file of 300", generatedFile{
		name:  "a.http",
		count: 300,
		piece: numbered("###\nPOST http://app.test/a/%d\nContent-Type: application/json\n\n{\"a\":%[1]d}\n\n"),
	}},
	{"A script of 300 curl commands", generatedFile{
		name:  "a.sh",
		head:  "B=http://app.test\n",
		count: 300,
		piece: numbered("curl $B/a/%d -H 'X-A: b' -d a=%[1]d\n"),
	}},
	{"A Swagger file of 300 operations", generatedFile{
		name:  "a.yaml",
		head:  "swagger: '2.0'\nhost: app.test\npaths:\n",
		count: 300,
		piece: numbered("  /p%d/{id}: {get: {parameters: [{name: id, in: path, required: true, type: integer}]}}\n"),
	}},
	{"A log of 30,000 lines", generatedFile{
		name:  "a.log",
		count: 30_000,
		piece: numbered(`10.0.0.1 - - [25/Dec/2026:10:00:00 +0000] "GET /a/%d?q=%[1]d HTTP/1.1" 200 5 "-" "app"` + "\n"),
	}},
}

// harEntry returns entry i of a HAR file. The entries cycle through a GET of a page with a form, a POST of the form's
// token that creates an id, and a PUT to that id.
func harEntry(i int) string {
	const firstID, links = 500_000, 100
	method := "PUT"
	path := fmt.Sprint("/items/", firstID+i-1)
	sent := `{"parent_id":10050}`
	received := "{}"
	mimeType := "application/json"
	switch i % 3 {
	case 0:
		method = "GET"
		path = fmt.Sprint("/list?page=", i)
		sent = ""
		mimeType = "text/html"
		received = repeated(links, `<p><a href="/items/100%02d">item %[1]d</a></p>`) +
			fmt.Sprintf("<form action=/items><input type=hidden name=t value=tok%08d></form>", i)
	case 1:
		method = "POST"
		path = "/items"
		sent = fmt.Sprintf(`{"t":"tok%08d"}`, i-1)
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
		"response": object{"status": 200, "content": object{"mimeType": mimeType, "text": received}},
	})
	return string(entry)
}

// imports measures the cost of importing a typical file of each format, and one of ten times the size.
func (b *bench) imports() error {
	fmt.Print("| File | CPU | Peak RSS | Ten times that: CPU | Peak RSS |\n|---|--:|--:|--:|--:|\n")
	for _, typical := range typicalImports {
		cells := []string{typical.title}
		for _, scale := range []int{1, 10} {
			file := typical.file
			file.count *= scale
			cpu, peakBytes, err := b.measureImport(file)
			if err != nil {
				return err
			}
			cells = append(cells, stats.FormatDuration(cpu), stats.FormatBytes(peakBytes))
		}
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
	return nil
}

func (b *bench) measureImport(file generatedFile) (cpu time.Duration, peakBytes float64, err error) {
	err = b.withFiles([]generatedFile{file}, func(dir string) error {
		path := filepath.Join(dir, file.name)
		command := rig.Pinned(b.generatorCore, b.brunt, "import", path, "--to", "http://127.0.0.1:1")
		peak := b.trackPeakRSS(command, filepath.Join(dir, "peak"))
		used, err := rig.Measure(command)
		if err != nil {
			return err
		}
		cpu = used.CPU
		peakBytes, err = peak()
		return err
	})
	return cpu, peakBytes, err
}
