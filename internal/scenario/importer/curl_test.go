package importer

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

// meaningOf describes a request without what a server can't tell apart: the spelling of an escape, the spaces in JSON,
// and the boundary of a multipart body.
func meaningOf(r *http.Request) string {
	path, query, _ := strings.Cut(r.RequestURI, "?")
	body, _ := io.ReadAll(r.Body)
	text := string(body)
	kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case strings.HasPrefix(kind, "multipart/"):
		text = ""
		parts := multipart.NewReader(strings.NewReader(string(body)), parameters["boundary"])
		for p, err := parts.NextRawPart(); err == nil; p, err = parts.NextRawPart() {
			content, _ := io.ReadAll(p)
			text += fmt.Sprintf("%v %q\n", p.Header, content)
		}
		r.Header.Set("Content-Type", kind)
	case json.Valid(body):
		compact, _ := json.Marshal(json.RawMessage(body))
		text = string(compact)
	case formOf(text) != nil && kind == formType:
		text = fmt.Sprintf("%q", formOf(text))
	}
	byDefault := map[string]string{"Accept": "*/*", "Content-Type": "application/octet-stream", "User-Agent": "brunt", "Expect": "100-continue"}
	var headers []string
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		value := strings.Join(r.Header[name], ", ")
		isUsual := value != "" && value == byDefault[name] || strings.HasPrefix(value, "curl/") ||
			name == "Accept-Encoding" && strings.Contains(value, "gzip")
		if !isUsual && !slices.Contains([]string{"Content-Length", "Connection", "Proxy-Connection", "Upgrade", "Http2-Settings"}, name) {
			headers = append(headers, name+": "+value)
		}
	}
	query, _ = url.QueryUnescape(query)
	return fmt.Sprintf("%s %s %s ? %s %q %s", r.Proto, r.Method, path, query, headers, text)
}

func TestAnImportSendsWhatRealCurlDoes(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	var mu sync.Mutex
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, meaningOf(r))
		if status, moved := map[string]int{"/found": 302, "/temporary": 307}[r.URL.Path]; moved {
			http.Redirect(w, r, "/there", status)
		}
	}))
	defer server.Close()
	take := func() []string {
		mu.Lock()
		defer mu.Unlock()
		all := seen
		seen = nil
		return all
	}
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"note.txt": "a b&c\n", "form.txt": "a=1&b=2\r\n", "a.json": `{"a": 1}`, "h.txt": "X-A: 1\r\nX-B: 2\n"} {
		os.WriteFile(name, []byte(content), 0o600)
	}
	for _, arguments := range []string{
		`'URL/items?page\[size\]=10'`, `-g 'URL/items?page[size]=10&a={b}'`, `'URL/p[1-2]/{a,b}'`, `'URL/[08-10]/[a-e:4]?x[]=1'`,
		`URL/a URL/b`, `URL/a -d x=1 --next URL/b`, `URL/a/../b/./c/..`, `--path-as-is URL/a/../b`, `'URL/a#part'`,
		`URL -F 'meta={"title":"Plan"};type=application/json'`, `URL --form 'meta="{\"count\":1}"'`,
		`URL -F a=1 -F f=@note.txt -F a=2 -F 'g=@a.json;filename=x.png' -F 'h=<note.txt'`,
		`URL -F 'a=" b;c ";type=text/plain; charset=utf-8;filename="n.txt"' --form-string 'b=@c;type=d'`,
		`URL -F k=v -H 'Content-Type: multipart/mixed' -H 'X-A: 1'`,
		`URL --data-urlencode text@note.txt --data-urlencode 'b=c d' --data-urlencode 'e=f@g'`, `URL --data-urlencode @note.txt`,
		`URL -d 'rows[][sku]=A' -d 'rows[][n]=1' -d 'rows[][sku]=B' -d 'rows[][n]=2'`,
		`URL -d @form.txt`, `URL -d @form.txt -d c=3`, `URL --data-binary @note.txt`, `URL --data-raw @note.txt`, `URL -d ''`,
		`URL --json '{"<<":1}'`, `URL --json '{"a":' --json '1}'`, `URL --json @a.json`, `URL --json '{"a":1,"a":2}'`,
		`URL --json '{"n":[12345678901234567890123,1e5,-0.10,"007","null",null,true,{},[]],"max_completion_tokens":1024}'`,
		`URL --json '{"query":"mutation In($password: String!) { signIn(password: $password) { token: id } }"}'`,
		`'URL/?passport=1&author=x'`, `-G URL/a -d q=1 --data-urlencode 'r=b c'`, `-G -I 'URL/a?x=1' -d q=1`,
		`-T note.txt URL/up/`, `-T note.txt URL/up`, `-X POST -T note.txt URL`,
		`URL -A agent -e 'http://a.test/b?c=1' -r 0-5`, `URL -A agent -H 'User-Agent: other'`, `URL -H @h.txt -H 'X-Empty;' -H 'X-A: 3'`,
		`URL -d a -H 'Content-Type:'`, `-XPATCH URL -d a=1`, `-X PURGE URL`, `-X POST URL`, `--http2 URL`, `--compressed -sSfo /dev/null URL`,
		`-L URL/found -d a=1`, `-L URL/temporary -d a=1`, `URL/found`, `-x URL http://site.test/a`,
	} {
		command := "curl " + strings.ReplaceAll(arguments, "URL", server.URL)
		reference := exec.Command("sh", "-c", command)
		reference.Env = []string{"PATH=" + os.Getenv("PATH")}
		if output, err := reference.CombinedOutput(); err != nil && len(seen) == 0 {
			t.Fatalf("%s: %v\n%s", arguments, err, output)
		}
		want := take()
		result, err := Text("command", []byte(command), Options{})
		if err != nil || len(result.Variables) > 0 {
			t.Errorf("%s: %v, %+v", arguments, err, result)
			continue
		}
		dryRun(t, result.YAML, nil)
		if strings.Contains(arguments, "multipart/mixed") {
			// Only form-data has parts that are named as a form's.
			want[0] = strings.Replace(want[0], "attachment", "form-data", 1)
		}
		if got := take(); !slices.Equal(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s\nfrom\n%s", arguments, got, want, result.YAML)
		}
	}
}

func TestAnOptionThatCannotBeHonouredIsRefused(t *testing.T) {
	for _, options := range []string{
		"--digest -u a:b", "--ntlm", "--negotiate", "--aws-sigv4 a", "-n", "-z yesterday", "-C 5", "-0", "--http3", "-K file",
		"--connect-to a:1:b:2", "--unix-socket a", "--socks5 a", "-x socks5://a", "--request-target '*'", "--post302", "--crlf",
		"-b cookies.txt", "-d @-", "-d @missing", "-d a -T b", "-F 'a=b;c'", "-F 'a=@b;encoder=base64'", "--no-such-option",
	} {
		if _, err := Text("f", []byte("\ncurl app.test "+options), Options{}); err == nil || !strings.HasPrefix(err.Error(), "f:2: ") {
			t.Errorf("%s: %v", options, err)
		}
	}
}
