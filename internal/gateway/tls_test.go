package gateway

import (
	"crypto/tls"
	"encoding/base64"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
)

// shake makes a request, so that any ticket arrives. It returns the response's text too.
func (r *rig) shake(c *tls.Config) (tls.ConnectionState, string) {
	c.InsecureSkipVerify = true
	conn, err := tls.Dial("tcp", r.address, c)
	if err != nil {
		return tls.ConnectionState{}, ""
	}
	defer conn.Close()
	io.WriteString(conn, "GET / HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n")
	said, _ := io.ReadAll(conn)
	return conn.ConnectionState(), string(said)
}

var overTLS = way{tls: true, back: "http"}

func TestCertificatesGoByNameAndFollowTheirFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t, overTLS)
	r.write("b.pem", certificate("b.test"))
	r.listen = ", more: {cert: b.pem, key: b.pem}"
	r.runBefore(echo)
	shown := func(name string) string {
		state, _ := r.shake(&tls.Config{ServerName: name, MaxVersion: tls.VersionTLS12})
		return state.PeerCertificates[0].Subject.CommonName
	}
	r.same("by name", []string{shown("b.test"), shown("other.test")}, "[b.test localhost]")
	r.write("cert.pem", []byte("half written"))
	r.eventually("it is noticed", func() bool { return strings.Contains(r.log.String(), "the earlier one stays") })
	r.same("meanwhile", shown("other.test"), "localhost")
	r.write("cert.pem", certificate("new.test"))
	r.eventually("the new one is shown", func() bool { return shown("other.test") == "new.test" })
	_, said := r.shake(&tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11})
	r.same("TLS 1.1", said, "")
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	r := newRig(t, overTLS)
	ann, bob, eve := certificate("ann"), certificate("bob"), certificate("ann")
	r.write("ca.pem", slices.Concat(ann, bob))
	r.listen = ", client_ca: ca.pem"
	r.run(r.upstream("", r.backend(echo)) + degradable)
	as := func(pem []byte) string {
		_, said := r.shake(&tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(pem, pem))}})
		return said
	}
	_, said := r.shake(new(tls.Config))
	r.same("none, and a stranger's", said+as(eve), "")
	r.same("passed on", strings.Contains(as(ann),
		":"+base64.StdEncoding.EncodeToString(must(tls.X509KeyPair(ann, ann)).Certificate[0])+":"), true)
	r.must(r.reload(r.upstream("", r.deadBackend()) + degradable))
	r.same("stale replies", []string{as(ann)[:12], as(bob)[:12]}, "[HTTP/1.1 200 HTTP/1.1 502]")
}

func TestAnUpstreamsCertificateIsChecked(t *testing.T) {
	t.Parallel()
	r := newRig(t, way{back: "https"})
	config := r.upstream("", r.backend(echo)) + oneRoute
	r.write("other.pem", certificate("localhost"))
	r.run(strings.Replace(config, "cert.pem", "other.pem", 1))
	r.same("another authority", r.get("/").StatusCode, 502)
	r.must(r.reload(strings.Replace(config, "cert.pem", "cert.pem, server_name: other.test", 1)))
	r.same("another name", r.get("/").StatusCode, 502)
}

func TestSessionsResumeOnAnotherReplicaAfterARotation(t *testing.T) {
	const period = 3 * time.Second
	for _, store := range []string{"redis", "file", "none"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			a, b, file := newRig(t, overTLS), newRig(t, overTLS), filepath.Join(t.TempDir(), "tickets.json")
			sharing := map[string]string{"file": "tickets: {rotate: 3s, file: " + file + "}\n", "none": "tickets: {rotate: 3s}\n"}[store]
			if store == "redis" {
				sharing = "tickets: {rotate: 3s}\n" + redisAt(backend.For(t)(backend.Redis()))
			}
			for _, r := range []*rig{a, b} {
				r.run(r.upstream("", r.backend(echo)) + oneRoute + sharing)
			}
			// resumes makes a session on one, lets the keys turn so many times, and tries it on the other.
			resumes := func(version uint16, turns time.Duration) bool {
				c := &tls.Config{
					ServerName: "localhost", MaxVersion: version, ClientSessionCache: tls.NewLRUClientSessionCache(1),
				}
				if turns > 0 { // a replica may turn a second late, so only in the middle of a period are both sure to have
					time.Sleep((period*3/2 - time.Duration(time.Now().UnixNano())%period) % period)
				}
				due := time.Now().Add(turns*period - period/30) // a little early, so that the next call need not wait a whole period
				a.shake(c)
				time.Sleep(time.Until(due))
				state, _ := b.shake(c)
				return state.DidResume
			}
			if store == "none" {
				a.same("resumed", resumes(tls.VersionTLS13, 0), false)
				return
			}
			a.eventually("TLS 1.2 resumes", func() bool { return resumes(tls.VersionTLS12, 0) })
			a.eventually("it resumes after a turn", func() bool { return resumes(tls.VersionTLS13, 1) })
			a.eventually("an old key is gone", func() bool { return !resumes(tls.VersionTLS13, 2) })
			b.same("resumed", b.metric("tls_resumption_ratio") > 0, true)
		})
	}
}

func TestConnectionsEndWhenOthersAreTrusted(t *testing.T) {
	everyWay(t, func(r *rig) {
		config := r.upstream("", r.backend(echo)) + oneRoute
		r.run(config)
		r.get("/")
		r.listen = ", client_ca: cert.pem"
		r.must(r.reload(config))
		r.same("the request after", r.get("/"), 200)
		r.await("connections", 0)
	}, func(w way) bool { return w.tls })
}
