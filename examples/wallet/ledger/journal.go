package ledger

import (
	"fmt"
	"time"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
)

// maxGroup of the largest transactions still fit in one of Badger's.
const maxGroup = 200

const minWriters, waitForEach, maxWait = 8, 150 * time.Microsecond, 25 * time.Millisecond

// job is one caller's part of a write. An error from stage stops the ledger, so callers check their input first.
type job struct {
	stage func(*batch) error
	done  chan struct{}
}

// commit returns nil once what stage added is synced.
func (l *Ledger) commit(stage func(*batch) error) error {
	j, reused := l.spareJobs.Get().(*job)
	if !reused {
		j = &job{done: make(chan struct{}, 1)}
	}
	j.stage = stage
	select {
	case l.jobs <- j:
	case <-l.Stopped():
		return l.Err()
	}
	select {
	case <-j.done:
	case <-l.Stopped():
		return l.Err()
	}
	j.stage = nil
	if l.options.Pool {
		l.spareJobs.Put(j)
	}
	return nil
}

func (l *Ledger) keepJournal() {
	var group []*job
	b := &batch{ledger: l, balances: map[coin.Address]int64{}}
	for {
		select {
		case j := <-l.jobs:
			group = append(group[:0], j)
		case <-l.Stopped():
			return
		}
		if l.options.GroupCommit {
			group = l.gather(group)
		}
		if err := l.write(b, group); err != nil {
			l.stop(fmt.Errorf("%w: %w", ErrStopped, err))
			return
		}
		for _, j := range group {
			j.done <- struct{}{}
		}
	}
}

// gather waits for company in proportion to the crowd, since a sync costs CPU that the crowd needs.
// A few clients are written at once, and a group never waits for long.
func (l *Ledger) gather(group []*job) []*job {
	if writers := l.submitting.Load(); writers >= minWriters && len(l.jobs) < maxGroup/2 {
		time.Sleep(min(time.Duration(writers)*waitForEach, maxWait))
	}
	for len(group) < maxGroup && len(l.jobs) > 0 {
		group = append(group, <-l.jobs)
	}
	return group
}

func (l *Ledger) write(b *batch, group []*job) error {
	before := l.now.Load()
	b.reset(before.Tip, l.options.Pool)
	for _, j := range group {
		if err := j.stage(b); err != nil {
			return err
		}
	}
	b.set(b.key(summit), appendTip(nil, b.tip))
	if err := l.store.Write(b.changes); err != nil {
		return err
	}
	l.written.Add(b.size)
	for i, entry := range b.entries {
		if l.options.OnSaved != nil {
			l.options.OnSaved(before.Entries+1+uint64(i), entry)
		}
	}
	l.now.Store(&tipState{b.tip, make(chan struct{})})
	close(before.passed)
	return nil
}
