package gateway

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"

	"github.com/brunt-dev/brunt/internal/backend"
)

// strangers are the headers of requests that are not from the user who signed in.
var strangers = map[string][]string{
	"the same headers":    nil,
	"another agent":       {"User-Agent: other"},
	"a forwarding header": {"X-Forwarded-For: 10.0.0.1"},
	"a new handshake":     {"Authorization: NTLM hello"},
	"a bearer token":      {"Authorization: Bearer token"},
	"other cookies":       {"Cookie: theme=dark"},
	"an empty cookie":     {"Cookie: brunt_client="},
	"a cookie of its own": {"Cookie: brunt_client=bob"},
}

// signIns are the ways in which ann signs in.
var signIns = map[string]func(*rig) answer{
	"a ticket":    func(ann *rig) answer { return ann.get("/", "Authorization: Negotiate Yticket:ann") },
	"a handshake": func(ann *rig) answer { return ann.signIn("NTLM", "ann") },
}

func (r *rig) keepCookies() *rig {
	r.client.Jar = must(cookiejar.New(nil))
	return r
}

// withoutCookies returns a rig that sends on r's connection, as another user of the same proxy would.
func (r *rig) withoutCookies() *rig {
	other := newRig(r.T, r.way)
	other.address = r.address
	other.client.Transport = r.client.Transport
	return other
}

func TestAStrangerOnTheSameConnectionIsNotSignedIn(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(newWindowsAuth().serve)
		for way, signIn := range signIns {
			for name, headers := range strangers {
				ann := r.newVisitor()
				signIn(ann)
				r.same(way+": the user", ann.get("/b/c"), "200 ann")
				r.same(way+", and then "+name, ann.withoutCookies().get("/", headers...), 401)
			}
		}
		ann := r.newVisitor()
		stranger := ann.withoutCookies()
		ann.get("/", "Authorization: NTLM hello")
		r.same("between the legs", stranger.get("/"), 401)
		r.same("the last leg", ann.get("/", "Authorization: NTLM answer:ann"), "200 ann")
		r.same("in turns", []answer{stranger.get("/"), ann.get("/")}, "[401 200 ann]")
		r.same("after another's sign-in", []answer{stranger.signIn("NTLM", "bob"), ann.get("/")}, "[200 bob 401]")
	})
}

func TestAClientWithoutCookiesAuthenticatesEachRequest(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(newWindowsAuth().serve)
		ann := r.newVisitor().withoutCookies()
		for way, signIn := range signIns {
			r.same(way, []answer{signIn(ann), ann.get("/"), signIn(ann), signIn(ann)}, "[200 ann 401 200 ann 200 ann]")
		}
	})
}

func TestASignInThatEndsIn401OpensNothing(t *testing.T) {
	everyWay(t, func(r *rig) {
		auth := newWindowsAuth()
		// This server knows the user, and refuses one page, as IIS does where a file's permissions forbid it.
		r.runBefore(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/forbidden" {
				w.WriteHeader(401)
			}
			auth.serve(w, request)
		})
		for name, headers := range strangers {
			ann := r.newVisitor()
			ann.get("/", "Authorization: NTLM hello")
			r.same("the page", ann.get("/forbidden", "Authorization: NTLM answer:ann").StatusCode, 401)
			r.same(name, ann.withoutCookies().get("/", headers...), 401)
		}
	})
}

func TestOneCookieServesAllConnectionsOfAClient(t *testing.T) {
	r := plainRig(t)
	r.runBefore(newWindowsAuth().serve)
	cookieOf := func(a answer) string { return a.Header.Get("Set-Cookie") }
	// Some clients replace all their cookies with those of a challenge.
	r.same("a challenge", cookieOf(r.newVisitor().get("/", "Authorization: NTLM hello")), "")

	one, other := r.newVisitor(), r.newVisitor()
	other.client.Jar = one.client.Jar
	one.signIn("NTLM", "ann")
	r.same("the cookie alone", other.get("/"), 401)
	r.same("a second connection", cookieOf(other.signIn("NTLM", "ann")), "")
	r.same("both", []answer{one.get("/"), other.get("/")}, "[200 ann 200 ann]")
}

func TestAClientWithCookiesStaysSignedIn(t *testing.T) {
	everyWay(t, func(r *rig) {
		auth := newWindowsAuth()
		r.runBefore(auth.serve)
		ann := r.newVisitor()
		ann.get("/", "Authorization: NTLM hello")
		r.same("a wrong password", ann.get("/", "Authorization: NTLM wrong"), 401)
		ann.signIn("NTLM", "ann")
		for _, header := range []string{"Cookie: theme=dark", `Cookie: odd="\`, "Accept-Language: fr", "User-Agent: other"} {
			r.same(header, ann.get("/", header), "200 ann")
		}
		auth.status.Store(401)
		ann.get("/")
		auth.status.Store(0)
		r.same("when asked to sign in again", []answer{ann.signIn("NTLM", "ann"), ann.get("/")}, "[200 ann 200 ann]")
		const ticket = "Authorization: Negotiate Yticket:kim"
		kim := r.newVisitor()
		r.same("one ticket", []answer{kim.get("/", ticket), kim.get("/", ticket), kim.get("/")}, "[200 kim 200 kim 200 kim]")
	})
}

func TestANewHandshakeFindsNoEarlierIdentity(t *testing.T) {
	everyWay(t, func(r *rig) {
		auth := newWindowsAuth()
		// This server does not look at the credentials on a connection that is signed in.
		r.runBefore(func(w http.ResponseWriter, request *http.Request) {
			auth.mu.Lock()
			if auth.users[request.RemoteAddr] != "" {
				request.Header.Del("Authorization")
			}
			auth.mu.Unlock()
			auth.serve(w, request)
		})
		r.signIn("NTLM", "ann")
		auth.status.Store(401)
		r.get("/")
		auth.status.Store(0)
		r.same("after a 401", r.signIn("NTLM", "bob"), "200 bob")
		r.same("unprompted", r.signIn("NTLM", "cat"), "200 cat")
	})
}

func TestAStrangerCutsNoCallOfTheUser(t *testing.T) {
	everyWay(t, func(r *rig) {
		auth := newWindowsAuth()
		finish := make(chan bool)
		r.runBefore(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/slow" {
				http.NewResponseController(w).Flush()
				<-finish
			}
			auth.serve(w, request)
		})
		r.keepCookies().signIn("NTLM", "ann")
		slow := r.open(r.request("GET", "/slow", nil))
		r.same("the stranger", r.withoutCookies().get("/", "Authorization: Negotiate Yticket:bob"), "200 bob")
		close(finish)
		body, err := io.ReadAll(slow.Body)
		r.same("the call", fmt.Sprint(string(body), err), "ann<nil>")
	}, func(w way) bool { return w.h2 })
}

const pooledNginx = `daemon off; master_process off; pid nginx.pid; events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	upstream next { server %s; keepalive 8; }
	server {
		listen %s;
		location / { proxy_pass http://next; proxy_http_version 1.1; proxy_set_header Connection ""; }
	}
}`

// nginxBefore starts an nginx that shares its upstream connections between clients and adds no forwarding header.
// It returns a rig whose requests go there.
func (r *rig) nginxBefore(next string) *rig {
	front := newRig(r.T, r.way)
	address, err := backend.FreeAddress()
	r.must(err)
	front.address = address
	front.write("nginx.conf", fmt.Appendf(nil, pooledNginx, next, address))
	nginx := exec.CommandContext(r.Context(), "nginx", "-p", front.dir, "-c", "nginx.conf", "-e", "stderr")
	r.must(nginx.Start())
	r.Cleanup(func() { nginx.Wait() })
	r.eventually("nginx listens", func() bool {
		c, err := net.Dial("tcp", address)
		if err == nil {
			c.Close()
		}
		return err == nil
	})
	return front
}

func TestStrangersBehindNginx(t *testing.T) {
	if _, err := exec.LookPath("nginx"); err != nil {
		t.Skip("nginx is not installed")
	}
	r := plainRig(t)
	server := r.backend(newWindowsAuth().serve)
	r.run(r.upstream("", server) + oneRoute)
	// visit has ann sign in through a new nginx, and returns what another client of that nginx then gets.
	visit := func(next string, stranger []string) answer {
		front := r.nginxBefore(next)
		ann := front.newVisitor()
		ann.signIn("NTLM", "ann")
		r.same("the user", ann.get("/"), "200 ann")
		return front.newVisitor().get("/", stranger...)
	}
	for name, headers := range strangers {
		r.same(name, visit(r.address, headers), 401)
	}
	r.same("a stranger, with no gateway", visit(strings.TrimPrefix(server, "http://"), nil), "200 ann")
}

// Real tokens, in base64.
const (
	ntlmNegotiate  = "TlRMTVNTUAABAAAABoIIAAAAAAAAAAAAAAAAAAAAAAA="
	spnegoComplete = "oRswGaADCgEAoxIEEAEAAAAAAAAAAAAAAAAAAAA="
	spnegoGoOn     = "oQcwBaADCgEB"
)

func TestTheLastTokenOfARefusedUserIsNoChallenge(t *testing.T) {
	everyWay(t, func(r *rig) {
		auth := newWindowsAuth()
		// As Apache does, this server sends its last token with a refusal, and reads no credentials for a public page.
		r.runBefore(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/public" {
				return
			}
			if last := request.Header.Get("Last-Token"); last != "" {
				w.Header().Set("WWW-Authenticate", "Negotiate "+last)
				w.WriteHeader(401)
			}
			auth.serve(w, request)
		})
		for _, c := range []struct{ last, next string }{
			{spnegoComplete, "junk"}, {"YKerberosReply", "junk"}, {spnegoGoOn, "Yticket:bob"}, {spnegoGoOn, ntlmNegotiate},
		} {
			ann := r.newVisitor()
			bob := ann.withoutCookies().keepCookies()
			ann.get("/", "Authorization: Negotiate Yticket:ann", "Last-Token: "+c.last)
			bob.get("/public", "Authorization: Negotiate "+c.next)
			r.same(fmt.Sprint(c), bob.get("/"), 401)
		}
	})
}

func TestACacheGetsNoCookieToShare(t *testing.T) {
	r := plainRig(t)
	r.runBefore(says("public"))
	r.same("NTLM's first message", r.get("/", "Authorization: NTLM "+ntlmNegotiate).Header.Get("Set-Cookie"), "")
	r.same("a sign-in", r.get("/", "Authorization: Negotiate Yticket").Header.Get("Cache-Control"), "private")
}

func TestARefusedStreamIsNotResentAsTheNextUser(t *testing.T) {
	everyWay(t, func(r *rig) {
		var secondRequests atomic.Int64 // on any upstream connection
		bobIsSignedIn := make(chan bool)
		r.run(r.upstream("", r.h2Backend(func(f *http2.Framer, stream uint32, nth int) bool {
			if nth == 1 || secondRequests.Add(1) > 1 {
				return sayOK(f, stream)
			}
			<-bobIsSignedIn
			return f.WriteRSTStream(stream, http2.ErrCodeRefusedStream) == nil
		})) + oneRoute)
		ann := r.newVisitor()
		ann.get("/", "Authorization: Negotiate Yticket:ann")
		go func() {
			defer close(bobIsSignedIn)
			r.eventually("ann's request arrives", func() bool { return secondRequests.Load() == 1 })
			ann.withoutCookies().get("/", "Authorization: Negotiate Yticket:bob")
		}()
		r.same("resent, and not on bob's connection", []any{ann.get("/").StatusCode, secondRequests.Load()}, "[200 1]")
	}, func(w way) bool { return w.h2 })
}
