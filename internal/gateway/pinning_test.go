package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// windowsAuth authenticates connections, as IIS does. The token "hello" asks for a challenge, "answer:NAME" answers
// that, and "Yticket:NAME" signs in at once.
type windowsAuth struct {
	mu         sync.Mutex
	users      map[string]string // by remote address
	challenged map[string]bool
	status     atomic.Int64 // of every response, if it is set
	calls      atomic.Int64
}

func newWindowsAuth() *windowsAuth {
	return &windowsAuth{users: map[string]string{}, challenged: map[string]bool{}}
}

func (a *windowsAuth) serve(w http.ResponseWriter, request *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls.Add(1)
	if status := a.status.Load(); status != 0 {
		w.WriteHeader(int(status))
		return
	}
	conn := request.RemoteAddr
	credentials := request.Header.Get("Authorization") + request.Header.Get("Proxy-Authorization")
	_, token, _ := strings.Cut(credentials, " ")
	step, user, _ := strings.Cut(token, ":")
	if step == "answer" && a.challenged[conn] || step == "Yticket" {
		a.users[conn] = user
	} else if credentials != "" {
		delete(a.users, conn)
	}
	a.challenged[conn] = step == "hello"
	switch {
	case a.users[conn] != "":
		io.WriteString(w, a.users[conn])
		return
	case a.challenged[conn]:
		w.Header().Set("WWW-Authenticate", "NTLM challenge")
	default:
		w.Header().Set("WWW-Authenticate", "NTLM")
	}
	w.WriteHeader(401)
}

// newVisitor returns a rig whose requests go to r's gateway, over one connection and with cookies of
// their own.
func (r *rig) newVisitor() *rig {
	visitor := newRig(r.T, r.way)
	visitor.address = r.address
	visitor.client.Transport.(*http.Transport).MaxConnsPerHost = 1
	r.Cleanup(visitor.client.CloseIdleConnections)
	return visitor.keepCookies()
}

func (r *rig) signIn(scheme, user string, headers ...string) answer {
	r.get("/", append(headers, "Authorization: "+scheme+" hello")...)
	return r.get("/", append(headers, "Authorization: "+scheme+" answer:"+user)...)
}

func TestAnAuthenticatedConnectionBelongsToOneClient(t *testing.T) {
	everyWay(t, func(r *rig) {
		auth := newWindowsAuth()
		servers := []string{r.backend(auth.serve), r.backend(auth.serve)}
		r.run(r.upstream("breaker: false", servers...) + oneRoute)
		stranger, visitors := r.newVisitor(), map[string]*rig{}
		for _, scheme := range []string{"NTLM", "ntlm", "Negotiate", "NEGOTIATE", "Kerberos"} {
			visitors[scheme] = r.newVisitor()
			r.same(scheme, visitors[scheme].signIn(scheme, scheme), "200 "+scheme)
		}
		visitors["kim"] = r.newVisitor()
		r.same("a ticket", visitors["kim"].get("/", "Authorization: Negotiate Yticket:kim"), "200 kim")
		r.same("for a proxy", r.newVisitor().get("/", "Proxy-Authorization: Negotiate Yticket:pat"), 401)
		for _, timeout := range []string{"31s", "32s"} {
			for user, visitor := range visitors {
				r.same("a stranger", stranger.get("/"), 401)
				r.same("later", visitor.get("/"), "200 "+user)
			}
			r.must(r.reload(r.upstream("breaker: false, timeout: "+timeout, servers...) + oneRoute))
		}
		r.must(r.reload(r.upstream("breaker: false", r.backend(says("moved"))) + oneRoute))
		r.same("after its server was removed", visitors["kim"].get("/"), "200 moved")
	})
}

func TestStreamsOfOneClientShareItsAuthenticatedConnection(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(newWindowsAuth().serve)
		r.keepCookies().signIn("NTLM", "ann")
		var streams sync.WaitGroup
		for range 4 {
			streams.Go(func() { r.same("at once", r.get("/"), "200 ann") })
		}
		streams.Wait()
	}, func(w way) bool { return w.h2 })
}

func TestTheUsersOfAProxyShareNoAuthenticatedConnection(t *testing.T) {
	for name, trust := range map[string]string{"trusted": "trusted_proxies: [127.0.0.1]\n", "untrusted": ""} {
		t.Run(name, func(t *testing.T) {
			everyWay(t, func(r *rig) {
				r.run(r.upstream("breaker: false", r.backend(newWindowsAuth().serve)) + oneRoute + trust)
				const office, home = "X-Forwarded-For: 10.0.0.1", "X-Forwarded-For: 10.0.0.2"
				proxy := r.newVisitor()
				proxy.get("/", office, "Authorization: NTLM hello")
				r.same("between the legs", proxy.get("/", home), 401)
				r.same("the handshake", proxy.get("/", office, "Authorization: NTLM answer:ann"), "200 ann")
				r.same("others", []answer{proxy.get("/", home), proxy.get("/", office), proxy.get("/")}, "[401 401 401]")
				r.same("again", proxy.signIn("NTLM", "bob", office), "200 bob")
			})
		})
	}
}

func TestAnAuthenticatedConnectionClosesWithItsClient(t *testing.T) {
	everyWay(t, func(r *rig) {
		var closed atomic.Bool
		r.run(r.upstream("", r.rawBackend(func(c net.Conn, in *bufio.Reader) {
			http.ReadRequest(in)
			io.WriteString(c, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
			io.Copy(io.Discard, in)
			closed.Store(true)
		})) + oneRoute)
		r.get("/", "Authorization: Negotiate Yticket")
		r.await(`requests_total{code="2xx",route="/"}`, 1)
		r.same("closed while the client is idle", closed.Load(), false)
		r.eventually("it closes", func() bool {
			r.client.CloseIdleConnections()
			return closed.Load()
		})
	}, http1Back)
}

func TestAnAuthenticatedConnectionIsNotRetriedShadowedOrKept(t *testing.T) {
	r, auth := plainRig(t), newWindowsAuth()
	r.run(r.upstream("breaker: false", r.backend(auth.serve)) + "  canary: {servers: [" + r.backend(says("")) + "]}\n" +
		"routes: [{match: /, upstream: api, shadow: {upstream: canary, percent: 100}," +
		" degrade: {stale: 1h, shared: true}}]")
	ann := r.newVisitor()
	ann.signIn("NTLM", "ann")
	r.same("signed in", ann.get("/page"), "200 ann")
	r.same("shadows skipped", r.shadows("skipped"), 3)
	auth.status.Store(502)
	r.same("the user", []any{ann.get("/page"), auth.calls.Load()}, "[502 4]")
	r.same("a stranger", r.newVisitor().get("/page"), 502)
}

func TestAChallengeMayOvertakeAnUpload(t *testing.T) {
	r := plainRig(t)
	challenged := make(chan bool, 2)
	r.run(r.upstream("", r.rawBackend(func(c net.Conn, in *bufio.Reader) {
		first, _ := http.ReadRequest(in)
		io.WriteString(c, "HTTP/1.1 401 No\r\nWWW-Authenticate: NTLM challenge\r\nContent-Length: 0\r\n\r\n")
		challenged <- true
		io.Copy(io.Discard, first.Body)
		http.ReadRequest(in)
		io.WriteString(c, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
	})) + oneRoute)
	body := strings.Repeat("a", 1<<20)
	c, responses := r.dial(fmt.Sprintf(
		"POST / HTTP/1.1\r\nHost: h\r\nAuthorization: NTLM hello\r\nContent-Length: %d\r\n\r\n", len(body)))
	<-challenged
	io.WriteString(c, body+"GET / HTTP/1.1\r\nHost: h\r\nAuthorization: NTLM answer\r\n\r\n")
	for _, status := range []int{401, 200} {
		response, err := http.ReadResponse(responses, nil)
		r.must(err)
		r.same("status", response.StatusCode, status)
	}
}
