package scenario

import (
	"bufio"
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

func request(t *testing.T, url string, headers ...string) Request {
	t.Helper()
	u, err := ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	fields, err := ReadHeaders("-H", headers)
	if err != nil {
		t.Fatal(err)
	}
	return Request{URL: u, Headers: fields}
}

func TestRender(t *testing.T) {
	r := request(t, "http://me:pw@app.test:81/a%2Fb/é {x}?q=a b#part", "user-agent: mine", "X-Empty:")
	r.Body = []byte(`{"a":1}`)
	rendered, err := r.Render()
	want := "POST /a%2Fb/%C3%A9%20{x}?q=a%20b HTTP/1.1\r\nHost: app.test:81\r\nuser-agent: mine\r\nX-Empty: \r\n" +
		"Authorization: Basic bWU6cHc=\r\nContent-Type: application/json\r\nContent-Length: 7\r\n\r\n{\"a\":1}"
	if err != nil || string(rendered.Wire) != want || rendered.Idempotent {
		t.Errorf("got %+q, %v", rendered.Wire, err)
	}
	if _, err := request(t, "http://app.test", "Content-Length: 3").Render(); err == nil {
		t.Error("a wrong Content-Length was accepted")
	}
}

// checkOneRequest fails unless whatever is accepted makes exactly one request.
func checkOneRequest(t *testing.T, path, method, header string, body []byte) {
	u, err := ParseURL("http://app.test/" + path)
	field, headerErr := ParseHeader(header)
	if err != nil || headerErr != nil {
		return
	}
	rendered, err := Request{URL: u, Method: method, Headers: []http1.Field{field}, Body: body}.Render()
	if err != nil {
		return
	}
	reader := bufio.NewReader(bytes.NewReader(rendered.Wire))
	parsed, err := http.ReadRequest(reader)
	if err != nil {
		t.Fatalf("%q: %v", rendered.Wire, err)
	}
	if got, err := io.ReadAll(parsed.Body); err != nil || !bytes.Equal(got, body) || reader.Buffered() > 0 {
		t.Fatalf("%q has the body %q, %v", rendered.Wire, got, err)
	}
}

func TestUsersTextStaysInItsPlace(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", " ", "\r\n", "\n", ":", "?", "%20", "é", "GET", "\x00"}
	text := func() (s string) {
		for range r.IntN(4) {
			s += pieces[r.IntN(len(pieces))]
		}
		return s
	}
	for range 3000 {
		header := []string{"X" + text() + ":" + text(), "Transfer-Encoding: chunked"}[r.IntN(2)]
		checkOneRequest(t, text(), text(), header, []byte(text()))
	}
}

func FuzzRender(f *testing.F) {
	f.Add("a b?c=d", "put", "Transfer-Encoding: chunked", []byte("body"))
	f.Fuzz(checkOneRequest)
}

func TestHeaderFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "Authorization: Bearer é\nX-Team: a;b\n"
	want := []http1.Field{{Name: "Authorization", Value: "Bearer é"}, {Name: "X-Team", Value: "a;b"}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		clean, "\ufeff" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", " \r"), "# staging\n\n" + strings.TrimSpace(clean),
	} {
		if got, err := parseHeaderFile("h.txt", []byte(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q reads as %v, %v", text, got, err)
		}
	}
	_, err := parseHeaderFile("h.txt", []byte("A: b\r\n\r\nBearer s3cret\r\n"))
	if err == nil || !strings.HasPrefix(err.Error(), "h.txt:3: ") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("the error is %v", err)
	}
}

func FuzzHeaderFile(f *testing.F) {
	f.Add([]byte("\ufeffA: b\r\n# c\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		fields, _ := parseHeaderFile("h", data)
		for _, field := range fields {
			if field.Name == "" || strings.ContainsAny(field.Name+field.Value, "\r\n\x00") {
				t.Fatalf("accepted %q", field)
			}
		}
	})
}

func TestFileLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, make([]byte, 10), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := input.ReadFile(path, 10); err != nil {
		t.Error(err)
	}
	if _, err := input.ReadFile(path, 9); err == nil {
		t.Error("a file over the limit was read")
	}
}

func TestRedaction(t *testing.T) {
	r := request(t, "https://me:hunter2@app.test/hook/a1b2c3d4e5f6a7b8c9d0e1/a-long-readable-article-title;jsessionid=abc?page=2;token=zzz&API_KEY=opensesame", "X-Custom: swordfish", "Accept: text/html")
	if got, want := r.ShownURL(r.URL), "https://REDACTED@app.test/hook/REDACTED/a-long-readable-article-title;jsessionid=REDACTED?page=2;token=REDACTED&API_KEY=REDACTED"; got != want {
		t.Errorf("ShownURL = %s", got)
	}
	if got := r.ShownHeaders(); !slices.Equal(got, []string{"X-Custom: REDACTED", "Accept: text/html"}) {
		t.Errorf("ShownHeaders = %q", got)
	}
	got := r.KnownSecrets().Text(`{"echo":"swordfish opensesame hunter2","access_token": "abc","name":"Ada"}`)
	if want := `{"echo":"REDACTED REDACTED REDACTED","access_token": "REDACTED","name":"Ada"}`; got != want {
		t.Errorf("the reply is shown as %s", got)
	}
}
