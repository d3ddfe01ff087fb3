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
	"Envoy":                {`[2026-03-02T10:00:05.125Z] "GET /d HTTP/2" 200 - 0 5 900 899 "-" "ua" "id" "app.test" "10.0.0.2:80"`, `10:00:05.125 GET /d 200 []`},
	"Envoy, from Istio":    {`{"duration":900,"start_time":"2026-03-02T10:00:05.125Z","method":"GET","path":"/d","response_code":503,"user_agent":null}`, `10:00:05.125 GET /d 503 []`},
	"a whole URL":          {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "GET http://elsewhere.test?a=1 HTTP/1.1" 200 0`, `10:00:05 GET /?a=1 200 []`},
	"a quoted field first": {`10.0.0.1 "10.0.0.9, 10.0.0.8" - - [25/Dec/2026:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "-" "app"`, `10:00:00 GET /a 200 [{User-Agent app}]`},
	"a query of its own": {
		`{"time":"2026-12-25T10:00:00+00:00","method":"GET","path":"/search","request_query":"q=boots&page=2","status":200}`,
		`10:00:00 GET /search?q=boots&page=2 200 []`,
	},
	"Logstash":          {`{"@timestamp":"2026-12-25T10:00:00Z","path":"/var/log/a.log","verb":"GET","request":"/a?b=1"}`, `10:00:00 GET /a?b=1 0 []`},
	"ECS":               {`{"@timestamp":"2026-12-25T10:00:00Z","log":{"file":{"path":"/a.log"}},"http":{"request":{"method":"GET"}},"url":{"original":"/a?b=1"}}`, `10:00:00 GET /a?b=1 0 []`},
	"a framework's":     {`{"requestTime":"25/Dec/2026:10:00:00 +0000","method":"GET","path":"/a","db_query":"select 1","params":{"q":"x"}}`, `10:00:00 GET /a?q=x 0 []`},
	"a rewritten query": {`{"time":"2026-12-25T10:00:00Z","method":"GET","request_uri":"/shop","args":"route=shop"}`, `10:00:00 GET /shop 0 []`},
	"args beside a URL": {`{"time":"2026-12-25T10:00:00Z","method":"GET","url":"/a","args":"b=1"}`, `10:00:00 GET /a?b=1 0 []`},
	"params as text":    {`{"time":"2026-12-25T10:00:00Z","method":"GET","path":"/a","params":"b=1"}`, `10:00:00 GET /a?b=1 0 []`},
	"Rails' params": {
		`{"time":"2026-12-25T10:00:00Z","method":"GET","path":"/a/5","params":{"controller":"a","action":"show","id":"5","page":"5"}}`,
		`10:00:00 GET /a/5?page=5 0 []`,
	},
	"nginx's args":         {`{"@timestamp":"2026-12-25T10:00:00Z","request_method":"GET","uri":"/a","args":"b=1"}`, `10:00:00 GET /a?b=1 0 []`},
	"a query as an object": {`{"timestamp":1772445605500,"duration":900,"req":{"method":"GET","url":"/a","query":{"b":["1","2 3"]}},"res":{"statusCode":201}}`, `10:00:05.5 GET /a?b=1&b=2+3 201 []`},
	"Envoy Gateway": {
		`{"start_time":"2026-03-02T10:00:05.125Z","method":"GET","x-envoy-origin-path":"/e?f=1","response_code":"200","duration":"7","user-agent":"ua"}`,
		`10:00:05.125 GET /e?f=1 200 [{User-Agent ua}]`,
	},
	"Traefik's JSON": {
		`{"DownstreamStatus":200,"Duration":9000000,"RequestMethod":"GET","RequestPath":"/t?u=1","StartUTC":"2026-03-02T10:00:05.25Z","time":"2026-03-02T10:00:09Z"}`,
		`10:00:05.25 GET /t?u=1 200 []`,
	},
	"Traefik": {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "GET /t HTTP/1.1" 200 5 "-" "-" 7 "web@docker" "http://10.0.0.2:80" 3ms`, `10:00:05 GET /t 200 []`},
	"HAProxy": {
		`Mar  2 10:00:06 lb haproxy[41]: 10.0.0.1:5000 [02/Mar/2026:10:00:05.125] web~ app/a 0/0/1/9/10 404 90 - - ---- 1/1/0/0/0 0/0 {app.test} "GET https://app.test/h?i=1 HTTP/2.0"`,
		`10:00:05.125 GET /h?i=1 404 []`,
	},
	"ALB": {
		`https 2026-03-02T10:00:05.500000Z app/web/1 10.0.0.1:5000 10.0.0.2:80 0.000 0.250 0.000 200 200 0 57 "GET https://app.test:443/l?m=1 HTTP/1.1" "ua" - - arn "Root=1"`,
		`10:00:05.25 GET /l?m=1 200 [{User-Agent ua}]`,
	},
	"CloudFront": {
		"2026-03-02\t10:00:05\tOSL50\t9\t10.0.0.1\tGET\td1.test\t/c\t200\t-\tapp%201\tq=a%2520b\t-\tMiss\tid\tapp.test\thttps\t20\t2.001\t-",
		`10:00:03 GET /c?q=a%20b 200 [{User-Agent app 1}]`,
	},
	"Caddy's console": {
		"2026/03/02 10:00:05.750\tINFO\thttp.log.access\thandled request\t" + `{"request": {"method": "GET", "uri": "/c", "headers": {}}, "duration": 0.25, "status": 200}`,
		`10:00:05.5 GET /c 200 []`,
	},
	"Docker": {
		`{"log":"10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] \"GET /d?a=1\u0026b=2 HTTP/1.1\" 200 5\n","stream":"stdout","time":"2026-03-02T10:00:05.9Z"}`,
		`10:00:05 GET /d?a=1&b=2 200 []`,
	},

	"a TLS handshake": {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "\x16\x03\x01\x02" 400 157 "-" "-"`, ""},
	"no request":      {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "-" 408 0`, ""},
	"a tunnel":        {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "CONNECT elsewhere.test:443 HTTP/1.1" 400 0`, ""},
	"cut short":       {`10.0.0.1 - - [02/Mar/2026:10:00:05 +0000] "GET /a HT`, ""},
	"a redacted path": {`{"ts":1772445605,"request":{"method":"GET","uri":"/key/REDACTED"}}`, ""},
}

func TestLines(t *testing.T) {
	for name, c := range lines {
		var got string
		e, err := new(parser).parse(c.line)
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

func TestColumnsAreNamedByTheirHeaderAndLinesMayEndInCR(t *testing.T) {
	const header = "#Version: 1.0\r#Fields: date time cs-method cs-uri-stem cs-uri-query sc-status\r"
	log := logOf(t, header+"2026-03-02 10:00:00 GET /a - 200\r2026-03-02 10:00:01 GET /b c=1 200\r")
	var got []string
	for e := range log.Entries() {
		got = append(got, e.Target)
	}
	if !slices.Equal(got, []string{"/a", "/b?c=1"}) || log.Bad > 0 {
		t.Errorf("%q, %+v", got, log.Counts)
	}
}

func zipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	writer.Write([]byte(text))
	writer.Close()
	return out.String()
}

func TestOrderSpreadingAndCounts(t *testing.T) {
	first, second := "\ufeff"+line(2, "GET /e")+line(0, "GET /a")+"junk\n\n"+line(0, "POST /x"), line(0, "GET /b")+
		line(1, "GET /d")+strings.Repeat("x", MaxLine+1)+"\n"+line(0, "GET /c")+line(0, "GET /c")
	for _, content := range []string{first + second, zipped(first) + zipped(second)} {
		log := logOf(t, content)
		var got []string
		for e := range log.Entries() {
			got = append(got, fmt.Sprint(e.At.Sub(start), e.Target))
		}
		if want := "0s/a 250ms/b 500ms/c 750ms/c 1s/d 2s/e"; strings.Join(got, " ") != want || log.Err != nil || !IsLog(log.Path) {
			t.Errorf("got %s, %v", got, log.Err)
		}
		if log.Requests != 6 || log.Skipped != 1 || log.Bad != 2 || !strings.HasPrefix(log.Problems[0], "line 3: ") ||
			!strings.HasPrefix(log.Problems[1], "line 8: it is longer") {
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
		if len(all) != 3000 || !slices.IsSortedFunc(all, func(a, b Entry) int { return a.At.Compare(b.At) }) ||
			log.Late > 0 != (disorder > 60) {
			t.Errorf("out of order by %d s: %+v", disorder, log.Counts)
		}
	}
}

func FuzzParseLine(f *testing.F) {
	for _, c := range lines {
		f.Add(c.line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		e, err := new(parser).parse(line)
		if err == nil && (!http1.IsToken(e.Method) || e.Target[0] != '/' ||
			strings.Contains(fmt.Sprint(e.Target, e.Headers), redacted)) {
			t.Errorf("%+v", e)
		}
	})
}
