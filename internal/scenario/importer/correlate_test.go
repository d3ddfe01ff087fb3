package importer

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// recorded takes exchanges as "METHOD PATH|HEADER|BODY|RESPONSE", and returns their scenario, which must load.
func recorded(t *testing.T, lines ...string) string {
	var exchanges []Exchange
	for i, line := range lines {
		fields := append(strings.Split(line, "|"), "", "", "")
		method, path, _ := strings.Cut(fields[0], " ")
		at := time.Unix(0, int64(i))
		e := Exchange{
			Method: method, URL: "http://app.test" + path, Header: http.Header{"Content-Type": {formType}}, Body: []byte(fields[2]),
			Status: 200, ResponseHeader: http.Header{"Content-Type": {"text/html"}}, ResponseBody: []byte(fields[3]), Began: at, Ended: at,
		}
		if name, value, has := strings.Cut(fields[1], ": "); has {
			e.Header.Set(name, value)
		}
		if json.Valid(e.Body) {
			e.Header.Set("Content-Type", jsonType)
		}
		if json.Valid(e.ResponseBody) {
			e.ResponseHeader.Set("Content-Type", jsonType)
		}
		exchanges = append(exchanges, e)
	}
	result, err := Recording(exchanges, Options{})
	return loaded(t, result, err)
}

func loaded(t *testing.T, result *Result, err error) string {
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range result.Variables {
		t.Setenv(name, "1")
	}
	t.Chdir(t.TempDir())
	os.WriteFile("a.yaml", result.YAML, 0o600)
	if _, err := script.FromFile(t.Context(), "a.yaml", script.Options{}); err != nil {
		t.Errorf("%v in\n%s", err, result.YAML)
	}
	return string(result.YAML)
}

// wantText takes texts that the scenario has, or with a ! before them, lacks. It never has a secret.
func wantText(t *testing.T, scenario string, wants ...string) {
	t.Helper()
	for _, want := range append(wants, "!hush") {
		if text, lacks := strings.CutPrefix(want, "!"); strings.Contains(scenario, text) == lacks {
			t.Errorf("want %q in\n%s", want, scenario)
		}
	}
}

func TestWhatARecordingBecomes(t *testing.T) {
	const token = "hush0123456789abcdef"
	const login = `POST /login||{"email":"ann@a.test","password":"hush"}|{"token":"` + token + `"}`
	const form = `<form action=/files/delete><input type=hidden name=id value=`
	const twoForms = `GET /files|||` + form + `40001></form>` + form + `40002></form>`
	for name, c := range map[string]struct{ exchanges, want []string }{
		"the user, and not the device": {
			[]string{`POST /login||{"device_name":"laptop","account":"acme","email":"ann@a.test","password":"hush"}`, "GET /"},
			[]string{"device_name: laptop", "account: acme", "email: '{{users.email}}'"},
		},
		"an unusual name": {[]string{"POST /login||badge=77&password=hush", "GET /"}, []string{"badge: '{{users.username}}'"}},
		"a login in a query": {
			[]string{`POST /graphql||{"query":"mutation { login(email: \"ann@a.test\", password: \"hush\") { id } }"}`, "GET /"},
			[]string{"setup:", `email: "{{users.email}}"`},
		},
		"a mistyped password": {[]string{"POST /login||user=ann&password=hushh", "POST /login||user=ann&password=hush", "GET /"}, []string{"steps:\n  - get: /", "!PASSWORD_2"}},
		"a second factor": {
			[]string{`POST /login||user=ann&password=hush|{"ticket":"t0123456789"}`, `POST /session||{"ticket":"t0123456789"}|{"token":"` + token + `"}`, "GET /me|Authorization: Bearer " + token},
			[]string{"steps:\n  - get: /me"},
		},
		"secrets in other places": {
			[]string{login, `POST /password||{"current":"hush"}`, "GET /feed/" + token + ".ics", `GET /a|Authorization: Token token="` + token + `"`, "GET /b|Cookie: ad=1; auth=" + token},
			[]string{"/feed/{{token}}.ics", `token="{{token}}"`, "Cookie: auth={{token}}"},
		},
		"an id within a value": {
			[]string{`POST /posts||{"a":1}|{"id":40001}`, `PUT /posts/40001.json||{"post":"/posts/40001","likes":1}`},
			[]string{"!40001", "likes: 1"},
		},
		"a deletion from a list":   {[]string{login, `GET /files|||[{"id":"aa11bb22"},{"id":"aa11bb33"}]`, "DELETE /files/aa11bb22"}, []string{"delete: /files/aa11bb22"}},
		"a deletion from a search": {[]string{login, `POST /files/search||{}|[{"id":40001},{"id":40002}]`, "DELETE /files/40001"}, []string{"delete: /files/40001"}},
		"a deletion in GraphQL": {
			[]string{login, `POST /q||{"query":"{files{id}}"}|{"files":[{"id":40001},{"id":40002}]}`, `POST /q||{"query":"mutation($id:ID){deleteFile(id:$id)}","variables":{"id":40002}}`},
			[]string{"id: 40002"},
		},
		"a deletion by a form": {
			[]string{login, twoForms, "POST /files/delete||id=40001", twoForms, "POST /files/delete||id=40002"},
			[]string{"40001", "40002"},
		},
		"a second login":            {[]string{login, "GET /inbox", strings.Replace(login, "ann", "bob", 1), "GET /me"}, []string{"get: /inbox", "email: ann@a.test"}},
		"a name typed as password":  {[]string{"POST /login||user=ann&password=ann", "POST /login||user=ann&password=hush", "GET /"}, []string{"username: ann"}},
		"a password that is a word": {[]string{"POST /login||user=ann&password=admin", "GET /users?role=admin"}, []string{"role=admin", "!password: admin"}},
		"a number in prose":         {[]string{`POST /orders||{"a":1}|{"id":2}`, `POST /notes||{"note":"order 2 pizzas"}`}, []string{"order 2 pizzas"}},
		"a coupon":                  {[]string{login, "GET /cart", "GET /coupon?code=SUMMER2026", "GET /pay"}, []string{"steps:\n  - get: /cart"}},
		"a setting in a cookie":     {[]string{login, "GET /|Cookie: ad=1; lang=de"}, []string{"Cookie: lang=de"}},
		"a confirmed password":      {[]string{"POST /register||user=ann&password=hush&confirm=hush", "POST /login||user=ann&password=hush", "GET /"}, nil},
		"a retry at the root":       {[]string{"POST /||user=ann&password=hushh", "GET /error.png", "POST /||user=ann&password=hush", "GET /a"}, []string{"!PASSWORD_2"}},
		"an id in a query":          {[]string{`POST /orders||{"a":1}|{"id":1042}`, `POST /q||{"query":"query { order(id: 1042) { total } }"}`}, []string{"!1042"}},
		"a deletion of a new item":  {[]string{`POST /wishlist||{"a":1}|{"items":[{"id":40001}]}`, "DELETE /wishlist/40001"}, []string{"!40001"}},
		"a token for each form": {
			[]string{
				`GET /posts/55|||<form action=/logout><input type=hidden name=t value=hush00001></form><form action=/posts/55/comments><input type=hidden name=t value=hush00002></form>`,
				"POST /posts/55/comments||t=hush00002",
			},
			[]string{`[action*="/comments"] input[name="t"]`},
		},
		"a token in an attribute": {[]string{`GET /|||<div data-page="{&quot;csrf&quot;:&quot;` + token + `&quot;}">`, "POST /a|X-Csrf: " + token}, []string{"X-Csrf: '{{csrf}}'"}},
	} {
		t.Run(name, func(t *testing.T) { wantText(t, recorded(t, c.exchanges...), c.want...) })
	}
}

func TestWhatAFileBecomes(t *testing.T) {
	postmanOf := func(requests ...string) string {
		return `{"variable":[{"key":"color","value":"#f00"},{"key":"none","value":""}],"item":[{"request":` + strings.Join(requests, `},{"request":`) + `}]}`
	}
	withKey := func(value string) string {
		return `{"url":"http://app.test/","auth":{"type":"apikey","apikey":{"key":"X-Key","value":"` + value + `"}}}`
	}
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"a body that is no form": {"curl app.test --data-binary 'cpu,host=a value=0.64'", []string{"body: cpu,host=a value=0.64"}},
		"assignments":            {"BASE=http://app.test/v1\nexport TOKEN=hush\ncurl \"$BASE/a\" -H \"X-A: $TOKEN\" --no-location", []string{"get: /v1/a", "{{env.TOKEN}}"}},
		"harmless names":         {`curl 'app.test?session=morning&auth=0' --json '{"signature":"Best regards"}'`, []string{"!env."}},
		"cookies": {
			"curl app.test/a -b 'lang=en; ui_theme=dark'\ncurl app.test/b -b 'lang=en; u=hush'",
			[]string{"Cookie: lang=en; ui_theme=dark", "{{env.COOKIE}}"},
		},
		"a form that lacks escapes": {`curl app.test -d 'user[password]=hush' -d 'password=$a hush;hush' -d 'note=a b'`, []string{"note=a b"}},
		"variables that vary": {
			"A+=2; B=1; ((B++)); C=1; read C; if x; then D=1; else D=2; fi; E=1; for E in $(seq 3); do\ncurl app.test/$A/$B/$C/$D/$E; done",
			[]string{"/{{env.A}}/{{env.B}}/{{env.C}}/{{env.D}}/{{env.E}}"},
		},
		"two values of a key": {"KEY=hush12345678\ncurl app.test/a -H \"X-A: $KEY\"\nKEY=hush87654321\ncurl app.test/b -H \"X-A: $KEY\"", []string{"{{env.KEY}}", "{{env.KEY_VALUE_2}}"}},
		"a system variable":   {"cd /a && USER=$(whoami)\ncurl app.test/$USER", []string{"{{env.APP_USER}}"}},
		"a # in a URL":        {"###\nGET http://app.test/a?q=issue #12", []string{"write %23"}},
		"a currency":          {`curl app.test --json '{"token":"ETH"}'`, []string{"ETH", "!env."}},
		"a form by reference": {
			"swagger: '2.0'\nparameters: {n: {name: n, in: formData, type: integer, required: true}}\npaths: {/a: {post: {parameters: [{$ref: '#/parameters/n'}]}}}",
			[]string{"form:"},
		},
		"a version before a query": {"###\nGET http://app.test/a HTTP/1.1\n  ?a=1\n  # &b=2\n  &c=3", []string{"get: /a?a=1&c=3\n"}},
		"secrets in XML": {
			`curl app.test -H 'Content-Type: text/xml' -d '<a><w:Password Type="x">hush1</w:Password><password><![CDATA[hush2]]></password><pin>a b;hush</pin><n>kept</n></a>'`,
			[]string{"<n>kept</n>"},
		},
		"secrets within values": {
			`curl 'app.test?next=%2Fa%3Ftoken%3Dhush' -H 'X-Master-Key: hush1' -d 'p={"password":"a\"hush2"}'` + "\n" + `curl app.test --json '{"credentials":{"key":"hush3"},"dsn":"postgres://u:hush4@db/x"}'`,
			[]string{"@db/x"},
		},
		"two keys": {postmanOf(withKey("hush1"), withKey("hush2"), `{"method":"GET"}`), []string{"{{env.KEY}}", "{{env.KEY_2}}"}},
		"Postman's variables": {
			postmanOf(`{"url":{"raw":"http://app.test/a","query":[{"key":"c","value":"{{color}}"},{"key":"p","value":"{{path}}{{none}}"}]}}`),
			[]string{"/a?c=%23f00&p={{env.APP_PATH}}{{env.NONE}}\n"},
		},
		"a form of Swagger's": {"swagger: '2.0'\npaths: {/a: {post: {parameters: [{name: f, in: formData, type: file}]}}}", []string{"multipart:", "name: upload"}},
		"a .http file": {
			"@q = a b\nGET http://app.test/a\n  ?q={{%q}}\n  &b=2 HTTP/1.1\n\nGET http://app.test/b # more\n\n> {%\n// client.global.set('id', response.body.old);\n%}\n###\ncurl http://app.test/c -d a=1",
			[]string{"get: /a?q=a+b&b=2\n", "get: /b\n", "post: /c", "!save"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := Text("f", []byte(c.text), Options{})
			wantText(t, loaded(t, result, err)+strings.Join(result.Notes, "\n"), c.want...)
		})
	}
}
