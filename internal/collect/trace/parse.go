// Package trace reduces a Go execution trace to an evidence.Activity.
//
// It follows each goroutine through the trace, and sums its time by state and stack. It also notes who woke whom, where
// each goroutine was started, which request it served, and the events of the hooks that --build adds. Memory grows
// with the goroutines alive and the distinct stacks, not with the number of events.
package trace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/exp/trace"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// Check reports whether data begins as a trace that Parse can read.
func Check(data []byte) error {
	const headerSize = len("go 1.26 trace\x00\x00\x00")
	if len(data) <= headerSize {
		return errors.New("it is empty")
	}
	var minor int
	if _, err := fmt.Sscanf(string(data[:headerSize]), "go 1.%d trace", &minor); err != nil {
		return errors.New("it is not an execution trace")
	}
	const firstStreamed = 22 // NewReader reads earlier formats whole
	if minor < firstStreamed {
		return nil
	}
	if _, err := trace.NewReader(bytes.NewReader(data[:headerSize])); err != nil {
		return fmt.Errorf("its format is newer than this brunt (%w); using goroutine samples instead", err)
	}
	return nil
}

// Parse sums an execution trace. If the trace breaks off, it returns the error together with the activity up to
// there, which is nil if there was none.
func Parse(ctx context.Context, data []byte) (activity *evidence.Activity, err error) {
	totals := newTotals()
	defer func() {
		// A panic over a damaged trace must not cost the user the result of the load.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("it is damaged: %v", problem)
		}
		activity = totals.activity()
	}()
	reader, err := trace.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	const eventsBetweenChecks = 1 << 16
	for n := 0; ; n++ {
		if n%eventsBetweenChecks == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		event, err := reader.ReadEvent()
		if err == io.EOF {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		totals.take(event)
	}
}
