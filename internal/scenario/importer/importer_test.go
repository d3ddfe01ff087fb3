package importer

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/scenario/script"
	"github.com/brunt-dev/brunt/internal/shell"
)

// Every secret in these files is "hush". Each variable is set to its own name.
var files = map[string]struct {
	text string
	sent []string // as regular expressions, if they start with ^
}{
	"curl from a browser": {
		"curl 'https://app.test/a?x=1&token=hush' \\\n  -H 'accept: */*' -H 'sec-ch-ua: x' \\\n  -H 'authorization: Bearer hush2' -b 'sid=hush3' -H 'content-type: application/json' \\\n" +
			`  --data-raw $'{"say":"it\'s \\"é\\"\u0021 {{x}}","password":"hush4","n":1.50}' --compressed`,
		[]string{`POST /a?x=1&token=TOKEN Accept=*/* Accept-Encoding=deflate, gzip, br, zstd Authorization=Bearer TOKEN_2 Content-Type=application/json Cookie=COOKIE {"say":"it's \"é\"! {{x}}","password":"PASSWORD","n":1.50}`},
	},
	"curl for cmd.exe": {
		"curl ^\"https://app.test/a?x=1^&y=^%^20^\" ^\r\n  -H ^\"content-type: application/json^\" ^\r\n  --data-raw ^\"^{^\\^\"a^\\^\":^\\^\"b^\\^\\^\\^\\c^\\^\"^}^\" &\r\ncurl ^\"https://app.test/b^\"",
		[]string{`POST /a?x=1&y=%20 Content-Type=application/json {"a":"b\\c"}`, "GET /b"},
	},
	"curl by hand": {
		"$ curl -sSXPUT -u ada:hush app.test/a -d a=1 --data-urlencode 'b=c d' | jq .\n$ curl -G app.test/b -d q=$HOME -H \"X-Api-Key: $KEY\"\n$ curl --json @body.txt app.test/c",
		[]string{
			"PUT /a Authorization=Basic QkFTSUNfVVNFUjpCQVNJQ19QQVNTV09SRA== Content-Type=application/x-www-form-urlencoded a=1&b=c%20d",
			"GET /b?q=HOME X-Api-Key=KEY", "POST /c Accept=application/json Content-Type=application/json from a file",
		},
	},
	"curl with secrets in odd places": {
		`curl 'app.test/a;jsessionid=hush?key=hush_live_abcdef' -e 'cb#access_token=hush' --json '{"password":{"new":"hush1"},"api_keys":["hush2"],"q":"login(pass: \"hush 3\")"}'` +
			"\ncurl app.test -H 'Content-Type: a/b' -b a=hush -d 'pwd=my hush'\ncurl app.test -b a=hush2",
		[]string{`^POST /a;jsessionid=JSESSIONID\?key=KEY .*"login\(pass: \\"PASS\\"\)"}$`, "POST / Content-Type=a/b Cookie=COOKIE pwd=SECRET_PWD", "GET / Cookie=COOKIE_2"},
	},
	"curl with an upload": {"curl -F a=1 -F 'f=@body.txt;type=a/b' app.test", []string{`^(?s)POST / Content-Type=multipart/form-data; .*name="a"\r\n\r\n1\r\n.*filename="body.txt"\r\nContent-Type: a/b\r\n\r\nfrom a file\r\n`}},
	"hey":                 {"hey -z 10s -c 5 -q 2 -m POST -T text/plain -H 'X: y' -d hi http://app.test/a", []string{"POST /a Content-Type=text/plain X=y hi"}},
	"vegeta": {
		"# targets\r\nGET http://app.test/a\r\n  GET http://app.test/b\r\n\tX: y:z\r\n  # more\r\nPOST http://app.test/c\r\nContent-Type: a/b\r\n@body.txt\r\n\r\nHEAD http://app.test/d",
		[]string{"GET /a", "GET /b X=y:z", "POST /c Content-Type=a/b from a file", "HEAD /d"},
	},
	"vegeta's JSON": {
		`{"method":"GET","url":"http://app.test/a","header":{"X":["1","2"],"X-Auth-Token":["hush"]}}` + "\n" + `{"method":"PUT","url":"http://app.test/b","body":"AP8="}`,
		[]string{"GET /a X=1, 2 X-Auth-Token=AUTH_TOKEN", "PUT /b Content-Type=application/octet-stream \x00\xff"},
	},
	"HAR": {
		"\ufeff" + `{"log": {"entries": [
		{"startedDateTime": "2026-03-02T11:00:02+01:00", "response": {"status": 200}, "request": {"method": "POST", "url": "https://app.test/both",
			"postData": {"mimeType": "application/x-www-form-urlencoded", "text": "a=b+c&password=hush", "params": [{"name": "a", "value": "b+c"}]}}},
		{"startedDateTime": "2026-03-02T10:00:00Z", "response": {"status": 200}, "request": {"method": "GET", "url": "https://app.test/first#top",
			"headers": [{"name": ":authority", "value": "app.test"}, {"name": "cookie", "value": "a=hush"}, {"name": "if-none-match", "value": "1"}]}},
		{"startedDateTime": "2026-03-02T10:00:01Z", "response": {"status": 200}, "request": {"method": "GET", "url": "https://ads.test/pixel"}},
		{"startedDateTime": "2026-03-02T10:00:01Z", "response": {"status": 200}, "request": {"method": "GET", "url": "data:image/png;base64,AA=="}},
		{"startedDateTime": "2026-03-02T10:00:01Z", "response": {"status": 0}, "request": {"method": "GET", "url": "https://app.test/blocked"}},
		{"startedDateTime": "2026-03-02T10:00:03Z", "response": {"status": 200}, "request": {"method": "POST", "url": "https://app.test/params",
			"postData": {"mimeType": "application/x-www-form-urlencoded", "params": [{"name": "a", "value": "b&c"}]}}},
		{"startedDateTime": "2026-03-02T10:00:04Z", "response": {"status": 200}, "request": {"method": "PUT", "url": "https://app.test/bytes",
			"postData": {"mimeType": "a/b", "encoding": "base64", "text": "AP8="}}}]}}`,
		[]string{
			"GET /first Cookie=COOKIE", "POST /both Content-Type=application/x-www-form-urlencoded a=b%20c&password=PASSWORD",
			"POST /params Content-Type=application/x-www-form-urlencoded a=b%26c", "PUT /bytes Content-Type=a/b \x00\xff",
		},
	},
	"OpenAPI": {`openapi: 3.0.3
servers: [{url: "https://{host}/v1", variables: {host: {default: app.test}}}]
security: [{jwt: []}]
components:
  securitySchemes: {jwt: {type: http, scheme: bearer}}
  schemas:
    Pet: {type: object, properties: {id: {type: integer, readOnly: true}, age: {type: integer, minimum: 3, maximum: 3}, kind: {enum: [cat]}, mother: {$ref: "#/components/schemas/Pet"}}}
paths:
  /pets/{id}:
    parameters: [{name: id, in: path, required: true, example: a b}]
    get: {security: [], parameters: [{name: n, in: query, required: true, schema: {type: integer}}, {name: optional, in: query}]}
    put: {requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}}
    delete: {}`,
		[]string{`^GET /v1/pets/a%20b\?n=\d+$`, `PUT /v1/pets/a%20b Authorization=Bearer TOKEN Content-Type=application/json {"age":3,"kind":"cat"}`},
	},
	"a log": {
		logLines("GET /users/7 200", "GET /users/9 200", "GET /users/8 200", "GET /?key=hush1234567890hush123456 200", "GET /wp-admin 404", "POST /pay 200"),
		[]string{"^GET /users/[789]$", "GET /?key=KEY"},
	},
}

func logLines(requests ...string) (text string) {
	for _, r := range requests {
		text += fmt.Sprintf("::1 - - [02/Mar/2026:10:00:00 +0000] \"%s HTTP/1.1\"%s 1\n", r[:len(r)-4], r[len(r)-4:])
	}
	return text
}

// sent imports text, and describes each request that the scenario then makes.
func sent(t *testing.T, text string) (requests []string, scenario string) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		line := r.Method + " " + r.RequestURI
		for _, name := range slices.Sorted(maps.Keys(r.Header)) {
			if name != "User-Agent" && name != "Content-Length" {
				line += " " + name + "=" + r.Header.Get(name)
			}
		}
		body, _ := io.ReadAll(r.Body)
		requests = append(requests, strings.TrimSuffix(line+" "+string(body), " "))
	}))
	defer server.Close()
	to, _ := url.Parse(server.URL)
	t.Chdir(t.TempDir())
	os.WriteFile("body.txt", []byte("from a file"), 0o600)
	os.WriteFile("input", []byte(text), 0o600)
	result, err := File("input", Options{Methods: []string{"GET"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range result.Variables {
		t.Setenv(name, name)
	}
	if strings.Count(string(result.YAML), "://") != 1 {
		t.Fatalf("some step has a host of its own in\n%s", result.YAML)
	}
	dryRun(t, result.YAML, to)
	return requests, string(result.YAML)
}

// dryRun plays a scenario once, from the current folder. to may be nil.
func dryRun(t *testing.T, scenario []byte, to *url.URL) {
	t.Helper()
	os.WriteFile("scenario.yaml", scenario, 0o600)
	s, err := script.FromFile(t.Context(), "scenario.yaml", script.Options{To: to})
	if err != nil {
		t.Fatalf("%v in\n%s", err, scenario)
	}
	if _, err := experiment.DryRun(t.Context(), experiment.Setup{
		Script: s, Timeout: 30 * time.Second, Reporter: report.NewLive(io.Discard),
	}); err != nil {
		t.Fatal(err)
	}
}

func TestAnImportSendsWhatItsSourceDid(t *testing.T) {
	for name, c := range files {
		t.Run(name, func(t *testing.T) {
			got, scenario := sent(t, c.text)
			if strings.Contains(scenario, "hush") || !slices.EqualFunc(got, c.sent, func(got, want string) bool {
				return got == want || want[0] == '^' && regexp.MustCompile(want).MatchString(got)
			}) {
				t.Errorf("got  %q\nwant %q\nfrom\n%s", got, c.sent, scenario)
			}
		})
	}
}

func TestAnyBodySurvives(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(9, 9)), strings.Split("a| |\n|\t|'|\"|\\|{{|}}|{|#|: |- |$X|é|null|1|*|&|%|^", "|")
	var commands string
	var want []string
	for range 200 {
		body := "="
		for range random.IntN(6) {
			body += pieces[random.IntN(len(pieces))]
		}
		commands += "curl app.test -H 'Content-Type: a/b' --data-raw " + shell.Quote(body+".") + "\n"
		want = append(want, "POST / Content-Type=a/b "+body+".")
	}
	got, _ := sent(t, commands)
	for i := range want {
		if len(got) != len(want) || got[i] != want[i] {
			t.Fatalf("of %d, one is not %q: %q", len(got), want[i], got[min(i, len(got)-1)])
		}
	}
}

func TestWhatIsWrittenForPeople(t *testing.T) {
	for name, wants := range map[string][]string{
		"HAR":     {"- think: 2s", "base: https://app.test\n", "get: https://ads.test/pixel"},
		"hey":     {"-c 5 -d 10s -R 10"},
		"OpenAPI": {"weight: 0 # it deletes"},
	} {
		result, err := Text(name, []byte(strings.TrimPrefix(strings.Replace(files[name].text, "10:00:04Z",
			"10:00:05Z", 1), "\ufeff")), Options{Hosts: []string{"ads.test"}})
		for _, want := range wants {
			if err != nil || !strings.Contains(string(result.YAML), want) {
				t.Fatalf("%s lacks %q: %v\n%s", name, want, err, result.YAML)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"\ncurl app.test/$(touch ran)":        "f:2: it has $(...)",
		"curl 'app.test":                      "f:1:6: ",
		"GET http://app.test\nno header":      "f:2: a header is written",
		"{\"log\": {\n\"entries\": [\n":       "f:3: the HAR is cut short",
		"import http from 'k6/http'":          "f:1: this is a k6 script",
		`{"log":"ready\n","stream":"stdout"}`: "f:1: this is a Docker log",
		"### a\nGET /a":                       "f:2: the request has a path",
		"openapi: 3.0.0\npaths: {/a: {$ref: 'http://127.0.0.1:1/a.yml'}}": "disallowed external reference",
		"Dear reader": "f:1: this is none of",
	} {
		if _, err := Text("f", []byte(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add([]byte(" openapi:"))
	f.Add([]byte("hey -c \x01 app.test"))
	for _, c := range files {
		f.Add([]byte(strings.TrimPrefix(c.text, "\ufeff")))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if result, err := Text("f", text, Options{}); err == nil {
			if err := yaml.Unmarshal(result.YAML, new(yaml.Node)); err != nil {
				t.Errorf("%v in\n%s", err, result.YAML)
			}
		}
	})
}
