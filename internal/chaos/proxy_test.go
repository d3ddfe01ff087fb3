package chaos

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/brunt-dev/brunt/internal/backend"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func before(t *testing.T, to string, http bool, f Fault) *Proxy {
	t.Helper()
	p, err := Start(Route{Listen: "127.0.0.1:0", To: to, HTTP: http}, 7)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	p.Set(f)
	return p
}

// echo counts the bytes that reach it.
func echo(t *testing.T, f Fault) (*Proxy, *atomic.Int64) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	var arrived atomic.Int64
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				buffer := make([]byte, 32<<10)
				for n, err := conn.Read(buffer); err == nil; n, err = conn.Read(buffer) {
					arrived.Add(int64(n))
					conn.Write(buffer[:n])
				}
			}()
		}
	}()
	return before(t, listener.Addr().String(), false, f), &arrived
}

func dial(t *testing.T, p *Proxy) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", p.Address())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	conn.SetDeadline(time.Now().Add(time.Minute))
	return conn.(*net.TCPConn)
}

func ping(conn net.Conn) error {
	conn.Write([]byte("ping"))
	_, err := io.ReadFull(conn, make([]byte, 4))
	return err
}

func TestBytesArriveWholeAndInOrderAsFaultsComeAndGo(t *testing.T) {
	p, _ := echo(t, Fault{})
	conn, sent := dial(t, p), make([]byte, 12<<20)
	rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		faults := []Fault{
			{Delay: 3 * time.Millisecond, Jitter: 3 * time.Millisecond}, {}, {Bandwidth: 1e6}, {Partition: Requests},
			{}, {Partition: Replies},
		}
		for i, piece := range slices.Collect(slices.Chunk(sent, 100_000)) {
			p.Set(faults[i%len(faults)])
			lift := time.AfterFunc(20*time.Millisecond, func() { p.Set(Fault{}) })
			conn.Write(piece)
			lift.Stop()
		}
		p.Set(Fault{})
		conn.CloseWrite()
	}()
	if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("%d of %d bytes: %v", len(got), len(sent), err)
	}
	backend.Eventually(t, "nothing is held", func() bool { return p.queued.Load() == 0 })
}

func TestDelayAndBandwidthTakeAtLeastTheirTime(t *testing.T) {
	p, _ := echo(t, Fault{Delay: 150 * time.Millisecond, Jitter: 50 * time.Millisecond})
	began := time.Now()
	if err := ping(dial(t, p)); err != nil || time.Since(began) < 100*time.Millisecond {
		t.Errorf("%v after %s", err, time.Since(began))
	}
	p.Set(Fault{Bandwidth: 200_000})
	began = time.Now()
	var both sync.WaitGroup
	for _, conn := range []net.Conn{dial(t, p), dial(t, p)} {
		both.Go(func() {
			conn.Write(make([]byte, 50_000))
			io.ReadFull(conn, make([]byte, 50_000))
		})
	}
	both.Wait()
	if time.Since(began) < 480*time.Millisecond {
		t.Errorf("two connections did not share the cap: %s", time.Since(began))
	}
}

func TestAPartitionIsSilentAndLosesNothing(t *testing.T) {
	for name, way := range map[string]Direction{"requests": Requests, "replies": Replies} {
		t.Run(name, func(t *testing.T) {
			p, arrived := echo(t, Fault{Partition: way})
			conn := dial(t, p)
			conn.SetReadDeadline(time.Now().Add(200 * time.Millisecond))
			if err := ping(conn); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatal(err)
			}
			backend.Eventually(t, "only replies let the request through", func() bool { return arrived.Load() > 0 == (way == Replies) })
			p.Set(Fault{})
			conn.SetReadDeadline(time.Now().Add(time.Minute))
			if _, err := io.ReadFull(conn, make([]byte, 4)); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestASeedRepeatsTheResets(t *testing.T) {
	first, _ := echo(t, Fault{Resets: 0.3})
	var fates [2]string
	for i, p := range []*Proxy{first, before(t, first.route.To, false, Fault{Resets: 0.3})} {
		for range 200 {
			conn := dial(t, p)
			if ping(conn) == nil {
				fates[i] += "."
			} else {
				fates[i] += "x"
			}
			conn.Close()
		}
	}
	if n := strings.Count(fates[0], "x"); fates[0] != fates[1] || n < 40 || n > 80 ||
		first.Counts().Connections != 200 || first.Counts().Calls != 200 || first.Counts().Struck != uint64(n) {
		t.Errorf("%+v\n%s\n%s", first.Counts(), fates[0], fates[1])
	}
}

func TestHandshakesFailOrStallAndKeptConnectionsDoNot(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	p := before(t, server.Listener.Addr().String(), false, Fault{})
	shake := func(within time.Duration) (net.Conn, error) {
		conn := tls.Client(dial(t, p), &tls.Config{InsecureSkipVerify: true})
		conn.SetDeadline(time.Now().Add(within))
		return conn, conn.Handshake()
	}
	ask := func(conn net.Conn) error {
		conn.Write([]byte("GET / HTTP/1.1\r\nHost: a\r\n\r\n"))
		_, err := conn.Read(make([]byte, 4096))
		return err
	}
	kept, _ := shake(time.Minute)
	p.Set(Fault{TLSFailures: 1})
	if _, err := shake(time.Minute); err == nil || !strings.Contains(err.Error(), "handshake failure") || ask(kept) != nil {
		t.Errorf("failing: %v", err)
	}
	p.Set(Fault{TLSStalls: 1, Reconnect: true})
	if _, err := shake(200 * time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) || ask(kept) == nil {
		t.Errorf("stalling, with a reconnect: %v", err)
	}
}

func TestHTTPFaults(t *testing.T) {
	t.Parallel()
	var hits atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		body, _ := io.ReadAll(r.Body)
		io.WriteString(w, r.Host+r.RequestURI+r.Header.Get("X-Forwarded-For")+string(body))
	}))
	t.Cleanup(server.Close)
	p := before(t, server.Listener.Addr().String(), true, Fault{})
	post := func() (int, string, error) {
		response, err := server.Client().Post("http://"+p.Address()+"/a%2Fb?x=1;y", "", strings.NewReader("body"))
		if err != nil {
			return 0, "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return response.StatusCode, string(body), err
	}
	whole := p.Address() + "/a%2Fb?x=1;ybody"
	if _, body, err := post(); body != whole {
		t.Errorf("with no fault: %q, %v", body, err)
	}
	p.Set(Fault{Errors: 1, Status: 500})
	if status, _, _ := post(); status != 500 || hits.Load() != 1 {
		t.Errorf("errors: %d, after %d hits", status, hits.Load())
	}
	p.Set(Fault{Truncations: 1})
	if _, body, err := post(); !errors.Is(err, io.ErrUnexpectedEOF) || body != whole[:len(whole)/2] {
		t.Errorf("truncated: %q, %v", body, err)
	}
	p.Set(Fault{Slowdown: time.Hour})
	var held sync.WaitGroup
	for range 3 {
		held.Go(func() {
			if _, body, err := post(); body != whole {
				t.Errorf("after a slowdown: %q, %v", body, err)
			}
		})
	}
	backend.Eventually(t, "all are held", func() bool { return p.web.held.Load() == 3 })
	p.Set(Fault{})
	held.Wait()
}

func TestAProxyRefusesToCallItself(t *testing.T) {
	address, _ := backend.FreeAddress()
	if _, err := Start(Route{Listen: address, To: address}, 1); err == nil {
		t.Error("it started")
	}
}

func TestTheConnectionPastTheLimitIsReset(t *testing.T) {
	p, _ := echo(t, Fault{})
	for range MaxConnections - 1 { // real ones would take more descriptors than a process may have
		other := new(link)
		p.admit(other)
		defer p.forget(other)
	}
	last := dial(t, p)
	if err := ping(last); err != nil {
		t.Fatalf("the last that fits: %v", err)
	}
	if extra, err := net.Dial("tcp", p.Address()); err == nil { // the reset may come first
		defer extra.Close()
		if ping(extra) == nil {
			t.Error("one more was served")
		}
	}
	if refused := p.refused.Load(); refused != 1 {
		t.Errorf("%d were counted as refused", refused)
	}
	last.Close()
	backend.Eventually(t, "its place is free", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return len(p.links) < MaxConnections
	})
	if err := ping(dial(t, p)); err != nil {
		t.Errorf("in that place: %v", err)
	}
}
