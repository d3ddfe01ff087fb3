package http1

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
)

// outcome feeds response in pieces of the sizes that next gives, and describes the result.
func outcome(response string, toHEAD bool, next func() int) string {
	var p ResponseParser
	var c Capture
	p.Begin(toHEAD, &c)
	rest := []byte(response)
	for len(rest) > 0 && !p.Done() {
		n, err := p.Feed(rest[:min(next(), len(rest))])
		if err != nil {
			return "error"
		}
		rest = rest[n:]
	}
	state := "incomplete"
	switch {
	case p.KeepAlive():
		state = "keep"
	case p.Done():
		state = "close"
	case p.EndsAtClose():
		state = "until-close"
	}
	return fmt.Sprintf("%d %q %s +%d", p.Status, c.Body, state, len(rest))
}

func whole() int { return 1 << 30 }

const ok = "HTTP/1.1 200 OK\r\n"

var responses = []struct {
	name, response, want string
	toHEAD               bool
}{
	{name: "sized", response: ok + "Content-Length: 2\r\n\r\nhiXX", want: `200 "hi" keep +2`},
	{name: "HEAD", response: ok + "Content-Length: 9\r\n\r\n", toHEAD: true, want: `200 "" keep +0`},
	{name: "304 with a length", response: "HTTP/1.1 304 x\r\nContent-Length: 9\r\n\r\n", want: `304 "" keep +0`},
	{name: "no reason phrase, bare LF", response: "HTTP/1.1 204\nA: b\n\n", want: `204 "" keep +0`},
	{name: "interim", response: "HTTP/1.1 103 Early\r\nContent-Length: 7\r\n\r\n" + ok + "content-length:1\r\n\r\nx", want: `200 "x" keep +0`},
	{name: "switching", response: "HTTP/1.1 101 Switching\r\n\r\n", want: `101 "" close +0`},
	{name: "chunked", response: ok + "Transfer-Encoding: gzip, Chunked\r\n\r\nA;x=1\r\n0123456789\r\n01\r\n!\r\n0\r\nT: 1\r\n\r\n", want: `200 "0123456789!" keep +0`},
	{name: "chunked beats length", response: ok + "Content-Length: 99\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", want: `200 "" close +0`},
	{name: "other coding", response: ok + "Transfer-Encoding: gzip\r\nContent-Length: 1\r\n\r\nabc", want: `200 "abc" until-close +0`},
	{name: "no length", response: ok + "\r\nabc", want: `200 "abc" until-close +0`},
	{name: "close in a list", response: ok + "CONNECTION: foo, Close\r\nContent-Length: 0\r\n\r\n", want: `200 "" close +0`},
	{name: "folded", response: ok + "Connection: foo,\r\n close\r\nContent-Length: 0\r\n\r\n", want: `200 "" close +0`},
	{name: "1.0", response: "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", want: `200 "" close +0`},
	{name: "1.0 kept", response: "HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 0\r\n\r\n", want: `200 "" keep +0`},
	{name: "stray line end", response: "\r\n" + ok + "Content-Length: 0, 0\r\n\r\n", want: `200 "" keep +0`},
	{name: "short", response: ok + "Content-Length: 5\r\n\r\nab", want: `200 "ab" incomplete +0`},
	{name: "two lengths", response: ok + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", want: "error"},
	{name: "signed length", response: ok + "Content-Length: +1\r\n\r\n", want: "error"},
	{name: "huge length", response: ok + "Content-Length: 99999999999999999999\r\n\r\n", want: "error"},
	{name: "huge chunk", response: ok + "Transfer-Encoding: chunked\r\n\r\nfffffffffffffffff\r\n", want: "error"},
	{name: "long chunk", response: ok + "Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n", want: "error"},
	{name: "another protocol", response: "\x00\x00\x12\x04", want: "error"},
	{name: "bad status", response: "HTTP/1.1 2000 OK\r\n\r\n", want: "error"},
	{name: "no colon", response: ok + "oops\r\n\r\n", want: "error"},
}

func TestResponsesReadAlikeHoweverTheyAreSplit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, c := range responses {
		for _, largest := range []int{1, 2, 3, 7, 20, 1000} {
			if got := outcome(c.response, c.toHEAD, func() int { return 1 + r.IntN(largest) }); got != c.want {
				t.Errorf("%s, in pieces up to %d: %s, want %s", c.name, largest, got, c.want)
			}
		}
	}
}

func TestHeadLimit(t *testing.T) {
	head := func(size int) string {
		const frame = ok + "Content-Length: 0\r\nX: \r\n\r\n"
		return strings.Replace(frame, "X: ", "X: "+strings.Repeat("a", size-len(frame)), 1)
	}
	for _, next := range []func() int{whole, func() int { return 1000 }} {
		if outcome(head(MaxHead), false, next) == "error" || outcome(head(MaxHead+1), false, next) != "error" {
			t.Error("the limit is not at MaxHead")
		}
	}
	if outcome(strings.Repeat("HTTP/1.1 100 Continue\r\n\r\n", MaxHead/20), false, whole) != "error" {
		t.Error("interim replies are unbounded")
	}
	many := ok + "Transfer-Encoding: chunked\r\n\r\n" + strings.Repeat("1\r\nx\r\n", MaxHead) + "0\r\n\r\n"
	if !strings.HasSuffix(outcome(many, false, whole), "keep +0") {
		t.Error("chunk lines count against the head")
	}
}

func TestReadsWhatNetHTTPWrites(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		body := make([]byte, 1+r.IntN(5000))
		for i := range body {
			body[i] = "ab\r\n0"[r.IntN(5)]
		}
		response := http.Response{
			StatusCode: 400 + r.IntN(200), ProtoMajor: 1, ProtoMinor: 1, Body: io.NopCloser(bytes.NewReader(body)),
			ContentLength: int64(len(body)),
		}
		if r.IntN(2) == 0 {
			response.ContentLength, response.TransferEncoding = -1, []string{"chunked"}
		}
		var wire strings.Builder
		if err := response.Write(&wire); err != nil {
			t.Fatal(err)
		}
		if got := outcome(wire.String(), false, func() int {
			return 1 +
				r.IntN(300)
		}); got != fmt.Sprintf("%d %q keep +0", response.StatusCode, body) {
			t.Fatalf("misread %q", wire.String())
		}
	}
}

// Where both accept a response, we and net/http agree on it; and how it is split never matters.
func FuzzResponse(f *testing.F) {
	for _, c := range responses {
		f.Add(c.response, uint8(3))
	}
	f.Fuzz(func(t *testing.T, response string, piece uint8) {
		got := outcome(response, false, whole)
		split := outcome(response, false, func() int { return 1 + int(piece) })
		if got != split && !(split == "error" && strings.Contains(got, " incomplete +")) {
			t.Fatalf("whole: %s\nsplit: %s", got, split)
		}
		theirs, err := http.ReadResponse(bufio.NewReader(strings.NewReader(response)), nil)
		if err != nil || theirs.StatusCode < 200 || !strings.HasSuffix(got, " keep +0") ||
			strings.Contains(response, " :") || strings.Contains(response, "\n ") {
			return
		}
		if body, err := io.ReadAll(theirs.Body); err == nil && got != fmt.Sprintf("%d %q keep +0", theirs.StatusCode, body) {
			t.Fatalf("ours: %s\nnet/http: %d %q", got, theirs.StatusCode, body)
		}
	})
}
