package proxy

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/brunt-dev/brunt/internal/gateway/accesslog"
	"github.com/brunt-dev/brunt/internal/gateway/meter"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

func (x *exchange) record() {
	t, r := x.table, x.route
	var problem, server string
	r.counts.CountResponse(x.status)
	if x.problem != nil {
		problem = x.problem.name
		x.proxy.meter.Problem(problem)
	}
	if x.server != nil {
		server = x.server.Name
	}
	// A client that leaves counts only if it had been kept waiting, and then against us.
	late := x.waited > t.Objectives[r.Tier].Latency && !r.LongPoll && x.uploaded == nil
	if gone := x.status == statusGone; r != &t.unrouted && (!gone || late) {
		x.proxy.meter.Tiers[r.Tier].Record(meter.Result{
			Waited:   x.waited,
			Failed:   x.failed || gone,
			Degraded: x.degraded != "",
			Late:     late,
		})
	}
	if x.span != nil {
		x.endSpan(server, problem)
	}
	if t.parts.AccessLog != nil {
		took := clock() - x.began
		entry := accesslog.Entry{
			At:        time.Now().Add(-took),
			Took:      took,
			Client:    x.fromText,
			Protocol:  x.protocol,
			Method:    x.request.Method,
			Host:      x.host,
			Target:    x.target,
			UserAgent: x.request.Header.Get("User-Agent"),
			ID:        x.id,
			Status:    x.status,
			BytesIn:   x.bytesIn,
			BytesOut:  x.bytesOut,
			Route:     r.Match,
			Server:    server,
			Degraded:  x.degraded,
			Problem:   problem,
		}
		x.line = entry.Append(x.line[:0])
		t.parts.AccessLog.Add(x.slot.Shard, x.line)
	}
}

// carrier lets OpenTelemetry read and write a request's trace context.
type carrier struct{ *message.Header }

func (carrier) Keys() []string { return nil }

func (x *exchange) startSpan() {
	var w3c propagation.TraceContext
	header := carrier{&x.request.Header}
	ctx, span := x.table.parts.Tracer.Start(w3c.Extract(context.Background(), header),
		x.route.Match, trace.WithSpanKind(trace.SpanKindServer))
	w3c.Inject(ctx, header)
	x.span = span
}

// endSpan leaves out the path, which may hold a secret.
func (x *exchange) endSpan(server, problem string) {
	if x.span.IsRecording() {
		x.span.SetAttributes(
			attribute.String("http.request.method", x.request.Method),
			attribute.String("http.route", x.route.Match),
			attribute.Int("http.response.status_code", x.status),
			attribute.String("client.address", x.fromText),
			attribute.String("brunt.request_id", x.id),
			attribute.String("brunt.server", server),
			attribute.String("brunt.problem", problem),
			attribute.String("brunt.degraded", x.degraded),
		)
		if x.failed {
			x.span.SetStatus(codes.Error, problem)
		}
	}
	x.span.End()
}
