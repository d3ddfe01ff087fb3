package limiter

import (
	"time"

	"github.com/brunt-dev/brunt/kit/internal/lockfree"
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

// postedTask is a task in the inbox. That has at most one arrival for each goroutine that is in Acquire, and one other
// task for each request.
type postedTask struct {
	task
	decided chan decision
}

func (l *Limiter) post(t task) *lockfree.Node[postedTask] {
	node := l.inbox.NewNode()
	node.Value.task = t
	if node.Value.decided == nil {
		node.Value.decided = make(chan decision, 1)
	}
	l.inbox.Push(node)
	return node
}

func (l *Limiter) recycle(node *lockfree.Node[postedTask]) {
	node.Value.task = task{}
	l.inbox.Recycle(node)
}

// submit has a task run. It returns once an arrival has been decided, but may return before any other task has run.
func (l *Limiter) submit(t task) decision {
	if l.mu.TryLock() {
		l.update()
		defer l.unlock()
		return l.run(&t)
	}
	posted := l.post(t)
	// The holder may have let go before it could see the task.
	l.clearInbox()
	if t.kind != arriveTask {
		return decision{}
	}
	defer l.recycle(posted)
	return <-posted.Value.decided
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
	for node := range l.inbox.Drain() {
		posted := &node.Value
		decided := l.run(&posted.task)
		if posted.kind == arriveTask {
			posted.decided <- decided
		} else {
			l.recycle(node)
		}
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
		if l.inbox.IsEmpty() || !l.mu.TryLock() {
			return
		}
		l.update()
		l.journal.open()
		l.mu.Unlock()
	}
	if !l.inbox.IsEmpty() {
		go l.clearInbox()
	}
}
