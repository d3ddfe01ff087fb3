package sse

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func eventsOf(stream string, size, limit int) (all []string) {
	r := Reader{Limit: limit}
	for piece := range slices.Chunk([]byte(stream), size) {
		if r.Feed(piece, func(data []byte) bool { all = append(all, string(data)); return true }) != nil {
			return append(all, "error")
		}
		clear(piece)
	}
	return all
}

func TestEvents(t *testing.T) {
	for stream, want := range map[string][]string{
		"data: a\n\ndata:b\n\n":                                     {"a", "b"},
		"\ufeffdata:  a\r\ndata\r\ndata: b\r\n\r\n":                 {" a\n\nb"},
		": comment\n\nevent: x\nid: 1\n\n":                          nil,
		"data: " + strings.Repeat("x", 40) + "\nid: 1234567890\n\n": {strings.Repeat("x", 40)},
		"data: " + strings.Repeat("x", 40) + "\ndata\n\n":           {"error"},
		"data:" + strings.Repeat("x", 41) + "\n\n":                  {"error"},
		"data\r\rdata: never ended\n":                               {""},
		"data: " + strings.Repeat("x", 50):                          {"error"},
		strings.Repeat("data: xxxxxxxxx\n", 9):                      {"error"},
	} {
		for size := 1; size <= len(stream); size++ {
			if got := eventsOf(stream, size, 40); !slices.Equal(got, want) {
				t.Fatalf("%q in pieces of %d: %q", stream, size, got)
			}
		}
	}
}

func TestAnyLineEnding(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 500 {
		end := []string{"\n", "\r", "\r\n"}[random.IntN(3)]
		var stream string
		var want []string
		for range 5 {
			lines := slices.Repeat([]string{strings.Repeat(": ", random.IntN(4))}, 1+random.IntN(3))
			stream, want = stream+"id: 1"+end+"data: "+strings.Join(lines, end+"data: ")+end+end, append(want, strings.Join(lines, "\n"))
		}
		if got := eventsOf(stream, 1+random.IntN(20), 1000); !slices.Equal(got, want) {
			t.Fatalf("%q: %q", stream, got)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add("data: a\r\ndata\r\n\r\n:b\n", uint8(0))
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		if a, b := eventsOf(stream, 1<<30, 100), eventsOf(stream, 1+int(size), 100); !slices.Equal(a, b) {
			t.Errorf("whole: %q; in pieces: %q", a, b)
		}
	})
}
