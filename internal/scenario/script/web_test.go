package script_test

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// failsWith has one flow run, which must fail with a detail that has the given text.
func (s *service) failsWith(text, detail string) {
	s.Helper()
	run := s.run(text, 1, experiment.Shape{Count: 1})
	if run.Flows.OK != 0 || !strings.Contains(fmt.Sprint(run.ErrorDetails), detail) {
		s.Errorf("%s: %+v, %q", text, run.Flows, run.ErrorDetails)
	}
}

// redirecting answers with the status and the Location that the query names.
func redirecting(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		status := http.StatusFound
		fmt.Sscan(r.URL.Query().Get("status"), &status)
		w.Header().Set("Location", to)
		w.WriteHeader(status)
	}
}

func TestALinkIsResolvedAgainstItsRequest(t *testing.T) {
	s := serve(t, redirecting)
	s.play(`steps:
- {post: "/shop/account/in?to=welcome.php", save: {link: {header: Location}}}
- {get: "/elsewhere/a?to=%3Fstep=2", save: {next: {header: Location}}}
- get: "{{link}}"
- get: "{{next}}"`, 1)
	s.want("POST /shop/account/in?to=welcome.php", "GET /elsewhere/a?to=%3Fstep=2", "GET /shop/account/welcome.php", "GET /elsewhere/a?step=2")
}

func TestRedirectsAreFollowedAndCounted(t *testing.T) {
	s := serve(t, redirecting)
	run := s.play(`base: https://shop.test
follow: true
steps:
- {post: "/a/b?to=c", body: x, expect: 200, save: {page: {url: true, regexp: '/a/(\w+)'}}}
- {put: "/d?to=https://shop.test/e&status=307", body: "{{page}}"}
- {get: "/f?to=g", follow: false}`, 1)
	s.want("POST /a/b?to=c x", "GET /a/c", "PUT /d?to=https://shop.test/e&status=307 c", "PUT /e c", "GET /f?to=g")
	if run.Requests.OK != 5 {
		t.Errorf("%+v", run.Requests)
	}
	s.failsWith(`steps: [{get: "/a?to=%23top", follow: true}]`, "there were 20 before it")
}

func TestARedirectLeadsOnlyToNamedHostsAndWithoutCredentials(t *testing.T) {
	var got atomic.Value
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		got.Store(r.Header.Get("Authorization") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Plain"))
	}))
	defer other.Close()
	s := serve(t, redirecting)
	text := "headers: {Authorization: a, X-Api-Key: b, X-Plain: c}\nsteps: [{follow: true, get: '/a?to=" + other.URL + "'}]"
	s.failsWith(text, "does not name")
	if got.Load() != nil {
		t.Error("the other host got a request")
	}
	s.play(text+"\nhosts: "+other.URL, 1)
	if got.Load() != "c" {
		t.Errorf("the other host got %q", got.Load())
	}
}

func TestCookiesComeBackByteForByteAndOriginFollowsTo(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = []string{`prefs={"theme":"dark"}`, "cart[3]=2; Domain=shop.test", "seen=4,8,15", "xsrf=a%3Db"}
		if r.Header.Get("Origin") == "http://"+r.Host && r.Referer() == "http://"+r.Host+"/a" {
			fmt.Fprint(w, r.Header.Get("Cookie"))
		}
	})
	s.play(`base: https://www.shop.test
steps:
- {get: /, save: {x: {cookie: xsrf, decode: url}, n: {header: Set-Cookie, regexp: 'seen=(\d)'}}}
- post: /
  headers: {Origin: "https://www.shop.test", Referer: "https://www.shop.test/a"}
  form: [{a: "{{x}}"}, {b: "{{n}}"}, {a: 2}]
  expect: {contains: 'prefs={"theme":"dark"}; cart[3]=2; seen=4,8,15;'}`, 1)
	s.want("GET /", "POST / a=a%3Db&b=4&a=2")
}

func TestAFormIsSubmittedAsABrowserWould(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, `<html><meta name=token content="a&lt;b"><form id=find><input name=q></form>
<form id=in method=POST action="auth?code=a1&amp;tab=b2"><input type=hidden name=t value="ab&#x2B;c"><input name=user>
<input name=off disabled><input type=checkbox name=no><input type=checkbox name=yes checked><select name=s><option>x<option selected value=y></select>
<textarea name=text>hi</textarea><button name=go value=1></button><button name=stop value=2></button></form><input name=far form=in value=z>`)
	})
	s.play(`steps:
- {get: /a/page, save: {token: {css: "meta[name=token]"}, action: {css: "#in"}}}
- {submit: "#in", form: {user: "{{token}}"}}
- {submit: "input[name=q]", form: {q: "{{action}}"}}`, 1)
	s.want("GET /a/page", "POST /a/auth?code=a1&tab=b2 t=ab%2Bc&user=a%3Cb&yes=on&s=y&text=hi&go=1&far=z", "GET /a/auth?q=auth%3Fcode%3Da1%26tab%3Db2")
	s.failsWith("steps: [{get: /}, {submit: '#in', form: {usr: a}}]", "no field named")
	s.failsWith("steps: [{get: /}, {submit: '#out'}]", "no such form")
}

func TestPathsThatStartWithADollarAreJSONPath(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, `{"tags":["red","blue"],"a-b":{"c.d":12345678901234567890},"roles":[{"id":1,"name":"cook"},{"id":2,"name":"boss"}]}`)
	})
	for path, want := range map[string]string{
		"$.tags[*]": `["red","blue"]`, "tags[*]": `["red","blue"]`, "$.roles[?(@.name=='boss')].id": "2", "$..id": "[1,2]", "$.tags[-1]": `"blue"`,
		"$.tags[:1]": `["red"]`, "$['a-b']['c.d']": "12345678901234567890", "$.roles[0].name": `"cook"`, "$.roles.#.id": "[1,2]",
	} {
		s.play(fmt.Sprintf("steps: [{get: /, save: {x: %q}}, {post: /, json: '{{x}}'}]", path), 1)
		s.want("GET /", "POST / "+want)
	}
	file := s.write("bad.yaml", "steps: [{get: /, save: {x: '$.tags.length()'}}]")
	if _, err := script.FromFile(t.Context(), file, s.options); err == nil || !strings.Contains(err.Error(), "bad.yaml:1:28: this is not valid JSONPath") {
		t.Error(err)
	}
}

func TestChecksSeeThroughEveryEncoding(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		encoding := r.URL.Path[1:]
		w.Header().Set("Content-Encoding", encoding)
		var body io.WriteCloser = gzip.NewWriter(w)
		switch encoding {
		case "deflate":
			body = zlib.NewWriter(w)
		case "br":
			body = brotli.NewWriter(w)
		case "zstd":
			body, _ = zstd.NewWriter(w)
		}
		io.WriteString(body, `{"state":"paid"}`)
		body.Close()
	})
	for _, encoding := range []string{"gzip", "deflate", "br", "zstd"} {
		s.play("steps: [{get: /"+encoding+", expect: {json: {state: paid}}}]", 2)
	}
	s.failsWith("steps: [{get: /compress, expect: {json: {state: paid}}}]", "Content-Encoding")
}

func TestGraphQLErrorsAndAbsentKeys(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		bodies := map[string]string{"/ok": `{"data":{"a":null},"errors":[]}`, "/bad": `{"data":null,"errors":[{"message":"no"}]}`, "/page": "<html>"}
		io.WriteString(w, bodies[r.URL.Path])
	})
	s.play(`steps: [{post: /ok, graphql: {query: "query A($n: Int) { a(n: $n) }", variables: {n: 1}}, expect: {absent: [data.a, data.b]}}]`, 1)
	s.want(`POST /ok {"query":"query A($n: Int) { a(n: $n) }","variables":{"n":1}}`)
	s.play(`steps: [{post: /bad, graphql: "{ a }", expect: {json: {errors.0.message: "no"}}}]`, 1)
	s.failsWith(`steps: [{post: /bad, graphql: "{ a }"}]`, "GraphQL response has errors")
	s.failsWith(`steps: [{post: /page, graphql: "{ a }"}]`, "not JSON")
	s.failsWith(`steps: [{get: /bad, expect: {absent: errors}}]`, "the body has errors")
}

func TestAProxyForwardsPlainRequestsAndTunnelsTheRest(t *testing.T) {
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, "inside")
	}))
	defer secure.Close()
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic YTpi" {
			w.WriteHeader(http.StatusProxyAuthRequired)
		} else if r.Method == http.MethodConnect {
			server, _ := net.Dial("tcp", secure.Listener.Addr().String())
			defer server.Close()
			client, _, _ := http.NewResponseController(w).Hijack()
			defer client.Close()
			io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
			go io.Copy(client, server)
			io.Copy(server, client)
		}
	})
	proxy := s.options.To.Host
	s.options.To, s.options.Request.Insecure = nil, true
	const steps = "\nsteps: [{get: 'http://plain.test/a'}, {get: 'https://secure.test/b', expect: {contains: inside}}]"
	s.play("http_proxy: http://a:b@"+proxy+steps, 1)
	s.want("GET http://plain.test/a", "CONNECT secure.test:443")
	s.failsWith("http_proxy: "+proxy+"\nsteps: [{get: 'https://secure.test/b'}]", "refused a tunnel with 407")
}
