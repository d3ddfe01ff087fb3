package load_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

func TestTheCommonestFailureIsSampled(t *testing.T) {
	t.Parallel()
	body := strings.Repeat("too many clients ", 1000)
	var served atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/x-error")
		switch turn := served.Add(1) % 10; {
		case r.URL.Path == "/ok" || turn > 4 || turn == 0:
			io.WriteString(w, "fine")
		case turn == 1:
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Path == "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			w.WriteHeader(http.StatusServiceUnavailable)
			zip, _ := gzip.NewWriterLevel(w, gzip.NoCompression)
			io.WriteString(zip, body)
			zip.Close()
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
			io.WriteString(w, body)
		}
	}))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	defer server.Close()

	for _, http2 := range []bool{false, true} {
		for _, path := range []string{"/ok", "/plain", "/gzip"} {
			s, err := script.FromURL(t.Context(), server.URL+path,
				script.Options{Request: scenario.Request{HTTP2: http2}})
			if err != nil {
				t.Fatal(err)
			}
			player, err := s.NewPlayer(t.Context(), script.Sizes{Loops: 2, Connections: 2})
			if err != nil {
				t.Fatal(err)
			}
			result, _ := player.Play(t.Context(), load.Plan{Users: 2, Count: 20, Timeout: time.Minute},
				script.PlayOptions{}, nil)
			player.Close()
			want := &load.FailureSample{
				Status: 503, Cause: load.BadStatus, Detail: result.Details[load.BadStatus],
				ContentType: "text/x-error", Body: []byte(body[:load.MaxSampleBody]), Count: 6,
			}
			if path == "/ok" {
				want = nil
			}
			if !reflect.DeepEqual(result.Sample, want) {
				t.Errorf("%s, HTTP/2 %v: got %+v", path, http2, result.Sample)
			}
		}
	}
}
