package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/rogpeppe/go-internal/testscript"
	"go.uber.org/goleak"

	"github.com/brunt-dev/brunt/internal/backend"
	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/upstream"
)

// way is how a test reaches the gateway, and how that reaches its backends.
type way struct {
	name              string
	h2, tls, portable bool
	back              string // a scheme
}

var ways = []way{
	{name: "http1", back: "http"},
	{name: "portable", portable: true, back: "http"},
	{name: "tls", tls: true, back: "https"},
	{name: "http1 to h2c", back: "h2c"},
	{name: "h2c to http1", h2: true, back: "http"},
	{name: "h2 to h2", h2: true, tls: true, back: "https"},
}

// rig is a gateway with its surroundings.
type rig struct {
	*testing.T
	way
	*Gateway
	dir, address, admin string
	client              *http.Client
	options             Options
	listen              string // more for the listener's tls
	log                 lockedBuffer
	drain               func() int
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func newRig(t *testing.T, w way) *rig {
	r := &rig{T: t, way: w, dir: t.TempDir()}
	r.options = Options{
		upstream.Deps{Log: slog.New(slog.NewTextHandler(&r.log, nil)), Tick: 20 * time.Millisecond}, &r.log,
	}
	r.options.Network.Portable = w.portable
	r.write("cert.pem", certificate("localhost"))
	transport := &http.Transport{
		Protocols: new(http.Protocols), TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		DisableCompression: true, ExpectContinueTimeout: time.Minute, MaxIdleConnsPerHost: 64,
	}
	transport.Protocols.SetHTTP1(!w.h2)
	transport.Protocols.SetHTTP2(w.h2)
	transport.Protocols.SetUnencryptedHTTP2(w.h2)
	r.client = &http.Client{Transport: transport, Timeout: time.Minute}
	return r
}

func plainRig(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, ways[0])
}

// serialRig is for a test of a thousand round trips in a row, each of which would wait behind busy tests, or for one
// that measures the whole process.
func serialRig(t *testing.T) *rig { return newRig(t, ways[0]) }

// everyWay runs a test for each of those that the filters accept.
func everyWay(t *testing.T, test func(*rig), filters ...func(way) bool) {
	t.Parallel()
	for _, w := range ways {
		if !slices.ContainsFunc(filters, func(accepts func(way) bool) bool { return !accepts(w) }) {
			t.Run(w.name, func(t *testing.T) {
				t.Parallel()
				test(newRig(t, w))
			})
		}
	}
}

func http1Front(w way) bool { return !w.h2 }
func http1Back(w way) bool  { return w.back == "http" }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v\n%s", err, r.log.String())
	}
}

func (r *rig) same(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s: got %.300q, want %.300q\n%s", what, fmt.Sprint(got), fmt.Sprint(want), r.log.String())
	}
}

func (r *rig) write(name string, data []byte) string {
	r.must(os.WriteFile(filepath.Join(r.dir, name), data, 0o600))
	return filepath.Join(r.dir, name)
}

func (r *rig) load(text string) (*config.Config, error) {
	var secure string
	if r.tls {
		secure = ", tls: {cert: cert.pem, key: cert.pem" + r.listen + "}"
	}
	return config.Parse(filepath.Join(r.dir, "gateway.yaml"), []byte("listen: {address: '127.0.0.1:0'"+secure+"}\nadmin: '0'\n"+text))
}

// run takes all of a config but for where it listens.
func (r *rig) run(text string) {
	r.Helper()
	c, err := r.load(text)
	r.must(err)
	r.Gateway, err = Start(c, r.options)
	r.must(err)
	listeners, admin := r.Addresses()
	r.address, r.admin = listeners[0].String(), admin
	r.drain = sync.OnceValue(func() int { return r.Drain(r.Context()) })
	r.Cleanup(func() {
		r.client.CloseIdleConnections()
		r.drain()
		if strings.Contains(r.log.String(), "panicked") {
			r.Error(r.log.String())
		}
	})
}

func (r *rig) reload(text string) error {
	return r.Reload(func() (*config.Config, error) { return r.load(text) })
}

// upstream is the config of one named api, with any more keys.
func (r *rig) upstream(more string, servers ...string) string {
	if strings.HasPrefix(servers[0], "https") {
		more = "tls: {ca: cert.pem}, " + more
	}
	return fmt.Sprintf("upstreams:\n  api: {servers: [%s], %s}\n", strings.Join(servers, ", "), more)
}

const oneRoute = "routes: [{match: /, upstream: api}]\n"

func (r *rig) runBefore(handler http.HandlerFunc) {
	r.run(r.upstream("", r.backend(handler)) + oneRoute)
}

// backendListener takes a port that no other test has had, since a gateway goes on checking a server that has closed.
func (r *rig) backendListener() net.Listener {
	address, err := backend.FreeAddress()
	r.must(err)
	l, err := net.Listen("tcp", address)
	r.must(err)
	return l
}

// backend speaks HTTP/2 over TLS only if the front does.
func (r *rig) backend(handler http.HandlerFunc) (url string) {
	s := &httptest.Server{Listener: r.backendListener(), Config: &http.Server{Handler: handler}}
	s.Config.Protocols, s.Config.ErrorLog = new(http.Protocols), log.New(io.Discard, "", 0)
	s.Config.Protocols.SetHTTP1(true)
	s.Config.Protocols.SetUnencryptedHTTP2(true)
	s.Config.Protocols.SetHTTP2(r.h2)
	if r.back == "https" {
		pair, err := tls.LoadX509KeyPair(filepath.Join(r.dir, "cert.pem"), filepath.Join(r.dir, "cert.pem"))
		r.must(err)
		s.TLS, s.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{pair}}, r.h2
		s.StartTLS()
	} else {
		s.Start()
	}
	r.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return r.back + "://" + s.Listener.Addr().String()
}

// rawBackend closes each connection when serve returns.
func (r *rig) rawBackend(serve func(net.Conn, *bufio.Reader)) (url string) {
	l := r.backendListener()
	r.Cleanup(func() { l.Close() })
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			go func() {
				defer c.Close()
				context.AfterFunc(r.Context(), func() { c.Close() })
				serve(c, bufio.NewReader(c))
			}()
		}
	}()
	return "http://" + l.Addr().String()
}

// deadBackend has an address that no test listens at.
func (r *rig) deadBackend() string { return r.back + "://127.0.0.1:1" }

// request takes headers as "Name: value".
func (r *rig) request(method, target string, body io.Reader, headers ...string) *http.Request {
	scheme := "http://"
	if r.tls {
		scheme = "https://"
	}
	request, err := http.NewRequestWithContext(r.Context(), method, scheme+r.address+target, body)
	r.must(err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request
}

func (r *rig) open(request *http.Request) *http.Response {
	r.Helper()
	response, err := r.client.Do(request)
	r.must(err)
	r.Cleanup(func() { response.Body.Close() })
	return response
}

// answer prints as its status and body.
type answer struct {
	*http.Response
	body string
}

func (a answer) String() string { return strings.TrimSpace(fmt.Sprint(a.StatusCode, " ", a.body)) }

func (r *rig) do(request *http.Request) answer {
	r.Helper()
	response := r.open(request)
	body, err := io.ReadAll(response.Body)
	r.must(err)
	return answer{response, string(body)}
}

func (r *rig) get(target string, headers ...string) answer {
	r.Helper()
	return r.do(r.request("GET", target, nil, headers...))
}

func (r *rig) post(target, body string) answer {
	r.Helper()
	return r.do(r.request("POST", target, strings.NewReader(body)))
}

// dial sends some text over HTTP/1.1.
func (r *rig) dial(text string) (net.Conn, *bufio.Reader) {
	c, err := net.Dial("tcp", r.address)
	r.must(err)
	r.Cleanup(func() { c.Close() })
	if r.tls {
		c = tls.Client(c, &tls.Config{InsecureSkipVerify: true})
	}
	c.SetDeadline(time.Now().Add(time.Minute))
	io.WriteString(c, text)
	return c, bufio.NewReader(c)
}

// converse returns all that is said until the gateway closes.
func (r *rig) converse(text string) string {
	r.Helper()
	_, responses := r.dial(text)
	said, err := io.ReadAll(responses)
	r.must(err)
	return string(said)
}

func (r *rig) askAdmin(path string) answer {
	response, err := http.Get("http://" + r.admin + path)
	r.must(err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return answer{response, string(body)}
}

// metric is zero for a series that is not there.
func (r *rig) metric(series string) float64 {
	_, rest, _ := strings.Cut(r.askAdmin("/metrics").body, "\nbrunt_gateway_"+series+" ")
	value, _ := strconv.ParseFloat(strings.SplitN(rest, "\n", 2)[0], 64)
	return value
}

func (r *rig) await(series string, value float64) {
	r.Helper()
	r.eventually(fmt.Sprint(series, " is ", value), func() bool { return r.metric(series) == value })
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	backend.Eventually(r.T, what, holds)
}

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, text) }
}

// echo answers with the body, and the headers and target that it got as headers of its own.
func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	for name, values := range r.Header {
		w.Header()["Got-"+name] = values
	}
	for name, values := range r.Trailer {
		w.Header()["Trailed-"+name] = values
	}
	w.Header().Set("Got-Target", r.RequestURI)
	w.Header().Set("Got-Host", r.Host)
	w.Header().Set("Got-Protocol", r.Proto)
	w.Write(body)
}

// certificate is one that signs itself, followed by its key.
func certificate(name string) []byte {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour),
	}
	signed, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
}

func TestMain(m *testing.M) {
	testscript.Main(leakChecked{m}, map[string]func(){"brunt-gateway": func() { os.Exit(Main(os.Args[1:], os.Stdout, os.Stderr)) }})
}

type leakChecked struct{ *testing.M }

func (m leakChecked) Run() int {
	logging.Disable()
	code := m.M.Run()
	http.DefaultClient.CloseIdleConnections()
	if err := goleak.Find(goleak.IgnoreAnyFunction("github.com/brunt-dev/brunt/internal/wire/socket.(*poller).run")); err != nil && code == 0 {
		fmt.Println(err)
		return 1
	}
	return code
}
