package gateway

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"
)

// refusingBackend refuses the first request that it gets, once so much of its body has come. It answers any other with
// its body's checksum.
func (r *rig) refusingBackend(refuseAfter int) (url string) {
	var hasRefused atomic.Bool
	address := r.rawBackend(func(c net.Conn, in *bufio.Reader) {
		in.Discard(len(http2.ClientPreface))
		f := http2.NewFramer(c, in)
		f.WriteSettings()
		var body []byte
		for frame, err := f.ReadFrame(); err == nil; frame, err = f.ReadFrame() {
			h := frame.Header()
			if h.Type > http2.FrameHeaders {
				continue
			}
			if data, isData := frame.(*http2.DataFrame); isData && h.Length > 0 {
				body = append(body, data.Data()...)
				f.WriteWindowUpdate(0, h.Length)
				f.WriteWindowUpdate(h.StreamID, h.Length)
			}
			if len(body) >= refuseAfter && !hasRefused.Swap(true) {
				f.WriteGoAway(0, http2.ErrCodeNo, nil)
				io.Copy(io.Discard, in)
				return
			}
			if h.Flags.Has(http2.FlagDataEndStream) {
				const status200 = 0x88
				f.WriteHeaders(http2.HeadersFrameParam{
					StreamID: h.StreamID, BlockFragment: []byte{status200}, EndHeaders: true,
				})
				f.WriteData(h.StreamID, true, fmt.Append(nil, crc32.ChecksumIEEE(body)))
			}
		}
	})
	return "h2c" + address[len("http"):]
}

// lateReader gives nothing for longer than the gateway waits for the start of a body.
type lateReader struct{}

func (lateReader) Read([]byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	return 0, io.EOF
}

func TestAnUploadThatAnHTTP2ServerRefusesIsSentAgain(t *testing.T) {
	content := make([]byte, 3<<20)
	rand.NewChaCha8([32]byte{}).Read(content)
	for name, c := range map[string]struct {
		size, refuseAfter int
		isLate, isLost    bool
	}{
		"at its head":             {size: 100_000},
		"in the middle":           {size: 3 << 20, refuseAfter: 200_000},
		"after its end":           {size: 100_000, refuseAfter: 100_000},
		"before the client sends": {size: 10, isLate: true},
		"past what is kept":       {size: 3 << 20, refuseAfter: 2 << 20, isLost: true},
	} {
		t.Run(name, func(t *testing.T) {
			everyWay(t, func(r *rig) {
				r.run(r.upstream("", r.refusingBackend(c.refuseAfter)) + oneRoute)
				var body io.Reader = bytes.NewReader(content[:c.size])
				if c.isLate {
					body = io.MultiReader(lateReader{}, body)
				}
				response, err := r.client.Do(r.request("POST", "/", body))
				if c.isLost {
					// The client may still be writing when its connection is closed.
					if err == nil {
						response.Body.Close()
						r.same("status", response.StatusCode, 502)
					}
					return
				}
				r.must(err)
				defer response.Body.Close()
				sum, _ := io.ReadAll(response.Body)
				r.same("checksum", string(sum), crc32.ChecksumIEEE(content[:c.size]))
			}, http1Back)
		})
	}
}
