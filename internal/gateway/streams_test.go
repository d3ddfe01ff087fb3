package gateway

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/interop"
	testgrpc "google.golang.org/grpc/interop/grpc_testing"
)

func (r *rig) hear(from io.Reader, want string) {
	r.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(from, got)
	r.must(err)
	r.same("heard", string(got), want)
}

// openInTime runs the gateway with a short timeout on its first route, and returns that timeout. A response's
// head must come within it, so where a busy machine makes it late, it asks again with more time.
func (r *rig) openInTime(backend, routes string, request func() *http.Request) (*http.Response, time.Duration) {
	r.Helper()
	timeout := time.Second
	config := func() string {
		return r.upstream("", backend) + strings.Replace(routes, "{", "{timeout: "+timeout.String()+", ", 1)
	}
	r.run(config())
	for {
		response := r.open(request())
		if response.StatusCode == 200 {
			return response, timeout
		} else if timeout *= 2; response.StatusCode != 504 || timeout > 8*time.Second {
			r.Fatalf("the stream began with %s", response.Status)
		}
		response.Body.Close()
		r.must(r.reload(config()))
	}
}

func TestEventsPassAtOnceAndMayBeFarApart(t *testing.T) {
	everyWay(t, func(r *rig) {
		events := make(chan string)
		response, timeout := r.openInTime(r.backend(func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for {
				w.(http.Flusher).Flush()
				select {
				case event := <-events:
					io.WriteString(w, event)
				case <-request.Context().Done():
					return
				}
			}
		}), oneRoute, func() *http.Request { return r.request("GET", "/", nil) })
		defer response.Body.Close()
		for _, silence := range []time.Duration{0, timeout + 200*time.Millisecond} {
			time.Sleep(silence)
			events <- "data: 1\n\n"
			r.hear(response.Body, "data: 1\n\n")
		}
	})
}

func duplex(w http.ResponseWriter, request *http.Request) {
	http.NewResponseController(w).EnableFullDuplex()
	for piece := make([]byte, 1); ; w.(http.Flusher).Flush() {
		n, err := request.Body.Read(piece)
		w.Write(piece[:n])
		if err != nil {
			return
		}
	}
}

func TestBodiesStreamBothWaysForLongerThanTheTimeout(t *testing.T) {
	everyWay(t, func(r *rig) {
		var upload *io.PipeWriter
		response, timeout := r.openInTime(r.backend(duplex), oneRoute, func() *http.Request {
			if upload != nil {
				upload.Close()
			}
			var body io.Reader
			body, upload = io.Pipe()
			go io.WriteString(upload, "a")
			return r.request("POST", "/", body)
		})
		for began := time.Now(); time.Since(began) < timeout+300*time.Millisecond; time.Sleep(20 * time.Millisecond) {
			r.hear(response.Body, "a")
			io.WriteString(upload, "a")
		}
		r.await(`upstream_in_flight{upstream="api"}`, 0)
		upload.Close()
		rest, err := io.ReadAll(response.Body)
		r.same("the rest", []any{string(rest), err}, "[a <nil>]")
	})
}

func TestLargeBodiesPassWhole(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(echo)
		for _, size := range []int{0, 4096, 65_537, 3 << 20} {
			body := strings.Repeat("0123456", size)[:size]
			r.same("sized", r.post("/", body).body == body, true)
			r.same("chunked", r.do(r.request("PUT", "/", io.MultiReader(strings.NewReader(body)))).body == body, true)
		}
	})
}

// On Linux these are spliced, where both sides are HTTP/1.1 without TLS.
func TestLongBodiesOfStatedLength(t *testing.T) {
	everyWay(t, func(r *rig) {
		const size = 5<<20 + 3
		bodyOf := func(path string) string { return strings.Repeat(path, size)[:size] }
		r.runBefore(func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(size))
			if request.URL.Path == "/broken" {
				io.WriteString(w, bodyOf("x")[:size/2])
				panic(http.ErrAbortHandler)
			}
			io.WriteString(w, bodyOf(request.URL.Path))
		})
		left := r.open(r.request("GET", "/left", nil))
		r.hear(left.Body, bodyOf("/left")[:1<<20])
		left.Body.Close()
		first, second := r.get("/first"), r.get("/second")
		r.same("bodies", []bool{first.body == bodyOf("/first"), second.body == bodyOf("/second")}, "[true true]")
		if _, err := io.Copy(io.Discard, r.open(r.request("GET", "/broken", nil)).Body); err == nil {
			r.Error("half of a body passed for the whole")
		}
	})
}

func TestAnEarlyAnswerEndsTheUpload(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("", r.rawBackend(func(c net.Conn, in *bufio.Reader) {
			http.ReadRequest(in)
			io.WriteString(c, "HTTP/1.1 403 No\r\nContent-Length: 2\r\n\r\nno")
			io.Copy(io.Discard, in)
		})) + oneRoute)
		body, upload := io.Pipe()
		defer upload.Close()
		go io.WriteString(upload, "a")
		r.same("reply", r.do(r.request("POST", "/", body)), "403 no")
		r.await(`requests_total{code="4xx",route="/"}`, 1)
	}, http1Back)
}

func TestClientsThatGiveUpCancelTheCallAndOpenNothing(t *testing.T) {
	everyWay(t, func(r *rig) {
		arrived, cancelled := make(chan bool), make(chan bool)
		r.runBefore(func(_ http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/wait" {
				arrived <- true
				<-request.Context().Done()
				cancelled <- true
			}
		})
		for range 30 {
			ctx, cancel := context.WithCancel(r.Context())
			go r.client.Do(r.request("GET", "/wait", nil).WithContext(ctx))
			<-arrived
			cancel()
			<-cancelled
		}
		r.await(`problems_total{problem="client_gone"}`, 30)
		r.same("all", []any{r.get("/"), r.metric(`upstream_breaker_opened_total{upstream="api"}`), r.metric(`upstream_in_flight{upstream="api"}`)}, "[200 0 0]")
	})
}

func TestABrokenBodyStaysBrokenAndIsNotKept(t *testing.T) {
	everyWay(t, func(r *rig) {
		die := map[string]chan bool{"/sized": make(chan bool), "/chunked": make(chan bool)}
		backend := r.backend(func(w http.ResponseWriter, request *http.Request) {
			if request.Header.Get("Pragma") == "failure" {
				w.WriteHeader(500)
				return
			} else if request.URL.Path == "/sized" {
				w.Header().Set("Content-Length", "100")
			}
			io.WriteString(w, "half")
			w.(http.Flusher).Flush()
			select {
			case <-die[request.URL.Path]:
			case <-request.Context().Done():
			}
			panic(http.ErrAbortHandler)
		})
		const routes = "routes: [{match: /stalled, upstream: api, degrade: {stale: 1m}}, {match: /, upstream: api, degrade: {stale: 1m}}]"
		response, _ := r.openInTime(backend, routes, func() *http.Request { return r.request("GET", "/stalled", nil) })
		for _, path := range []string{"/stalled", "/sized", "/chunked"} {
			if path != "/stalled" {
				response = r.open(r.request("GET", path, nil))
			}
			r.hear(response.Body, "half")
			if path != "/stalled" {
				die[path] <- true
			}
			if rest, err := io.ReadAll(response.Body); err == nil || len(rest) > 0 {
				r.Errorf("%s went on with %q, %v", path, rest, err)
			}
			// A kept response would stand in for a 500 and for a 504 alike.
			r.same(path, r.get(path, "Pragma: failure").StatusCode/100, 5)
		}
	})
}

func echoSocket(w http.ResponseWriter, request *http.Request) {
	c, err := new(websocket.Upgrader).Upgrade(w, request, nil)
	if err != nil {
		return
	}
	defer c.Close()
	for kind, text, err := c.ReadMessage(); err == nil; kind, text, err = c.ReadMessage() {
		c.WriteMessage(kind, text)
	}
}

func (r *rig) dialSocket() *websocket.Conn {
	dialer := websocket.Dialer{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	c, _, err := dialer.Dial(strings.Replace(r.request("GET", "/", nil).URL.String(), "http", "ws", 1), nil)
	r.must(err)
	r.Cleanup(func() { c.Close() })
	return c
}

func TestWebSocketsOutliveReloadsAndEndWhenIdle(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("stream_idle: 2s", r.backend(echoSocket)) + oneRoute)
		c, left := r.dialSocket(), r.dialSocket()
		left.Close()
		r.await(`requests_total{code="1xx",route="/"}`, 1)
		for _, text := range []string{"before", strings.Repeat("after", 50_000)} {
			r.must(c.WriteMessage(websocket.TextMessage, []byte(text)))
			_, got, err := c.ReadMessage()
			r.same("echo", []any{string(got) == text, err}, "[true <nil>]")
			r.must(r.reload(r.upstream("", r.deadBackend()) + oneRoute))
		}
		if _, _, err := c.ReadMessage(); err == nil {
			r.Error("there was a message from nowhere")
		}
		r.await(`problems_total{problem="timeout"}`, 1)
	}, func(w way) bool { return !w.h2 || w.tls })
}

// The cases end the process if they fail.
func TestAResetAtTheDeadlineIsNotTheUpstreamsFault(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(func(http.ResponseWriter, *http.Request) {
			time.Sleep(2 * time.Millisecond)
			panic(http.ErrAbortHandler)
		})
		for range 30 {
			response := r.get("/", "Content-Type: application/grpc", "Grpc-Timeout: 2m")
			r.same("the status", []any{response.StatusCode, response.Header.Get("Grpc-Status")}, "[200 4]")
		}
	}, func(w way) bool { return w.h2 && !http1Back(w) })
}

func TestGRPCInteropCases(t *testing.T) {
	everyWay(t, func(r *rig) {
		server, l := grpc.NewServer(), must(net.Listen("tcp", "127.0.0.1:0"))
		testgrpc.RegisterTestServiceServer(server, interop.NewTestServer())
		go server.Serve(l)
		defer server.Stop()
		r.run(r.upstream("", "h2c://"+l.Addr().String()) + oneRoute)
		secured := insecure.NewCredentials()
		if r.tls {
			secured = credentials.NewTLS(&tls.Config{InsecureSkipVerify: true})
		}
		conn := must(grpc.NewClient("passthrough:///"+r.address, grpc.WithTransportCredentials(secured)))
		defer conn.Close()
		client := testgrpc.NewTestServiceClient(conn)
		for _, run := range []func(context.Context, testgrpc.TestServiceClient, ...grpc.CallOption){
			interop.DoEmptyUnaryCall, interop.DoLargeUnaryCall, interop.DoClientStreaming, interop.DoServerStreaming, interop.DoPingPong, interop.DoEmptyStream,
			interop.DoCancelAfterBegin, interop.DoCancelAfterFirstResponse, interop.DoCustomMetadata,
			interop.DoStatusCodeAndMessage, interop.DoSpecialStatusMessage,
		} {
			run(r.Context(), client)
		}
		interop.DoUnimplementedService(r.Context(), testgrpc.NewUnimplementedServiceClient(conn))
		interop.DoUnimplementedMethod(r.Context(), conn)
		r.same("failures", r.metric(`tier_requests_total{result="failed",tier="P1"}`), 0)
		// This comes last, because a call that passes its deadline counts as failed.
		interop.DoTimeoutOnSleepingServer(r.Context(), client)
	}, func(w way) bool { return w.h2 })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
