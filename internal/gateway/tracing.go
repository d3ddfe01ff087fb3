package gateway

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

func (g *Gateway) buildTracing(next, old *generation) error {
	c := next.config.Tracing
	if c == old.config.Tracing {
		next.traces, next.Tracer = old.traces, old.Tracer
		return nil
	} else if c.Endpoint == "" {
		return nil
	}
	url := strings.TrimSuffix(c.Endpoint, "/")
	if strings.Count(url, "/") == 2 {
		url += "/v1/traces"
	}
	exporter, err := otlptracehttp.New(context.Background(), otlptracehttp.WithEndpointURL(url))
	if err != nil {
		return fmt.Errorf("tracing: %w", err)
	}
	next.traces = sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(c.Share))),
		sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", c.Service))))
	next.Tracer = next.traces.Tracer("brunt-gateway")
	return nil
}

func flushTraces(p *sdktrace.TracerProvider) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	p.Shutdown(ctx)
}
