package gateway

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/brunt-dev/brunt/internal/gateway/otlp"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

func (g *Gateway) buildTracing(next, old *generation) error {
	c := next.config.Tracing
	if c == old.config.Tracing {
		next.traces, next.Tracer = old.traces, old.Tracer
		return nil
	}
	if c.Endpoint == "" {
		return nil
	}
	processor, err := otlp.NewProcessor(tracesURL(c.Endpoint), socket.Shards())
	if err != nil {
		return fmt.Errorf("tracing: %w", err)
	}
	next.traces = sdktrace.NewTracerProvider(
		sdktrace.WithSpanProcessor(processor),
		sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(c.Share))),
		sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", c.Service))),
	)
	next.Tracer = next.traces.Tracer("brunt-gateway")
	return nil
}

// tracesURL is where spans are posted. As in OpenTelemetry's own settings, an endpoint is a base to which the path for
// traces is added, unless it is the value of the variable that names the whole URL, or ends in that path.
func tracesURL(endpoint string) string {
	const tracesPath = "/v1/traces"
	base, err := url.Parse(endpoint)
	if err != nil || endpoint == os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
		return endpoint
	}
	if strings.HasSuffix(strings.TrimRight(base.Path, "/"), tracesPath) {
		return strings.TrimRight(endpoint, "/")
	}
	return base.JoinPath(tracesPath).String()
}

func flushTraces(p *sdktrace.TracerProvider) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	p.Shutdown(ctx)
}
