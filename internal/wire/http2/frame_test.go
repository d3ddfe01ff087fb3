package http2

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	peer "golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// readAll describes the frames of data, fed in pieces of the sizes that next gives.
func readAll(data []byte, next func() int) (frames []string) {
	var r Reader
	for len(data) > 0 {
		n := min(next(), len(data))
		piece := bytes.Clone(data[:n])
		for rest := piece; len(rest) > 0; {
			f, after, err := r.Next(rest)
			rest = after
			if err != nil {
				return append(frames, "error")
			} else if f != nil {
				frames = append(frames, fmt.Sprintf("%d %d %x", f.Type, f.Stream, f.Payload))
			}
		}
		clear(piece) // as a poller reuses its buffer
		data = data[n:]
	}
	return frames
}

func whole() int { return 1 << 30 }

func TestReadsWhatAnotherFramerWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var data bytes.Buffer
		var want []string
		framer := peer.NewFramer(&data, nil)
		for range 10 {
			id, payload, padding := 1+random.Uint32N(MaxWindow), bytes.Repeat([]byte{byte(random.Uint32())},
				random.IntN(600)), random.IntN(3)*100
			kind := []Type{Data, Headers, Continuation}[random.IntN(3)]
			want = append(want, fmt.Sprintf("%d %d %x", kind, id, payload))
			switch kind {
			case Data:
				framer.WriteDataPadded(id, false, payload, make([]byte, padding))
			case Headers:
				framer.WriteHeaders(peer.HeadersFrameParam{
					StreamID: id, BlockFragment: payload, PadLength: uint8(padding),
					Priority: peer.PriorityParam{Weight: uint8(random.IntN(2))},
				})
			default:
				framer.WriteContinuation(id, true, payload)
			}
		}
		if got := readAll(data.Bytes(), func() int {
			return 1 +
				random.IntN(1<<random.IntN(11))
		}); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestBrokenFrames(t *testing.T) {
	for name, frame := range map[string][]byte{
		"too large":         Append(nil, Data, 0, 1, make([]byte, MaxFrame+1))[:headerSize],
		"too much padding":  Append(nil, Data, padded, 1, []byte{1}),
		"data on no stream": Append(nil, Data, 0, 0, nil),
		"short reset":       Append(nil, ResetStream, 0, 1, []byte{0}),
		"short GOAWAY":      AppendWord(nil, GoAway, 0, 1),
		"part of a setting": Append(nil, Settings, 0, 0, []byte{0}),
		"a push":            AppendWord(nil, PushPromise, 1, 2),
	} {
		if got := readAll(frame, whole); !slices.Equal(got, []string{"error"}) {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestAnotherFramerReadsOurHeaders(t *testing.T) {
	for _, length := range []int{0, 126, 127, 128, 255, MaxFrame, 3 * MaxFrame} {
		want := []hpack.HeaderField{
			{Name: ":method", Value: "PUT"}, {Name: ":scheme", Value: "https"}, {Name: ":authority", Value: "a.test"},
			{Name: ":path", Value: "/x"}, {Name: "long", Value: strings.Repeat("v", length)},
		}
		var block []byte
		for _, f := range want {
			block = AppendField(block, f.Name, f.Value)
		}
		framer := peer.NewFramer(nil, bytes.NewReader(AppendHeaders(nil, 7, block, EndStream)))
		framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
		frame, err := framer.ReadFrame()
		if got, _ := frame.(*peer.MetaHeadersFrame); err != nil || !slices.Equal(got.Fields, want) ||
			!got.StreamEnded() {
			t.Errorf("a value of %d bytes: %v, %v", length, frame, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(Append(AppendWord(nil, WindowUpdate, 0, 9), Headers, padded|prioritized, 1, []byte("\x01-----ab\x00")), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		if a, b := readAll(data, whole), readAll(data, func() int { return 1 + int(size) }); !slices.Equal(a, b) {
			t.Errorf("whole: %q; in pieces: %q", a, b)
		}
	})
}
