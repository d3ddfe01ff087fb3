package hub

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

const deflateOffer = "Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits"

func packed(text string) string {
	var payload []byte
	frame := wsframe.Deflated(wsframe.Binary, []byte(text), false)
	frame[0] &^= 0x40
	(&wsframe.Reader{Limit: len(text)}).Feed(frame, func(_ wsframe.Opcode, p []byte) bool { payload = p; return true })
	return string(payload)
}

func TestFrames(t *testing.T) {
	const limit = 100_000
	full, bye := strings.Repeat("é", limit/2), closeFrame(1000, "")
	cases := map[string]struct {
		sent string
		want []string
	}{
		"empty":                     {masked(0x81, "") + bye, []string{"", "close 1000"}},
		"at the limit":              {masked(0x81, full) + bye, []string{full, "close 1000"}},
		"past it":                   {masked(0x82, full+"x"), []string{"close 1009"}},
		"past it by its header":     {masked(0x82, full+"x")[:14], []string{"close 1009"}},
		"past it in fragments":      {masked(0x01, full) + masked(0x80, "x"), []string{"close 1009"}},
		"past it once inflated":     {masked(0xc1, packed(full+"x")), []string{"close 1009"}},
		"a ping among fragments":    {masked(0x01, "\xc3") + masked(0x89, "p") + masked(0x8a, "") + masked(0x80, "\xa9") + bye, []string{"pong p", "é", "close 1000"}},
		"compressed fragments":      {masked(0x41, packed(full)[:9]) + masked(0x80, packed(full)[9:]) + bye, []string{full, "close 1000"}},
		"a compressed continuation": {masked(0x41, "") + masked(0xc0, ""), []string{"close 1002"}},
		"a compressed ping":         {masked(0xc9, ""), []string{"close 1002"}},
		"garbled":                   {masked(0xc1, "\xff\xff\xff"), []string{"close 1007"}},
		"not UTF-8":                 {masked(0x81, "a") + masked(0x81, "\xed\xa0\x80"), []string{"a", "close 1007"}},
		"not UTF-8, in mid-frame":   {masked(0x81, "\xf4\x90 and more")[:8], []string{"close 1007"}},
		"half a character":          {masked(0x81, "\xc3"), []string{"close 1007"}},
		"unmasked":                  {"\x81\x01a", []string{"close 1002"}},
		"a reserved bit":            {masked(0xa1, "a") + masked(0x81, "b"), []string{"close 1002"}},
		"a reserved opcode":         {masked(0x83, ""), []string{"close 1002"}},
		"a stray continuation":      {masked(0x80, "a"), []string{"close 1002"}},
		"a long ping":               {masked(0x89, full[:126]), []string{"close 1002"}},
		"an empty close":            {masked(0x88, ""), []string{"close 1005"}},
		"an application's close":    {closeFrame(4321, "why") + masked(0x81, "late"), []string{"close 4321"}},
		"a reserved code":           {closeFrame(1006, ""), []string{"close 1002"}},
		"a reason that is no UTF-8": {closeFrame(1000, "\xff"), []string{"close 1007"}},
	}
	onEachPath(t, func(r *rig) {
		r.start(options{OnMessage: echo, MaxMessage: limit, Deflate: true})
		for name, c := range cases {
			for _, size := range []int{1 << 20, 1 + len(c.sent)/40} {
				client, _ := r.pair("", deflateOffer)
				for piece := range slices.Chunk([]byte(c.sent), size) {
					client.Write(piece)
				}
				for _, want := range append(slices.Clone(c.want), "end") {
					if got := client.hear(); got != want {
						r.Fatalf("%s, in pieces of %d: heard %.40q, want %.40q", name, size, got, want)
					}
				}
				client.Close()
				how := next(r.T, r.closures)
				if broken := how.Code == 1002 || how.Code > 1005 && how.Code < 1010; fmt.Sprint("close ", how.Code) != c.want[len(c.want)-1] || broken != (how.Err != nil) {
					r.Errorf("%s: %+v", name, how)
				}
			}
		}
	})
}

func TestAnotherLibraryAgrees(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{OnMessage: echo, Deflate: true, Subprotocols: []string{"v3", "v2", "v1"}})
		for _, compress := range []bool{false, true} {
			dialer := websocket.Dialer{
				TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, EnableCompression: compress,
				Subprotocols: []string{"v1", "v2"},
			}
			client, response, err := dialer.Dial("ws"+strings.TrimPrefix(r.server.URL, "http"), nil)
			if err != nil {
				r.Fatal(err)
			}
			defer client.Close()
			if got := next(r.T, r.opened).Subprotocol(); got != "v2" || client.Subprotocol() != got ||
				response.Header.Get("Set-Cookie") != "seen=1" {
				r.Errorf("%q, %v", got, response.Header)
			}
			random := rand.New(rand.NewPCG(1, 2))
			for i := range 60 {
				sent, kind := make([]byte,
					[]int{120, 250, bufferSize - 20, 65_530, 300_000}[i%5]+random.IntN(24)), 1+i%2
				for at := range sent {
					sent[at] = byte(random.IntN([]int{4, 256}[i%2]))
				}
				client.WriteMessage(kind, sent)
				if gotKind, got, err := client.ReadMessage(); gotKind != kind || !slices.Equal(got, sent) {
					r.Fatalf("%d bytes came back as %d: %v", len(sent), len(got), err)
				}
			}
		}
	})
}

func TestCompressionIsForThoseWhoCanReadIt(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{Deflate: true})
		plain, _ := r.pair("")
		wide, _ := r.pair("", deflateOffer)
		narrow, _ := r.pair("", "Sec-WebSocket-Extensions: permessage-deflate; server_max_window_bits=9")
		for size, packers := range map[int][]*client{100: nil, 500: {wide, narrow}, 5000: {wide, narrow}} {
			text := strings.Repeat("a", size)
			r.Broadcast(Text, []byte(text))
			for i, c := range []*client{plain, wide, narrow} {
				c.read = 0
				// With no references back, a letter takes at least a bit.
				c.expect(text)
				if c.read < size != slices.Contains(packers, c) || c == narrow && size > 512 && c.read < size/8 {
					r.Errorf("client %d got %d bytes as %d", i, size, c.read)
				}
			}
		}
		plain.write(masked(0xc1, packed(strings.Repeat("a", 99))))
		plain.expect("close 1002")
	})
}

func TestHandshakes(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{Origins: []string{"https://App.example/"}, Authenticate: func(request *http.Request) (string, error) {
			return "", map[string]error{
				"/secret": errors.New("the secret"), "/later": fmt.Errorf("wrapped: %w", Refusal{429, "Later."}), "/odd": &Refusal{Status: 200},
			}[request.URL.Path]
		}})
		good := fmt.Sprintf(handshake, "", "")
		plainPage := http.StatusSwitchingProtocols
		if r.hasTLS() {
			plainPage = http.StatusForbidden
		}
		from := func(origin string) string { return fmt.Sprintf(handshake, "", "Origin: "+origin+"\r\n") }
		for request, want := range map[string]int{
			strings.Replace(good, "GET", "POST", 1): 405, strings.Replace(good, "1.1", "1.0", 1): 505,
			strings.Replace(good, ": 13", ": 8", 1): 426, strings.Replace(good, ", Upgrade", "", 1): 426, strings.Replace(good, ": WebSocket", ": h2c", 1): 426,
			strings.Replace(good, "ZQ==", "", 1): 400, fmt.Sprintf(handshake, "", "Content-Length: 1\r\n") + "x": 400,
			from("https://HUB.test"): 101, from("https://hub.test:443"): 101, from("http://hub.test"): plainPage, from("https://app.example"): 101,
			from("https://hub.test:8443"): 403, from("https://hub.test.evil.example"): 403, from("http://app.example"): 403, from("null"): 403, from(""): 403,
			fmt.Sprintf(handshake, "secret", ""): 401, fmt.Sprintf(handshake, "later", ""): 429, fmt.Sprintf(handshake, "odd", ""): 403,
			fmt.Sprintf(handshake, "", deflateOffer+"\r\nSec-WebSocket-Protocol: chat\r\n"): 101,
		} {
			_, response := r.ask(request)
			body, _ := io.ReadAll(response.Body)
			if response.StatusCode != want || strings.Contains(string(body), "secret") ||
				response.Header.Get("Sec-WebSocket-Extensions")+response.Header.Get("Sec-WebSocket-Protocol") != "" {
				r.Errorf("%s%s %v %s", request, response.Status, response.Header, body)
			}
		}
	})
}

func TestAWriterThatCannotBeHijacked(t *testing.T) {
	r := &rig{T: t}
	r.start(options{})
	request, response := httptest.NewRequest("GET", "/", nil), httptest.NewRecorder()
	request.Header = http.Header{"Connection": {"upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"dGhlIHNhbXBsZSBub25jZQ=="}}
	r.ServeHTTP(response, request)
	if response.Code != 500 || !strings.Contains(response.Body.String(), "Unwrap") || r.Stats().Conns != 0 {
		t.Errorf("%d %s %+v", response.Code, response.Body, r.Stats())
	}
}

func TestFramesSentWithTheHandshakeAreKept(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{OnMessage: echo})
		long := strings.Repeat("x", 9000)
		c, _ := r.ask(fmt.Sprintf(handshake, "", "") + masked(0x81, "early") + masked(0x81, long))
		c.expect("early", long)
	})
}

func TestClosingFromOurSide(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{OnMessage: func(*conn, Kind, []byte) { r.Error("a message was delivered after Close") }})
		client, c := r.pair("")
		c.Send(Text, []byte("last"))
		c.Close(4000, strings.Repeat("é", 100))
		c.Close(Normal, "")
		if err := c.Send(Text, nil); err != ErrClosed || c.Join("room") != ErrClosed {
			r.Error(err)
		}
		client.expect("last", "close 4000")
		client.write(masked(0x81, "crossing") + closeFrame(1000, ""))
		client.expect("end")
		if how := next(r.T, r.closures); how.Code != 4000 || how.Err != nil {
			r.Errorf("%+v", how)
		}
	})
}

func TestAPeerThatNeverFinishesClosingIsCutOff(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{Timeout: 50 * time.Millisecond})
		_, c := r.pair("")
		c.Close(Normal, "")
		rude, _ := r.pair("")
		rude.write("\x81\x00")
		if sum := next(r.T, r.closures).Code + next(r.T, r.closures).Code; sum != Normal+ProtocolError {
			r.Error(sum)
		}
	})
}

func TestACloseThatLosesItsQueueSaysSo(t *testing.T) {
	onEachPath(t, func(r *rig) {
		r.start(options{Timeout: 50 * time.Millisecond, MaxQueue: 32 << 20, OnOpen: func(c *conn) {
			c.Send(Binary, make([]byte, 20<<20))
			c.Close(5000, "not for the wire")
		}})
		c := r.dial()
		defer c.tcp.Close()
		c.write(fmt.Sprintf(handshake, "", ""))
		if how := next(r.T, r.closures); how != (Closure{Code: NoCode, Err: os.ErrDeadlineExceeded}) {
			r.Errorf("%+v", how)
		}
	})
}

func TestLastWordsAreRead(t *testing.T) {
	onEachPath(t, func(r *rig) {
		heard, gone := make(chan string, 9), make(chan struct{})
		r.start(options{OnMessage: func(c *conn, _ Kind, data []byte) {
			heard <- string(data)
			<-gone
			for string(data) == "first" && c.Send(Text, data) == nil { // until a write has failed
				time.Sleep(time.Millisecond)
			}
		}})
		client, _ := r.pair("")
		client.say("first")
		next(r.T, heard)
		client.write(masked(0x81, "bye") + closeFrame(4000, "done"))
		client.Close()
		close(gone)
		if last, how := next(r.T, heard), next(r.T, r.closures); last != "bye" ||
			how != (Closure{Code: 4000, Reason: "done"}) {
			r.Errorf("%q, %+v", last, how)
		}
		client, _ = r.pair("")
		client.write(masked(0x81, "half")[:8])
		client.tcp.Close()
		if how := next(r.T, r.closures); how.Code != Abnormal || how.Err == nil {
			r.Errorf("%+v", how)
		}
	})
}
