//go:build !race

// The race detector makes sync.Pool drop what it is given, so allocations can't be counted under it.

package gateway

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"testing"

	"golang.org/x/net/http2"
)

// The clients and servers in this file allocate nothing for a request, so all that is counted is the gateway's.

const frameHeaderSize = 9

// skipFrame reads one frame, and returns its stream if it is the last of a message.
func skipFrame(in *bufio.Reader) (ended uint32, err error) {
	header, err := in.Peek(frameHeaderSize)
	if err != nil {
		return 0, err
	}
	kind, flags := http2.FrameType(header[3]), http2.Flags(header[4])
	if (kind == http2.FrameData || kind == http2.FrameHeaders) && flags.Has(http2.FlagDataEndStream) {
		ended = binary.BigEndian.Uint32(header[5:])
	}
	_, err = in.Discard(frameHeaderSize + int(binary.BigEndian.Uint32(header)>>8))
	return ended, err
}

func skipHead(in *bufio.Reader) error {
	for {
		line, err := in.ReadSlice('\n')
		if err != nil || len(line) == len("\r\n") {
			return err
		}
	}
}

func answerHTTP1(c net.Conn, in *bufio.Reader) {
	response := []byte("HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 2\r\n\r\nok")
	for skipHead(in) == nil {
		c.Write(response)
	}
}

func answerHTTP2(c net.Conn, in *bufio.Reader) {
	const status200, contentType = "\x88", "\x0f\x10\x0atext/plain"
	block, body := []byte(status200+contentType), []byte("ok")
	out := http2.NewFramer(c, nil)
	in.Discard(len(http2.ClientPreface))
	out.WriteSettings()
	out.WriteSettingsAck()
	for {
		id, err := skipFrame(in)
		if err != nil {
			return
		}
		if id != 0 {
			out.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: block, EndHeaders: true})
			out.WriteData(id, true, body)
		}
	}
}

func (r *rig) repeatOverHTTP1() (request func() error) {
	c, in := r.dial("")
	text := []byte("GET /items/7?page=2 HTTP/1.1\r\nHost: app.test\r\nCookie: a=1; b=2\r\nX-Forwarded-For: 192.0.2.7\r\n\r\n")
	return func() error {
		c.Write(text)
		skipHead(in)
		_, err := in.Discard(len("ok"))
		return err
	}
}

func (r *rig) repeatOverHTTP2() (request func() error) {
	c, in := r.dial(http2.ClientPreface)
	out := http2.NewFramer(c, nil)
	out.WriteSettings()
	block := headerBlock("GET", "/items/7?page=2", "cookie", "a=1", "cookie", "b=2", "x-forwarded-for", "192.0.2.7:80")
	id := uint32(1)
	return func() (err error) {
		out.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: block, EndHeaders: true, EndStream: true})
		for ended := uint32(0); ended != id && err == nil; {
			ended, err = skipFrame(in)
		}
		id += 2
		return err
	}
}

func TestAPlainRequestAllocatesNothing(t *testing.T) {
	const requests = 2000
	const behindAProxy = "trusted_proxies: [127.0.0.1]\naccess_log: stdout\n"
	for name, c := range map[string]struct {
		connect func(*rig) func() error
		back    string
		config  string
	}{
		"http1 to http1":       {(*rig).repeatOverHTTP1, "http", ""},
		"h2c to http1":         {(*rig).repeatOverHTTP2, "http", ""},
		"h2c to h2c":           {(*rig).repeatOverHTTP2, "h2c", ""},
		"http1 behind a proxy": {(*rig).repeatOverHTTP1, "http", behindAProxy},
		"h2c behind a proxy":   {(*rig).repeatOverHTTP2, "http", behindAProxy},
	} {
		t.Run(name, func(t *testing.T) {
			r := serialRig(t)
			r.options.Stdout = io.Discard
			serve := answerHTTP1
			if c.back == "h2c" {
				serve = answerHTTP2
			}
			server := strings.Replace(r.rawBackend(serve), "http", c.back, 1)
			r.run(c.config + r.upstream("", server) + oneRoute)

			request := c.connect(r)
			allocations := testing.AllocsPerRun(requests, func() { r.must(request()) })
			r.same("allocations for each request", allocations, 0)
			// AllocsPerRun makes one more call, to warm up.
			r.await(`requests_total{code="2xx",route="/"}`, requests+1)
		})
	}
}
