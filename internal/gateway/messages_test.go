package gateway

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

func TestTargetsArriveAsTheyWereSent(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("", r.backend(echo)) + "routes: [{match: /, upstream: api}, {match: '/v1/q/{name}/jobs', strip_prefix: /v1, upstream: api}, {match: /v2/, strip_prefix: /v2/, upstream: api}]")
		for sent, want := range map[string]string{"/q/%2F/jobs": "", "/v1/q/%2F/jobs?a=%zz;b": "/q/%2F/jobs?a=%zz;b", "/%761/q/%7e/jobs": "/q/%7e/jobs", "//a//b?": "", "/v2?x": "/?x", "/.well-known/a..b": ""} {
			r.same(sent, r.get(sent).Header.Get("Got-Target"), cmp.Or(want, sent))
		}
		got := r.get("/", "Host: app.test").Header
		r.same("host", got.Get("Got-Host"), "app.test")
		r.same("HTTP/2 to the backend", got.Get("Got-Protocol") == "HTTP/2.0", r.back == "h2c" || r.h2 && r.tls)
	})
}

func TestNoPathGetsPastAnotherRoutesRules(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("", r.backend(echo)) + "jwt: {staff: {secret: 0123456789abcdef}}\nroutes: [{match: /, upstream: api}, {match: /public/, upstream: api}, {match: GET /admin/, jwt: staff, upstream: api}, {match: '/u/{id}/key', jwt: staff, upstream: api}]")
		for _, path := range []string{"/public/../admin/x", "/public/%2e%2E/admin/x", "/public/..%2fadmin/x", "/public/..;a/admin/x", "/public/..%5cadmin/x", "/./admin/x", "//admin/x", "/admin%2Fx", "/admin;a/x", "/u/1/key/", "//u/a%2Fb/key"} {
			r.same(path, r.get(path).StatusCode, 400)
		}
		r.same("an escaped letter", r.get("/%61dmin/x").StatusCode, 401)
		r.same("no final slash", r.get("/admin").StatusCode, 401)
		r.same("a lower-case method", r.do(r.request("get", "/admin/x", nil)).StatusCode, 400)
	})
}

func TestRoutesByHostAndMethod(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run("upstreams: {a: {servers: " + r.backend(says("a")) + "}, b: {servers: " + r.backend(says("b")) + "}}\nroutes: [{match: GET /x, upstream: a}, {match: b.test/, upstream: b}]")
		r.same("a", r.get("/x"), "200 a")
		r.same("b", r.get("/x", "Host: B.test.:80"), "200 b")
		r.same("none", r.get("/y").StatusCode, 404)
		refused := r.post("/x", "unread")
		r.same("another method", fmt.Sprint(refused.StatusCode, refused.Header["Allow"]), "405 [GET, HEAD]")
	}, http1Back)
}

func TestTrailersPassBothWays(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(func(w http.ResponseWriter, request *http.Request) {
			echo(w, request)
			if request.ProtoMajor == 1 {
				w.(http.Flusher).Flush() // or it would state a length
			}
			w.Header().Set(http.TrailerPrefix+"Unannounced", "yes")
		})
		for _, size := range []int{3, 200_000} {
			request := r.request("POST", "/", io.MultiReader(strings.NewReader(strings.Repeat("a", size))))
			request.Trailer = http.Header{"Sum": {"1"}, "X-Forwarded-For": {"10.0.0.1"}}
			got := r.do(request)
			r.same("all", []any{
				len(got.body), got.Trailer.Get("Unannounced"), got.Header.Get("Trailed-Sum"),
				got.Header.Get("Trailed-X-Forwarded-For"),
			}, []any{size, "yes", "1", ""})
		}
	})
}

func TestInterimResponses(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			for _, status := range []int{100, 103, 201} {
				w.WriteHeader(status)
			}
			w.Write(body)
		})
		var interim []int
		request := r.request("POST", "/", strings.NewReader("body"), "Expect: 100-continue")
		r.same("reply", r.do(request.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{Got1xxResponse: func(status int, _ textproto.MIMEHeader) error {
			interim = append(interim, status)
			return nil
		}}))), "201 body")
		r.same("interim", interim, "[100 103]")
	})
}

func TestHopByHopHeadersStop(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("", r.rawBackend(func(c net.Conn, in *bufio.Reader) {
			request, _ := http.ReadRequest(in)
			io.WriteString(c, "HTTP/1.1 200 OK\r\nConnection: X-Back, close\r\nX-Back: 1\r\nKeep-Alive: timeout=1\r\n\r\n")
			request.Header.Write(c)
		})) + oneRoute)
		headers := []string{"Proxy-Authorization: hop"}
		if !r.h2 {
			headers = append(headers, "Connection: X-Hop, X-Forwarded-For, Upgrade", "X-Hop: hop", "Upgrade: h2c")
		}
		got := r.get("/", headers...)
		r.same("to the client", got.Header.Get("X-Back")+got.Header.Get("Keep-Alive")+got.Header.Get("Content-Type"), "")
		if strings.Contains(got.body, "hop") || strings.Contains(got.body, "h2c") || !strings.Contains(got.body, "X-Forwarded-For: 127.0.0.1") {
			r.Errorf("the backend got %s", got.body)
		}
	}, http1Back)
}

func TestHeadKeepsItsLengthAndItsConnection(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Length", "5")
			w.Header().Set("From", request.RemoteAddr)
			io.WriteString(w, "hello")
		})
		head, get := r.do(r.request("HEAD", "/", nil)), r.get("/")
		r.same("all", []any{
			head, head.ContentLength, get, head.Header.Get("From"), r.metric(`connections_total{result="accepted"}`),
		}, []any{200, 5, "200 hello", get.Header.Get("From"), 1})
	})
}

func TestAmbiguousFramingIsRefusedAndCloses(t *testing.T) {
	const post, smuggled = "POST / HTTP/1.1\r\nHost: h\r\n", "GET /smuggled HTTP/1.1\r\nHost: h\r\n\r\n"
	everyWay(t, func(r *rig) {
		var whole atomic.Int64
		r.runBefore(func(_ http.ResponseWriter, request *http.Request) {
			if _, err := io.Copy(io.Discard, request.Body); err == nil {
				whole.Add(1)
			}
		})
		for _, text := range []string{
			"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "Content-Length: 0\r\nContent-Length: 35\r\n\r\n", "A: b\r\n Content-Length: 35\r\n\r\n",
			"Transfer-Encoding: chunked\r\n\r\n1;\nx\r\n0\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n20000\r\n" + strings.Repeat("a", 0x20000) + "\r\n0\n\r\n",
		} {
			if said := r.converse(post + text +
				smuggled); !strings.HasPrefix(said, "HTTP/1.1 400") || strings.Count(said, "HTTP/1.1 ") != 1 {
				r.Errorf("%.60q was answered with %q", text, said)
			}
		}
		r.same("requests at the backend", whole.Load(), 0)
	}, http1Front)
}

func TestBadResponsesAreNotPassedOn(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("", r.rawBackend(func(c net.Conn, in *bufio.Reader) {
			request, _ := http.ReadRequest(in)
			io.WriteString(c, request.FormValue("say"))
		})) + oneRoute)
		for _, say := range []string{"", "junk\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n"} {
			r.same(say, r.get("/?say="+url.QueryEscape(say)).StatusCode, 502)
		}
	}, http1Back)
}

func TestWhatFollowsAResponseReachesNobody(t *testing.T) {
	r := plainRig(t)
	r.run(r.upstream("", r.rawBackend(func(c net.Conn, in *bufio.Reader) {
		for _, err := http.ReadRequest(in); err == nil; _, err = http.ReadRequest(in) {
			io.WriteString(c, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nokHTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nextra")
		}
	})) + oneRoute)
	r.same("replies", []answer{r.get("/"), r.get("/")}, "[200 ok 200 ok]")
}

func TestPipeliningAndOldClients(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(func(w http.ResponseWriter, request *http.Request) {
			w.(http.Flusher).Flush()
			io.WriteString(w, "<"+request.URL.Path+">")
		})
		said := r.converse("POST /1 HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\na\r\nGET http://h/2 HTTP/1.1\r\nHost: h\r\n\r\nGET /3 HTTP/1.0\r\nHost: h\r\n\r\n")
		if !regexp.MustCompile(`(?s)</1>\r\n0\r\n\r\nHTTP.*</2>\r\n0\r\n\r\nHTTP.*Connection: close.*\r\n\r\n</3>$`).MatchString(said) {
			r.Errorf("it said %q", said)
		}
	}, http1Front)
}

func TestForwardingHeadersAndRules(t *testing.T) {
	everyWay(t, func(r *rig) {
		const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
		config := r.upstream("host: inner.test", r.backend(echo)) + "request_headers: {set: {A: top}}\nroutes: [{match: /, upstream: api, request_headers: {add: {A: own}, remove: [B]}, response_headers: {remove: [Got-Protocol]}}]\n"
		r.run(config)
		ask := func(names ...string) (values []string) {
			got := r.get("/", "Host: h", "X-Forwarded-For: 1.1.1.1, 2.2.2.2", "X_Forwarded_For: 3.3.3.3", "X-Forwarded-Host: said", "Client-Cert: said", "A: a", "B: b", "Traceparent: "+trace).Header
			r.same("request id", []any{len(got.Get("X-Request-Id")), got.Get("X-Request-Id")}, []any{32, got.Get("Got-X-Request-Id")})
			for _, name := range names {
				values = append(values, strings.Join(got.Values("Got-"+name), "+"))
			}
			return values
		}
		r.same("untrusted", ask("X-Forwarded-For", "X_Forwarded_For", "X-Forwarded-Host", "Client-Cert", "Host", "A", "B", "Protocol", "Traceparent"), []string{"127.0.0.1", "", "h", "", "inner.test", "top+own", "", "", trace})
		r.same("https", ask("X-Forwarded-Proto")[0] == "https", r.tls)
		r.must(r.reload(config + "trusted_proxies: [127.0.0.0/8]\naccess_log: stdout"))
		r.same("trusted", ask("X-Forwarded-For", "X_Forwarded_For", "X-Forwarded-Host"), []string{"1.1.1.1, 2.2.2.2, 127.0.0.1", "", "said"})
		r.eventually("the last untrusted hop is the client", func() bool { return strings.Contains(r.log.String(), `"client":"2.2.2.2"`) })
		r.same("a client's id", r.get("/", "X-Request-Id: mine").Header.Get("Got-X-Request-Id"), "mine")
	})
}
