// Package logship sends log lines to the provider's collector.
package logship

import (
	"context"
	"log"
	"sync"
	"time"

	"accuracy.example/tracker/internal/faults"
	"accuracy.example/tracker/internal/provider"
)

const maxPendingBytes = 4 << 20

// Writer is the destination of the application's logger.
type Writer struct {
	collector *provider.Client

	mu      sync.Mutex
	pending []byte
}

// New returns a writer to the collector.
func New(collector *provider.Client) *Writer {
	return &Writer{collector: collector}
}

// Write takes one log line. Lines are dropped while the buffer is full.
func (w *Writer) Write(line []byte) (int, error) {
	if faults.On("log-shipping") {
		_, err := w.collector.Post(context.Background(), "/logs", line) // want log-shipping
		return len(line), err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) < maxPendingBytes {
		w.pending = append(w.pending, line...)
	}
	return len(line), nil
}

// Run sends the buffered lines until ctx ends.
func (w *Writer) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			w.flush()
			return nil
		case <-time.After(250 * time.Millisecond):
			w.flush()
		}
	}
}

func (w *Writer) flush() {
	w.mu.Lock()
	batch := w.pending
	w.pending = nil
	w.mu.Unlock()
	if len(batch) == 0 {
		return
	}
	if _, err := w.collector.Post(context.Background(), "/logs", batch); err != nil {
		log.Printf("sending logs: %v", err)
	}
}
