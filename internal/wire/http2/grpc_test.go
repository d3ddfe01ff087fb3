package http2

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func messagesOf(data []byte, size int) (all []string) {
	r := MessageReader{Limit: 300}
	for piece := range slices.Chunk(bytes.Clone(data), size) {
		if r.Feed(piece, func(m []byte) bool { all = append(all, string(m)); return true }) != nil {
			return append(all, "error")
		}
		clear(piece)
	}
	if !r.Between() {
		return append(all, "cut")
	}
	return all
}

func TestMessagesSurviveAnyCutting(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		var data []byte
		var want []string
		for i := range random.IntN(6) {
			want = append(want, strings.Repeat(string(rune('a'+i)), random.IntN(301)))
			data = AppendMessage(data, []byte(want[i]))
		}
		if got := messagesOf(data, 1+random.IntN(400)); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestBrokenMessages(t *testing.T) {
	for data, want := range map[string]string{"\x01\x00\x00\x00\x00": "error", "\x00\xff\xff\xff\xff": "error", "\x00\x00\x00\x00\x02a": "cut", "\x00": "cut"} {
		if got := messagesOf([]byte(data), 100); !slices.Equal(got, []string{want}) {
			t.Errorf("%q: %q", data, got)
		}
	}
}

func FuzzMessageReader(f *testing.F) {
	f.Add(AppendMessage(AppendMessage(nil, nil), []byte("hello")), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		if a, b := messagesOf(data, whole()), messagesOf(data, 1+int(size)); !slices.Equal(a, b) {
			t.Errorf("whole: %q; in pieces: %q", a, b)
		}
	})
}
