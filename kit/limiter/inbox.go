package limiter

import (
	"sync"
	"sync/atomic"
	"time"
)

// This file is for the calls that the journal can't take, as when work is waiting. A caller never waits for the
// limiter's lock. If that is taken, the caller leaves a task in the inbox, and the holder runs it. The technique is
// known as flat combining.

// maxBatches bounds how long one caller works for others. A goroutine then takes over.
const maxBatches = 4

type taskKind uint8

const (
	arriveTask taskKind = iota
	finishTask
	withdrawTask
)

// task is one call to the scheduler.
type task struct {
	kind    taskKind
	at      time.Duration
	arrival arrival  // for arriveTask
	request *request // for the others
	outcome outcome  // for finishTask
}

// decision is the result of an arriveTask. Its permit is empty for work that is refused at once.
type decision struct {
	permit Permit
	waits  bool
}

// postedTask is a task in an inbox.
type postedTask struct {
	task
	next    *postedTask
	decided chan decision
}

// inbox is a list that any goroutine may add to. It has at most one arrival for each goroutine that is in Acquire, and
// one other task for each request.
type inbox struct {
	newest atomic.Pointer[postedTask]
	// spare is not shared between limiters, since a channel can't leave the synctest bubble in which it was made.
	spare sync.Pool
}

func (in *inbox) isEmpty() bool { return in.newest.Load() == nil }

func (in *inbox) post(t task) *postedTask {
	p, _ := in.spare.Get().(*postedTask)
	if p == nil {
		p = &postedTask{decided: make(chan decision, 1)}
	}
	p.task = t
	for {
		older := in.newest.Load()
		p.next = older
		if in.newest.CompareAndSwap(older, p) {
			return p
		}
	}
}

func (in *inbox) recycle(p *postedTask) {
	p.task, p.next = task{}, nil
	in.spare.Put(p)
}

// takeAll empties the inbox, and returns its oldest task. The rest follow by next.
func (in *inbox) takeAll() (oldest *postedTask) {
	if in.isEmpty() {
		return nil
	}
	for p := in.newest.Swap(nil); p != nil; {
		older := p.next
		p.next = oldest
		oldest, p = p, older
	}
	return oldest
}

// submit has a task run. It returns once an arrival has been decided, but may return before any other task has run.
func (l *Limiter) submit(t task) decision {
	if l.mu.TryLock() {
		l.update()
		defer l.unlock()
		return l.run(&t)
	}
	posted := l.inbox.post(t)
	// The holder may have let go before it could see the task.
	l.clearInbox()
	if t.kind != arriveTask {
		return decision{}
	}
	defer l.inbox.recycle(posted)
	return <-posted.decided
}

// run needs the lock, and a scheduler that is up to date.
func (l *Limiter) run(t *task) decision {
	now := l.journal.advance(t.at)
	switch r := t.request; t.kind {
	case finishTask:
		r.isEnding.Store(false)
		l.scheduler.finish(now, r, t.outcome)
	case withdrawTask:
		select {
		case <-r.answered:
		default:
		}
		l.scheduler.withdraw(now, r)
	case arriveTask:
		return l.decide(now, t.arrival)
	}
	return decision{}
}

func (l *Limiter) decide(now time.Duration, a arrival) decision {
	r := l.scheduler.arrive(now, a)
	if r == nil {
		return decision{}
	}
	l.journal.noteLane(r.slot)
	l.setTimer()
	return decision{l.permitFor(r), r.queued}
}

// update gives the scheduler all that the journal and the inbox have. It needs the lock, and leaves the journal closed.
func (l *Limiter) update() {
	// The journal goes first, since it may have the arrival of work whose end is in the inbox.
	l.journal.close()
	for p := l.inbox.takeAll(); p != nil; {
		next := p.next
		decided := l.run(&p.task)
		if p.kind == arriveTask {
			p.decided <- decided
		} else {
			l.inbox.recycle(p)
		}
		p = next
	}
}

// lock waits for the lock, and brings the scheduler up to date. It is not for the path of a request.
func (l *Limiter) lock() {
	l.mu.Lock()
	l.update()
}

// unlock follows update.
func (l *Limiter) unlock() {
	l.journal.open()
	l.release()
}

// release must end every holding of the lock, so that no task is left in the inbox.
func (l *Limiter) release() {
	l.mu.Unlock()
	l.clearInbox()
}

// clearInbox returns once the inbox is empty, or another goroutine has become responsible for it.
func (l *Limiter) clearInbox() {
	for range maxBatches {
		if l.inbox.isEmpty() || !l.mu.TryLock() {
			return
		}
		l.update()
		l.journal.open()
		l.mu.Unlock()
	}
	if !l.inbox.isEmpty() {
		go l.clearInbox()
	}
}
