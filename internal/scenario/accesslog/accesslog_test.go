package accesslog

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/wire/http1"
)

var lines = map[string]struct{ line, want string }{
	"nginx":             {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0100] "GET /a?q=\x22\xC3\xA9\x22 HTTP/1.1" 200 5 "-" "app/1 \x22x\x22"`, `09:00:05 GET /a?q="é" 200 [{User-Agent app/1 "x"}]`},
	"nginx, timed":      {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "GET / HTTP/2.0" 200 5 "-" "-" "1.2.3.4" rt=2.100 urt="2.0"`, `10:00:03 GET / 200 []`},
	"nginx, JSON":       {`{"msec":"1772445605.500","request":"HEAD /b HTTP/1.1","status":"304","request_time":"0.250"}`, `10:00:05.25 HEAD /b 304 []`},
	"Apache, common":    {`::1 - ada [02/Mar/2026:10:00:05 +0000] "POST /say?\"hi\"\\ HTTP/1.0" 404 -`, `10:00:05 POST /say?"hi"\ 404 []`},
	"Apache, with host": {`app.test:443 10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "GET /a b HTTP/1.1" 200 5 "http://r/\"" "agent" 1234`, `10:00:05 GET /a b 200 [{User-Agent agent}]`},
	"Caddy": {
		`{"level":"info","ts":1772445605.75,"request":{"method":"GET","uri":"/c?token=REDACTED&page=2","headers":{"Cookie":["REDACTED"],"Accept":["REDACTED"],"User-Agent":["ua"]}},"duration":0.25,"status":200}`,
		`10:00:05.5 GET /c?page=2 200 [{User-Agent ua}]`,
	},
	"Envoy":             {`[2026-03-02T10:00:05.125Z] "GET /d HTTP/2" 200 - 0 5 900 899 "-" "ua" "id" "app.test" "10.0.0.2:80"`, `10:00:05.125 GET /d 200 []`},
	"Envoy, from Istio": {`{"duration":900,"start_time":"2026-03-02T10:00:05.125Z","method":"GET","path":"/d","response_code":503,"user_agent":null}`, `10:00:05.125 GET /d 503 []`},

	"a TLS handshake":  {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "\x16\x03\x01\x02" 400 157 "-" "-"`, ""},
	"no request":       {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "-" 408 0`, ""},
	"for another host": {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "GET http://elsewhere.test/ HTTP/1.1" 400 0`, ""},
	"a tunnel":         {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "CONNECT elsewhere.test:443 HTTP/1.1" 400 0`, ""},
	"cut short":        {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "GET /a HT`, ""},
	"a redacted path":  {`{"ts":1772445605,"request":{"method":"GET","uri":"/key/REDACTED"}}`, ""},
}

func TestLines(t *testing.T) {
	for name, c := range lines {
		var got string
		e, err := parseLine(c.line)
		if err == nil {
			got = fmt.Sprint(e.At.UTC().Format("15:04:05.999 "), e.Method, " ", e.Target, " ", e.Status, " ", e.Headers)
		}
		if got != c.want {
			t.Errorf("%s: %s, %v", name, got, err)
		}
	}
}

var start = time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)

func line(second int, request string) string {
	return fmt.Sprintf("::1 - - [%s] \"%s HTTP/1.1\" 200 1\r\n", start.Add(time.Duration(second)*time.Second).Format("02/Jan/2006:15:04:05 -0700"), request)
}

func logOf(t *testing.T, content string) *Log {
	path := filepath.Join(t.TempDir(), "access.log")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return &Log{Path: path, Methods: []string{"GET"}}
}

func zipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	writer.Write([]byte(text))
	writer.Close()
	return out.String()
}

func TestOrderSpreadingAndCounts(t *testing.T) {
	first, second := "\ufeff"+line(2, "GET /e")+line(0, "GET /a")+"junk\n\n"+line(0, "POST /x"), line(0, "GET /b")+line(1, "GET /d")+strings.Repeat("x", MaxLine+1)+"\n"+line(0, "GET /c")+line(0, "GET /c")
	for _, content := range []string{first + second, zipped(first) + zipped(second)} {
		log := logOf(t, content)
		var got []string
		for e := range log.Entries() {
			got = append(got, fmt.Sprint(e.At.Sub(start), e.Target))
		}
		if want := "0s/a 250ms/b 500ms/c 750ms/c 1s/d 2s/e"; strings.Join(got, " ") != want || log.Err != nil || !IsLog(log.Path) {
			t.Errorf("got %s, %v", got, log.Err)
		}
		if log.Requests != 6 || log.Skipped != 1 || log.Bad != 2 || !strings.HasPrefix(log.Problems[0], "line 3: ") || !strings.HasPrefix(log.Problems[1], "line 8: it is longer") {
			t.Errorf("%+v", log.Counts)
		}
	}
}

func TestACutArchiveGivesWhatItHas(t *testing.T) {
	whole := zipped(strings.Repeat(line(0, "GET /"), 100))
	log := logOf(t, whole[:len(whole)-4])
	if n := len(slices.Collect(log.Entries())); n != 100 || log.Err == nil || !strings.Contains(log.Err.Error(), "access.log:101: ") {
		t.Errorf("%d requests, %v", n, log.Err)
	}
}

func TestNoDisorderLosesARequest(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for _, disorder := range []int{1, 60, 600} {
		var content strings.Builder
		for i := range 3000 {
			content.WriteString(line(i/3-random.IntN(disorder), "GET /"))
		}
		log := logOf(t, content.String())
		all := slices.Collect(log.Entries())
		if len(all) != 3000 || !slices.IsSortedFunc(all, func(a, b Entry) int { return a.At.Compare(b.At) }) || log.Late > 0 != (disorder > 60) {
			t.Errorf("out of order by %d s: %+v", disorder, log.Counts)
		}
	}
}

func FuzzParseLine(f *testing.F) {
	for _, c := range lines {
		f.Add(c.line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		e, err := parseLine(line)
		if err == nil && (!http1.IsToken(e.Method) || e.Target[0] != '/' || strings.Contains(fmt.Sprint(e.Target, e.Headers), redacted)) {
			t.Errorf("%+v", e)
		}
	})
}
