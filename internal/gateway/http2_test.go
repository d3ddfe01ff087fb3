package gateway

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// frameClient speaks h2c to the gateway, frame by frame.
type frameClient struct {
	*http2.Framer
	r      *rig
	conn   net.Conn
	nextID uint32
}

func (r *rig) dialFrames(settings ...http2.Setting) *frameClient {
	conn, in := r.dial(http2.ClientPreface)
	c := &frameClient{Framer: http2.NewFramer(conn, in), r: r, conn: conn, nextID: 1}
	c.AllowIllegalWrites, c.ReadMetaHeaders = true, hpack.NewDecoder(4096, nil)
	r.must(c.WriteSettings(settings...))
	return c
}

// headerBlock takes a method, a path, and then names and values in turn.
func headerBlock(method, path string, fields ...string) []byte {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	all := append([]string{":method", method, ":scheme", "http", ":authority", "app.test", ":path", path}, fields...)
	for pair := range slices.Chunk(all, 2) {
		encoder.WriteField(hpack.HeaderField{Name: pair[0], Value: pair[1], Sensitive: true})
	}
	return block.Bytes()
}

func (c *frameClient) begin(block []byte, ends bool) (id uint32) {
	id = c.nextID
	c.nextID += 2
	c.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: block, EndHeaders: true, EndStream: ends})
	return id
}

// next describes the next frame that is about a message, or that ends the connection.
func (c *frameClient) next() string {
	for {
		frame, err := c.ReadFrame()
		switch frame := frame.(type) {
		case nil:
			return fmt.Sprint("closed: ", err)
		case *http2.MetaHeadersFrame:
			return frame.PseudoValue("status")
		case *http2.DataFrame:
			return "data " + string(frame.Data())
		case *http2.RSTStreamFrame:
			return "reset " + frame.ErrCode.String()
		case *http2.GoAwayFrame:
			return "away " + frame.ErrCode.String()
		}
	}
}

// hangs reads the body first, since only then does net/http notice that the connection has closed.
func hangs(_ http.ResponseWriter, request *http.Request) {
	io.Copy(io.Discard, request.Body)
	<-request.Context().Done()
}

func TestAFloodOfFramesEndsItsConnectionAlone(t *testing.T) {
	request := headerBlock("POST", "/hangs")
	for name, send := range map[string]func(c *frameClient, open uint32){
		"resets":         func(c *frameClient, _ uint32) { c.WriteRSTStream(c.begin(request, false), http2.ErrCodeCancel) },
		"pings":          func(c *frameClient, _ uint32) { c.WritePing(false, [8]byte{}) },
		"settings":       func(c *frameClient, _ uint32) { c.WriteSettings() },
		"priorities":     func(c *frameClient, open uint32) { c.WritePriority(open, http2.PriorityParam{}) },
		"empty data":     func(c *frameClient, open uint32) { c.WriteData(open, false, nil) },
		"window updates": func(c *frameClient, _ uint32) { c.WriteWindowUpdate(0, 1) },
		"unknown frames": func(c *frameClient, _ uint32) { c.WriteRawFrame(0xee, 0, 0, nil) },
		"provoked resets": func(c *frameClient, _ uint32) {
			c.WriteData(c.begin(headerBlock("GET", "/hangs"), true), false, []byte("late"))
		},
		"continuations": func(c *frameClient, open uint32) {
			if c.nextID == open+2 {
				c.WriteHeaders(http2.HeadersFrameParam{StreamID: c.nextID, BlockFragment: request})
				c.nextID += 2
			}
			c.WriteContinuation(open+2, false, nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := plainRig(t)
			r.run("upstreams: {a: {servers: " + r.backend(says("ok")) + "}, b: {servers: " + r.backend(hangs) + "}}\n" +
				"routes: [{match: /, upstream: a}, {match: /hangs, upstream: b}]")
			c := r.dialFrames()
			open := c.begin(request, false)
			var ended atomic.Bool
			go func() {
				defer ended.Store(true)
				for !strings.HasPrefix(c.next(), "closed") {
				}
			}()
			// No more than 20,000 are allowed at once. The rest is for what a slow machine earns meanwhile.
			for i := 0; i < 100_000 && !ended.Load(); i++ {
				send(c, open)
			}
			r.await("connections", 0)
			r.same("another client", r.get("/"), "200 ok")
		})
	}
}

func TestManyCancelledRequestsKeepTheirConnection(t *testing.T) {
	r := serialRig(t)
	r.runBefore(func(w http.ResponseWriter, request *http.Request) {
		w.(http.Flusher).Flush()
		hangs(w, request)
	})
	c := r.dialFrames()
	for range 1200 {
		id := c.begin(headerBlock("GET", "/"), true)
		if got := c.next(); got != "200" {
			t.Fatal(got)
		}
		c.WriteRSTStream(id, http2.ErrCodeCancel)
	}
}

func TestABadHeadCostsOnlyItsStream(t *testing.T) {
	r := plainRig(t)
	var arrived atomic.Int64
	r.runBefore(func(http.ResponseWriter, *http.Request) { arrived.Add(1) })
	c := r.dialFrames()
	// One entry of the table, named a thousand times, would be 4 MB.
	var bomb bytes.Buffer
	encoder := hpack.NewEncoder(&bomb)
	for range 1000 {
		encoder.WriteField(hpack.HeaderField{Name: "a", Value: strings.Repeat("b", 4000)})
	}
	for want, block := range map[string][]byte{
		"431": append(headerBlock("GET", "/"), bomb.Bytes()...),
		"400": headerBlock("GET", "/", "a", "b\r\n\r\nGET /smuggled HTTP/1.1"),
	} {
		c.begin(block, true)
		r.same("status", c.next(), want)
		c.next()
	}
	c.begin(headerBlock("GET", "/"), true)
	r.same("all", []any{c.next(), arrived.Load()}, "[200 1]")
}

func TestABodyOfAnotherLengthThanStatedIsNeverWhole(t *testing.T) {
	r := plainRig(t)
	var whole atomic.Int64
	r.runBefore(func(_ http.ResponseWriter, request *http.Request) {
		if _, err := io.Copy(io.Discard, request.Body); err == nil {
			whole.Add(1)
		}
	})
	c := r.dialFrames()
	for _, body := range []string{"ab", "abcGET /smuggled HTTP/1.1\r\n\r\n"} {
		c.WriteData(c.begin(headerBlock("POST", "/", "content-length", "3"), false), true, []byte(body))
		r.same(body, c.next(), "reset PROTOCOL_ERROR")
	}
	r.await(`problems_total{problem="client_gone"}`, 2)
	r.same("requests at the backend", whole.Load(), 0)
}

func TestBreachesOfTheProtocolEndTheConnection(t *testing.T) {
	for name, c := range map[string]struct {
		send func(*frameClient)
		want string
	}{
		"an even stream":     {func(c *frameClient) { c.nextID = 2; c.begin(headerBlock("GET", "/"), true) }, "PROTOCOL_ERROR"},
		"data with no head":  {func(c *frameClient) { c.WriteData(7, true, nil) }, "PROTOCOL_ERROR"},
		"a lone fragment":    {func(c *frameClient) { c.WriteContinuation(1, true, nil) }, "PROTOCOL_ERROR"},
		"a frame too large":  {func(c *frameClient) { c.WriteRawFrame(0xee, 0, 0, make([]byte, 16385)) }, "PROTOCOL_ERROR"},
		"an unknown entry":   {func(c *frameClient) { c.begin([]byte{0xff, 0x10}, true) }, "COMPRESSION_ERROR"},
		"a window too large": {func(c *frameClient) { c.WriteWindowUpdate(0, 1<<31-1) }, "FLOW_CONTROL_ERROR"},
		"a stalled head":     {func(c *frameClient) { c.WriteHeaders(http2.HeadersFrameParam{StreamID: 1}) }, "ENHANCE_YOUR_CALM"},
	} {
		t.Run(name, func(t *testing.T) {
			r := plainRig(t)
			r.run(r.upstream("", r.backend(echo)) + oneRoute + "limits: {header_timeout: 2s}")
			client := r.dialFrames()
			c.send(client)
			r.same("the end", client.next(), "away "+c.want)
			r.await("connections", 0)
		})
	}
}

func TestAResponseKeepsWithinItsWindow(t *testing.T) {
	r := plainRig(t)
	r.runBefore(says("abcdef"))
	c := r.dialFrames(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 2})
	id := c.begin(headerBlock("GET", "/"), true)
	r.same("at first", []string{c.next(), c.next()}, "[200 data ab]")
	c.WriteWindowUpdate(id, 1)
	r.same("after an update", c.next(), "data c")
	c.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 100})
	r.same("after new settings", c.next(), "data def")
}

func TestAReaderWhoStopsHoldsUpItsBackendAndNoOtherStream(t *testing.T) {
	everyWay(t, func(r *rig) {
		var written atomic.Int64
		r.runBefore(func(w http.ResponseWriter, request *http.Request) {
			for piece := make([]byte, 64<<10); request.URL.Path == "/endless"; written.Add(int64(len(piece))) {
				if _, err := w.Write(piece); err != nil {
					return
				}
			}
		})
		defer r.open(r.request("GET", "/endless", nil)).Body.Close()
		// Sockets and windows hold some megabytes.
		const maxBuffered = 64 << 20
		for before := int64(-1); written.Load() != before && before < maxBuffered; time.Sleep(200 * time.Millisecond) {
			before = written.Load()
		}
		r.same("all", []any{written.Load() < maxBuffered, r.get("/")}, "[true 200]")
	})
}

func TestASteadyDownloadOutlastsTheClientTimeout(t *testing.T) {
	r := plainRig(t)
	r.back = "h2c"
	r.run(r.upstream("", r.backend(says(strings.Repeat("a", 8<<20)))) + oneRoute + "limits: {client_timeout: 2s}")
	c := r.dialFrames()
	id := c.begin(headerBlock("GET", "/"), true)
	r.same("the head", c.next(), 200)
	for began := time.Now(); time.Since(began) < 3*time.Second; time.Sleep(10 * time.Millisecond) {
		data, isData := strings.CutPrefix(c.next(), "data ")
		if !isData {
			t.Fatal(data)
		}
		c.WriteWindowUpdate(0, uint32(len(data)))
		c.WriteWindowUpdate(id, uint32(len(data)))
	}
}

func TestADrainDeliversAllOfAResponseToASlowReader(t *testing.T) {
	r := plainRig(t)
	const size = 2 << 20
	r.runBefore(says(strings.Repeat("a", size)))
	c := r.dialFrames(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 2 * size})
	c.WriteWindowUpdate(0, 2*size)
	c.begin(headerBlock("GET", "/"), true)
	r.same("the head", c.next(), 200)
	go r.drain()
	defer c.conn.Close()
	// The pace is by bytes, since the number of frames varies. It outlasts the time that a silent client is given.
	const readingTime = 7 * time.Second
	began := time.Now()
	for received := 0; received < size; {
		time.Sleep(time.Until(began.Add(readingTime * time.Duration(received) / size)))
		switch got := c.next(); {
		case strings.HasPrefix(got, "data "):
			received += len(got) - len("data ")
			c.WriteWindowUpdate(0, 1)
		case got != "away NO_ERROR":
			t.Fatalf("after %d bytes: %s", received, got)
		}
	}
}

func TestWebSocketsOverHTTP2(t *testing.T) {
	r := plainRig(t)
	r.runBefore(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/socket" {
			echoSocket(w, request)
		}
	})
	c := r.dialFrames()
	connect := func(path string) uint32 {
		return c.begin(headerBlock("CONNECT", path, ":protocol", "websocket", "sec-websocket-version", "13"), false)
	}
	id := connect("/socket")
	r.same("the handshake", c.next(), 200)
	c.WriteData(id, false, []byte("\x81\x82\x00\x00\x00\x00hi"))
	r.same("the echo", c.next(), "data \x81\x02hi")
	c.WriteData(id, true, nil)
	r.same("the end", c.next(), "data ")
	connect("/page")
	r.same("a page that is no WebSocket", c.next(), 502)
}

func TestCallsBeyondAServersStreamsGetMoreConnections(t *testing.T) {
	r := plainRig(t)
	const calls = 600 // net/http allows 250 streams on a connection
	var arrived atomic.Int64
	all := make(chan struct{})
	r.back = "h2c"
	r.run(r.upstream("limiter: off", r.backend(func(http.ResponseWriter, *http.Request) {
		if arrived.Add(1) == calls {
			close(all)
		}
		<-all
	})) + oneRoute)
	c := r.dialFrames()
	for range calls {
		c.begin(headerBlock("GET", "/"), true)
	}
	for range calls {
		if got := c.next(); got != "200" {
			t.Fatal(got)
		}
	}
}
