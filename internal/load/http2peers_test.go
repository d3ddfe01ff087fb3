package load_test

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// serveFrames takes one connection of h2c, whose header table has a size of zero, and gives answer each request's
// block.
func (p path) serveFrames(answer func(*http2.Framer, *http2.HeadersFrame)) scenario.Request {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { listener.Close() })
	go func() {
		c, err := listener.Accept()
		if err != nil {
			return
		}
		defer c.Close()
		io.CopyN(io.Discard, c, int64(len(http2.ClientPreface)))
		framer := http2.NewFramer(c, c)
		framer.WriteSettings(http2.Setting{ID: http2.SettingHeaderTableSize})
		for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
			if headers, ok := frame.(*http2.HeadersFrame); ok {
				answer(framer, headers)
			}
		}
	}()
	r := p.request("http://" + listener.Addr().String())
	r.HTTP2 = true
	return r
}

func TestASmallerHeaderTableIsAcknowledgedAndAGoAwayIsNamed(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serveFrames(func(framer *http2.Framer, request *http2.HeadersFrame) {
			const sizeUpdate, status200 = 0x20, 0x88
			if isFirst := request.StreamID == 1; isFirst != (request.HeaderBlockFragment()[0] == sizeUpdate) {
				framer.WriteGoAway(0, http2.ErrCodeCompression, nil)
			} else if request.StreamID < 5 {
				framer.WriteHeaders(http2.HeadersFrameParam{
					StreamID: request.StreamID, BlockFragment: []byte{status200}, EndStream: true, EndHeaders: true,
				})
			} else {
				framer.WriteGoAway(3, http2.ErrCodeEnhanceYourCalm, nil)
			}
		})
		result := p.runHTTP2(r, 1, h2.Options{}, load.Plan{Each: 1, Count: 3})
		if result.OK != 2 || !strings.Contains(result.Details[load.Protocol], "ENHANCE_YOUR_CALM") {
			p.Errorf("%d succeeded: %q", result.OK, result.Details)
		}
	})
}

func TestAGRPCCallTellsItsDeadline(t *testing.T) {
	s, err := script.FromURL(t.Context(), "grpc://127.0.0.1:1/grpc.testing.TestService/EmptyCall", script.Options{
		Timeout: 1500 * time.Millisecond, Protos: []string{emptyCall(t)},
	})
	if err != nil {
		t.Fatal(err)
	}
	fields, _ := hpack.NewDecoder(0, nil).DecodeFull(bytes.Clone(s.NewFlow(0).Next(nil).Request.Wire))
	if !slices.Contains(fields, hpack.HeaderField{Name: "grpc-timeout", Value: "1500m"}) {
		t.Error(fields)
	}
}

func emptyCall(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "a.proto")
	const text = `syntax = "proto3"; package grpc.testing; message E {} service TestService { rpc EmptyCall(E) returns (E); }`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
