package load_test

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

func TestHEADWithALength(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serve(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "1000") })
		r.Method = "HEAD"
		p.wantOK(p.run(r, 1, load.Plan{Count: 5}), 5, 1)
	})
}

func TestInterimResponseIsNotTheResult(t *testing.T) {
	onEveryPath(t, func(p path) {
		result := p.run(p.serve(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusEarlyHints)
			time.Sleep(50 * time.Millisecond)
		}), 1, load.Plan{Count: 2})
		p.wantOK(result, 2, 1)
		if result.Status[200] != 2 || result.Status[103] != 0 || result.OKLatency.Min() < 50*time.Millisecond {
			p.Errorf("%d 200s, %d 103s, quickest %v", result.Status[200], result.Status[103], result.OKLatency.Min())
		}
	})
}

func TestResponsesThatEndTheConnection(t *testing.T) {
	onEveryPath(t, func(p path) {
		for response, cause := range map[string]load.Cause{
			"HTTP/1.1 200 OK\r\n\r\nended by closing":                         load.NoError,
			"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nshort":              load.Truncated,
			"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n": load.Truncated,
			"SSH-2.0-server\r\n": load.Protocol,
			"":                   load.Reset,
		} {
			result := p.run(p.serveRaw(func(conn net.Conn, _ func() bool) { io.WriteString(conn, response) }),
				1, load.Plan{Count: 3})
			if cause == load.NoError {
				p.wantOK(result, 3, 3)
			} else {
				p.wantErrors(result, cause, 3)
			}
		}
	})
}

func TestConnectionIsNotReusedWhenItMustNotBe(t *testing.T) {
	onEveryPath(t, func(p path) {
		for _, response := range []string{
			"HTTP/1.1 200 OK\r\nconnection: CLOSE\r\nContent-Length: 0\r\n\r\n",
			"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n",
			emptyResponse + "surplus",
		} {
			result := p.run(p.serveRaw(func(conn net.Conn, next func() bool) {
				io.WriteString(conn, response)
				if next() {
					p.Errorf("a second request came after %q", response)
				}
			}), 1, load.Plan{Count: 4})
			p.wantOK(result, 4, 4)
		}
	})
}

func TestServerThatDropsIdleConnections(t *testing.T) {
	onEveryPath(t, func(p path) {
		// Closing at once, unannounced, races with the next request in every way.
		r := p.serveRaw(func(conn net.Conn, _ func() bool) { io.WriteString(conn, emptyResponse) })
		p.wantOK(p.run(r, 1, load.Plan{Count: 30}), 30, 30)
		p.wantOK(p.run(r, 1, load.Plan{Count: 3, Pause: 50 * time.Millisecond}), 3, 3)
	})
}

func TestConnectionClosedAsItIsReused(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serveRaw(func(conn net.Conn, next func() bool) {
			io.WriteString(conn, emptyResponse)
			next()
		})
		plan := load.Plan{Count: 2, Pause: 50 * time.Millisecond}
		result := p.run(r, 1, plan)
		p.wantOK(result, 2, 2)
		if result.Resent != 1 {
			p.Errorf("%d GETs resent", result.Resent)
		}
		r.Method = "POST"
		p.wantErrors(p.run(r, 1, plan), load.Reset, 1)
	})
}

func TestHostHeaderAndServerName(t *testing.T) {
	onEveryPath(t, func(p path) {
		// net/http answers 400 to a second Host.
		r := p.serve(func(w http.ResponseWriter, r *http.Request) {
			if r.Host != "app.test:8443" || r.TLS != nil && r.TLS.ServerName != "app.test" {
				p.Errorf("Host %q, TLS %+v", r.Host, r.TLS)
			}
		})
		r.Headers = []http1.Field{{Name: "host", Value: "app.test:8443"}}
		p.wantOK(p.run(r, 1, load.Plan{Count: 1}), 1, 1)
	})
}

func TestEveryTenthRequestHangs(t *testing.T) {
	onEveryPath(t, func(p path) {
		var seen atomic.Int64
		const timeout = time.Second
		result := p.run(p.serve(func(_ http.ResponseWriter, r *http.Request) {
			if seen.Add(1)%10 == 0 {
				<-r.Context().Done()
			}
		}), 4, load.Plan{Count: 40, Timeout: timeout})
		p.wantErrors(result, load.Timeout, 4)
		if p99 := result.Outcomes().Latency.Quantile(0.99); p99 < timeout {
			p.Errorf("p99 is %v", p99)
		}
	})
}

func TestFastErrorsStandApartFromSuccesses(t *testing.T) {
	onEveryPath(t, func(p path) {
		var seen atomic.Int64
		r := p.serve(func(w http.ResponseWriter, r *http.Request) {
			if seen.Add(1)%2 == 0 {
				w.WriteHeader(503)
			} else {
				time.Sleep(20 * time.Millisecond)
			}
			hello(w, r)
		})
		result := p.run(r, 1, load.Plan{Count: 10})
		p.wantErrors(result, load.BadStatus, 5)
		if result.OKLatency.Min() < 20*time.Millisecond || result.BodyBytes != 50 ||
			result.OKRate()*2 != result.SentRate() {
			p.Errorf("quickest success %v, %d bytes, %g ok of %g a second", result.OKLatency.Min(), result.BodyBytes, result.OKRate(), result.SentRate())
		}
		r.Expect, _ = load.ParseStatusSet("503")
		if result := p.run(r, 1, load.Plan{Count: 2}); result.OK != 1 || result.Status[200] != 1 {
			p.Errorf("expecting 503: %+v", result.Counts)
		}
	})
}

func TestNameWithSeveralAddresses(t *testing.T) {
	onEveryPath(t, func(p path) {
		var seen [2]atomic.Int64
		endpoint := transport.Endpoint{Addresses: []netip.AddrPort{deadAddress(p)}}
		for i := range seen {
			r := p.serve(func(http.ResponseWriter, *http.Request) { seen[i].Add(1) })
			endpoint.Addresses, endpoint.TLS = append(endpoint.Addresses, netip.MustParseAddrPort(r.URL.Host)), r.TLS()
		}
		result := p.runOn(p.Context(), p.engineFor(endpoint, 1, 6), p.request("http://app.test/"), load.Plan{Users: 6, Count: 6}, nil)
		if result.OK != 6 || seen[0].Load() == 0 || seen[1].Load() == 0 {
			p.Errorf("%+v; the live addresses saw %d and %d", result.Counts, seen[0].Load(), seen[1].Load())
		}
	})
}

// deadAddress refuses connections: it is the client's end of one, so nothing
// else can come to listen there.
func deadAddress(p path) netip.AddrPort {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { listener.Close() })
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}).Dial("tcp", listener.Addr().String())
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { conn.Close() })
	return netip.MustParseAddrPort(conn.LocalAddr().String())
}

func TestDeadPortIsNotHammered(t *testing.T) {
	onEveryPath(t, func(p path) {
		result := p.run(p.request("http://"+deadAddress(p).String()), 2, load.Plan{Duration: 200 * time.Millisecond})
		p.wantErrors(result, load.Refused, result.Sent)
		if result.Sent == 0 || result.Sent > 42 {
			p.Errorf("%d attempts", result.Sent)
		}
	})
}

func TestUnresolvedName(t *testing.T) {
	onEveryPath(t, func(p path) {
		engine := p.engineFor(transport.Endpoint{Err: &net.DNSError{Name: "app.test", Err: "no such host"}}, 1, 1)
		p.wantErrors(p.runOn(p.Context(), engine, p.request("http://app.test/"), load.Plan{Rate: 1000, Count: 3}, nil), load.DNS, 3)
	})
}

func TestTLSFailures(t *testing.T) {
	onEveryPath(t, func(p path) {
		r, advice := p.serve(hello), "--insecure"
		r.Insecure = false
		if !p.secure {
			r.URL.Scheme, advice = "https", "try http://"
		}
		result := p.run(r, 1, load.Plan{Count: 2})
		p.wantErrors(result, load.TLS, 2)
		if !strings.Contains(result.Details[load.TLS], advice) {
			p.Errorf("the advice is %q", result.Details[load.TLS])
		}
	})
}

func TestLargeBodiesBothWays(t *testing.T) {
	onEveryPath(t, func(p path) {
		body := bytes.Repeat([]byte("0123456789abcdef"), 6<<16)
		r := p.serve(func(w http.ResponseWriter, r *http.Request) {
			got, _ := io.ReadAll(r.Body)
			if !bytes.Equal(got, body) {
				p.Errorf("the server got %d bytes, or other ones", len(got))
			}
			w.Write(got)
		}, func(s *httptest.Server) { s.TLS = &tls.Config{MaxVersion: tls.VersionTLS12} })
		r.Body = body
		result := p.run(r, 1, load.Plan{Count: 2})
		p.wantOK(result, 2, 1)
		if result.BodyBytes != 2*uint64(len(body)) {
			p.Errorf("%d bytes in", result.BodyBytes)
		}
	})
}

func TestResponseBeforeTheBodyIsSent(t *testing.T) {
	onEveryPath(t, func(p path) {
		finished := make(chan struct{})
		defer close(finished)
		r := p.serve(func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			io.WriteString(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
			<-finished
		})
		r.Body = make([]byte, 32<<20)
		if result := p.run(r, 1, load.Plan{Count: 2}); result.Status[413] != 2 || result.Opened != 2 {
			p.Errorf("%d 413s on %d connections, %q", result.Status[413], result.Opened, result.Details)
		}
	})
}
