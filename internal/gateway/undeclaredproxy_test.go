package gateway

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/backend"
)

const (
	annsSession = "Cookie: session=aaaaaaaaaaaaaaaaaaaaaaaa"
	bobsSession = "Cookie: session=bbbbbbbbbbbbbbbbbbbbbbbb"
)

// settingCookies has the server set the cookie that a request asks for.
func settingCookies(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		w.Header()["Set-Cookie"] = request.Header["Want-Cookie"]
		next(w, request)
	}
}

// strangers are the ways in which a request can show that it is not from the user who signed in.
var strangers = map[string]struct{ signIn, user, stranger []string }{
	"another agent":       {stranger: []string{"User-Agent: other"}},
	"another language":    {stranger: []string{"Accept-Language: fr"}},
	"a forwarding header": {stranger: []string{"X-Forwarded-For: 10.0.0.1"}},
	"a new handshake":     {stranger: []string{"Authorization: NTLM hello"}},
	"a password":          {stranger: []string{"Authorization: Basic Ym9iOmJvYg=="}},
	"another session":     {user: []string{annsSession}, stranger: []string{bobsSession}},
	"another HttpOnly cookie": {
		signIn:   []string{"Want-Cookie: id=1; HttpOnly"},
		user:     []string{annsSession + "; id=1"},
		stranger: []string{annsSession + "; id=2"},
	},
	"no session": {signIn: []string{"Want-Cookie: id=1; Path=/; HttpOnly"}, user: []string{"Cookie: id=1"}},
}

var browser = []string{"User-Agent: Mozilla/5.0", "Accept-Language: en"}

func (r *rig) keepCookies() *rig {
	r.client.Jar = must(cookiejar.New(nil))
	return r
}

func TestALookalikeOfABrowserIsAStranger(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(newWindowsAuth().serve)
		for name, signIn := range map[string]func(*rig){
			"a ticket":    func(ann *rig) { ann.get("/", append(browser, "Authorization: Negotiate Yticket:ann")...) },
			"a handshake": func(ann *rig) { ann.signIn("NTLM", "ann", browser...) },
		} {
			ann := r.newVisitor().keepCookies()
			signIn(ann)
			r.same(name, []answer{ann.get("/a", browser...), ann.get("/b/c", browser...)}, "[200 ann 200 ann]")

			for _, cookie := range []string{"Cookie: theme=dark", "Cookie: brunt_client=bob"} {
				proxy := r.newVisitor()
				signIn(proxy)
				r.same(name+", and then "+cookie, proxy.get("/", append(browser, cookie)...), 401)
			}
		}
	})
}

func TestOnlyABrowserThatSignsInGetsACookie(t *testing.T) {
	r := plainRig(t)
	r.runBefore(newWindowsAuth().serve)
	cookieOf := func(a answer) string { return a.Header.Get("Set-Cookie") }
	r.same("a challenge", cookieOf(r.newVisitor().get("/", append(browser, "Authorization: NTLM hello")...)), "")
	tool := r.newVisitor()
	r.same("a tool", cookieOf(tool.signIn("NTLM", "ann", browser[0])), "")
	r.same("its next request", tool.get("/", browser[0]), "200 ann")

	one, other := r.newVisitor().keepCookies(), r.newVisitor()
	other.client.Jar = one.client.Jar
	one.signIn("NTLM", "ann", browser...)
	r.same("a second connection", cookieOf(other.signIn("NTLM", "ann", browser...)), "")
	r.same("both", []answer{one.get("/", browser...), other.get("/", browser...)}, "[200 ann 200 ann]")
}

func TestAStrangerOnTheSameConnectionEndsItsSignIn(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(settingCookies(newWindowsAuth().serve))
		for name, c := range strangers {
			proxy := r.newVisitor()
			proxy.signIn("NTLM", "ann", c.signIn...)
			r.same(name+": the user", proxy.get("/", c.user...), "200 ann")
			r.same(name+": the stranger", proxy.get("/", c.stranger...), 401)
			r.same(name+": the user after that", proxy.get("/", c.user...), 401)
			r.same(name+": a handshake", proxy.signIn("NTLM", "ann", c.user...), "200 ann")
			r.same(name+": after the handshake", proxy.get("/", c.user...), 401)
		}
		proxy := r.newVisitor()
		proxy.get("/", "User-Agent: other")
		r.same("after an earlier stranger", []answer{proxy.signIn("NTLM", "ann"), proxy.get("/")}, "[200 ann 401]")
		proxy = r.newVisitor()
		proxy.get("/", "Authorization: NTLM hello")
		proxy.get("/", "User-Agent: other")
		r.same("a stranger between the legs", proxy.get("/", "Authorization: NTLM answer:ann"), "200 ann")
		r.same("after those legs", proxy.get("/"), 401)
	})
}

func TestADirectClientStaysSignedIn(t *testing.T) {
	everyWay(t, func(r *rig) {
		auth := newWindowsAuth()
		r.runBefore(settingCookies(auth.serve))
		r.get("/", "Authorization: NTLM hello")
		r.same("a wrong password", r.get("/", "Authorization: NTLM wrong"), 401)
		r.signIn("NTLM", "ann")
		for _, headers := range [][]string{
			{annsSession + "; theme=dark; visit=1111111111111111"},
			{annsSession + "; theme=light; visit=2222222222222222"},
			{"Accept: image/png"},
			{annsSession, "Want-Cookie: session=cccccccccccccccccccccccc; Path=/; HttpOnly"},
			{annsSession},
			{"Cookie: session=cccccccccccccccccccccccc", "Want-Cookie: session=; Path=/; Max-Age=0"},
			{"Accept: text/html"},
		} {
			r.same(fmt.Sprint(headers), r.get("/", headers...), "200 ann")
		}
		auth.status.Store(401)
		r.get("/")
		auth.status.Store(0)
		r.same("when asked to sign in again", []answer{r.signIn("NTLM", "ann"), r.get("/")}, "[200 ann 200 ann]")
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
		r.signIn("NTLM", "ann")
		slow := r.open(r.request("GET", "/slow", nil))
		r.same("the stranger", r.get("/", "User-Agent: other"), 401)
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
	server := r.backend(settingCookies(newWindowsAuth().serve))
	r.run(r.upstream("", server) + oneRoute)
	// visit has ann sign in through a new nginx, and returns what another client of that nginx then gets.
	visit := func(next string, signIn, user, stranger []string) answer {
		front := r.nginxBefore(next)
		ann := front.newVisitor()
		ann.signIn("NTLM", "ann", signIn...)
		r.same("the user", ann.get("/", user...), "200 ann")
		return front.newVisitor().get("/", stranger...)
	}
	for name, c := range strangers {
		r.same(name, visit(r.address, c.signIn, c.user, c.stranger), 401)
	}
	front := r.nginxBefore(r.address)
	ann := front.newVisitor().keepCookies()
	ann.signIn("NTLM", "ann", browser...)
	r.same("a browser", ann.get("/", browser...), "200 ann")
	r.same("the same browser of a stranger", front.newVisitor().get("/", browser...), 401)

	direct := strings.TrimPrefix(server, "http://")
	r.same("a stranger, with no gateway", visit(direct, nil, nil, []string{"User-Agent: other"}), "200 ann")
}
