package load_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/wire/http1"
	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/sse"
	"github.com/brunt-dev/brunt/internal/wire/wsframe"
)

func TestAnHTTP2HeadOverTheLimitSaysSo(t *testing.T) {
	onEveryPath(t, func(p path) {
		// The first is over the limit only once it is decoded.
		for _, letter := range []string{"a", "~"} {
			r := p.serveHTTP2(http.HTTP2Config{}, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Long", strings.Repeat(letter, http1.MaxHead+1))
			})
			if got := p.runHTTP2(r, 1, h2.Options{},
				load.Plan{Users: 1, Count: 1}).Details[load.Protocol]; !strings.Contains(got, "limit of 256 KiB") {
				p.Errorf("%s: %q", letter, got)
			}
		}
	})
}

func TestAFailedCheckTellsOfTheCut(t *testing.T) {
	body := strings.Repeat("a", http1.MaxCapture)
	onEveryPath(t, func(p path) {
		r := p.serve(func(w http.ResponseWriter, r *http.Request) {
			io.WriteString(w, body)
			io.WriteString(w, r.URL.RawQuery)
		})
		for target, cut := range map[string]bool{"/": false, "/?end": true} {
			result := p.playOnce(r, "steps: [{get: '"+target+"', expect: {contains: end}}]")
			if got := strings.Join(result.Details[:], ""); result.Failed != 1 || strings.Contains(got, "first 16 MiB") != cut {
				p.Errorf("%s: %q", target, got)
			}
		}
	})
}

func TestAnOversizedMessageNamesTheLimit(t *testing.T) {
	for _, err := range []error{wsframe.ErrTooLarge, sse.ErrTooLarge, http2.ErrTooLarge} {
		if got := load.StreamProblem(err); !strings.HasSuffix(got, "the limit of 16 MiB") {
			t.Error(got)
		}
	}
}
