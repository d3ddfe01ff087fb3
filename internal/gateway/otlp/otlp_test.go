package otlp

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"
)

func export(t *testing.T, url string) error {
	t.Helper()
	exporter, err := NewExporter(url)
	if err != nil {
		t.Fatal(err)
	}
	defer exporter.Shutdown(t.Context())
	return exporter.ExportSpans(t.Context(), tracetest.SpanStubs{{Name: "GET /orders"}}.Snapshots())
}

func TestABusyCollectorGetsTheSpansAgain(t *testing.T) {
	var posts atomic.Int32
	var received collector.ExportTraceServiceRequest
	var key string
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if posts.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		proto.Unmarshal(body, &received)
		key = r.Header.Get("Authorization")
	}))
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600)
	t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", authority)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "team=a, authorization=Basic%20YQ+b==,")
	if err := export(t, server.URL); err != nil {
		t.Fatal(err)
	}
	server.Close()
	if name := received.ResourceSpans[0].ScopeSpans[0].Spans[0].Name; name != "GET /orders" || key != "Basic YQ+b==" {
		t.Errorf("the collector got %q with %q", name, key)
	}
}

func TestRefusalsAndRedirectsAreFinal(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusTemporaryRedirect} {
		var posts atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			posts.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		}))
		if err := export(t, server.URL); err == nil || posts.Load() != 1 {
			t.Errorf("%d: %d posts, and %v", status, posts.Load(), err)
		}
		server.Close()
	}
}

func TestABadHeaderIsNamedAndNotShown(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "team=a,Authorization: Basic opensesame==")
	_, err := NewExporter("http://127.0.0.1:1")
	if err == nil || !strings.Contains(err.Error(), "item 2") || strings.Contains(err.Error(), "opensesame") {
		t.Error(err)
	}
}

func TestEveryBatchersSpansArePostedByShutdown(t *testing.T) {
	const spans = 500
	var posts, received atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collector.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		proto.Unmarshal(body, &request)
		posts.Add(1)
		received.Add(int64(len(request.ResourceSpans[0].ScopeSpans[0].Spans)))
	}))
	defer server.Close()
	processor, err := NewProcessor(server.URL, 4)
	if err != nil {
		t.Fatal(err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(processor))
	for range spans {
		_, span := provider.Tracer("test").Start(t.Context(), "GET /")
		span.End()
	}
	if err := provider.Shutdown(t.Context()); err != nil || received.Load() != spans || posts.Load() < 4 {
		t.Errorf("%d spans came in %d posts: %v", received.Load(), posts.Load(), err)
	}
}
