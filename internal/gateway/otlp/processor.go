package otlp

import (
	"context"
	"errors"
	"math/rand/v2"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// maxBatchers bounds the posts at once, and the spans that wait for them, of which a batcher holds up to 2,048.
const maxBatchers = 16

// batchers deals spans out at random. Each batcher has a queue, and a single one would be locked by every core.
type batchers []sdktrace.SpanProcessor

// NewProcessor returns a processor that posts spans to tracesURL in batches, for a program that runs on so many cores.
// It fails if NewExporter does.
func NewProcessor(tracesURL string, cores int) (sdktrace.SpanProcessor, error) {
	var all batchers
	for range min(cores, maxBatchers) {
		exporter, err := NewExporter(tracesURL)
		if err != nil {
			return nil, errors.Join(err, all.Shutdown(context.Background()))
		}
		all = append(all, sdktrace.NewBatchSpanProcessor(exporter))
	}
	return all, nil
}

// OnStart implements sdktrace.SpanProcessor.
func (batchers) OnStart(context.Context, sdktrace.ReadWriteSpan) {}

// OnEnd implements sdktrace.SpanProcessor.
func (all batchers) OnEnd(span sdktrace.ReadOnlySpan) { all[rand.IntN(len(all))].OnEnd(span) }

// ForceFlush implements sdktrace.SpanProcessor.
func (all batchers) ForceFlush(ctx context.Context) error {
	return all.atOnce(ctx, sdktrace.SpanProcessor.ForceFlush)
}

// Shutdown implements sdktrace.SpanProcessor.
func (all batchers) Shutdown(ctx context.Context) error {
	return all.atOnce(ctx, sdktrace.SpanProcessor.Shutdown)
}

// atOnce gives every batcher all of the time that ctx allows.
func (all batchers) atOnce(ctx context.Context, do func(sdktrace.SpanProcessor, context.Context) error) error {
	results := make(chan error)
	for _, batcher := range all {
		go func() { results <- do(batcher, ctx) }()
	}
	var failures []error
	for range all {
		failures = append(failures, <-results)
	}
	return errors.Join(failures...)
}
