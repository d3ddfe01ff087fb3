package importer

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/tidwall/gjson"
)

// harOf takes entries as "METHOD URL STATUS LOCATION", with more members after a "|".
func harOf(entries ...string) string {
	for i, entry := range entries {
		line, more, _ := strings.Cut(entry, "|")
		request, others, _ := strings.Cut(more, "|")
		words := append(strings.Fields(line), "")
		entries[i] = fmt.Sprintf(`{"startedDateTime":"2026-03-02T10:00:00.0%02dZ","request":{"method":%q,"url":%q%s},"response":{"status":%s,"redirectURL":%q}%s}`,
			i, words[0], words[1], request, words[2], words[3], others)
	}
	return `{"log":{"entries":[` + strings.Join(entries, ",") + "]}}"
}

func apiOf(path string) string {
	return "openapi: 3.1.0\ninfo: {title: a, version: 1.0}\nservers: [{url: 'https://app.test/v1'}]\npaths:\n  " + path
}

func bodyOf(schema string) string {
	return apiOf("/a: {post: {responses: {200: {description: ok}}, requestBody: {content: {application/json: {schema: " + schema + "}}}}}")
}

const postman = `{"info": {"name": "Shop"}, "variable": [{"key": "base", "value": "https://app.test"}, {"key": "apiKey", "value": "hush"}],
"auth": {"type": "bearer", "bearer": [{"key": "token", "value": "hush2"}]},
"item": [{"name": "Folder", "item": [
	{"name": "List", "request": {"method": "GET", "header": [{"key": "X-Off", "value": "1", "disabled": true}, {"key": "X-Key", "value": "{{apiKey}}"}],
		"url": {"raw": "{{base}}/items/:id?a=1", "host": ["{{base}}"], "path": ["items", ":id"], "variable": [{"key": "id", "value": "7"}],
			"query": [{"key": "a", "value": "1"}, {"key": "b", "value": "2", "disabled": true}]}}},
	{"request": {"method": "POST", "auth": {"type": "noauth"}, "url": "{{base}}/raw",
		"body": {"mode": "raw", "raw": "{\"n\": {{$randomInt}}, \"password\": \"hush3\"}", "options": {"raw": {"language": "json"}}}}},
	{"request": {"method": "PUT", "auth": {"type": "noauth"}, "url": "{{base}}/form", "body": {"mode": "urlencoded", "urlencoded": [{"key": "a", "value": "{{word}}"}]}}}
]}]}`

const httpFile = `@host = app.test

### List
GET https://{{host}}/items
    ?a=1
    &b=2
Accept: text/plain

###
# @name add
POST https://{{host}}/items HTTP/1.1
Content-Type: application/json
Authorization: Basic ann hush

{"a": [1, 2]}

###
PUT /file HTTP/1.1
Host: app.test:443

< ./body.txt
`

// These are the other cases of TestAnImportSendsWhatItsSourceDid.
func init() {
	const json = "Content-Type=application/json "
	for name, c := range map[string]struct {
		text string
		sent []string
	}{
		"doubled quotes for cmd.exe": {`curl app.test/a -H "Content-Type: application/json" --data-raw "{""sku"":""A1"",""count"":2}"`, []string{"POST /a " + json + `{"sku":"A1","count":2}`}},
		"a related body":             {"curl app.test -F k=v -H 'Content-Type: multipart/related'", []string{"^POST / Content-Type=multipart/related; boundary="}},
		"a HAR that starts with a redirect to https": {
			harOf("GET http://app.test/ 301 https://app.test/", "GET https://app.test/ 200", "GET https://app.test/cart 200"), []string{"GET /", "GET /cart"},
		},
		"a HAR that starts with a redirect to another name": {
			harOf("GET http://old.test/ 301 https://www.app.test/", "GET https://www.app.test/ 200", "GET https://www.app.test/cart 200"), []string{"GET /", "GET /cart"},
		},
		"a HAR with a cache, and odd params": {
			harOf("GET https://app.test/ 200", `GET https://app.test/a.js 200||,"_fromCache":"disk"`,
				`POST https://ads.test/ 200|,"postData":{"params":[{"name":"a","value":{"b":1}}]}`,
				`POST https://app.test/e 200|,"postData":{"mimeType":"application/json","params":[{"name":"kind","value":"view"}]}`),
			[]string{"GET /", "POST /e " + json + `{"kind":"view"}`},
		},
		"OpenAPI 3.1": {
			bodyOf("{properties: {city: {type: string, examples: [Oslo]}, kind: {type: string, const: card}, year: {type: integer, exclusiveMinimum: 1900, maximum: 1901}}}"),
			[]string{"POST /v1/a " + json + `{"city":"Oslo","kind":"card","year":1901}`},
		},
		"OpenAPI's long numbers and styles": {
			apiOf("/a/{id}: {servers: [{url: 'https://app.test/v2'}], get: {parameters: [{name: id, in: path, example: 1234567890123456789}, " +
				"{name: f, in: query, required: true, style: deepObject, example: {b: 1}}, {name: t, in: query, required: true, example: [x, y]}]}}"),
			[]string{"GET /v2/a/1234567890123456789?f%5Bb%5D=1&t=x&t=y"},
		},
		"OpenAPI's media types": {
			apiOf("/a: {post: {requestBody: {content: {application/*+json: {}, text/json: {}, application/json: {example: {id: 1234567890123456789}}}}}}\n" +
				"  /b: {post: {requestBody: {content: {application/xml: {schema: {xml: {name: pet}, properties: {id: {const: 1, xml: {attribute: true}}, name: {const: a&b}}}}}}}}\n" +
				"  /c: {post: {requestBody: {content: {multipart/form-data: {schema: {properties: {photo: {type: string, format: binary}}}}}}}}"),
			[]string{
				"POST /v1/a " + json + `{"id":1234567890123456789}`, `^POST /v1/b Content-Type=application/xml <\?xml.*<pet id="1"><name>a&amp;b</name></pet>$`,
				`^(?s)POST /v1/c .*name="photo"; filename="upload"\r\nContent-Type: application/octet-stream`,
			},
		},
		"Swagger 2": {
			"swagger: 2.0\nhost: app.test\nbasePath: /v1\npaths:\n  /a: {post: {parameters: [{name: t, in: query, required: true, type: array, minItems: 2, items: {type: string, enum: [x]}}, " +
				"{name: b, in: body, schema: {$ref: '#/definitions/B'}}], responses: {200: {description: ok}}}}\ndefinitions: {B: {properties: {n: {type: integer, example: 3}}}}",
			[]string{"POST /v1/a?t=x%2Cx " + json + `{"n":3}`},
		},
		"Postman": {postman, []string{
			"GET /items/7?a=1 Authorization=Bearer TOKEN X-Key=API_KEY", `^POST /raw ` + json + `\{"n": \d+, "password": "PASSWORD"\}$`,
			"PUT /form Content-Type=application/x-www-form-urlencoded a=WORD",
		}},
		"a .http file": {httpFile, []string{
			"GET /items?a=1&b=2 Accept=text/plain", "POST /items Authorization=Basic QkFTSUNfVVNFUjpCQVNJQ19QQVNTV09SRA== " + json + `{"a":[1,2]}`,
			`^PUT /file Content-Type=text/plain.* from a file$`,
		}},
		"a log's queries": {logLines("GET /s 200", "GET /s?q=a%26b 200", "GET /s?q=c+d 200"), []string{`^GET /s\?q=(a%26b|c%20d)$`, "GET /s"}},
	} {
		files[name] = c
	}
}

func TestWithToNothingNamesARecordedHost(t *testing.T) {
	to, _ := url.Parse("http://127.0.0.1:9/app")
	const headers = `|,"headers":[{"name":"Origin","value":"https://shop.test"},{"name":"Referer","value":"https://shop.test/a"},{"name":"Sec-Fetch-Site","value":"same-origin"}]`
	for text, want := range map[string]string{
		harOf("GET http://shop.test/ 301 https://shop.test/", "GET https://shop.test/ 200", "GET http://shop.test:80/b 200", "POST https://shop.test/c 200"+headers): "Origin: http://127.0.0.1:9\n      Referer: http://127.0.0.1:9/app/a\n      Sec-Fetch-Site: same-origin",
		"curl https://shop.test/a\ncurl https://api.shop.test/b\ncurl https://kept.test/c":                                                                           "- get: /b\n  - get: https://kept.test/c",
		"GET https://shop.test/a\nGET https://api.shop.test/b":                                                                                                       "get: /b",
		"curl $SHOP/a": "get: /a",
	} {
		result, err := Text("f", []byte(text), Options{To: to, Hosts: []string{"kept.test"}})
		if err != nil || strings.Contains(strings.ToLower(string(result.YAML)), "shop") ||
			!strings.Contains(string(result.YAML), want) {
			t.Errorf("%v in\n%s", err, result.YAML)
		}
	}
}

func TestScriptsAndNamedResponsesBecomeSaves(t *testing.T) {
	t.Chdir(t.TempDir())
	os.WriteFile("env.json", []byte(`{"values": [{"key": "base", "value": "https://app.test", "enabled": true}]}`), 0o600)
	for name, text := range map[string]string{
		"a.json": `{"item": [{"event": [{"listen": "test", "script": {"exec": ["var data = pm.response.json();", "pm.environment.set('token', data.auth.token);"]}}],
			"request": {"method": "POST", "url": "{{base}}/login"}}, {"request": {"url": "{{base}}/me", "header": [{"key": "Authorization", "value": "Bearer {{token}}"}]}}]}`,
		"a.http": "# @name login\nPOST {{base}}/login\n\n###\n@token = {{login.response.body.$.auth.token}}\nGET {{base}}/me\nAuthorization: Bearer {{token}}",
		"b.http": "POST {{base}}/login\n\n> {% client.global.set(\"token\", response.body.auth.token); %}\n\n###\nGET {{base}}/me\nAuthorization: Bearer {{token}}",
	} {
		var authorization atomic.Value
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			authorization.Store(r.Header.Get("Authorization"))
			fmt.Fprint(w, `{"auth": {"token": "abc"}}`)
		}))
		to, _ := url.Parse(server.URL)
		result, err := Text(name, []byte(text), Options{Environment: "env.json"})
		if err != nil {
			t.Fatal(name, err)
		}
		dryRun(t, result.YAML, to)
		server.Close()
		if authorization.Load() != "Bearer abc" || !strings.Contains(string(result.YAML), "setup:") {
			t.Errorf("%s sent %q from\n%s", name, authorization.Load(), result.YAML)
		}
	}
}

func randomSchema(random *rand.Rand, depth int) string {
	n := random.IntN(5)
	simple := []string{
		"{type: number, minimum: 0.1, maximum: 0.9}", fmt.Sprintf("{type: integer, multipleOf: 500, minimum: %d}", n*333),
		fmt.Sprintf("{type: integer, exclusiveMaximum: %d}", -n), "{type: number, multipleOf: 0.01, exclusiveMinimum: 0}",
		`{type: string, pattern: '^[A-Z]{2}-\d{3,}(x|y)?$', minLength: 8}`, fmt.Sprintf("{type: string, minLength: %d, maxLength: %d}", n*5, n*5+1),
		"{type: string, format: uuid}", "{type: string, format: date-time}", "{type: string, format: byte}", "{enum: [a, b, c]}",
		"{type: integer, example: 5, minimum: 10}", "{type: boolean}", "{type: array, minItems: 3, uniqueItems: true, items: {type: integer}}",
	}
	if depth == 0 {
		return simple[random.IntN(len(simple))]
	}
	inner := func() string { return randomSchema(random, random.IntN(depth)) }
	object := func(name string) string {
		return fmt.Sprintf("{type: object, required: [%s], properties: {%[1]s: %s}}", name, inner())
	}
	return []string{
		fmt.Sprintf("{type: array, minItems: %d, items: %s}", n, inner()),
		fmt.Sprintf("{allOf: [%s, %s]}", object("a"), object("b")),
		fmt.Sprintf("{required: [amount], properties: {amount: %s}, oneOf: [%s, %s]}", inner(), object("card"), object("bank")),
		fmt.Sprintf("{type: object, minProperties: 2, additionalProperties: %s}", inner()),
	}[random.IntN(4)]
}

func TestMadeUpValuesPassTheValidator(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var paths []string
	for i := range 150 {
		paths = append(paths, fmt.Sprintf("/a%03d: {post: {requestBody: {content: {application/json: {schema: {required: [v], properties: {v: %s}}}}}}}", i, randomSchema(random, i%4)))
	}
	text := strings.Replace(apiOf(strings.Join(paths, "\n  ")), "1.0}", "'1'}", 1)
	api, err := openapi3.NewLoader().LoadFromData([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	requests, _ := sent(t, text)
	if len(requests) != len(paths) {
		t.Fatalf("%d requests", len(requests))
	}
	for i, request := range requests {
		words := strings.SplitN(request, " ", 4)
		schema := api.Paths.Value(strings.TrimPrefix(words[1], "/v1")).Post.RequestBody.Value.Content[jsonType].Schema.Value
		if err := schema.VisitJSON(gjson.Parse(words[3]).Value()); err != nil {
			t.Errorf("%s does not fit %s: %.200v", words[3], paths[i], err)
		}
	}
}
