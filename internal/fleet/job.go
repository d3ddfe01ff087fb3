package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// readyWithin is for a worker to read a script or the start of a log.
const readyWithin = 5 * time.Minute

// Job is a script on all the workers. It has the methods of a script.Player.
type Job struct {
	fleet  *Fleet
	number int
	script *script.Script
	idle   []int // by worker
}

// Open sends s to the workers. The connections of sizes are dealt out, and its loops, if
// not zero, are each one's. rate is the highest that will be asked for, or zero for the closed model.
func (f *Fleet) Open(ctx context.Context, s *script.Script, sizes script.Sizes, rate float64) (*Job, error) {
	n := len(f.workers)
	bundle, err := s.Pack()
	if err != nil {
		return nil, InputError{err}
	} else if sizes.Connections < n {
		return nil, InputError{fmt.Errorf("%d connections leave some of the %d workers with none",
			sizes.Connections, n)}
	}
	f.jobs++
	j, failures := &Job{fleet: f, number: f.jobs, script: s, idle: make([]int, n)}, make([]error, n)
	// So that no more is on its way than a server holds for a slow reader, and heartbeats get through.
	const atOnce, orderRoom = 8, 1 << 10
	turns, maxPiece, whole := make(chan []byte, atOnce), min(int(f.conn.MaxPayload())/2, 256<<10), 0
	for _, part := range bundle {
		whole += len(part)
	}
	for range atOnce {
		turns <- make([]byte, 0, min(maxPiece, whole)+orderRoom)
	}
	each(f.workers, func(i int, m *remoteWorker) {
		for _, part := range bundle {
			for from := 0; from < len(part) && failures[i] == nil; from += maxPiece {
				buffer := <-turns
				_, failures[i] = m.askIn(ctx, command{
					Verb:  deliver,
					Piece: part[from:min(from+maxPiece, len(part))],
					Whole: whole,
				}, time.Minute, buffer)
				turns <- buffer
			}
		}
		o := command{
			Verb:  open,
			Job:   j.number,
			Share: load.Share{Index: i, Of: n},
			Sizes: sizes,
			Plan:  load.Plan{Rate: rate / float64(n)},
		}
		o.Sizes.Connections = o.Share.Count(sizes.Connections)
		if failures[i] == nil {
			_, failures[i] = m.ask(ctx, o, readyWithin)
		}
	})
	for i, err := range failures {
		if err != nil {
			return nil, fmt.Errorf("the worker %s can't take the run: %w", f.workers[i].Name, err)
		}
	}
	return j, nil
}

func (j *Job) tellAll(o command) {
	o.Job = j.number
	each(j.fleet.workers, func(i int, m *remoteWorker) { j.idle[i] = m.tell(o).Idle })
}

// Forget has every user set up again.
func (j *Job) Forget() { j.tellAll(command{Verb: forget}) }

// Trim closes idle connections until about keep are left in all.
func (j *Job) Trim(keep int) {
	j.tellAll(command{Verb: trim, Keep: (keep + len(j.idle) - 1) / len(j.idle)})
}

// Idle is how many connections the workers are keeping.
func (j *Job) Idle() (n int) {
	for _, idle := range j.idle {
		n += idle
	}
	return n
}

// Close drops all connections. It may be called again.
func (j *Job) Close() {
	if j.script != nil {
		j.tellAll(command{Verb: shut})
	}
	j.script = nil
}
