package pprof

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/collect/pages"

	"google.golang.org/protobuf/encoding/protowire"
)

func TestAProfileIsCountedBeforeItIsParsed(t *testing.T) {
	sample := func(frames int) []byte {
		return protowire.AppendBytes([]byte{2<<3 | 2},
			protowire.AppendBytes([]byte{1<<3 | 2}, bytes.Repeat([]byte{1}, frames)))
	}
	for want, data := range map[string][]byte{"500000 samples": bytes.Repeat(sample(1), maxSamples+1), "4 million frames": sample(maxFrames + 1)} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Read(data)
		runtime.ReadMemStats(&after)
		if took := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), want) ||
			took > uint64(len(data)) {
			t.Errorf("%s: %v, in %d bytes", want, err, took)
		}
	}
	if err := checkCounts(bytes.Repeat(sample(maxFrames/maxSamples), maxSamples)); err != nil {
		t.Error("at both limits:", err)
	}
}

func TestMemStats(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 100 {
		want := MemStats{float64(r.Uint32()), float64(r.Uint32()), float64(r.Uint32()), 3, 7, 0}
		page := fmt.Sprintf("# NumGC = 1\n\n# runtime.MemStats\n# Alloc = 5\n# HeapAlloc = %.0f\n# NextGC = %.0f\n# NumGC = %.0f\n# NumForcedGC = 3\n# Stack = 7 / 9\n", want.HeapAlloc, want.NextGC, want.NumGC)
		if got := ParseMemStats([]byte(page)); got != want {
			t.Fatalf("%+v from %q", got, page)
		}
	}
}

func FuzzPages(f *testing.F) {
	f.Add([]byte("# runtime.MemStats\n# NumGC = 7\n"))
	f.Add([]byte("\x0a\x04\x08\x01\x10\x01\x32\x00\x32\x03cpu"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m := ParseMemStats(data); min(m.HeapAlloc, m.NextGC, m.NumGC) < 0 {
			t.Fatalf("%+v", m)
		}
		if samples, _, err := Samples(data, "cpu"); (samples == nil) == (err == nil) {
			t.Fatalf("%v with %v", samples, err)
		}
	})
}

func TestSourceAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"app:6060":                          "http://app:6060/debug/pprof/",
		":6060":                             "http://localhost:6060/debug/pprof/",
		"app:6060/debug/pprof":              "http://app:6060/debug/pprof/",
		"https://u:pw@app/debug/pprof/heap": "https://app/debug/pprof/",
		"http://app/admin/":                 "http://app/admin/debug/pprof/",
		"http://app/private/pprof":          "http://app/private/pprof/",
	} {
		if source, err := New(address, pages.Access{}); err != nil || source.String() != want {
			t.Errorf("%s: %v, %v; want %s", address, source, err, want)
		}
	}
}
