package observe

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"golang.org/x/exp/trace"
)

// checkTrace reports whether data begins as a trace that we can read.
func checkTrace(data []byte) error {
	const headerSize = len("go 1.26 trace\x00\x00\x00")
	if len(data) <= headerSize {
		return errors.New("it is empty")
	}
	var minor int
	if _, err := fmt.Sscanf(string(data[:headerSize]), "go 1.%d trace", &minor); err != nil {
		return errors.New("it is not an execution trace")
	}
	const firstStreamed = 22 // earlier formats are read whole by NewReader
	if minor >= firstStreamed {
		if _, err := trace.NewReader(bytes.NewReader(data[:headerSize])); err != nil {
			return fmt.Errorf("its format is newer than this brunt (%w); using goroutine samples instead", err)
		}
	}
	return nil
}

// parseTrace sums an execution trace. If the trace breaks off, it returns the
// error and, if any came before it, the activity up to there.
func parseTrace(ctx context.Context, data []byte) (activity *Activity, err error) {
	t := newTraceTotals()
	defer func() {
		// A panic over a damaged trace must not cost the user the result of the load.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("it is damaged: %v", problem)
		}
		activity = t.activity()
	}()
	reader, err := trace.NewReader(bytes.NewReader(data))
	for n := 0; err == nil; n++ {
		var event trace.Event
		if event, err = reader.ReadEvent(); err == nil {
			t.take(event)
		}
		if n%(1<<16) == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if err == io.EOF {
		err = nil
	}
	return nil, err
}

// stackID numbers the distinct stacks of a trace. Zero is no stack.
type stackID int32

type stackTable struct {
	stacks   []Stack
	byPCs    map[string]stackID
	byHandle map[trace.Stack]stackID // handles last one generation of the trace
}

func (t *stackTable) intern(handle trace.Stack) stackID {
	if handle == trace.NoStack {
		return 0
	}
	id, known := t.byHandle[handle]
	if known {
		return id
	}
	var pcs []byte
	var stack Stack
	for f := range handle.Frames() {
		pcs = binary.AppendUvarint(binary.AppendUvarint(pcs, f.PC), f.Line)
		stack = append(stack, Frame{Func: f.Func, File: f.File, Line: int(f.Line)})
	}
	if id, known = t.byPCs[string(pcs)]; !known && len(stack) > 0 {
		id = stackID(len(t.stacks))
		t.stacks, t.byPCs[string(pcs)] = append(t.stacks, stack), id
	}
	t.byHandle[handle] = id
	return id
}
